data "kubernetes_namespace_v1" "kube_system" {
  metadata {
    name = "kube-system"
  }
}

output "cluster_id" {
  value = data.kubernetes_namespace_v1.kube_system.metadata[0].uid
}
