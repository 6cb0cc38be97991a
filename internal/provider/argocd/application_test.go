package argocd

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tiphys-tf/tiphys/internal/acctest"
)

const applications = "applications"

// applicationBody has extra HCL for an application named $name, by the block that it goes in.
type applicationBody struct{ top, metadata, path, source, spec string }

func (f fixture) buildApplication(a applicationBody) string {
	if a.path == "" {
		a.path = "chart"
	}
	return f.expandTemplate(fmt.Sprintf(`
		%s
		metadata {
			name = "$name"
			%s
		}
		spec {
			destination {
				server    = "$dest"
				namespace = "$name"
			}
			source {
				repo_url = "$repo"
				path     = %q
				%s
			}
			%s
		}`, a.top, a.metadata, a.path, a.source, a.spec))
}

const plainSpec = `spec: {project: default, destination: {server: "$dest", namespace: $name}, source: {repoURL: "$repo", path: chart}}`

func TestApplicationUnsetValues(t *testing.T) {
	t.Parallel()
	runOnBothBackends(t, "blocks of nulls and null items are not sent", func(_ *testing.T, f fixture) {
		f.NewResource("argocd_application").MustApply(f.buildApplication(applicationBody{source: `
			helm { value_files = [null, "values-prod.yaml", ""] }
			kustomize { images = null }
			plugin { name = null }
			directory {
				jsonnet {
					ext_var {}
				}
			}`, spec: `
			info {}
			sync_policy {
				managed_namespace_metadata { labels = null }
				retry {
					backoff {}
				}
			}`}))
		f.assertLiveValue(applications, `{project: default, revisionHistoryLimit: 10, destination: {server: "$dest", namespace: $name},
			source: {repoURL: "$repo", path: chart, helm: {valueFiles: [values-prod.yaml]}}}`, "spec")
	})
	runOnBothBackends(t, "emptying a block removes it", func(_ *testing.T, f fixture) {
		r := f.NewResource("argocd_application")
		r.MustApply(f.buildApplication(applicationBody{path: "kustomize", source: `kustomize { name_prefix = "a-" }`, spec: "revision_history_limit = 3"}))
		r.MustApply(f.buildApplication(applicationBody{path: "kustomize", source: `kustomize { name_prefix = "" }`, spec: "revision_history_limit = 0"}))
		f.assertLiveValue(applications, `{repoURL: "$repo", path: kustomize}`, "spec", "source")
		f.assertLiveValue(applications, "0", "spec", "revisionHistoryLimit")
	})
	runOnBothBackends(t, "an empty automated block enables automatic sync", func(_ *testing.T, f fixture) {
		r := f.NewResource("argocd_application")
		r.MustApply(f.buildApplication(applicationBody{path: "empty", spec: "sync_policy {\nautomated {}\n}"}))
		f.assertLiveValue(applications, "{automated: {}}", "spec", "syncPolicy")
		r.MustApply(f.buildApplication(applicationBody{path: "empty", spec: "sync_policy {}"}))
		f.assertLiveValue(applications, "null", "spec", "syncPolicy")
	})
	runOnBothBackends(t, "a retry limit of zero disables Argo CD's own retries", func(_ *testing.T, f fixture) {
		buildBody := func(limit string) string {
			return f.buildApplication(applicationBody{spec: "sync_policy {\nretry { limit = " + limit + " }\n}"})
		}
		r := f.NewResource("argocd_application")
		for _, step := range [][2]string{{"0", "{retry: {}}"}, {"null", "null"}, {"2", "{retry: {limit: 2}}"}, {"0", "{retry: {}}"}} {
			r.MustApply(buildBody(step[0]))
			f.assertLiveValue(applications, step[1], "spec", "syncPolicy")
		}
		r.MustImport(f.name)
		r.RequireEmptyPlan(buildBody("0"))
		r.RequireEmptyPlanForValue(r.GenerateConfig())
		f.Kube.Patch(acctest.BuildArgoPath(applications, f.name), "{spec: {syncPolicy: null}}")
		r.RequireNonEmptyPlan(buildBody("0"), "limit")
	})
	runOnBothBackends(t, "reordered JSON is no change", func(_ *testing.T, f fixture) {
		r := f.NewResource("argocd_application")
		r.MustApply(f.buildApplication(applicationBody{source: `helm { values_object = "{\"replicas\": 2, \"greeting\": \"hi\"}" }`}))
		f.assertLiveValue(applications, "{greeting: hi, replicas: 2}", "spec", "source", "helm", "valuesObject")
		r.RequireEmptyPlan(f.buildApplication(applicationBody{source: `helm { values_object = jsonencode({ greeting = "hi", replicas = 2 }) }`}))
		r.RequireError(f.buildApplication(applicationBody{source: `helm { values_object = "replicas: 2" }`}), `values_object must be JSON`)
	})
}

