# terraform apply -invoke=action.argocd_application_sync.shop
action "argocd_application_sync" "shop" {
  config {
    name  = "shop"
    prune = true
  }
}
