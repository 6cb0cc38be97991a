data "argocd_application" "shop" {
  metadata = {
    name = "shop"
  }
}

output "path" {
  value = data.argocd_application.shop.spec.sources[0].path
}
