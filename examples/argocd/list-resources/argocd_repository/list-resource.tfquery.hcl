list "argocd_repository" "retail" {
  provider = argocd

  config {
    projects = ["retail"]
  }
}
