package argocd_test

import (
	"errors"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tiphys-tf/tiphys/internal/acctest"
	"github.com/tiphys-tf/tiphys/internal/argocd"
	"github.com/tiphys-tf/tiphys/internal/jsonobject"
)

// buildApplicationSet uses the test's application as its template, with placeholder in its name.
func (f fixture) buildApplicationSet(placeholder, extraSpec string) argocd.Object {
	return f.buildObject(`template: {metadata: {name: "%s-%s", labels: {"is-%[2]s": "yes"}}, spec: {%s}}, %s`, f.name, placeholder, f.buildAppSpec(), extraSpec)
}

const noApplications = `generators: [{list: {elements: []}}]`

func TestApplicationSetContract(t *testing.T) {
	t.Parallel()

	runOnBothBackends(t, "an ApplicationSet is created once, found, changed and deleted", func(t *testing.T, f fixture) {
		f.createProject("")
		sets := f.ApplicationSets()
		requireNoError(t, getError(sets.Create(t.Context(), f.buildApplicationSet("x", noApplications))))
		requireErrorIs(t, getError(sets.Create(t.Context(), f.buildApplicationSet("x", noApplications))), argocd.ErrExists)
		found, err := sets.List(t.Context(), argocd.Filter{Projects: []string{f.name}})
		if err != nil || len(found) != 1 {
			t.Errorf("found %d sets, with error %v", len(found), err)
		}
		requireNoError(t, getError(sets.Update(t.Context(), f.ref, setField(true, "spec", "goTemplate"))))
		acctest.AssertEqual(t, f.getLive("applicationsets").Get("spec", "goTemplate"), `true`)

		requireNoError(t, sets.Delete(t.Context(), f.ref))
		acctest.WaitUntil(t, "the ApplicationSet is deleted", func() bool { return errors.Is(getError(sets.Get(t.Context(), f.ref)), argocd.ErrNotFound) })
		requireNoError(t, sets.Delete(t.Context(), f.ref))
	})

	runOnBothBackends(t, "a partial template is stored in a normalized representation", func(t *testing.T, f fixture) {
		f.createProject("")
		set := f.buildApplicationSet("x", `generators: [{list: {elements: [], template: {spec: {source: {helm: {valuesObject: {spec: {env: [{a: b}]}}}}}}}}]`)
		requireNoError(t, getError(f.ApplicationSets().Create(t.Context(), set)))
		acctest.AssertEqual(t, f.getLive("applicationsets").Get("spec", "generators", 0, "list", "template"),
			`{metadata: {}, spec: {project: "", destination: {}, source: {repoURL: "", helm: {valuesObject: {spec: {env: [{a: b}]}}}}}}`)
	})

	runOnBothBackends(t, "a missing project is rejected", func(t *testing.T, f fixture) {
		requireErrorMatches(t, getError(f.ApplicationSets().Create(t.Context(), f.buildApplicationSet("x", noApplications))), "does not exist")
	})

	runOnBothBackends(t, "a generator without a type is rejected", func(t *testing.T, f fixture) {
		f.createProject("")
		requireErrorMatches(t, getError(f.ApplicationSets().Create(t.Context(), f.buildApplicationSet("x", `generators: [{}]`))), "generator")
	})
}

func TestCorePreviewMatchesServer(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct{ placeholder, spec string }{
		"placeholders, known and unknown": {"{{ env }}{{values.n}}{{nope}}", `generators: [{list: {elements: [{env: a, values: {"n": "1"}}]}}, {list: {elements: [{env: b}]}}]`},
		"a selector":                      {"{{env}}", `generators: [{selector: {matchLabels: {env: b}}, list: {elements: [{env: a}, {env: b}]}}]`},
		"elements in YAML":                {"{{env}}{{count}}", `generators: [{list: {elements: [], elementsYaml: "[{env: a, count: 1}]"}}]`},
		"a Go template":                   {"{{.env.name}}{{if .count}}{{.count}}{{end}}{{.nope}}", `goTemplate: true, generators: [{list: {elements: [{env: {name: a}, count: 30000000}]}}]`},
		"preserved resources":             {"{{env}}", `syncPolicy: {preserveResourcesOnDeletion: true}, generators: [{list: {elements: [{env: a}], template: {metadata: {}, spec: {project: "", destination: {}}}}}]`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			restFixture, coreFixture := newRESTFixture(t), newCoreFixture(t)
			restFixture.createProject("")
			preview := func(backend argocd.Backend) (previews []argocd.Object) {
				set := restFixture.buildApplicationSet(tc.placeholder, tc.spec)
				setField("argocd", "metadata", "namespace")(set)
				apps, err := backend.ApplicationSets().Generate(t.Context(), set)
				requireNoError(t, err)
				for _, app := range apps {
					previews = append(previews, argocd.Object{"metadata": jsonobject.OmitKeys(jsonobject.GetObject(app, "metadata"), "creationTimestamp"), "spec": app["spec"]})
				}
				return previews
			}
			expected := preview(restFixture)
			if diff := cmp.Diff(expected, preview(coreFixture)); diff != "" || len(expected) == 0 {
				t.Errorf("the server generated %d applications, and core differs (-server +core):\n%s", len(expected), diff)
			}
		})
	}
}

func TestCoreRejectsUnsupportedPreview(t *testing.T) {
	t.Parallel()
	const one = `generators: [{list: {elements: [{env: a}]}}]`
	for name, tc := range map[string]struct{ placeholder, spec string }{
		"another generator":                 {"x", `generators: [{clusters: {}}]`},
		"a generator's template":            {"x", `generators: [{list: {elements: [{env: a}], template: {metadata: {name: other}}}}]`},
		"a template patch":                  {"x", `templatePatch: "{}", ` + one},
		"a function of Argo CD":             {"{{.env | upper}}", `goTemplate: true, ` + one},
		"a function that Argo CD redefines": {"{{slice .env 0 1}}", `goTemplate: true, ` + one},
		"an unknown option":                 {"{{.env}}", `goTemplate: true, goTemplateOptions: [nonsense], ` + one},
		"an unclosed placeholder":           {"{{env", one},
	} {
		t.Run(name, func(t *testing.T) {
			f := newCoreFixture(t)
			requireErrorMatches(t, getError(f.ApplicationSets().Generate(t.Context(), f.buildApplicationSet(tc.placeholder, tc.spec))), "needs the API server")
		})
	}
}
