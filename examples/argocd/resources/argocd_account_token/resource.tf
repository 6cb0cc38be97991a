# argocd-cm must declare the account:  accounts.pipeline: apiKey
resource "argocd_account_token" "pipeline" {
  account     = "pipeline"
  expires_in  = "2160h"
  renew_after = "720h"
}
