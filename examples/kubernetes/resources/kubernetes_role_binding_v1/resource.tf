resource "kubernetes_role_binding_v1" "log_readers" {
  metadata {
    name      = "log-readers"
    namespace = "default"
  }

  role_ref {
    api_group = "rbac.authorization.k8s.io"
    kind      = "Role"
    name      = "log-reader"
  }

  subject {
    kind = "Group"
    name = "support"
  }
}
