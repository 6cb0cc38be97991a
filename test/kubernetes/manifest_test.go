package kubernetes_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tiphys-tf/tiphys/internal/acctest"
)

func TestManifestsOfACRDAndItsKindInOneApply(t *testing.T) {
	t.Parallel()
	lab := acctest.Connect(t)
	w := lab.NewWorkspace(`
		variable "word" { sensitive = true }

		resource "terraform_data" "size" { input = var.size }

		resource "kubernetes_manifest" "crd" {
		  manifest = {
		    apiVersion = "apiextensions.k8s.io/v1"
		    kind       = "CustomResourceDefinition"
		    metadata   = { name = "kites.${var.name}.example.com" }
		    spec = {
		      group = "${var.name}.example.com"
		      scope = "Cluster"
		      names = { kind = "Kite", plural = "kites" }
		      versions = [{ name = "v1", served = true, storage = true, schema = { openAPIV3Schema = { type = "object", properties = {
		        spec = { type = "object", properties = { for field in ["size", "tail${var.size}"] : field => { type = "integer" } } }
		      } } } }]
		    }
		  }
		}

		resource "kubernetes_manifest" "kite" {
		  manifest = {
		    apiVersion = "${kubernetes_manifest.crd.object.spec.group}/v1"
		    kind       = "Kite"
		    metadata   = { name = "red" }
		    spec       = { size = terraform_data.size.output, "tail${var.size}" = "1" }
		  }
		}

		resource "kubernetes_manifest" "secret" {
		  manifest = { apiVersion = "v1", kind = "Secret", metadata = { name = var.name, namespace = "default" }, stringData = { word = var.word } }
		  field_manager { force_conflicts = true }
		}

		output "kite" { value = kubernetes_manifest.kite.object.spec }
		output "secret" {
		  value     = kubernetes_manifest.secret.sensitive_object.data
		  sensitive = true
		}
	`).SetEnv("TF_VAR_word", "canary-first").SetVariable("size", "1")
	w.Apply()
	acctest.AssertEqual(t, w.ReadOutput("kite"), "{size: 1, tail1: 1}")

	lab.Kube.Patch(acctest.BuildPath("v1", "secrets", "default", w.Name()), "{stringData: {word: canary-by-hand}}")
	w.SetEnv("TF_VAR_word", "canary-second").SetVariable("size", "2").Apply()
	acctest.AssertEqual(t, w.ReadOutput("kite"), "{size: 2, tail2: 1}")
	acctest.AssertEqual(t, w.ReadOutput("secret"), "{word: Y2FuYXJ5LXNlY29uZA==}")
	w.RequireEmptyPlan()
	w.Destroy()
	if output := w.CombinedOutput(); strings.Contains(output, "canary") || strings.Contains(output, "Y2FuYXJ5") {
		t.Errorf("a Secret's value was printed:\n%s", output)
	}
}

