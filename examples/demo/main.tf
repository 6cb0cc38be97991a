# Both providers take their connection from the environment, which the lab sets.

resource "kubernetes_namespace_v1" "demo" {
  metadata {
    name = var.name
  }
}

locals {
  cluster   = "https://kubernetes.default.svc"
  namespace = kubernetes_namespace_v1.demo.metadata[0].name
}

resource "kubernetes_manifest" "limits" {
  manifest = {
    apiVersion = "v1"
    kind       = "LimitRange"
    metadata   = { name = "defaults", namespace = local.namespace }
    spec       = { limits = [{ type = "Container", default = { cpu = "1000m", memory = "256Mi" } }] }
  }
}

resource "argocd_project" "demo" {
  metadata {
    name = var.name
  }

  spec {
    source_repos = [var.repo]

    destination {
      server    = local.cluster
      namespace = local.namespace
    }
  }
}

resource "argocd_application" "greeter" {
  metadata {
    name = var.name
  }

  # Return only when it is synced and healthy.
  wait = true

  spec {
    project = argocd_project.demo.metadata[0].name

    source {
      repo_url        = var.repo
      path            = "chart"
      target_revision = "main"

      helm {
        release_name  = "greeter"
        values_object = jsonencode({ greeting = "ahoy", replicas = 2 })
      }
    }

    destination {
      server    = local.cluster
      namespace = local.namespace
    }

    sync_policy {
      automated {
        prune = true
      }
    }
  }
}

# What Argo CD deployed, read back from the cluster.
data "kubernetes_resource" "deployed" {
  api_version = "v1"
  kind        = "ConfigMap"

  metadata {
    name      = "greeter"
    namespace = local.namespace
  }

  depends_on = [argocd_application.greeter]
}

output "deployed" {
  value = data.kubernetes_resource.deployed.object.data
}
