data "argocd_projects" "all" {}

output "projects" {
  value = data.argocd_projects.all.items[*].metadata.name
}
