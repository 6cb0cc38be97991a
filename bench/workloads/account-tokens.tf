resource "argocd_account_token" "each" {
  count   = var.n
  account = "test"
}
