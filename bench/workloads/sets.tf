resource "argocd_application_set" "each" {
  count = var.n
  metadata {
    name      = "${var.prefix}-${count.index}"
    namespace = "argocd"
    labels    = { team = "bench" }
  }
  spec {
    generator {
      list {
        elements = [{ env = "dev" }, { env = "prod" }]
      }
    }
    template {
      metadata {
        name = "${var.prefix}-${count.index}-{{env}}"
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
  }
}
