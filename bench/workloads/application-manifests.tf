resource "kubernetes_manifest" "each" {
  count = var.n
  manifest = {
    apiVersion = "argoproj.io/v1alpha1"
    kind       = "Application"
    metadata   = { name = "${var.prefix}-${count.index}", namespace = "argocd" }
    spec = {
      project     = "default"
      destination = { server = var.cluster, namespace = "default" }
      source = {
        repoURL        = var.repo
        path           = "chart"
        targetRevision = "main"
        helm           = { parameters = [{ name = "greeting", value = "hello-${var.rev}" }] }
      }
    }
  }
}
