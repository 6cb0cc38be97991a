variable "edge_server" {
  type = string
}

variable "edge_ca" {
  type = string
}

variable "edge_token" {
  type      = string
  ephemeral = true
}

resource "argocd_cluster" "edge" {
  server     = var.edge_server
  name       = "edge"
  namespaces = ["shop", "billing"]

  metadata {
    labels = { stage = "production" }
  }

  config {
    # The token is stored in neither plan nor state. Increment the version to send a new one.
    bearer_token_wo         = var.edge_token
    bearer_token_wo_version = 1

    tls_client_config {
      ca_data = var.edge_ca
    }
  }
}
