terraform {
  required_providers {
    argocd = { source = "terraform.local/tiphys/argocd" }
  }
}

# The token comes from ARGOCD_AUTH_TOKEN.
provider "argocd" {
  server_addr = "argocd.example.com:443"
}
