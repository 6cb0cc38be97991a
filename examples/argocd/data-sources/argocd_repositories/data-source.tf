data "argocd_repositories" "git" {
  type = "git"
}

output "git_urls" {
  value = data.argocd_repositories.git.items[*].repo
}