func TestKustomizeBlockWithOnlyFlags(t *testing.T) {
	t.Parallel()
	runOnBothBackends(t, "is no change, and applies to later options", func(_ *testing.T, f fixture) {
		buildBody := func(options string) string {
			return f.buildApplication(applicationBody{path: "kustomize", source: "kustomize {\nforce_common_labels = true\n" + options + "\n}"})
		}
		// In core mode the controller removes the block, at a time that the test cannot control.
		removeBlock := func() {
			f.Kube.Patch(acctest.BuildArgoPath(applications, f.name), "{spec: {source: {kustomize: null}}}")
		}
		r := f.NewResource("argocd_application")
		r.MustApply(buildBody(""))
		removeBlock()
		r.RequireEmptyPlan(buildBody(""))
		withLabels := buildBody(`common_labels = { team = "web" }`)
		r.MustApply(withLabels)
		f.assertLiveValue(applications, "{forceCommonLabels: true, commonLabels: {team: web}}", "spec", "source", "kustomize")
		removeBlock()
		r.RequireNonEmptyPlan(withLabels, "kustomize")
	})
}

func TestApplicationSources(t *testing.T) {
	t.Parallel()
	runOnBothBackends(t, "one source is source, and several are sources", func(_ *testing.T, f fixture) {
		r := f.NewResource("argocd_application")
		r.MustApply(f.buildApplication(applicationBody{spec: "source {\nrepo_url = \"$repo\"\nref = \"values\"\n}"}))
		f.assertLiveValue(applications, `[{repoURL: "$repo", path: chart}, {repoURL: "$repo", ref: values}]`, "spec", "sources")
		r.MustApply(f.buildApplication(applicationBody{top: "validate = false", spec: "source {\nrepo_url = \"$repo\"\nref = \"values\"\npath = \".\"\n}"}))
		r.RequireEmptyPlan(f.buildApplication(applicationBody{top: "validate = false", spec: "source {\nrepo_url = \"$repo\"\nref = \"values\"\n}"})) // as in a state of the peer
		r.MustApply(f.buildApplication(applicationBody{spec: "source {\nrepo_url = \"$repo\"\nref = \"values\"\npath = \"\"\n}"}))
		f.assertLiveValue(applications, `{repoURL: "$repo", ref: values}`, "spec", "sources", 1)
		r.MustImport(f.name)
		r.RequireEmptyPlan(f.buildApplication(applicationBody{spec: "source {\nrepo_url = \"$repo\"\nref = \"values\"\n}"}))
		r.MustApply(f.buildApplication(applicationBody{}))
		f.assertLiveValue(applications, "null", "spec", "sources")
		r.MustApply(f.buildApplication(applicationBody{spec: "multiple_sources = true"}))
		f.assertLiveValue(applications, `[{repoURL: "$repo", path: chart}]`, "spec", "sources")
		f.assertLiveValue(applications, "null", "spec", "source")
	})
	t.Run("a field that the server is too old for names the version", func(t *testing.T) {
		t.Parallel()
		f := newFixture(t, false)
		f.connectToOldServer().NewResource("argocd_application").
			RequireError(f.buildApplication(applicationBody{spec: "sync_policy {\nretry { refresh = true }\n}"}), `retry\[0\].refresh needs Argo CD 3.2 or later.*v2.14.21`)
		if f.Kube.Exists(acctest.BuildArgoPath(applications, f.name)) {
			t.Error("the application was written despite the error")
		}
	})
}

