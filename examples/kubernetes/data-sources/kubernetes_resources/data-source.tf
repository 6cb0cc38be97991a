data "kubernetes_resources" "deployments" {
  api_version    = "apps/v1"
  kind           = "Deployment"
  all_namespaces = true
  label_selector = "team=shop"
}

output "images" {
  value = {
    for d in data.kubernetes_resources.deployments.objects :
    "${d.metadata.namespace}/${d.metadata.name}" => d.spec.template.spec.containers[*].image
  }
}
