variable "shop_url" {
  type = string
}

data "argocd_repository" "shop" {
  repo = var.shop_url
}

output "shop_connection" {
  value = data.argocd_repository.shop.connection_state_status
}