func TestManifestsAreMigratedFromThePeerAndBack(t *testing.T) {
	t.Parallel()
	lab := acctest.Connect(t)
	const peer = "terraform.local/peer/kubernetes"
	buildConfig := func(provider string) string {
		return fmt.Sprintf(`
			variable "word" { sensitive = true }

			resource "kubernetes_limit_range_v1" "stays" {
			  provider = kubernetes
			  metadata {
			    name      = "it"
			    namespace = var.namespace
			  }
			}

			resource "kubernetes_manifest" "job" {
			  provider = %[1]s
			  manifest = {
			    apiVersion = "batch/v1"
			    kind       = "Job"
			    metadata   = { name = "it", namespace = var.namespace }
			    spec = {
			      activeDeadlineSeconds = var.deadline
			      template              = { spec = { restartPolicy = "Never", containers = [{ name = "a", image = "a" }] } }
			    }
			  }
			  computed_fields = ["metadata.labels", "spec.template.metadata.labels"]
			}

			resource "kubernetes_manifest" "secret" {
			  provider = %[1]s
			  manifest = {
			    apiVersion = "v1"
			    kind       = "Secret"
			    metadata   = { name = "it", namespace = var.namespace }
			    stringData = { (var.key) = var.word }
			  }
			  computed_fields = ["stringData"]
			}

			output "job" { value = kubernetes_manifest.job.object }
		`, provider)
	}
	namespace := lab.CreateNamespace()
	job, secret := acctest.BuildPath("batch/v1", "jobs", namespace, "it"), acctest.BuildPath("v1", "secrets", namespace, "it")
	w := lab.NewWorkspace(buildConfig("kubernetes")).DeclareProvider("kubernetes", peer).
		SetVariable("namespace", namespace).SetVariable("deadline", 100).SetVariable("key", "old").SetEnv("TF_VAR_word", "canary")
	w.Apply()
	// No manager owns this value, as if a webhook had set it. The peer's next update sends the whole object, and so takes ownership of it.
	owners := lab.Kube.Get(job).Get("metadata", "managedFields")
	lab.Kube.Patch(job, "{spec: {parallelism: 3}}")
	lab.Kube.Patch(job, map[string]any{"metadata": map[string]any{"managedFields": owners}})
	w.SetVariable("deadline", 200).Apply()
	uid := lab.Kube.Get(job).GetString("metadata", "uid")

	w.WriteConfig(buildConfig("tiphys")).DeclareProvider("kubernetes", peer).DeclareProvider("tiphys", "terraform.local/tiphys/kubernetes")
	output := w.RequireEmptyPlan() + w.SetVariable("deadline", 300).SetVariable("key", "new").Apply() + w.RequireEmptyPlan()

	live := lab.Kube.Get(job)
	acctest.AssertEqual(t, []any{live.Get("metadata", "uid"), live.Get("spec", "parallelism"), live.Get("spec", "activeDeadlineSeconds")}, "["+uid+", 3, 300]")
	acctest.AssertEqual(t, lab.Kube.Get(secret).Get("data"), "{new: Y2FuYXJ5}")
	if strings.Contains(output, "Y2FuYXJ5") || strings.Contains(output, "will fail") {
		t.Errorf("the migration printed:\n%s", output)
	}

	w.WriteConfig(buildConfig("kubernetes")).DeclareProvider("kubernetes", peer).DeclareProvider("tiphys", "terraform.local/tiphys/kubernetes")
	w.SetVariable("deadline", 400).Apply()
	live = lab.Kube.Get(job)
	acctest.AssertEqual(t, []any{live.Get("metadata", "uid"), live.Get("spec", "activeDeadlineSeconds")}, "["+uid+", 400]")
}

func TestManifestsThatAQueryFindsImportWithNoChange(t *testing.T) {
	t.Parallel()
	lab := acctest.Connect(t)
	w := lab.NewWorkspace(`provider "kubernetes" {}`).SkipIfVersionBelow("1.14", "")
	lab.Kube.Create(acctest.BuildPath("apps/v1", "deployments", lab.CreateNamespace(), ""), `{metadata: {name: web, labels: {team: `+w.Name()+`}}, spec: {
		selector: {matchLabels: {app: web}},
		template: {metadata: {labels: {app: web}}, spec: {containers: [{name: a, image: a, args: ["${HOME}", "a\nb"], resources: {limits: {cpu: "0.5"}}}]}}}}`)
	query := acctest.ReadExample(t, "kubernetes/list-resources/kubernetes_manifest/list-resource.tfquery.hcl")
	w.WriteFile("all.tfquery.hcl", strings.Replace(query, "team=shop", "team="+w.Name(), 1))
	if result := w.Run("query", "-generate-config-out=found.tf"); result.ExitCode != 0 {
		t.Fatal(result.Output)
	}
	if output := w.Apply(); !strings.Contains(output, "1 imported, 0 added, 0 changed, 0 destroyed") {
		t.Error(output)
	}
	w.RequireEmptyPlan()
}

func TestAnApplyDoesNotRepeatTheDryRuns(t *testing.T) {
	t.Parallel()
	lab := acctest.Connect(t)
	proxy := lab.StartProxy(lab.Kube.URL)
	w := lab.NewWorkspace(`
		provider "kubernetes" {
		  host     = var.host
		  token    = var.token
		  insecure = true
		}

		resource "kubernetes_manifest" "each" {
		  count = 3
		  manifest = {
		    apiVersion = "v1"
		    kind       = "ConfigMap"
		    metadata   = { name = "${var.name}-${count.index}", namespace = "default" }
		    data       = { stage = var.stage }
		  }
		}`).UnsetConnectionEnv().SetVariable("host", proxy.URL).SetVariable("token", lab.KubeToken).SetVariable("stage", "one")
	w.Apply()
	w.SetVariable("stage", "two").Apply("-parallelism=1")
	// Three in the plan, and one before the provider can know that this is the apply.
	if dryRuns := proxy.CountRequests("PATCH", "dryRun"); dryRuns != 4 {
		t.Errorf("made %d dry runs, expected 4", dryRuns)
	}
	w.RequireEmptyPlan()
	w.Destroy()
}
