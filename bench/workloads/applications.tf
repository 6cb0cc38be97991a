resource "argocd_application" "each" {
  count    = var.n
  validate = false
  metadata {
    name      = "${var.prefix}-${count.index}"
    namespace = "argocd"
    labels    = { team = "bench" }
  }
  spec {
    project = "default"
    source {
      repo_url        = var.repo
      path            = "chart"
      target_revision = "main"
      helm {
        parameter {
          name  = "greeting"
          value = "hello-${var.rev}"
        }
      }
    }
    destination {
      server    = var.cluster
      namespace = "default"
    }
  }
}
