package argocd_test

import (
	"strings"
	"testing"

	"github.com/tiphys-tf/tiphys/internal/acctest"
)

// newTokenWorkspace returns a workspace with the examples of both kinds of token,
// for a project and an account that are named as the workspace is.
func newTokenWorkspace(t *testing.T, lab *acctest.Lab, directory, file string) *acctest.Workspace {
	w := lab.NewWorkspace("")
	lab.Argo.Create("/api/v1/projects", `project: {metadata: {name: `+w.Name()+`}, spec: {roles: [{name: deploy}]}}`)
	lab.Kube.Patch(acctest.BuildPath("v1", "configmaps", "argocd", "argocd-cm"), `data: {accounts.`+w.Name()+`: apiKey}`)
	acctest.WaitUntil(t, "the server knows the account", func() bool { return lab.Argo.Exists("/api/v1/account/" + w.Name()) })
	replacer := strings.NewReplacer(`= "shop"`, "= var.name", `= "pipeline"`, "= var.name")
	for _, name := range []string{"argocd_project_token", "argocd_account_token"} {
		w.WriteFile(name+".tf", replacer.Replace(acctest.ReadExample(t, "argocd/"+directory+"/"+name+"/"+file)))
	}
	return w
}

func TestTokensAreRenewedThroughTheCLI(t *testing.T) {
	t.Parallel()
	lab := acctest.Connect(t)
	w := newTokenWorkspace(t, lab, "resources", "resource.tf")
	w.Apply()
	old := w.ReadAttributes("argocd_project_token.deploy").GetString("id")

	// The CLI has to accept an update that changes the resource's identity.
	w.WriteFile("renew_override.tf", `resource "argocd_project_token" "deploy" { description = "rotated" }`).Apply()
	w.RequireEmptyPlan()
	listed := lab.Kube.Get(acctest.BuildArgoPath("appprojects", w.Name()))
	renewed := w.ReadAttributes("argocd_project_token.deploy").GetString("id")
	if renewed == old || len(listed.GetList("spec", "roles", 0, "jwtTokens")) != 1 || listed.GetString("spec", "roles", 0, "jwtTokens", 0, "id") != renewed {
		t.Errorf("%s was renewed as %s, and the project has %v", old, renewed, listed.Get("spec", "roles"))
	}
}

func TestEphemeralTokensAreRevokedAndNotStored(t *testing.T) {
	t.Parallel()
	lab := acctest.Connect(t)
	w := newTokenWorkspace(t, lab, "ephemeral-resources", "ephemeral-resource.tf").SkipIfVersionBelow("1.10", "1.11")
	w.WriteConfig(`
provider "argocd" {
  alias      = "deploy"
  auth_token = ephemeral.argocd_project_token.deploy.jwt
}

provider "argocd" {
  alias      = "pipeline"
  auth_token = ephemeral.argocd_account_token.pipeline.jwt
}

resource "argocd_account_token" "made" {
  provider = argocd.pipeline
}`).Apply()

	acctest.AssertEqual(t, lab.Kube.Get(acctest.BuildArgoPath("appprojects", w.Name())).Get("spec", "roles"), `[{name: deploy}]`)
	const jwtHeader = "eyJhbGciOi"
	if n := strings.Count(w.ReadStateFile(), jwtHeader); n != 1 || strings.Contains(w.CombinedOutput(), jwtHeader) {
		t.Errorf("the state contains %d tokens, expected only the managed one, and none in the output:\n%s", n, w.CombinedOutput())
	}
}

func TestEphemeralTokenWaitsForTheRoleThatTheRunCreates(t *testing.T) {
	t.Parallel()
	w := acctest.Connect(t).NewWorkspace(`
resource "argocd_project" "team" {
  metadata { name = var.name }
  spec {
    role {
      name     = "ci"
      policies = []
    }
  }
}

ephemeral "argocd_project_token" "ci" {
  project = argocd_project.team.metadata[0].name
  role    = "ci"
}

resource "argocd_repository_credentials" "consumer" {
  url         = "https://git.example.com/${var.name}"
  username    = "ci"
  password_wo = ephemeral.argocd_project_token.ci.jwt

  lifecycle {
    precondition {
      condition     = startswith(ephemeral.argocd_project_token.ci.jwt, "eyJ")
      error_message = "No token was issued."
    }
  }
}`).SkipIfVersionBelow("1.11", "1.11")
	w.Apply()
	w.RequireEmptyPlan()
}
