import {
  for_each = { for i in range(var.n) : i => i }
  to       = argocd_application.each[each.value]
  id       = "seed-${each.value}:argocd"
}

resource "argocd_application" "each" {
  count = var.n
  metadata {
    name      = "seed-${count.index}"
    namespace = "argocd"
    labels    = { seed = "yes" }
  }
  spec {
    project = "default"
    source {
      repo_url        = var.repo
      path            = "chart"
      target_revision = "main"
    }
    destination {
      server    = var.cluster
      namespace = "default"
    }
  }
}
