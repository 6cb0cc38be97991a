# Valid only while the run uses it, for instance as a second provider's auth_token.
# If the same run creates the role, add depends_on for its project.
ephemeral "argocd_project_token" "deploy" {
  project    = "shop"
  role       = "deploy"
  expires_in = "1h"
}
