# Remains valid after the run, so that a write-only argument can store it in a secret manager.
ephemeral "argocd_account_token" "pipeline" {
  account    = "pipeline"
  expires_in = "24h"
  keep       = true
}
