data "kubernetes_resource" "api" {
  api_version = "v1"
  kind        = "Service"

  metadata {
    name      = "kubernetes"
    namespace = "default"
  }
}

output "api_address" {
  value = data.kubernetes_resource.api.object.spec.clusterIP
}
