provider "kubernetes" {}

resource "kubernetes_namespace" "it" {
  metadata {
    name = "state-v1-plain"
  }
}

resource "kubernetes_namespace_v1" "it" {
  metadata {
    name = "state-v1-versioned"
  }
}

resource "kubernetes_config_map" "it" {
  metadata {
    name      = "plain"
    namespace = "state-v1"
  }
  data        = { level = "info", empty = "" }
  binary_data = { bytes = "/u0=" }
}

resource "kubernetes_config_map_v1" "it" {
  metadata {
    name      = "versioned"
    namespace = "state-v1"
  }
  data        = { level = "info", empty = "" }
  binary_data = { bytes = "/u0=" }
}

resource "kubernetes_secret" "it" {
  metadata {
    name      = "plain"
    namespace = "state-v1"
  }
  data = { password = "recorded-secret" }
}

resource "kubernetes_secret_v1" "it" {
  metadata {
    name      = "versioned"
    namespace = "state-v1"
  }
  data = { password = "recorded-secret" }
}

resource "kubernetes_service_account" "it" {
  metadata {
    name      = "plain"
    namespace = "state-v1"
  }
  automount_service_account_token = false
  image_pull_secret {
    name = "registry"
  }
}

resource "kubernetes_service_account_v1" "it" {
  metadata {
    name      = "versioned"
    namespace = "state-v1"
  }
  automount_service_account_token = false
  image_pull_secret {
    name = "registry"
  }
}

resource "kubernetes_service" "it" {
  metadata {
    name      = "plain"
    namespace = "state-v1"
  }
  spec {
    cluster_ip = "10.96.0.70"
    selector   = { app = "shop" }
    port {
      port        = 80
      target_port = "http"
    }
  }
}

resource "kubernetes_service_v1" "it" {
  metadata {
    name      = "versioned"
    namespace = "state-v1"
  }
  spec {
    cluster_ip = "10.96.0.71"
    selector   = { app = "shop" }
    port {
      port        = 80
      target_port = "http"
    }
  }
}

resource "kubernetes_role" "it" {
  metadata {
    name      = "plain"
    namespace = "state-v1"
  }
  rule {
    api_groups     = [""]
    resources      = ["pods"]
    resource_names = ["shop"]
    verbs          = ["get"]
  }
}

resource "kubernetes_role_v1" "it" {
  metadata {
    name      = "versioned"
    namespace = "state-v1"
  }
  rule {
    api_groups     = [""]
    resources      = ["pods"]
    resource_names = ["shop"]
    verbs          = ["get"]
  }
}

resource "kubernetes_cluster_role" "it" {
  metadata {
    name = "state-v1-plain"
  }
  rule {
    non_resource_urls = ["/healthz"]
    verbs             = ["get"]
  }
}

resource "kubernetes_cluster_role_v1" "it" {
  metadata {
    name = "state-v1-versioned"
  }
  rule {
    non_resource_urls = ["/healthz"]
    verbs             = ["get"]
  }
}

resource "kubernetes_role_binding" "it" {
  metadata {
    name      = "plain"
    namespace = "state-v1"
  }
  role_ref {
    api_group = "rbac.authorization.k8s.io"
    kind      = "ClusterRole"
    name      = "absent"
  }
  subject {
    kind = "Group"
    name = "support"
  }
}

resource "kubernetes_role_binding_v1" "it" {
  metadata {
    name      = "versioned"
    namespace = "state-v1"
  }
  role_ref {
    api_group = "rbac.authorization.k8s.io"
    kind      = "ClusterRole"
    name      = "absent"
  }
  subject {
    kind = "Group"
    name = "support"
  }
}

resource "kubernetes_cluster_role_binding" "it" {
  metadata {
    name = "state-v1-plain"
  }
  role_ref {
    api_group = "rbac.authorization.k8s.io"
    kind      = "ClusterRole"
    name      = "absent"
  }
  subject {
    kind = "Group"
    name = "support"
  }
}

resource "kubernetes_cluster_role_binding_v1" "it" {
  metadata {
    name = "state-v1-versioned"
  }
  role_ref {
    api_group = "rbac.authorization.k8s.io"
    kind      = "ClusterRole"
    name      = "absent"
  }
  subject {
    kind = "Group"
    name = "support"
  }
}

resource "kubernetes_secret_v1" "write_only" {
  metadata {
    name      = "write-only"
    namespace = "state-v1"
  }
  data_wo          = { password = "recorded-secret" }
  data_wo_revision = 1
}

resource "kubernetes_labels" "it" {
  api_version = "v1"
  kind        = "ConfigMap"
  metadata {
    name      = "shared"
    namespace = "state-v1"
  }
  labels = { mesh = "enabled" }
}

resource "kubernetes_annotations" "it" {
  api_version = "v1"
  kind        = "ConfigMap"
  metadata {
    name      = "shared"
    namespace = "state-v1"
  }
  annotations = { "example.com/owner" = "shop" }
}

resource "kubernetes_config_map_v1_data" "it" {
  metadata {
    name      = "shared"
    namespace = "state-v1"
  }
  data = { banner = "test" }
}

resource "kubernetes_secret_v1_data" "it" {
  metadata {
    name      = "shared"
    namespace = "state-v1"
  }
  data = { webhook = "recorded-secret" }
}

resource "kubernetes_manifest" "secret" {
  manifest = {
    apiVersion = "v1"
    kind       = "Secret"
    metadata   = { name = "manifest", namespace = "state-v1" }
    stringData = { password = sensitive("recorded-secret") }
  }
}

resource "kubernetes_manifest" "config_map" {
  manifest = {
    apiVersion = "v1"
    kind       = "ConfigMap"
    metadata   = { name = "manifest", namespace = "state-v1" }
    data       = { port = 5432, dsn = sensitive("postgres://shop:recorded-secret@db/shop"), hidden = sensitive("recorded-secret") }
  }
  sensitive_fields = ["data.hidden"]
}

resource "kubernetes_manifest" "quota" {
  manifest = {
    apiVersion = "v1"
    kind       = "ResourceQuota"
    metadata   = { name = "manifest", namespace = "state-v1", labels = { absent = null } }
    spec       = { hard = { cpu = "1000m", memory = "1024Mi" } }
  }
  ignore_fields = ["spec.hard.memory"]
}

resource "kubernetes_manifest" "custom" {
  manifest = {
    apiVersion = "argoproj.io/v1alpha1"
    kind       = "AppProject"
    metadata   = { name = "manifest", namespace = "state-v1" }
    spec       = { sourceRepos = ["*"], orphanedResources = {} }
  }
}
