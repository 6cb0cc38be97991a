data "argocd_applications" "live" {
  projects       = ["default"]
  label_selector = "stage!=test"
}

output "health" {
  value = { for app in data.argocd_applications.live.items : "${app.metadata.namespace}/${app.metadata.name}" => app.status.health.status }
}
