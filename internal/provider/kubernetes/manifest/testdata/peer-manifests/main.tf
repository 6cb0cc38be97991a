resource "kubernetes_manifest" "login" {
  manifest = {
    apiVersion = "v1"
    kind       = "Secret"
    metadata   = { name = "login", namespace = "default" }
    data       = { word = base64encode("canary") }
  }
  computed_fields = ["metadata.annotations"]
}

resource "kubernetes_manifest" "front" {
  manifest = {
    apiVersion = "v1"
    kind       = "Service"
    metadata   = { name = "front", namespace = "default" }
    spec       = { clusterIP = "None", ports = [{ port = 443, targetPort = "tls" }] }
  }
  wait_for = { fields = { "spec.type" = "*" } }
  field_manager {
    name = "platform"
  }
}

resource "kubernetes_manifest" "shop" {
  manifest = {
    apiVersion = "argoproj.io/v1alpha1"
    kind       = "Application"
    metadata   = { name = "shop", namespace = "default" }
    spec = {
      project     = "default"
      destination = { name = "in-cluster" }
      source      = { repoURL = "https://git.example.com/shop.git", helm = { valuesObject = { share = 0.1, hosts = ["a"] } } }
    }
  }
  timeouts {
    delete = "2m"
  }
}

# Imported with `terraform import` and never applied.
resource "kubernetes_manifest" "found" {
  manifest = { apiVersion = "v1", kind = "Secret", metadata = { name = "found", namespace = "default" } }
}
