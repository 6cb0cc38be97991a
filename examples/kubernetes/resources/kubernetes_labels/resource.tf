resource "kubernetes_labels" "mesh" {
  api_version = "v1"
  kind        = "Namespace"
  metadata {
    name = "default"
  }

  labels = { "istio-injection" = "enabled" }
}
