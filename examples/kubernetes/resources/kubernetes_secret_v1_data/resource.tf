resource "kubernetes_secret_v1_data" "webhook" {
  metadata {
    name      = "argocd-secret"
    namespace = "argocd"
  }

  data = { "webhook.github.secret" = "change-me" }
}
