metadata {
  name      = "peer-roles"
  namespace = "argocd"
}
spec {
  source_repos = ["*"]
  destination {
    server    = "*"
    namespace = "shop-*"
  }
  cluster_resource_whitelist {
    group = ""
    kind  = "Namespace"
  }
  orphaned_resources { warn = false }
  role {
    name     = "release"
    policies = ["p, proj:peer-roles:release, applications, sync, peer-roles/*, allow"]
  }
  sync_window {
    kind       = "allow"
    schedule   = "0 9 * * 1"
    duration   = "4h"
    namespaces = ["shop-*"]
  }
}
