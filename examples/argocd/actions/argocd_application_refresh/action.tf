# terraform apply -invoke=action.argocd_application_refresh.shop
action "argocd_application_refresh" "shop" {
  config {
    name = "shop"
    hard = true
  }
}
