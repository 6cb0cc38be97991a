data "argocd_cluster" "edge" {
  name = "edge"
}

output "edge_server" {
  value = data.argocd_cluster.edge.server
}
