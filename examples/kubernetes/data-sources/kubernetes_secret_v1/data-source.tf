data "kubernetes_secret_v1" "argocd_initial_admin_secret" {
  metadata {
    name      = "argocd-initial-admin-secret"
    namespace = "argocd"
  }
}

output "admin_password" {
  value     = data.kubernetes_secret_v1.argocd_initial_admin_secret.data["password"]
  sensitive = true
}
