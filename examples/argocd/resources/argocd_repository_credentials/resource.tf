variable "team_token" {
  type      = string
  ephemeral = true
}

# Every repository under this URL that has no credentials of its own uses these.
resource "argocd_repository_credentials" "team" {
  url      = "https://git.example.com/team/"
  username = "git"

  password_wo         = var.team_token
  password_wo_version = 1
}
