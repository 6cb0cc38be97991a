package argocd

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tiphys-tf/tiphys/internal/acctest"
)

const appProjects = "appprojects"

func (f fixture) buildProject(top, spec string) string {
	return f.expandTemplate(top + `
		metadata { name = "$name" }
		spec {
			source_repos = ["*"]
			destination {
				server    = "*"
				namespace = "*"
			}
			` + spec + `
		}`)
}

func TestProjectResource(t *testing.T) {
	t.Parallel()
	const role = "role {\nname = \"ci\"\npolicies = [\"p,proj:$name:ci,applications,get,$name/*,allow\"]\n}\n"
	runOnBothBackends(t, "omitted arguments, normalized policies and empty blocks give an empty plan", func(_ *testing.T, f fixture) {
		r := f.NewResource("argocd_project")
		r.MustApply(f.buildProject("", role+`
			signature_keys = ["0123456789ABCDEF", null]
			cluster_resource_whitelist { kind = "Namespace" }
			namespace_resource_blacklist {}
			orphaned_resources {}
			sync_window {
				kind         = "deny"
				schedule     = "0 3 * * *"
				duration     = "1h"
				applications = ["*"]
			}`))
		f.assertLiveValue(appProjects, `[{group: "", kind: Namespace}]`, "spec", "clusterResourceWhitelist")
		f.assertLiveValue(appProjects, "null", "spec", "namespaceResourceBlacklist")
		f.assertLiveValue(appProjects, "[{keyID: 0123456789ABCDEF}]", "spec", "signatureKeys")
		f.assertLiveValue(appProjects, "{}", "spec", "orphanedResources")
		f.assertLiveValue(appProjects, "UTC", "spec", "syncWindows", 0, "timeZone")
		r.MustImport(f.name)
		r.RequireEmptyPlanForValue(r.GenerateConfig())
		r.MustApply(f.buildProject("", ""))
		f.assertLiveValue(appProjects, `{sourceRepos: ["*"], destinations: [{server: "*", namespace: "*"}]}`, "spec")
	})
	runOnBothBackends(t, "a role keeps its tokens until the plan warns of their revocation", func(t *testing.T, f fixture) {
		r := f.NewResource("argocd_project")
		r.MustApply(f.buildProject("", role))
		f.Argo.Create("/api/v1/projects/"+f.name+"/roles/ci/token", "{id: pipeline}")
		r.MustApply(f.buildProject("", strings.Replace(role, "policies", "description = \"edited\"\npolicies", 1)+"role {\nname = \"added\"\npolicies = []\n}"))
		if live := f.Kube.Get(acctest.BuildArgoPath(appProjects, f.name)); live.GetString("status", "jwtTokensByRole", "ci", "items", 0, "id") != "pipeline" ||
			len(live.GetList("status", "jwtTokensByRole", "added", "items")) > 0 || len(f.Warnings) > 0 {
			t.Fatalf("the tokens are %v, and the warnings %q", live.Get("status"), f.Warnings)
		}
		r.RequireNonEmptyPlan(f.buildProject("", ""))
		f.requireWarning("revokes its tokens", `"ci"`)
	})
	t.Run("a window that could never open as written is rejected by the plan", func(t *testing.T) {
		t.Parallel()
		f := newFixture(t, false)
		for name, value := range map[string]string{"schedule": "0 25 * * *", "timezone": "Europe/Olso"} {
			_, err := f.NewResource("argocd_project").Plan(f.buildProject("", "sync_window { "+name+" = \""+value+"\" }"))
			if err == nil || !strings.Contains(err.Error(), "sync_window."+name+" must") {
				t.Errorf("%s = %q gave %v", name, value, err)
			}
		}
	})
	runOnBothBackends(t, "an existing project is rejected", func(_ *testing.T, f fixture) {
		f.createExternally("AppProject", "", "spec: {}")
		f.NewResource("argocd_project").RequireError(f.expandTemplate(`metadata { name = "$name" }`), "already exists")
	})
	runOnBothBackends(t, "a role listed twice is not taken for an existing project", func(_ *testing.T, f fixture) {
		f.NewResource("argocd_project").RequireError(f.buildProject("", role+"role {\nname = \"ci\"\npolicies = []\n}"), `Cannot create.*role .ci.`)
	})
	runOnBothBackends(t, "deleting a project in use is retried, and the error names the applications and the remedy", func(t *testing.T, f fixture) {
		r := f.NewResource("argocd_project")
		r.MustApply(f.buildProject(`timeouts { delete = "6s" }`, ""))
		f.createExternally("Application", "", strings.Replace(plainSpec, "default", "$name", 1))
		err := r.Destroy()
		if err == nil || !strings.Contains(err.Error(), "applications: ") || !strings.Contains(err.Error(), "create_before_destroy") || !r.Exists() {
			t.Fatalf("destroying it gave %v", err)
		}
		r.MustApply(f.buildProject("", ""))
		moved := make(chan struct{})
		time.AfterFunc(time.Second, func() {
			defer close(moved)
			f.Kube.SendRequest(http.MethodPatch, acctest.BuildArgoPath(applications, f.name), "{spec: {project: default}}")
		})
		r.MustDestroy()
		<-moved
	})
}
