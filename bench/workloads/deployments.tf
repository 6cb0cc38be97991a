resource "kubernetes_manifest" "each" {
  count = var.n
  manifest = {
    apiVersion = "apps/v1"
    kind       = "Deployment"
    metadata   = { name = "${var.prefix}-${count.index}", namespace = "default" }
    spec = {
      replicas = 2
      selector = { matchLabels = { app = "web" } }
      template = {
        metadata = { labels = { app = "web" } }
        spec = {
          containers = [{
            name      = "main"
            image     = "web:${var.rev}"
            ports     = [{ containerPort = 8080, protocol = "TCP" }]
            env       = [{ name = "MODE", value = "production" }]
            resources = { requests = { cpu = "100m", memory = "64Mi" } }
          }]
        }
      }
    }
  }
}
