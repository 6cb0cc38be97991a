# terraform query -generate-config-out=found.tf
list "argocd_application_set" "shop" {
  provider = argocd

  config {
    label_selector = "team=shop"
  }
}
