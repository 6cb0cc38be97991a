# terraform query -generate-config-out=found.tf
list "argocd_project" "shop" {
  provider = argocd

  config {
    label_selector = "team=shop"
  }
}
