resource "kubernetes_service_v1" "shop" {
  metadata {
    name      = "shop"
    namespace = "default"
  }

  spec {
    selector = { app = "shop" }

    port {
      name        = "http"
      port        = 80
      target_port = 8080
    }
  }
}
