resource "kubernetes_annotations" "scrape" {
  api_version = "apps/v1"
  kind        = "Deployment"
  metadata {
    name      = "argocd-server"
    namespace = "argocd"
  }

  annotations          = { "example.com/owner" = "platform" }
  template_annotations = { "prometheus.io/scrape" = "true" }
}
