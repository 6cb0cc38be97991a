package argocd_test

import (
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/tiphys-tf/tiphys/internal/acctest"
)

// addShopExamples adds examples to a workspace, with the lab's repository and the workspace's name for "shop".
func addShopExamples(t *testing.T, lab *acctest.Lab, w *acctest.Workspace, files ...string) {
	t.Helper()
	replacer := strings.NewReplacer("https://git.example.com/apps.git", lab.BuildRepoURL("apps"), `= "shop`, `= "`+w.Name(),
		"proj:shop", "proj:"+w.Name(), "shop/*", w.Name()+"/*", "team=shop", "team="+w.Name())
	for _, file := range files {
		w.WriteFile(path.Base(path.Dir(file))+"-"+path.Base(file), replacer.Replace(acctest.ReadExample(t, "argocd/"+file)))
	}
}

func requireOutput(t *testing.T, output, expected string) {
	t.Helper()
	if !strings.Contains(acctest.JoinLines(output), expected) {
		t.Fatalf("the output lacks %q:\n%s", expected, output)
	}
}

func TestShopExamples(t *testing.T) {
	t.Parallel()
	lab := acctest.Connect(t)
	w := lab.NewWorkspace("")
	addShopExamples(t, lab, w, "resources/argocd_application/resource.tf", "resources/argocd_project/resource.tf", "resources/argocd_application_set/resource.tf")
	w.Apply()
	acctest.AssertEqual(t, lab.Kube.Get(acctest.BuildPath("v1", "configmaps", w.Name(), w.Name())).Get("data", "greeting"), "welcome")
	acctest.WaitUntil(t, "the ApplicationSet generates", func() bool {
		return len(lab.Argo.Get("/api/v1/applications?name="+w.Name()+"-prod-south").GetList("items")) == 1
	})
	// The wait reads from Kubernetes, but argocd-server lists from an informer cache, which can lag behind it.
	acctest.WaitUntil(t, "argocd-server lists the application as healthy", func() bool {
		return lab.Argo.Get("/api/v1/applications?name="+w.Name()).GetString("items", 0, "status", "health", "status") == "Healthy"
	})

	reader := lab.NewWorkspace("")
	for _, name := range []string{"application", "applications", "application_set", "project", "projects", "version"} {
		example := acctest.ReadExample(t, "argocd/data-sources/argocd_"+name+"/data-source.tf")
		reader.WriteFile(name+".tf", strings.ReplaceAll(example, `= "shop"`, `= "`+w.Name()+`"`))
	}
	reader.Apply()
	acctest.AssertEqual(t, reader.ReadOutput("path"), "chart")
	acctest.AssertEqual(t, reader.ReadOutput("repositories"), `["`+lab.BuildRepoURL("apps")+`"]`)
	health, _ := reader.ReadOutput("health").(map[string]any)
	acctest.AssertEqual(t, health["argocd/"+w.Name()], "Healthy")
	if projects, _ := reader.ReadOutput("projects").([]any); !slices.Contains(projects, any(w.Name())) {
		t.Errorf("the projects are %v", projects)
	}

	w.RequireEmptyPlan()
	requireOutput(t, w.Destroy(), w.Name()+"-prod-south, and what it deployed")
}

func TestActionExamples(t *testing.T) {
	t.Parallel()
	lab := acctest.Connect(t)
	w := lab.NewWorkspace("").SkipIfVersionBelow("1.14", "")
	lab.Argo.Create("/api/v1/applications", `{metadata: {name: `+w.Name()+`}, spec: {project: default,
		source: {repoURL: "`+lab.BuildRepoURL("apps")+`", path: plain}, destination: {name: in-cluster, namespace: `+lab.CreateNamespace()+`}}}`)
	for _, step := range [][2]string{{"refresh", "is OutOfSync"}, {"sync", "configmap/first created"}, {"rollback", "Succeeded"}} {
		name := "argocd_application_" + step[0]
		addShopExamples(t, lab, w, "actions/"+name+"/action.tf")
		requireOutput(t, w.Apply("-invoke=action."+name+".shop"), step[1])
	}
}

