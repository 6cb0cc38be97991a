package argocd

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/tiphys-tf/tiphys/internal/acctest"
	"github.com/tiphys-tf/tiphys/internal/engine/enginetest"
)

// Each NAME.json in testdata/peer contains the state and the object that argoproj-labs/argocd created for NAME.hcl.
func TestPeerStateOfObjects(t *testing.T) {
	t.Parallel()
	for file, plural := range map[string]string{
		"application-helm": applications, "application-bare": applications, "application_set-override": applicationSets, "project-roles": appProjects,
	} {
		runOnBothBackends(t, file, func(t *testing.T, f fixture) {
			kind, name, _ := strings.Cut(file, "-")
			readFile := func(extension string) string {
				text, err := os.ReadFile("testdata/peer/" + file + extension)
				requireNoError(t, err)
				return strings.ReplaceAll(string(text), "peer-"+name, f.name)
			}
			var recorded struct {
				Version    int64           `json:"schema_version"`
				Private    []byte          `json:"private"`
				Attributes json.RawMessage `json:"attributes"`
				Live       acctest.Object  `json:"live"`
			}
			requireNoError(t, json.Unmarshal([]byte(readFile(".json")), &recorded))
			before := f.Kube.Create(acctest.BuildArgoPath(plural, ""), recorded.Live)
			if plural != appProjects {
				f.waitUntilListed(plural)
			}

			r, config := f.NewResource("argocd_"+kind), readFile(".hcl")
			requireNoError(t, r.LoadState(recorded.Version, recorded.Attributes))
			r.Private = recorded.Private
			if plan, err := r.PlanWithoutRefresh(config); err != nil || !plan.IsEmpty() {
				t.Errorf("without a refresh: %v\n%s", err, plan)
			}
			r.RequireEmptyPlan(config)

			// The first update changes what was asked and nothing else. Argo CD 2 would normalize the spec itself.
			f.SkipIfArgoCD2()
			r.MustApply(strings.Replace(strings.Replace(config, `{ name = "`+f.name+`" }`, "{\nname = \""+f.name+"\"\n}", 1),
				"metadata {", "metadata {\nfinalizers = [\"example.com/a\"]", 1))
			spec, _ := json.Marshal(before.Get("spec"))
			f.assertLiveValue(plural, string(spec), "spec")
			f.assertLiveValue(plural, before.GetString("metadata", "uid"), "metadata", "uid")
		})
	}
}

func TestOlderPeerSchemas(t *testing.T) {
	t.Parallel()
	const (
		metadata = `"metadata": [{"name": "web", "namespace": "argocd"}], `
		maps     = `"spec": [{"sync_policy": [{"automated": {"prune": true}, "retry": [{"limit": "2", "backoff": {"factor": "3"}}]}],
			"source": [{"repo_url": "r", "ksonnet": []}]}]`
	)
	blocks := map[string]string{"id": "web:argocd", "spec.0.sync_policy.0.automated.0.prune": "true", "spec.0.sync_policy.0.retry.0.backoff.0.factor": "3"}
	driver := enginetest.New(t, Provider(), "")
	for _, c := range []struct {
		resource string
		versions []int64
		stored   string
		expected map[string]string
	}{
		{"argocd_application", []int64{0, 1, 2}, `"id": "web", ` + metadata + maps, blocks},
		{"argocd_application", []int64{3}, `"id": "web:argocd", ` + metadata + maps, blocks},
		{"argocd_application", []int64{3}, `"id": "web:", ` + metadata + `"spec": [{"sync_policy": [{"automated": {}, "retry": []}]}]`, map[string]string{"id": "web:"}},
		{"argocd_application_set", []int64{0}, `"id": "web", ` + metadata + `"spec": [null]`, map[string]string{"id": "web:argocd"}},
		{"argocd_project", []int64{0}, metadata + `"spec": [{"orphaned_resources": {"warn": true}}]`, map[string]string{"spec.0.orphaned_resources.0.warn": "true"}},
		{"argocd_project", []int64{1, 2}, metadata + `"spec": [{"orphaned_resources": [{"warn": false, "ignore": []}]}]`, map[string]string{"spec.0.orphaned_resources.0.warn": "false"}},
	} {
		for _, version := range c.versions {
			r := driver.NewResource(c.resource)
			requireNoError(t, r.LoadState(version, []byte("{"+c.stored+"}")))
			for path, expected := range c.expected {
				if actual := r.Attr(path); actual != expected {
					t.Errorf("%s version %d: %s is %q, expected %q", c.resource, version, path, actual, expected)
				}
			}
		}
	}
}
