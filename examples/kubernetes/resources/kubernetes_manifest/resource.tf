resource "kubernetes_manifest" "web" {
  manifest = {
    apiVersion = "apps/v1"
    kind       = "Deployment"
    metadata   = { name = "web", namespace = "default" }
    spec = {
      replicas = 2
      selector = { matchLabels = { app = "web" } }
      template = {
        metadata = { labels = { app = "web" } }
        spec     = { containers = [{ name = "web", image = "registry.example.com/web:1.4.0" }] }
      }
    }
  }

  # An autoscaler manages the replica count after creation.
  ignore_fields = ["spec.replicas"]

  wait {
    rollout = true
  }
}

output "ready_replicas" {
  value = kubernetes_manifest.web.status.readyReplicas
}
