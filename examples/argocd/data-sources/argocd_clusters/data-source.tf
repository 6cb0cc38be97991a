data "argocd_clusters" "production" {
  label_selector = "stage=production"
}

output "production_servers" {
  value = data.argocd_clusters.production.items[*].server
}
