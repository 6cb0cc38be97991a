resource "kubernetes_secret_v1" "shop_database" {
  metadata {
    name      = "shop-database"
    namespace = "default"
  }

  type = "kubernetes.io/basic-auth"
  data = {
    username = "shop"
    password = "change-me"
  }
}
