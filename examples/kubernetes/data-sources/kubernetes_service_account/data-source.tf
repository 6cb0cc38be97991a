data "kubernetes_service_account" "default" {
  metadata {
    name      = "default"
    namespace = "default"
  }
}

output "pull_secrets" {
  value = data.kubernetes_service_account.default.image_pull_secret[*].name
}
