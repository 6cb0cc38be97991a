data "kubernetes_service_v1" "argocd_server" {
  metadata {
    name      = "argocd-server"
    namespace = "argocd"
  }
}

output "address" {
  value = data.kubernetes_service_v1.argocd_server.spec[0].cluster_ip
}
