# terraform apply -invoke=action.argocd_application_rollback.shop
action "argocd_application_rollback" "shop" {
  config {
    name       = "shop"
    history_id = 0
  }
}
