resource "argocd_project" "one" {
  metadata {
    name      = var.prefix
    namespace = "argocd"
  }
  spec {
    source_repos = [var.repo]
    destination {
      server    = var.cluster
      namespace = "default"
    }
    role {
      name     = "ci"
      policies = ["p, proj:${var.prefix}:ci, applications, sync, ${var.prefix}/*, allow"]
    }
  }
}

resource "argocd_project_token" "each" {
  count   = var.n
  project = argocd_project.one.metadata[0].name
  role    = "ci"
}
