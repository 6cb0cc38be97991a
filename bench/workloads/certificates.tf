resource "argocd_repository_certificate" "each" {
  count = var.n
  ssh {
    server_name  = "${var.prefix}-${count.index}.example.com"
    cert_subtype = "ssh-ed25519"
    cert_data    = var.items[count.index]
  }
}
