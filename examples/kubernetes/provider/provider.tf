terraform {
  required_providers {
    kubernetes = { source = "terraform.local/tiphys/kubernetes" }
  }
}

provider "kubernetes" {
  config_path    = "~/.kube/config"
  config_context = "production"
}
