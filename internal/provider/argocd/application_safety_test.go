package argocd

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/tiphys-tf/tiphys/internal/acctest"
	"github.com/tiphys-tf/tiphys/internal/acctest/faults"
)

func TestApplicationSecrets(t *testing.T) {
	t.Parallel()
	const unrenderable = `helm {
		value_files = ["absent.yaml"]
		parameter {
			name  = "anything"
			value = "first, canary --values second"
		}
	}`
	runOnBothBackends(t, "a parameter's value is in no error, status, data source or progress message", func(t *testing.T, f fixture) {
		r, path := f.NewResource("argocd_application"), acctest.BuildArgoPath(applications, f.name)
		outputs := map[string]string{}
		if !f.isCore {
			outputs["the error of a create"] = fmt.Sprint(r.Apply(f.buildApplication(applicationBody{source: unrenderable})))
			r.MustApply(f.buildApplication(applicationBody{top: "cascade = false"}))
			outputs["the error of an update"] = fmt.Sprint(r.Apply(f.buildApplication(applicationBody{source: unrenderable})))
		}
		r.MustApply(f.buildApplication(applicationBody{top: "validate = false\ncascade = false", source: unrenderable}))
		f.Kube.Patch(path, `{metadata: {annotations: {kubectl.kubernetes.io/last-applied-configuration: canary, kapp.k14s.io/original: canary}}}`)
		acctest.WaitUntil(t, "a condition quotes the value", func() bool {
			return strings.Contains(fmt.Sprint(f.Kube.Get(path).Get("status", "conditions")), "canary")
		})
		r.MustImport(f.name)
		outputs["the status of an import"] = r.State.GetAttr("status").GoString() + r.State.GetAttr("metadata").GoString()
		data, err := f.ReadDataSource("argocd_application", f.expandTemplate(`metadata = { name = "$name" }`))
		requireNoError(t, err)
		outputs["the data source"] = data.GetAttr("status").GoString() + data.GetAttr("metadata").GoString()
		for _, action := range []string{"refresh", "sync"} {
			outputs["the action "+action] = fmt.Sprint(f.InvokeAction("argocd_application_"+action, f.expandTemplate(`name = "$name"`)))
		}
		for name, output := range outputs {
			if strings.Contains(output, "canary") || strings.Contains(output, "second") || !strings.Contains(output, "absent.yaml") {
				t.Errorf("%s contains the value, or lacks the cause: %s", name, output)
			}
		}
	})
}

func TestFreeFormJSON(t *testing.T) {
	t.Parallel()
	runOnBothBackends(t, "null and empty collections in values_object are stored as written", func(_ *testing.T, f fixture) {
		r := f.NewResource("argocd_application")
		for _, values := range []string{`{"a": null, "b": {}, "c": [null, {}], "d": 1}`, `{"a": {}, "b": null, "c": [], "d": {"e": null}}`, `{"a": null}`} {
			r.MustApply(f.buildApplication(applicationBody{top: "cascade = false", source: fmt.Sprintf("helm { values_object = %q }", values)}))
			f.assertLiveValue(applications, values, "spec", "source", "helm", "valuesObject")
		}
	})
	runOnBothBackends(t, "null and empty collections in a generator are stored as written, or are rejected", func(_ *testing.T, f fixture) {
		const elements, parameters = `[{"env": "a", "b": null, "c": {}}]`, `{"a": {"b": null}, "c": {}}`
		r := f.NewResource("argocd_application_set")
		r.MustApply(f.buildApplicationSet("", fmt.Sprintf("list { elements_json = %q }", elements), ""))
		f.assertLiveValue(applicationSets, elements, "spec", "generators", 0, "list", "elements")
		const plugin = "plugin {\nconfig_map_ref = \"absent\"\ninput { parameters_json = %q }\n}"
		r.MustApply(f.buildApplicationSet("", fmt.Sprintf(plugin, parameters), ""))
		f.assertLiveValue(applicationSets, parameters, "spec", "generators", 0, "plugin", "input", "parameters")
		r.RequireError(f.buildApplicationSet("", fmt.Sprintf(plugin, `{"a": null, "b": 1}`), ""), `null for the parameter "a"`)
	})
}

func TestDroppedRestrictionsAreRejected(t *testing.T) {
	t.Parallel()
	f := newFixture(t, false)
	for attribute, generator := range map[string]string{
		"match_labels":      "clusters {\nselector { match_labels = { env = null } }\n}",
		"match_expressions": "clusters {\nselector {\nmatch_expressions { key = null }\n}\n}",
		"branch_match":      "pull_request {\nfilter { branch_match = \"\" }\n}",
		"filter":            "scm_provider {\nfilter { repository_match = null }\n}",
		"labels":            "pull_request {\ngithub {\nowner = \"a\"\nrepo = \"b\"\napi = \"http://127.0.0.1:1\"\nlabels = [null]\n}\n}",
	} {
		f.NewResource("argocd_application_set").RequireError(f.buildApplicationSet("", generator, ""), attribute+".*restrict")
	}
	for attribute, spec := range map[string]string{
		"signature_keys":               `signature_keys = [""]`,
		"namespace_resource_whitelist": "namespace_resource_whitelist { kind = null }",
		"name":                         "cluster_resource_whitelist {\nkind = \"Namespace\"\nname = \"\"\n}",
		"applications":                 "sync_window { applications = [null] }",
	} {
		f.NewResource("argocd_project").RequireError(f.expandTemplate("metadata { name = \"$name\" }\nspec {\n"+spec+"\n}"), attribute+".*restrict")
	}
	if _, err := f.ReadDataSource("argocd_applications", `projects = [""]`); err == nil {
		t.Error("a blank project selected every application")
	}
	if _, err := f.InvokeAction("argocd_application_sync", "name = \"a\"\nresources = [null]"); err == nil || !strings.Contains(err.Error(), "resources") {
		t.Errorf("got error %v, expected one about resources", err)
	}
}

