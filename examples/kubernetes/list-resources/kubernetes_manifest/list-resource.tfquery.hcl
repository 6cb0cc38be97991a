list "kubernetes_manifest" "shop" {
  provider = kubernetes

  config {
    api_version    = "apps/v1"
    kind           = "Deployment"
    all_namespaces = true
    label_selector = "team=shop"
  }
}
