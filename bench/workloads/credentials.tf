resource "argocd_repository_credentials" "each" {
  count    = var.n
  url      = replace(var.repo, "apps.git", "${var.prefix}-${count.index}/")
  username = "user-${var.rev}"
  password = "letmein"
}
