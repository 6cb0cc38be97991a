# Uses only what Terraform 1.5 and Argo CD 2.14 support. Each resource has a field
# that contains var.revision.

resource "kubernetes_namespace_v1" "smoke" {
  metadata {
    name   = var.name
    labels = { revision = var.revision }
  }
}

resource "kubernetes_config_map_v1" "smoke" {
  metadata {
    name      = "typed"
    namespace = kubernetes_namespace_v1.smoke.id
  }
  data = { revision = var.revision }
}

resource "kubernetes_secret_v1" "smoke" {
  metadata {
    name      = "typed"
    namespace = kubernetes_namespace_v1.smoke.id
  }
  data = { password = "secret-${var.revision}" }
}

resource "kubernetes_manifest" "smoke" {
  manifest = {
    apiVersion = "apps/v1"
    kind       = "Deployment"
    metadata   = { name = "web", namespace = kubernetes_namespace_v1.smoke.id }
    spec = {
      selector = { matchLabels = { app = "web" } }
      template = {
        metadata = { labels = { app = "web" } }
        spec     = { containers = [{ name = "web", image = "web:${var.revision}" }] }
      }
    }
  }
}

resource "argocd_repository" "smoke" {
  repo = var.repo
  name = var.revision
}

resource "argocd_project" "smoke" {
  metadata { name = var.name }
  spec {
    description  = var.revision
    source_repos = [argocd_repository.smoke.repo]
    destination {
      server    = var.dest
      namespace = kubernetes_namespace_v1.smoke.id
    }
  }
}

resource "argocd_application" "smoke" {
  metadata { name = var.name }
  wait = true
  spec {
    project = argocd_project.smoke.id
    destination {
      server    = var.dest
      namespace = kubernetes_namespace_v1.smoke.id
    }
    source {
      repo_url = var.repo
      path     = "chart"
      helm {
        release_name = "deployed"
        parameter {
          name  = "greeting"
          value = var.revision
        }
      }
    }
    sync_policy {
      automated { prune = true }
    }
  }
}

resource "argocd_application_set" "smoke" {
  metadata { name = var.name }
  spec {
    generator {
      list { elements = [{ revision = var.revision }] }
    }
    template {
      metadata {
        name   = "${var.name}-generated"
        labels = { revision = "{{revision}}" }
      }
      spec {
        project = "default"
        destination { server = var.dest }
        source {
          repo_url = var.repo
          path     = "empty"
        }
      }
    }
  }
}