func TestApplicationExternalChanges(t *testing.T) {
	t.Parallel()
	runOnBothBackends(t, "external edits are drift", func(_ *testing.T, f fixture) {
		r, config := f.NewResource("argocd_application"), f.buildApplication(applicationBody{metadata: `labels = { tier = "gold" }`})
		r.MustApply(config)
		f.Kube.Patch(acctest.BuildArgoPath(applications, f.name), `{metadata: {labels: {tier: null}}, spec: {source: {helm: {kubeVersion: "1.30"}}}}`)
		r.RequireNonEmptyPlan(config, "labels.tier", "kube_version")
		r.MustApply(config)
		f.assertLiveValue(applications, `{repoURL: "$repo", path: chart}`, "spec", "source")
	})
	runOnBothBackends(t, "an update keeps what the plan did not show", func(t *testing.T, f fixture) {
		r, next := f.NewResource("argocd_application"), f.buildApplication(applicationBody{metadata: "labels = { a = \"2\" }\nfinalizers = [\"example.com/mine\"]"})
		r.MustApply(f.buildApplication(applicationBody{metadata: `labels = { a = "1" }`}))
		plan := r.RequireNonEmptyPlan(next)
		f.Kube.Patch(acctest.BuildArgoPath(applications, f.name), `{metadata: {finalizers: [example.com/theirs], labels: {late: x},
			annotations: {kubernetes.io/change-cause: y1}}, spec: {source: {targetRevision: main}}}`)
		requireNoError(t, r.ApplyPlan(plan, r.ParseConfig(next)))
		f.assertLiveValue(applications, `{a: "2", late: x}`, "metadata", "labels")
		f.assertLiveValue(applications, "main", "spec", "source", "targetRevision")
		r.MustApply(f.buildApplication(applicationBody{}))
		f.assertLiveValue(applications, "[example.com/theirs]", "metadata", "finalizers")
		f.assertLiveValue(applications, "{kubernetes.io/change-cause: y1}", "metadata", "annotations")
	})
	runOnBothBackends(t, "undeclared overrides are drift unless they are ignored by keep_undeclared_overrides", func(_ *testing.T, f fixture) {
		buildBody := func(top, value string) string {
			return f.buildApplication(applicationBody{top: top, source: "helm {\nparameter {\nname = \"greeting\"\nvalue = \"" + value + "\"\n}\n}"})
		}
		const keep = "keep_undeclared_overrides = true"
		r := f.NewResource("argocd_application")
		r.MustApply(buildBody("", "a"))
		f.Kube.Patch(acctest.BuildArgoPath(applications, f.name), `{spec: {source: {helm: {parameters: [{name: greeting, value: a}, {name: tag, value: v2}]}}}}`)
		r.RequireNonEmptyPlan(buildBody("", "a"), "v2")
		r.RequireNonEmptyPlan(buildBody(keep, "b"))
		f.requireWarning("shows as removed are kept", "source[0].helm.parameters: tag")
		r.MustApply(buildBody(keep, "b"))
		f.assertLiveValue(applications, "[{name: greeting, value: b}, {name: tag, value: v2}]", "spec", "source", "helm", "parameters")
		r.MustApply(f.buildApplication(applicationBody{top: keep}))
		f.assertLiveValue(applications, "[{name: tag, value: v2}]", "spec", "source", "helm", "parameters")
	})
	runOnBothBackends(t, "declaring an image that another tool set replaces it", func(_ *testing.T, f fixture) {
		buildBody := func(list string) string {
			return f.buildApplication(applicationBody{top: "keep_undeclared_overrides = true", path: "kustomize", source: "kustomize { images = " + list + " }"})
		}
		r := f.NewResource("argocd_application")
		r.MustApply(buildBody("[]"))
		f.Kube.Patch(acctest.BuildArgoPath(applications, f.name), `{spec: {source: {kustomize: {images: ["example.com:5000/web:2", "api=other:3"]}}}}`)
		r.RequireEmptyPlan(buildBody("[]"))
		r.MustApply(buildBody(`["example.com:5000/web:1"]`))
		f.assertLiveValue(applications, `["example.com:5000/web:1", "api=other:3"]`, "spec", "source", "kustomize", "images")
	})
	runOnBothBackends(t, "an omitted namespace never means another one", func(_ *testing.T, f fixture) {
		theirs := acctest.BuildPath("argoproj.io/v1alpha1", applications, f.CreateNamespace(), "")
		f.Kube.Create(theirs, f.expandTemplate("{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: $name}, "+plainSpec+"}"))
		r := f.NewResource("argocd_application")
		r.MustApply(f.buildApplication(applicationBody{top: "cascade = false", path: "plain"}))
		f.Kube.Delete(acctest.BuildArgoPath(applications, f.name))
		r.MustApply(f.buildApplication(applicationBody{top: "cascade = false", path: "kustomize"}))
		r.MustDestroy()
		acctest.AssertEqual(f.t, f.Kube.Get(theirs+"/"+f.name).Get("spec", "source", "path"), "chart")
	})
}

