data "argocd_application" "each" {
  count    = var.n
  metadata = { name = "seed-${count.index}", namespace = "argocd" }
}
