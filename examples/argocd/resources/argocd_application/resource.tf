resource "argocd_application" "shop" {
  metadata {
    name = "shop"
  }

  spec {
    destination {
      server    = "https://kubernetes.default.svc"
      namespace = "shop"
    }

    source {
      repo_url = "https://git.example.com/apps.git"
      path     = "chart"

      helm {
        values_object = jsonencode({ greeting = "welcome" })
      }
    }

    sync_policy {
      sync_options = ["CreateNamespace=true"]

      automated {
        prune = true
      }
    }
  }

  # Apply returns once this spec is synced and healthy.
  wait = true

  # Image Updater may add Helm parameters without causing drift.
  keep_undeclared_overrides = true
}
