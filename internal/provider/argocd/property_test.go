package argocd

import (
	"encoding/json"
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"
	"pgregory.net/rapid"

	"github.com/tiphys-tf/tiphys/internal/acctest"
	"github.com/tiphys-tf/tiphys/internal/argocd"
	"github.com/tiphys-tf/tiphys/internal/engine/enginetest"
)

// newGeneratorOptions limits random configurations to those
// that Argo CD accepts and no controller acts on.
func (f fixture) newGeneratorOptions(resourceType string) enginetest.GeneratorOptions {
	newChoices, name := enginetest.NewChoices, acctest.GenerateName("random")
	options := enginetest.GeneratorOptions{AlwaysSet: []string{"metadata", "metadata.name"}, Values: map[string][]*string{
		"id": {}, "timeouts": {}, "generate_name": {}, "metadata.name": newChoices(name), "metadata.namespace": append(newChoices("argocd"), nil),
		"finalizers": {}, "labels": newChoices("a", ""), "repo_url": newChoices(f.BuildRepoURL("apps")), "api": newChoices("http://127.0.0.1:1"),
		"values_object": newChoices("{}", `{"b": 1, "a": [true]}`), "parameters_json": {}, "elements_json": {},
	}}
	var extra map[string][]*string
	switch resourceType {
	case "argocd_application":
		options.AlwaysSet = append(options.AlwaysSet, "validate", "cascade", "source", "destination.server", "source.path")
		extra = map[string][]*string{
			"validate": newChoices("false"), "cascade": newChoices("false"), keepOverridesAttribute: {}, "sync": {}, "wait": {}, "project": newChoices("default", ""), "source_hydrator": {},
			"destination.server": newChoices(acctest.InClusterURL), "destination.name": newChoices(""), "source.path": newChoices("nowhere"), "chart": newChoices(""),
		}
	case "argocd_application_set":
		options.AlwaysSet = append(options.AlwaysSet, "spec.source", "list", "access_token_ref", "app_password_ref", "password_ref", "match_expressions.key", "match_expressions.operator")
		extra = map[string][]*string{"project": newChoices("default", ""), "elements": {}, "elements_yaml": {}, "destination.server": newChoices("nowhere"), "sync_source.path": newChoices("a"), "match_expressions.key": newChoices("a")}
		if !f.isCore { // The API cannot remove these from an ApplicationSet.
			extra["metadata.labels"], extra["metadata.annotations"] = nil, nil
		}
	case "argocd_project":
		options.AlwaysSet = append(options.AlwaysSet, "sync_window.kind", "schedule", "duration", "applications", "destination_service_account.server")
		extra = map[string][]*string{
			"policies": {nil}, "role.name": newChoices("a", "b", "c", "d"), "groups": newChoices("a", ""), "schedule": newChoices("0 3 * * *"), "duration": newChoices("1h"),
			"sync_window.kind": newChoices("allow", "deny"), "timezone": newChoices("", "UTC"), "applications": newChoices("*"), "default_service_account": newChoices("a"),
		}
	}
	maps.Copy(options.Values, extra)
	return options
}

// normalizeSources rewrites every single "source" of an application spec as "sources", as in the field definitions.
func normalizeSources(value any) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			normalizeSources(item)
		}
	case map[string]any:
		for _, entry := range value {
			normalizeSources(entry)
		}
		if spec, ok := value["spec"].(map[string]any); ok {
			if spec["multipleSources"] = spec["source"] == nil; spec["source"] != nil {
				spec["sources"] = []any{spec["source"]}
				delete(spec, "source")
			}
		}
	}
}

func TestCustomResourcesChangeAsPlanned(t *testing.T) {
	t.Parallel()
	for plural, res := range newCustomResources() {
		// Another client inserts an item into this list.
		listKey, newItem := "info", `{name: $name, value: theirs}`
		switch plural {
		case applicationSets:
			listKey, newItem = "ignoreApplicationDifferences", `{name: $name}`
		case appProjects:
			listKey, newItem = "sourceRepos", `$name`
		}
		runOnBothBackends(t, res.Name, func(t *testing.T, f fixture) {
			getPath := func(state map[string]string) string { return acctest.BuildArgoPath(plural, state["metadata.0.name"]) }
			enginetest.CheckProperties(t, f.Driver, enginetest.Subject{
				Type:       res.Name,
				NewOptions: func() enginetest.GeneratorOptions { return f.newGeneratorOptions(res.Name) },
				ReadLive: func(state map[string]string) map[string]any {
					live := f.Kube.FindWithUID(getPath(state))
					normalizeSources(map[string]any(live))
					keys := live.GetList("spec", "signatureKeys")
					for i := range keys {
						keys[i] = live.GetString("spec", "signatureKeys", i, "keyID")
					}
					return live
				},
				EditLive: func(state map[string]string) {
					name := acctest.GenerateName(enginetest.ForeignMarker)
					items, _ := json.Marshal(f.Kube.Get(getPath(state)).GetList("spec", listKey))
					rest := strings.TrimSuffix(strings.TrimPrefix(strings.TrimPrefix(string(items), "null"), "["), "]")
					f.Kube.Patch(getPath(state), fmt.Sprintf("{metadata: {annotations: {example.kubernetes.io/%s: x}}, spec: {%s: [%s, %s]}}",
						name, listKey, strings.ReplaceAll(newItem, "$name", name), rest))
				},
				ServerValues: acctest.ServerFieldPattern + `|spec\.multipleSources`,
				Rejections:   `^Invalid |source name|Ref: Required value|sourceIntegrity\S+: Required value`,
			})
		})
	}
}

