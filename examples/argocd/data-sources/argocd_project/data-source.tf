data "argocd_project" "shop" {
  metadata = {
    name = "shop"
  }
}

output "repositories" {
  value = data.argocd_project.shop.spec.source_repos
}
