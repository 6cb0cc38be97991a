resource "kubernetes_role" "log_reader" {
  metadata {
    name      = "log-reader"
    namespace = "default"
  }

  rule {
    api_groups = [""]
    resources  = ["pods", "pods/log"]
    verbs      = ["get", "list"]
  }
}
