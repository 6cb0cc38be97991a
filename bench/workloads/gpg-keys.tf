resource "argocd_gpg_key" "each" {
  count      = var.n
  public_key = var.items[count.index]
}
