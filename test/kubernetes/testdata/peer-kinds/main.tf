# state.json beside this file is what hashicorp/kubernetes 3.1.0 wrote for it.

resource "kubernetes_namespace_v1" "full" {
  metadata {
    name        = "peer-kinds"
    labels      = { tier = "gold" }
    annotations = { "example.com/owner" = "platform", "scheduler.alpha.kubernetes.io/node-selector" = "" }
  }
  wait_for_default_service_account = true
  timeouts {
    delete = "2m"
  }
}

locals {
  namespace = kubernetes_namespace_v1.full.metadata[0].name
}

resource "kubernetes_config_map" "bare" {
  metadata {
    name      = "bare"
    namespace = local.namespace
  }
}

resource "kubernetes_config_map_v1" "full" {
  metadata {
    name      = "full"
    namespace = local.namespace
    labels    = {}
  }
  data        = { motd = "hello\n", blank = "" }
  binary_data = { logo = "/wD+" }
  immutable   = true
}

resource "kubernetes_secret" "bare" {
  metadata {
    name      = "bare"
    namespace = local.namespace
  }
}

resource "kubernetes_secret_v1" "full" {
  metadata {
    name      = "full"
    namespace = local.namespace
  }
  data        = { phrase = "not a real secret" }
  binary_data = { seed = "/wD+" }
  immutable   = true
}

resource "kubernetes_secret_v1" "write_only" {
  metadata {
    name      = "write-only"
    namespace = local.namespace
  }
  data_wo          = { phrase = "not a real secret" }
  data_wo_revision = 1
}

resource "kubernetes_service_account" "bare" {
  metadata {
    name      = "bare"
    namespace = local.namespace
  }
}

resource "kubernetes_service_account_v1" "full" {
  metadata {
    name      = "full"
    namespace = local.namespace
  }
  automount_service_account_token = false
  secret {
    name = "full"
  }
  image_pull_secret {
    name = "mirror"
  }
  image_pull_secret {
    name = "hub"
  }
}

resource "kubernetes_service" "headless" {
  metadata {
    name      = "headless"
    namespace = local.namespace
  }
  spec {
    cluster_ip = "None"
  }
}

resource "kubernetes_service_v1" "alias" {
  metadata {
    name      = "alias"
    namespace = local.namespace
  }
  spec {
    type          = "ExternalName"
    external_name = "db.example.com"
  }
}

resource "kubernetes_service_v1" "sticky" {
  metadata {
    name      = "sticky"
    namespace = local.namespace
  }
  spec {
    selector         = { app = "shop" }
    session_affinity = "ClientIP"
    port {
      port = 443
    }
  }
}

resource "kubernetes_service_v1" "balanced" {
  metadata {
    name      = "balanced"
    namespace = local.namespace
  }
  wait_for_load_balancer = false
  spec {
    type                        = "LoadBalancer"
    external_traffic_policy     = "Local"
    load_balancer_source_ranges = ["192.0.2.0/24", "10.0.0.0/8"]
    session_affinity            = "ClientIP"
    session_affinity_config {
      client_ip {
        timeout_seconds = 60
      }
    }
    port {
      name         = "dns"
      port         = 53
      protocol     = "UDP"
      target_port  = "dns"
      app_protocol = "dns"
    }
    port {
      name        = "metrics"
      port        = 9153
      target_port = 9000
    }
  }
}

resource "kubernetes_role" "full" {
  metadata {
    name      = "shop:viewer"
    namespace = local.namespace
  }
  rule {
    api_groups = ["", "apps"]
    resources  = ["pods", "deployments"]
    verbs      = ["watch", "get"]
  }
}

resource "kubernetes_role_binding" "full" {
  metadata {
    name      = "shop:viewer"
    namespace = local.namespace
  }
  role_ref {
    api_group = "rbac.authorization.k8s.io"
    kind      = "Role"
    name      = kubernetes_role.full.metadata[0].name
  }
  subject {
    kind = "User"
    name = "on-call"
  }
  subject {
    kind = "ServiceAccount"
    name = "default"
  }
}

resource "kubernetes_cluster_role" "part" {
  metadata {
    name   = "peer-kinds-part"
    labels = { "example.com/part-of" = "peer-kinds" }
  }
  rule {
    api_groups = [""]
    resources  = ["namespaces"]
    verbs      = ["list", "get"]
  }
  rule {
    non_resource_urls = ["/healthz"]
    verbs             = ["get"]
  }
}

resource "kubernetes_cluster_role_v1" "whole" {
  metadata {
    name = "peer-kinds-whole"
  }
  aggregation_rule {
    cluster_role_selectors {
      match_labels = kubernetes_cluster_role.part.metadata[0].labels
    }
    cluster_role_selectors {
      match_expressions {
        key      = "example.com/part-of"
        operator = "In"
        values   = ["peer-kinds-extra"]
      }
    }
  }
}

resource "kubernetes_cluster_role_binding_v1" "full" {
  metadata {
    name = "peer-kinds"
  }
  role_ref {
    api_group = "rbac.authorization.k8s.io"
    kind      = "ClusterRole"
    name      = kubernetes_cluster_role_v1.whole.id
  }
  subject {
    kind      = "Group"
    name      = "auditors"
    api_group = "rbac.authorization.k8s.io"
    namespace = ""
  }
}

resource "kubernetes_labels" "full" {
  api_version = "v1"
  kind        = "Namespace"
  metadata {
    name = local.namespace
  }
  labels = { "node.kubernetes.io/pool" = "shared" }
}

resource "kubernetes_annotations" "full" {
  api_version = "v1"
  kind        = "ServiceAccount"
  metadata {
    name      = "default"
    namespace = local.namespace
  }
  annotations   = { "example.com/role" = "reader" }
  field_manager = "identity"
  force         = true
}

resource "kubernetes_config_map_v1_data" "full" {
  metadata {
    name      = kubernetes_config_map.borrowed.metadata[0].name
    namespace = local.namespace
  }
  data = { extra = "yes" }
}

resource "kubernetes_config_map" "borrowed" {
  metadata {
    name      = "borrowed"
    namespace = local.namespace
  }
  data = { own = "yes" }
  lifecycle {
    ignore_changes = [data]
  }
}

resource "kubernetes_secret_v1_data" "full" {
  metadata {
    name      = kubernetes_secret.bare.metadata[0].name
    namespace = local.namespace
  }
  data = { extra = "not a real secret" }
}
