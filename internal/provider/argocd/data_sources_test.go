package argocd

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/tiphys-tf/tiphys/internal/acctest"
)

// assertDataSource compares attributes of the data source name with expected, in which "null" means null.
func (f fixture) assertDataSource(name, body string, expected map[string]string) {
	f.t.Helper()
	actual := f.MustReadDataSource(name, f.expandTemplate(body))
	for path, value := range expected {
		if text, ok := actual[path]; ok == (value == "null") || ok && text != f.expandTemplate(value) {
			f.t.Errorf("%s: %s is %q (present: %t), expected %q", name, path, text, ok, value)
		}
	}
}

func TestCustomResourceDataSourcesAndLists(t *testing.T) {
	t.Parallel()
	const byName, byLabel = `metadata = { name = "$name" }`, `label_selector = "test=$name"`
	runOnBothBackends(t, "applications", func(t *testing.T, f fixture) {
		f.createExternally("Application", "labels: {test: $name}", `spec: {project: default, destination: {server: "$dest"},
			source: {repoURL: "$repo", path: chart, helm: {parameters: [{name: a, value: b}], valuesObject: {c: 1}}}, syncPolicy: {retry: {limit: 3}}}`)
		f.assertDataSource("argocd_application", byName, map[string]string{
			"id": "$name:", "metadata.namespace": "argocd", "spec.sources.0.path": "chart", "spec.sources.0.chart": "",
			"spec.sources.0.helm.parameters.0.value": "b", "spec.sync_policy.retry.limit": "3", "status.operation_state.phase": "null",
		})
		f.assertDataSource("argocd_applications", byLabel, map[string]string{"items.0.metadata.name": "$name", "items.1.metadata.name": "null"})
		f.assertDataSource("argocd_applications", byLabel+"\nprojects = [\"other\"]", map[string]string{"items.0.metadata.name": "null"})
		if _, err := f.ReadDataSource("argocd_application", `metadata = { name = "nowhere-at-all" }`); err == nil {
			t.Error("a missing application was read")
		}
		found, err := f.ListResources("argocd_application", f.expandTemplate(byLabel))
		requireNoError(t, err)
		r := found[f.name+":argocd"]
		config := r.GenerateConfig()
		requireNoError(t, r.ImportIdentity(r.Identity))
		r.RequireEmptyPlanForValue(config)
	})
	runOnBothBackends(t, "ApplicationSets, whose applications are listed only on request", func(t *testing.T, f fixture) {
		config := strings.Replace(f.buildApplicationSet(`labels = { test = "$name" }`, buildListGenerator("dev"), ""),
			`metadata { name = "`+f.name+`-{{env}}" }`, f.expandTemplate("metadata {\nname = \"$name-{{env}}\"\nlabels = { test = \"$name\" }\n}"), 1)
		f.NewResource("argocd_application_set").MustApply(config)
		f.waitUntilGenerated("dev")
		f.assertDataSource("argocd_application_set", byName, map[string]string{"spec.template.spec.sources.0.path": "empty"})
		for _, c := range []struct{ list, extra, expected string }{
			{"argocd_application_set", "", `["$name:argocd"]`},
			{"argocd_application", "", "null"},
			{"argocd_application", "include_generated = true", `["$name-dev:argocd"]`},
		} {
			found, err := f.ListResources(c.list, f.expandTemplate(byLabel+"\n"+c.extra))
			requireNoError(t, err)
			acctest.AssertEqual(t, slices.Collect(maps.Keys(found)), f.expandTemplate(c.expected))
			for _, r := range found {
				r.RequireEmptyPlanForValue(r.GenerateConfig())
			}
		}
	})
	runOnBothBackends(t, "projects and the version", func(t *testing.T, f fixture) {
		f.createExternally("AppProject", "labels: {test: $name}", "spec: {description: mine, roles: [{name: ci}]}")
		f.assertDataSource("argocd_project", byName, map[string]string{"id": "$name", "spec.roles.0.name": "ci"})
		f.assertDataSource("argocd_projects", byLabel, map[string]string{"items.0.spec.description": "mine", "items.1.metadata.name": "null"})
		found, err := f.ListResources("argocd_project", f.expandTemplate(`projects = ["$name"]`))
		if requireNoError(t, err); len(found) != 1 {
			t.Fatalf("found %d projects", len(found))
		}
		found[f.name].RequireEmptyPlanForValue(found[f.name].GenerateConfig())
		if !f.isCore {
			f.assertDataSource("argocd_version", "", map[string]string{"version": f.Argo.Get("/api/version").GetString("Version")})
		}
	})
}
