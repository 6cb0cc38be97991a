package argocd

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tiphys-tf/tiphys/internal/acctest"
	"github.com/tiphys-tf/tiphys/internal/acctest/faults"
	"github.com/tiphys-tf/tiphys/internal/engine/enginetest"
)

const applicationSets = "applicationsets"

func (f fixture) buildApplicationSet(metadata, generator, spec string) string {
	return f.expandTemplate(fmt.Sprintf(`
		metadata {
			name = "$name"
			%s
		}
		spec {
			generator {
				%s
			}
			%s
			template {
				metadata { name = "$name-{{env}}" }
				spec {
					destination { server = "$dest" }
					source {
						repo_url = "$repo"
						path     = "empty"
					}
				}
			}
		}`, metadata, generator, spec))
}

func buildListGenerator(envs ...string) string {
	return `list { elements = [{ env = "` + strings.Join(envs, `" }, { env = "`) + `" }] }`
}

func (f fixture) waitUntilGenerated(envs ...string) {
	f.t.Helper()
	for _, env := range envs {
		acctest.WaitUntil(f.t, "the ApplicationSet generates "+env, func() bool {
			return len(f.Argo.Get("/api/v1/applications?name="+f.name+"-"+env).GetList("items")) == 1
		})
	}
}

func TestApplicationSetResource(t *testing.T) {
	t.Parallel()
	runOnBothBackends(t, "a generator's template sends only what it sets", func(_ *testing.T, f fixture) {
		r := f.NewResource("argocd_application_set")
		r.MustApply(f.buildApplicationSet("", "list {\ntemplate {\nspec {\ndestination { namespace = \"x\" }\n}\n}\n}", ""))
		f.assertLiveValue(applicationSets, `{metadata: {}, spec: {project: "", destination: {namespace: x}}}`, "spec", "generators", 0, "list", "template")
		r.MustApply(f.buildApplicationSet("", "list {\ntemplate {\nspec { project = \"default\" }\n}\n}", ""))
		f.assertLiveValue(applicationSets, `{project: default, destination: {}}`, "spec", "generators", 0, "list", "template", "spec")
		r.RequireNonEmptyPlan(f.buildApplicationSet("", "list {\ntemplate {\nspec {}\n}\n}", ""), `project: "default" -> null`)
	})
	runOnBothBackends(t, "a child generator's selector is sent", func(_ *testing.T, f fixture) {
		f.NewResource("argocd_application_set").MustApply(f.buildApplicationSet("", `matrix {
			generator {
				`+buildListGenerator("dev", "prod")+`
				selector { match_labels = { env = "dev" } }
			}
			generator {
				list { elements = [{ zone = "a" }] }
			}
		}`, ""))
		f.assertLiveValue(applicationSets, "{matchLabels: {env: dev}}", "spec", "generators", 0, "matrix", "generators", 0, "selector")
	})
	runOnBothBackends(t, "rolling sync keeps counts, percentages and empty steps", func(_ *testing.T, f fixture) {
		r := f.NewResource("argocd_application_set")
		r.MustApply(f.buildApplicationSet("", "list {}", "strategy {\ntype = \"RollingSync\"\nrolling_sync {\nstep { max_update = \"0\" }\nstep { max_update = \"50%\" }\nstep {}\n}\n}"))
		f.assertLiveValue(applicationSets, `[{maxUpdate: 0}, {maxUpdate: 50%}, {}]`, "spec", "strategy", "rollingSync", "steps")
		r.MustApply(f.buildApplicationSet("", "list {}", ""))
		f.assertLiveValue(applicationSets, "null", "spec", "strategy")
	})
	runOnBothBackends(t, "elements that are not strings keep their types, through an import too", func(_ *testing.T, f fixture) {
		r, typed := f.NewResource("argocd_application_set"), f.buildApplicationSet("", `list { elements_json = jsonencode([{ env = "a", size = 2 }]) }`, "go_template = true")
		r.MustApply(f.buildApplicationSet("", buildListGenerator("a"), ""))
		r.MustApply(typed)
		f.assertLiveValue(applicationSets, "[{env: a, size: 2}]", "spec", "generators", 0, "list", "elements")
		r.MustImport(f.name)
		r.RequireEmptyPlan(typed)
		r.MustApply(f.buildApplicationSet("", buildListGenerator("b"), ""))
		f.assertLiveValue(applicationSets, "[{env: b}]", "spec", "generators", 0, "list", "elements")
	})
	runOnBothBackends(t, "a finalizer is added, or an error reports that the server ignores it", func(t *testing.T, f fixture) {
		r := f.NewResource("argocd_application_set")
		r.MustApply(f.buildApplicationSet("", "list {}", ""))
		err := r.Apply(f.buildApplicationSet(`finalizers = ["example.com/a"]`, "list {}", ""))
		if added := len(f.Kube.Get(acctest.BuildArgoPath(applicationSets, f.name)).GetList("metadata", "finalizers")) == 1; added != (err == nil) {
			t.Errorf("added is %t, and the error is %v", added, err)
		}
	})
	runOnBothBackends(t, "a removed label is deleted, or a warning names it", func(t *testing.T, f fixture) {
		r := f.NewResource("argocd_application_set")
		r.MustApply(f.buildApplicationSet(`labels = { brief = "yes" }`, "list {}", ""))
		requireNoError(t, r.Apply(f.buildApplicationSet("", "list {}", "")))
		if f.isCore {
			f.assertLiveValue(applicationSets, "null", "metadata", "labels")
		} else {
			f.requireWarning("kubectl -n argocd label applicationset $name brief-")
		}
	})
}

