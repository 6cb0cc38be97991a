data "kubernetes_config_map_v1" "argocd_cm" {
  metadata {
    name      = "argocd-cm"
    namespace = "argocd"
  }
}

output "settings" {
  value = data.kubernetes_config_map_v1.argocd_cm.data
}
