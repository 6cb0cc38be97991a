resource "kubernetes_service_account" "deployer" {
  metadata {
    name      = "deployer"
    namespace = "default"
  }

  image_pull_secret {
    name = "registry"
  }
}
