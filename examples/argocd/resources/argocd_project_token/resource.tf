resource "argocd_project_token" "deploy" {
  project = "shop"
  role    = "deploy"

  # An apply in the last week of the thirty days renews it.
  expires_in   = "720h"
  renew_before = "168h"
}
