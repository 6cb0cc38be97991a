package argocd_test

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tiphys-tf/tiphys/internal/acctest"
	"github.com/tiphys-tf/tiphys/internal/acctest/faults"
)

const soakConfig = `
resource "argocd_project" "p" {
  count = 60
  metadata {
    name   = "${var.name}-${count.index}"
    labels = { soak = var.name, stage = var.stage }
  }
  spec {
    source_repos = ["*"]
    destination {
      server    = var.dest
      namespace = "*"
    }
    role {
      name     = "ci"
      policies = ["p, proj:${var.name}-${count.index}:ci, applications, get, ${var.name}-${count.index}/*, allow"]
    }
  }
}

resource "argocd_application" "a" {
  count    = 100
  cascade  = false
  validate = false
  metadata {
    name   = "${var.name}-${count.index}"
    labels = { soak = var.name, stage = var.stage }
  }
  spec {
    project = argocd_project.p[count.index % 60].metadata[0].name
    destination {
      server    = var.dest
      namespace = "default"
    }
    source {
      repo_url = var.repo
      path     = "empty"
    }
  }
}

resource "argocd_application_set" "s" {
  count = 4
  metadata {
    name   = "${var.name}-${count.index}"
    labels = { soak = var.name, stage = var.stage }
  }
  spec {
    generator {
      list {
        elements = []
      }
    }
    template {
      metadata {
        name = "unused"
      }
      spec {
        project = "default"
        destination {
          server = var.dest
        }
        source {
          repo_url = var.repo
          path     = "empty"
        }
      }
    }
  }
}

resource "argocd_project_token" "t" {
  count   = 20
  project = argocd_project.p[count.index % 5].metadata[0].name
  role    = "ci"
}

resource "argocd_account_token" "t" {
  count   = 6
  account = var.account
}

resource "argocd_repository" "r" {
  count = 5
  repo  = replace(var.repo, "apps", "${var.name}/${count.index}")
  name  = var.stage
}

resource "argocd_repository_credentials" "c" {
  count    = 5
  url      = "https://git.example.com/${var.name}/${count.index}"
  username = var.stage
  password = "password-${var.stage}"
}
`

// TestSoak creates, updates and deletes 200 resources while a tenth of
// all requests fail, half of them after they were committed.
func TestSoak(t *testing.T) {
	t.Parallel()
	const seed = 4
	lab := acctest.Connect(t)
	account := lab.CreateAccount().Name
	proxy := lab.StartProxy(lab.Argo.URL)
	proxy.Inject(faults.Rule{Fault: faults.ApplyRandomly(seed, 0.1, faults.DropRequest, faults.DropResponse)})
	w := lab.NewWorkspace(soakConfig).SetEnv("ARGOCD_SERVER", proxy.Addr).SetVariable("account", account)

	requireStateMatchesServer := func(resources int, stage string) {
		t.Helper()
		state := describeState(w)
		if diff := cmp.Diff(state, describeServer(t, lab, w.Name(), account)); diff != "" || len(state) != resources {
			t.Fatalf("state contains %d resources, expected %d (-state +server):\n%s", len(state), resources, diff)
		}
		for _, line := range state {
			if !strings.Contains(line, "_token ") && !strings.HasSuffix(line, " "+stage) {
				t.Errorf("not at stage %s: %s", stage, line)
			}
		}
	}
	for _, stage := range []string{"one", "two"} {
		w.SetVariable("stage", stage).Apply("-parallelism=50")
		requireStateMatchesServer(200, stage)
	}
	w.Destroy("-parallelism=50")
	requireStateMatchesServer(0, "")
}

// describeState describes each resource in state by its type, its identity and its stage.
func describeState(w *acctest.Workspace) []string {
	var lines []string
	for address, a := range w.ReadInstances() {
		switch kind, _, _ := strings.Cut(address, "."); kind {
		case "argocd_project_token", "argocd_account_token":
			lines = append(lines, kind+" "+a.GetString("id"))
		case "argocd_repository", "argocd_repository_credentials":
			lines = append(lines, "secret "+a.GetString("id")+" "+a.GetString("name")+a.GetString("username"))
		default:
			lines = append(lines, kind+" "+a.GetString("metadata", 0, "uid")+" "+a.GetString("metadata", 0, "labels", "stage"))
		}
	}
	slices.Sort(lines)
	return lines
}

// describeServer is describeState for the live objects, read without the proxy.
func describeServer(t *testing.T, lab *acctest.Lab, name, account string) []string {
	t.Helper()
	var lines []string
	for kind, plural := range map[string]string{
		"argocd_project": "appprojects", "argocd_application": "applications", "argocd_application_set": "applicationsets",
	} {
		list := lab.Kube.Get(acctest.BuildArgoPath(plural, "") + "?labelSelector=soak%3D" + name)
		for i := range list.GetList("items") {
			lines = append(lines, kind+" "+list.GetString("items", i, "metadata", "uid")+" "+list.GetString("items", i, "metadata", "labels", "stage"))
			for j := range list.GetList("items", i, "spec", "roles", 0, "jwtTokens") {
				lines = append(lines, "argocd_project_token "+list.GetString("items", i, "spec", "roles", 0, "jwtTokens", j, "id"))
			}
		}
	}
	owner := lab.Argo.Get("/api/v1/account/" + account)
	for i := range owner.GetList("tokens") {
		lines = append(lines, "argocd_account_token "+owner.GetString("tokens", i, "id"))
	}
	secrets := lab.Kube.Get(acctest.BuildPath("v1", "secrets", "argocd", "") + "?labelSelector=argocd.argoproj.io/secret-type")
	for i := range secrets.GetList("items") {
		decodeData := func(key string) string {
			value, err := base64.StdEncoding.DecodeString(secrets.GetString("items", i, "data", key))
			if err != nil {
				t.Fatal(err)
			}
			return string(value)
		}
		if strings.Contains(decodeData("url"), name) {
			lines = append(lines, fmt.Sprintf("secret %s %s%s", decodeData("url"), decodeData("name"), decodeData("username")))
		}
	}
	slices.Sort(lines)
	return lines
}