func TestQueryWritesConfigurationThatImportsUnchanged(t *testing.T) {
	t.Parallel()
	lab := acctest.Connect(t)
	w := lab.NewWorkspace(`provider "argocd" {}`).SkipIfVersionBelow("1.14", "")
	metadata := `metadata: {name: ` + w.Name() + `, labels: {team: ` + w.Name() + `}}`
	spec := `spec: {project: default, destination: {name: in-cluster}, revisionHistoryLimit: 0, sources: [
		{repoURL: "` + lab.BuildRepoURL("apps") + `", path: chart, helm: {valuesObject: {replicas: 2}}}, {repoURL: "` + lab.BuildRepoURL("apps") + `", ref: values}]}`
	lab.Argo.Create("/api/v1/projects", `project: {`+metadata+`, spec: {orphanedResources: {}, roles: [{name: ci}]}}`)
	lab.Argo.Create("/api/v1/applications?validate=false", `{`+metadata+`, `+spec+`}`)
	lab.Argo.Create("/api/v1/applicationsets", `{`+metadata+`, spec: {template: {metadata: {name: x}, `+spec+`},
		generators: [{list: {elements: [{size: 2}]}, selector: {matchLabels: {size: "0"}}}]}}`)
	for _, name := range []string{"application", "application_set", "project"} {
		addShopExamples(t, lab, w, "list-resources/argocd_"+name+"/list-resource.tfquery.hcl")
	}
	if result := w.Run("query", "-generate-config-out=found.tf"); result.ExitCode != 0 {
		t.Fatal(result.Output)
	}
	requireOutput(t, w.Apply(), "3 imported, 0 added, 0 changed, 0 destroyed")
}

func TestApplicationsMoveWhileTheirProjectsAreDeleted(t *testing.T) {
	t.Parallel()
	lab := acctest.Connect(t)
	w := lab.NewWorkspace(`
resource "terraform_data" "late" { input = { moved = var.moved } }

resource "argocd_project" "own" {
  count = var.moved ? 0 : 24
  metadata { name = "${var.name}-${count.index}" }
  spec {
    source_repos = ["*"]
    destination {
      server    = "*"
      namespace = "*"
    }
  }
  lifecycle { create_before_destroy = true }
}

resource "argocd_application" "all" {
  count    = 24
  cascade  = false
  validate = false
  metadata {
    name   = "${var.name}-${count.index}"
    labels = terraform_data.late.output
  }
  spec {
    project = try(argocd_project.own[count.index].id, "default")
    destination { server = var.dest }
    source {
      repo_url = var.repo
      path     = "empty"
    }
  }
}`).SetVariable("moved", false)
	w.Apply("-parallelism=48")
	uid := lab.Kube.Get(acctest.BuildArgoPath("applications", w.Name()+"-7")).GetString("metadata", "uid")
	requireOutput(t, w.SetVariable("moved", true).Apply("-parallelism=48"), "0 added, 25 changed, 24 destroyed")
	moved := lab.Kube.Get(acctest.BuildArgoPath("applications", w.Name()+"-7"))
	acctest.AssertEqual(t, []any{moved.Get("metadata", "uid"), moved.Get("spec", "project")}, "["+uid+", default]")
	w.RequireEmptyPlan()
	requireOutput(t, w.Destroy("-parallelism=48"), "25 destroyed")
}

func TestApplicationSetsShareOneListForTheirWarnings(t *testing.T) {
	t.Parallel()
	lab := acctest.Connect(t)
	proxy := lab.StartProxy(lab.Argo.URL)
	w := lab.NewWorkspace(`
		resource "argocd_application_set" "each" {
		  count = 3
		  metadata { name = "${var.name}-${count.index}" }
		  spec {
		    generator {
		      list { elements = [{ env = var.env }] }
		    }
		    template {
		      metadata { name = "${var.name}-${count.index}-{{env}}" }
		      spec {
		        project = "default"
		        source {
		          repo_url = var.repo
		          path     = "empty"
		        }
		        destination { server = var.dest }
		      }
		    }
		  }
		}`).SetEnv("ARGOCD_SERVER", proxy.Addr).SetVariable("env", "dev")
	w.Apply()
	deleted := []string{w.Name() + "-0-dev", w.Name() + "-1-dev", w.Name() + "-2-dev"}
	for _, name := range deleted {
		acctest.WaitUntil(t, "the ApplicationSet generates", func() bool { return len(lab.Argo.Get("/api/v1/applications?name="+name).GetList("items")) == 1 })
	}

	proxy.Reset()
	plan := w.SetVariable("env", "prod").RequireNonEmptyPlan("-out=saved")
	for _, name := range deleted {
		requireOutput(t, plan, name+", and what it deployed")
	}
	if lists := proxy.CountRequests("GET", "/applications?"); lists != 1 {
		t.Errorf("the plan listed the applications %d times", lists)
	}
	proxy.Reset()
	w.Apply("-parallelism=1", "saved")
	if previews := proxy.CountRequests("POST", "/generate"); previews > 1 {
		t.Errorf("the apply previewed %d ApplicationSets again", previews)
	}
	w.Destroy()
}