func TestApplicationConcurrentChanges(t *testing.T) {
	t.Parallel()
	runOnBothBackends(t, "a saved plan does not change another source", func(t *testing.T, f fixture) {
		buildBody := func(revision string) string {
			return f.buildApplication(applicationBody{top: "validate = false\ncascade = false", source: fmt.Sprintf("target_revision = %q", revision), spec: "multiple_sources = true"})
		}
		r := f.NewResource("argocd_application")
		r.MustApply(buildBody("one"))
		plan := r.RequireNonEmptyPlan(buildBody("two"))
		const sources = `[{repoURL: "$repo", path: plain}, {repoURL: "$repo", path: chart, targetRevision: one, name: ours}]`
		f.Kube.Patch(acctest.BuildArgoPath(applications, f.name), f.expandTemplate(`{spec: {sources: `+sources+`}}`))
		if err := r.ApplyPlan(plan, r.ParseConfig(buildBody("two"))); err == nil || r.Attr("spec.0.source.0.target_revision") != "one" {
			t.Errorf("got error %v and the state %s", err, r.EncodeState())
		}
		f.assertLiveValue(applications, sources, "spec", "sources")
	})
	runOnBothBackends(t, "undeclared overrides survive a change of the source's path", func(_ *testing.T, f fixture) {
		const top = "keep_undeclared_overrides = true\ncascade = false"
		r := f.NewResource("argocd_application")
		r.MustApply(f.buildApplication(applicationBody{top: top}))
		f.Kube.Patch(acctest.BuildArgoPath(applications, f.name), `{spec: {source: {helm: {parameters: [{name: tag, value: v2}]}}}}`)
		r.MustApply(f.buildApplication(applicationBody{top: top, path: "./chart"}))
		f.assertLiveValue(applications, "[{name: tag, value: v2}]", "spec", "source", "helm", "parameters")
	})
	runOnBothBackends(t, "a sync that is retried without limit does not block the destroy", func(t *testing.T, f fixture) {
		const policy = "sync_policy {\nsync_options = [\"CreateNamespace=true\"]\nretry {\nlimit = -1\nbackoff { duration = \"1s\" }\n}\n}"
		r, path := f.NewResource("argocd_application"), acctest.BuildArgoPath(applications, f.name)
		r.MustApply(f.buildApplication(applicationBody{top: "sync = true", path: "broken", spec: policy}))
		acctest.WaitUntil(t, "the sync is retried", func() bool { return f.Kube.Get(path).Get("status", "operationState", "retryCount") != nil })
		r.MustDestroy()
		acctest.WaitUntil(t, "the application is deleted", func() bool { return !f.Kube.Exists(path) })
	})
}

func TestApplicationSetSafety(t *testing.T) {
	t.Parallel()
	t.Run("a new nested selector that cannot be previewed is an error", func(t *testing.T) {
		t.Parallel()
		f := newFixture(t, true)
		buildBody := func(selector, spec string) string {
			return f.buildApplicationSet("", "matrix {\ngenerator {\n"+buildListGenerator("dev", "prod")+"\n"+selector+"\n}\ngenerator {\nlist { elements = [{ zone = \"a\" }] }\n}\n}", spec)
		}
		const selector = `selector { match_labels = { env = "dev" } }`
		r := f.NewResource("argocd_application_set")
		r.MustApply(buildBody("", ""))
		f.waitUntilGenerated("dev", "prod")
		r.RequireError(buildBody(selector, ""), "cannot be previewed")
		r.RequireNonEmptyPlan(buildBody(selector, `sync_policy { applications_sync = "create-update" }`))
	})
	t.Run("a finalizer that the server did not remove stays in the next plan", func(t *testing.T) {
		t.Parallel()
		f := newFixture(t, false)
		driver, proxy := f.connectThroughProxy()
		r := driver.NewResource("argocd_application_set")
		r.MustApply(f.buildApplicationSet(`finalizers = ["example.com/a"]`, "list {}", ""))
		// Argo CD before 3.1 responds with the ApplicationSet and its finalizers unchanged.
		proxy.Inject(faults.Rule{Path: "upsert", Fault: func(w http.ResponseWriter, request *http.Request, next http.Handler) {
			read := request.Clone(request.Context())
			read.Method, read.URL.Path, read.Body, read.ContentLength = http.MethodGet, request.URL.Path+"/"+f.name, http.NoBody, 0
			next.ServeHTTP(w, read)
		}})
		r.RequireError(f.buildApplicationSet("", "list {}", ""), "finalizers")
		r.RequireNonEmptyPlan(f.buildApplicationSet("", "list {}", ""), "example.com/a")
		f.Kube.Patch(acctest.BuildArgoPath(applicationSets, f.name), "{metadata: {finalizers: null}}")
	})
}
