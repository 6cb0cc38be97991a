data "argocd_application_set" "shop" {
  metadata = {
    name = "shop"
  }
}

output "name_pattern" {
  value = data.argocd_application_set.shop.spec.template.metadata.name
}
