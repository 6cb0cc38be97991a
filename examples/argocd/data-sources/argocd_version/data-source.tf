data "argocd_version" "server" {}

output "major_version" {
  value = data.argocd_version.server.major
}
