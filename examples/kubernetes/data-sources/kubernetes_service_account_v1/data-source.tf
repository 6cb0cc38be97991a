data "kubernetes_service_account_v1" "default" {
  metadata {
    name      = "default"
    namespace = "default"
  }
}

output "pull_secrets" {
  value = data.kubernetes_service_account_v1.default.image_pull_secret[*].name
}
