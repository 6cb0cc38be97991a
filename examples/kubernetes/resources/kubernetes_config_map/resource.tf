resource "kubernetes_config_map" "shop_settings" {
  metadata {
    name      = "shop-settings"
    namespace = "default"
  }

  data = {
    "log.level"     = "info"
    "features.json" = jsonencode({ checkout = true })
  }
}
