resource "argocd_repository" "each" {
  count = var.n
  repo  = replace(var.repo, "apps.git", "${var.prefix}-${count.index}.git")
  name  = "revision-${var.rev}"
}
