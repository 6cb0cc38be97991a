resource "kubernetes_cluster_role_binding_v1" "application_viewers" {
  metadata {
    name = "application-viewers"
  }

  role_ref {
    api_group = "rbac.authorization.k8s.io"
    kind      = "ClusterRole"
    name      = "application-viewer"
  }

  subject {
    kind      = "ServiceAccount"
    name      = "dashboard"
    namespace = "monitoring"
  }
}