// createRandomObject creates an object with a random spec in namespace, and returns its import ID.
func (f fixture) createRandomObject(t *rapid.T, plural string, spec argocd.Object, namespace string) string {
	const objectBudget = 25
	budget, name := objectBudget, acctest.GenerateName("random")
	kind := map[string]string{applications: "Application", applicationSets: "ApplicationSet", appProjects: "AppProject"}[plural]
	f.Kube.Create(acctest.BuildPath("argoproj.io/v1alpha1", plural, namespace, ""), argocd.Object{
		"apiVersion": "argoproj.io/v1alpha1", "kind": kind, "metadata": argocd.Object{"name": name}, "spec": generateJSON(t, spec, &budget),
	})
	return name
}

// createUnwatchedNamespace returns a namespace that no controller watches,
// and a provider block that uses it as Argo CD's namespace.
func (f fixture) createUnwatchedNamespace() (namespace, providerBlock string) {
	f.Kube.Create(acctest.BuildPath("v1", "namespaces", "", ""), f.expandTemplate("metadata: {name: $name}"))
	f.Kube.Create(acctest.BuildPath("v1", "configmaps", f.name, ""), "metadata: {name: argocd-cm}")
	return f.name, fmt.Sprintf("core = true\ncore_namespace = %q\nkubernetes {\nconfig_path = %q\n}", f.name, f.Kubeconfig)
}

func TestRandomObjectsImport(t *testing.T) {
	t.Parallel()
	for plural, res := range newCustomResources() {
		t.Run(res.Name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, true)
			namespace, block := f.createUnwatchedNamespace()
			spec, r := getSpecSchema(f.Lab, plural), enginetest.New(t, Provider(), block).NewResource(res.Name)
			rapid.Check(t, func(t *rapid.T) {
				r.MustImport(f.createRandomObject(t, plural, spec, namespace))
				imported := r.EncodeState()
				if err := r.Refresh(); err != nil || string(r.EncodeState()) != string(imported) {
					t.Fatalf("a second read differs (%v):\n%s\n%s", err, imported, r.EncodeState())
				}
			})
		})
	}
}

// The state of an object, encoded and read again, must be semantically equal to itself.
func TestRandomObjectsRoundTrip(t *testing.T) {
	t.Parallel()
	lab := acctest.Connect(t)
	for plural, res := range newCustomResources() {
		spec := getSpecSchema(lab, plural)
		rapid.Check(t, func(t *rapid.T) {
			for range 20 {
				budget := 40
				live := argocd.Object{"spec": generateJSON(t, spec, &budget)}
				before, _ := json.Marshal(live)
				state := res.Fields.Decode(live)
				if again := res.Fields.Refresh(state, res.Fields.Encode(state)); !res.Fields.SemanticEqual(state, again) {
					t.Fatalf("%s was written as %v", before, res.Fields.Encode(state))
				}
			}
		})
	}
}

func TestRandomSamplesThroughTheCLI(t *testing.T) {
	t.Parallel()
	const samples = 3
	f := newFixture(t, false)
	namespace, _ := f.createUnwatchedNamespace()
	w, importer := f.NewWorkspace(`provider "argocd" {}`), f.NewWorkspace("")
	imports := fmt.Sprintf("provider \"argocd\" {\ncore = true\ncore_namespace = %q\n}\n", namespace)
	for plural, res := range newCustomResources() {
		configs, r, spec := map[string]json.RawMessage{}, f.NewResource(res.Name), getSpecSchema(f.Lab, plural)
		for seed := 0; len(configs) < samples && seed < 100; seed++ {
			config := rapid.Custom(func(t *rapid.T) cty.Value { return r.DrawConfig(t, f.newGeneratorOptions(res.Name)) }).Example(seed)
			// Only what Argo CD accepts can go through one apply together.
			applyErr := r.ApplyValue(config)
			if r.MustDestroy(); applyErr == nil {
				configs[fmt.Sprint("random", seed)], _ = ctyjson.Marshal(config, config.Type())
			}
		}
		file, _ := json.Marshal(map[string]map[string]map[string]json.RawMessage{"resource": {res.Name: configs}})
		w.WriteFile(plural+".tf.json", string(file))
		for seed := range samples {
			name := rapid.Custom(func(t *rapid.T) string { return f.createRandomObject(t, plural, spec, namespace) }).Example(seed)
			imports += fmt.Sprintf("import {\nto = %s.random%d\nid = %q\n}\n", res.Name, seed, name)
		}
	}
	w.Apply()
	w.RequireEmptyPlan()
	if created := w.ListAddresses(); len(created) != 3*samples {
		t.Errorf("the CLI created %q", created)
	}
	w.Destroy()

	// HCL cannot describe every random object, such as an ApplicationSet with no generators, so the plan may fail after the imports.
	output := importer.SkipIfVersionBelow("1.5", "1.6").UnsetConnectionEnv().SetEnv("KUBECONFIG", f.Kubeconfig).WriteConfig(imports).Run("plan", "-generate-config-out=found.tf").Output
	if read := strings.Count(output, "Refreshing state"); read != 3*samples || strings.Contains(output, "Cannot read") || strings.Contains(output, "Cannot import") {
		t.Errorf("the CLI read %d objects:\n%s", read, output)
	}
}
