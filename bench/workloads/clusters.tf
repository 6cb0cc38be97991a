resource "argocd_cluster" "each" {
  count  = var.n
  name   = "${var.prefix}-${count.index}"
  server = var.items[count.index]
  metadata {
    labels = { revision = var.rev }
  }
  config {
    bearer_token = var.kube_token
    tls_client_config {
      insecure = true
    }
  }
}
