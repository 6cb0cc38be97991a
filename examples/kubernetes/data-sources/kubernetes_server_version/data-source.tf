data "kubernetes_server_version" "this" {}

output "kubernetes_version" {
  value = data.kubernetes_server_version.this.version
}
