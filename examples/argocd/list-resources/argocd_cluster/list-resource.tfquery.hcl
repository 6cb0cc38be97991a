list "argocd_cluster" "production" {
  provider = argocd

  config {
    label_selector = "stage=production"
  }
}
