cascade  = false
validate = false
metadata { name = "peer-bare" }
spec {
  destination { name = "in-cluster" }
  source {
    repo_url = "http://127.0.0.1:1/site.git"
    directory { recurse = false }
  }
  sync_policy {}
}
