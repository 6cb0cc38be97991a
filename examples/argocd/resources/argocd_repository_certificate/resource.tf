variable "git_ca" {
  description = "The CA certificate of the Git server, in PEM format."
  type        = string
}

resource "argocd_repository_certificate" "https" {
  https {
    server_name = "git.example.com"
    cert_data   = var.git_ca
  }
}

resource "argocd_repository_certificate" "ssh" {
  ssh {
    server_name  = "[git.example.com]:2222"
    cert_subtype = "ssh-ed25519"
    cert_data    = "AAAAC3NzaC1lZDI1NTE5AAAAIB6kUtXXZNjFluTW9eaj3G6zBvtGARh3ZTykZT9lI1A6"
  }
}
