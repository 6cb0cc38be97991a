resource "kubernetes_config_map_v1_data" "banner" {
  metadata {
    name      = "argocd-cm"
    namespace = "argocd"
  }

  data = { "ui.bannercontent" = "Production" }
}
