data "kubernetes_resources" "all" {
  api_version = "apps/v1"
  kind        = "Deployment"
  namespace   = "default"
  lifecycle {
    postcondition {
      condition     = length(self.objects) >= var.n
      error_message = "Some Deployments are missing."
    }
  }
}
