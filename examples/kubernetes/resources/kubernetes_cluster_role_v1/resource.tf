resource "kubernetes_cluster_role_v1" "application_viewer" {
  metadata {
    name = "application-viewer"
  }

  rule {
    api_groups = ["argoproj.io"]
    resources  = ["applications"]
    verbs      = ["get", "list", "watch"]
  }
}