func TestApplicationIdentity(t *testing.T) {
	t.Parallel()
	runOnBothBackends(t, "an existing application is rejected with its import block, and then imports", func(t *testing.T, f fixture) {
		f.createExternally("Application", "", plainSpec)
		r := f.NewResource("argocd_application")
		r.RequireError(f.buildApplication(applicationBody{}), `already exists.*import \{.*id = "`+f.name+`"`)
		if r.Exists() {
			t.Fatal("it was adopted")
		}
		for id, expected := range map[string]string{"$name": "$name:", "$name:": "$name:", "$name:argocd": "$name:argocd"} {
			r.MustImport(f.expandTemplate(id))
			r.RequireEmptyPlan(f.buildApplication(applicationBody{}))
			if actual := r.Attr("id"); actual != f.expandTemplate(expected) {
				t.Errorf("the ID after importing %s is %q", id, actual)
			}
		}
		requireNoError(t, r.ImportIdentity(r.Identity))
		r.RequireEmptyPlanForValue(r.GenerateConfig())
		if err := r.Import("a:b:c"); err == nil || !strings.Contains(err.Error(), "NAME:NAMESPACE") {
			t.Errorf("a malformed ID gave %v", err)
		}
		if requireNoError(t, r.Import("nowhere-at-all")); r.Exists() {
			t.Error("a nonexistent application was imported")
		}
	})
	runOnBothBackends(t, "a new name replaces, and a generated one stays", func(t *testing.T, f fixture) {
		r := f.NewResource("argocd_application")
		config := strings.Replace(f.buildApplication(applicationBody{}), `name = "`, `generate_name = "`, 1)
		r.MustApply(config)
		if name := r.Attr("metadata.0.name"); len(name) != len(f.name)+5 || r.Attr("id") != name+":" {
			t.Errorf("the name is %q and the ID %q", name, r.Attr("id"))
		}
		if !r.RequireNonEmptyPlan(f.buildApplication(applicationBody{})).Replace {
			t.Error("a new name was planned in place")
		}
	})
	runOnBothBackends(t, "a create waits for a terminating application of the same name", func(_ *testing.T, f fixture) {
		f.createExternally("Application", "finalizers: [example.com/slow]", plainSpec)
		f.Kube.Delete(acctest.BuildArgoPath(applications, f.name))
		r := f.NewResource("argocd_application")
		r.RequireError(f.buildApplication(applicationBody{top: `timeouts { create = "6s" }`}), "still being deleted.*example.com/slow")
		f.Kube.Patch(acctest.BuildArgoPath(applications, f.name), "{metadata: {finalizers: null}}")
		r.MustApply(f.buildApplication(applicationBody{}))
	})
}
