data "kubernetes_config_map" "argocd_cm" {
  metadata {
    name      = "argocd-cm"
    namespace = "argocd"
  }
}

output "settings" {
  value = data.kubernetes_config_map.argocd_cm.data
}