func TestFieldsOfArgoCD36(t *testing.T) {
	t.Parallel()
	const oci = "oci {\nrepo_url = \"oci://127.0.0.1:1/a\"\nfile { path = \"*.json\" }\n}"
	const expected = `{repoURL: "oci://127.0.0.1:1/a", revision: "", files: [{path: "*.json"}]}`
	runOnBothBackends(t, "the oci generator is stored at each level", func(_ *testing.T, f fixture) {
		f.SkipIfArgoCD2()
		children := "generator {\n" + oci + "\n}\ngenerator {\n" + oci + "\n}"
		f.NewResource("argocd_application_set").MustApply(f.buildApplicationSet("", "merge {\nmerge_keys = [\"a\"]\ngenerator {\nmatrix {\n"+children+"\n}\n}\n"+children+"\n}", ""))
		f.assertLiveValue(applicationSets, expected, "spec", "generators", 0, "merge", "generators", 0, "matrix", "generators", 1, "oci")
		f.assertLiveValue(applicationSets, `[{path: "*.json"}]`, "spec", "generators", 0, "merge", "generators", 1, "oci", "files")
	})
	runOnBothBackends(t, "source integrity is stored, and excludes signature_keys", func(_ *testing.T, f fixture) {
		f.SkipIfArgoCD2()
		const body = "metadata { name = \"$name\" }\nspec {\n%s\nsource_integrity {\ngit {\npolicy {\nrepo { url = \"*\" }\ngpg {\nmode = \"head\"\nkeys = [\"A\"]\n}\n}\n}\n}\n}"
		r := f.NewResource("argocd_project")
		r.MustApply(f.expandTemplate(fmt.Sprintf(body, "")))
		f.assertLiveValue(appProjects, `{git: {policies: [{repos: [{url: "*"}], gpg: {mode: head, keys: [A]}}]}}`, "spec", "sourceIntegrity")
		r.RequireError(f.expandTemplate(fmt.Sprintf(body, `signature_keys = ["B"]`)), "ignores signature_keys")
	})
	t.Run("an older server rejects the oci generator", func(t *testing.T) {
		t.Parallel()
		f := newFixture(t, false)
		f.connectToOldServer().NewResource("argocd_application_set").RequireError(f.buildApplicationSet("", oci, ""), `oci needs Argo CD 3\.6`)
	})
}

func TestDeletionPreview(t *testing.T) {
	t.Parallel()
	runOnBothBackends(t, "the plan names what a change or a destroy deletes", func(t *testing.T, f fixture) {
		r := f.NewResource("argocd_application_set")
		r.MustApply(f.buildApplicationSet("", buildListGenerator("dev", "prod"), ""))
		f.waitUntilGenerated("dev", "prod")
		r.RequireNonEmptyPlan(f.buildApplicationSet("", buildListGenerator("dev", "prod", "test"), ""))
		r.RequireNonEmptyPlan(f.buildApplicationSet("", buildListGenerator("dev"), `sync_policy { applications_sync = "create-update" }`))
		if len(f.Warnings) > 0 {
			t.Fatalf("harmless changes gave %q", f.Warnings)
		}
		r.RequireNonEmptyPlan(f.buildApplicationSet("", buildListGenerator("dev"), ""))
		f.requireWarning("delete 1 of", "$name-prod, and what it deployed")
		r.RequireNonEmptyPlan(f.buildApplicationSet("", "list { elements = unknown() }", ""))
		f.requireWarning("Cannot tell", "not known until apply")
		r.MustDestroy()
		f.requireWarning("delete 2 of", "$name-dev")
	})
	t.Run("an unchanged ApplicationSet needs no preview, and a failed preview does not stop the plan", func(t *testing.T) {
		t.Parallel()
		f := newFixture(t, false)
		proxy := f.StartProxy(f.Argo.URL)
		f.Driver = enginetest.New(t, Provider(), buildAPIBlock(proxy.Addr, f.ArgoToken))
		r := f.NewResource("argocd_application_set")
		r.MustApply(f.buildApplicationSet("", buildListGenerator("dev"), ""))
		f.waitUntilGenerated("dev")
		proxy.Reset()
		r.RequireEmptyPlan(f.buildApplicationSet("", buildListGenerator("dev"), ""))
		if requests := proxy.CountRequests("", "/application"); requests != 1 {
			t.Errorf("an empty plan made %d requests", requests)
		}
		proxy.Inject(faults.Rule{Path: "/generate", Fault: faults.Respond(403, "application/json", `{"code": 7, "message": "permission denied"}`)})
		r.RequireNonEmptyPlan(f.buildApplicationSet("", buildListGenerator("prod"), ""))
		f.requireWarning("Cannot tell", "permission denied")
	})
}
