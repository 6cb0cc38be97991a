variable "repository_url" {
  type = string
}

variable "repository_token" {
  type      = string
  ephemeral = true
}

resource "argocd_repository" "shop" {
  repo     = var.repository_url
  username = "git"

  # The token is stored in neither plan nor state. Increment the version to send a new one.
  password_wo         = var.repository_token
  password_wo_version = 1
}
