cascade  = false
validate = false
metadata {
  name        = "peer-helm"
  namespace   = "argocd"
  labels      = { team = "storefront" }
  annotations = { "example.com/page" = "ops" }
}
spec {
  destination {
    server    = "https://kubernetes.default.svc"
    namespace = "shop"
  }
  source {
    repo_url        = "http://127.0.0.1:1/charts"
    chart           = "shop"
    target_revision = "1.2.3"
    helm {
      value_files = ["$config/shop.yaml"]
      parameter {
        name  = "replicas"
        value = "3"
      }
    }
  }
  source {
    repo_url = "http://127.0.0.1:1/config.git"
    ref      = "config"
  }
  sync_policy {
    automated {}
    retry {
      limit = "0"
      backoff {
        duration = "7s"
        factor   = "3"
      }
    }
  }
}
