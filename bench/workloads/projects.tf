resource "argocd_project" "each" {
  count = var.n
  metadata {
    name      = "${var.prefix}-${count.index}"
    namespace = "argocd"
    labels    = { team = "bench" }
  }
  spec {
    description  = "Revision ${var.rev}"
    source_repos = [var.repo]
    destination {
      server    = var.cluster
      namespace = "default"
    }
    role {
      name     = "ci"
      policies = ["p, proj:${var.prefix}-${count.index}:ci, applications, sync, ${var.prefix}-${count.index}/*, allow"]
    }
  }
}
