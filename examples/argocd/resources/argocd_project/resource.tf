resource "argocd_project" "shop" {
  metadata {
    name = "shop"
  }

  spec {
    description  = "The storefront team"
    source_repos = ["https://git.example.com/apps.git"]

    destination {
      server    = "https://kubernetes.default.svc"
      namespace = "shop-*"
    }

    cluster_resource_whitelist {
      kind = "Namespace"
    }

    role {
      name     = "deploy"
      policies = ["p, proj:shop:deploy, applications, sync, shop/*, allow"]
    }
  }
}
