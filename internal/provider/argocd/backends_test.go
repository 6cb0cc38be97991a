package argocd

import (
	"strings"
	"testing"

	"github.com/tiphys-tf/tiphys/internal/acctest"
	"github.com/tiphys-tf/tiphys/internal/engine/enginetest"
)

// Each of these contains values that argocd-server rewrites, or that the CRDs
// require although they are empty.
const (
	crossProject = `
metadata { name = "$name" }
spec {
  description  = "$revision"
  source_repos = ["*"]
  destination {
    server    = "*"
    namespace = "*"
  }
  cluster_resource_whitelist {
    group = ""
    kind  = "Namespace"
  }
  orphaned_resources {}
  role {
    name     = "ci"
    policies = ["p,proj:$name:ci,applications,get,$name/*,allow"]
  }
  sync_window {
    kind         = "deny"
    schedule     = "* * * * *"
    duration     = "1h"
    applications = ["*"]
  }
}`
	crossApplication = `
cascade  = false
validate = false
metadata { name = "$name" }
spec {
  project = "$name"
  destination {
    name      = "in-cluster"
    namespace = "$revision"
  }
  source {
    repo_url = "$repo"
    path     = "empty"
    helm {}
    directory {
      recurse = false
      jsonnet {
        ext_var {
          name  = "blank"
          value = ""
        }
      }
    }
  }
  sync_policy {
    automated {}
  }
  info { name = "blank" }
}`
	crossApplicationSet = `
metadata { name = "$name" }
spec {
  generator {
    clusters {
      selector { match_labels = { none = "$name" } }
      template {
        spec {
          source { path = "$revision" }
        }
      }
    }
  }
  generator {
    matrix {
      generator {
        list { elements = [] }
      }
      generator {
        git {
          repo_url = "$repo"
          directory { path = "envs/*" }
        }
      }
    }
  }
  template {
    metadata { name = "$name-{{name}}" }
    spec {
      project = "$name"
      destination { server = "{{server}}" }
      source {
        repo_url = "$repo"
        path     = "empty"
      }
    }
  }
}`
)

func TestEachBackendReadsWhatTheOtherWrote(t *testing.T) {
	t.Parallel()
	runOnBothBackends(t, "it creates, and the other updates", func(t *testing.T, f fixture) {
		drivers := []*enginetest.Driver{f.Driver, newFixture(t, !f.isCore).Driver}
		for _, tc := range [][2]string{{"argocd_project", crossProject}, {"argocd_application", crossApplication}, {"argocd_application_set", crossApplicationSet}} {
			r := f.NewResource(tc[0])
			for i, revision := range []string{"one", "two"} {
				body := strings.ReplaceAll(f.expandTemplate(tc[1]), "$revision", revision)
				r = r.WithDriver(drivers[i])
				r.MustApply(body)
				// argocd-server reads from a cache, which may lag behind a direct write.
				acctest.WaitUntil(t, "the other backend plans no change to the "+tc[0], func() bool {
					plan, err := r.WithDriver(drivers[1-i]).Plan(body)
					return err == nil && plan.IsEmpty()
				})
			}
		}
	})
}
