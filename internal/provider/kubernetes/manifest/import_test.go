package manifest_test

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/tiphys-tf/tiphys/internal/acctest"
	"github.com/tiphys-tf/tiphys/internal/engine/enginetest"
)

func TestManifestImport(t *testing.T) {
	t.Parallel()
	t.Run("updates in place and keeps undeclared fields", func(t *testing.T) {
		f := newFixture(t)
		f.CreateObject("configmaps", "data: {a: '1', external: '2'}")
		r := f.NewResource("kubernetes_manifest")
		r.MustImport("kind=ConfigMap,apiVersion=v1,name=it,namespace=" + f.Namespace)
		body := f.buildManifest("v1", "ConfigMap", `data = { a = "3" }`) + forceConflicts
		r.RequireError(strings.Replace(body, `"it"`, `"other"`, 1), "never replaces")
		applyAndRequireEmptyPlan(t, r, body)
		f.AssertLiveValue("configmaps", "{a: '3', external: '2'}", "data")
	})
	t.Run("of a missing object returns no state", func(t *testing.T) {
		f := newFixture(t)
		r := f.NewResource("kubernetes_manifest")
		if err := r.Import("apiVersion=v1,kind=ConfigMap,name=" + f.Namespace); err != nil || r.Exists() {
			t.Errorf("the import returned %v and %s", err, enginetest.FormatValue(r.State))
		}
	})
	t.Run("of a listed object has an empty plan", func(t *testing.T) {
		f := newFixture(t)
		f.CreateObject("services", "spec: {ports: [{port: 80}]}")
		owner := f.Lab.Kube.Get(f.BuildObjectPath("services")).GetString("metadata", "uid")
		f.Lab.Kube.Create(acctest.BuildPath("v1", "services", f.Namespace, ""),
			"{metadata: {name: owned, ownerReferences: [{apiVersion: v1, kind: Service, name: it, controller: true, uid: "+owner+"}]}, spec: {ports: [{port: 80}]}}")
		for arguments, expected := range map[string]int{"": 1, "include_owned = true": 2} {
			found, err := f.ListResources("kubernetes_manifest", fmt.Sprintf("api_version = \"v1\"\nkind = \"Service\"\nnamespace = %q\n%s", f.Namespace, arguments))
			if err != nil || len(found) != expected {
				t.Fatalf("%q finds %v, %v", arguments, found, err)
			}
			for _, listed := range found {
				r := f.NewResource("kubernetes_manifest")
				if err := r.ImportIdentity(listed.Identity); err != nil {
					t.Fatal(err)
				}
				r.RequireEmptyPlanForValue(listed.GenerateConfig())
			}
		}
	})
}

// The state was written by hashicorp/kubernetes 3.1.0 from the configuration beside it.
func TestManifestLoadsPeerStateWithoutACluster(t *testing.T) {
	f := newFixture(t)
	text, err := os.ReadFile("testdata/peer-manifests/state.json")
	if err != nil {
		t.Fatal(err)
	}
	var state struct {
		Resources []struct {
			Name      string
			Instances []struct{ Attributes json.RawMessage }
		}
	}
	if err := json.Unmarshal(text, &state); err != nil || len(state.Resources) == 0 {
		t.Fatalf("the state has %d resources, %v", len(state.Resources), err)
	}
	driver, proxy := f.NewProxiedDriver()
	for _, resource := range state.Resources {
		r := driver.NewResource("kubernetes_manifest")
		if err := r.LoadState(1, resource.Instances[0].Attributes); err != nil {
			t.Fatalf("%s: %v", resource.Name, err)
		}
		if object := enginetest.FormatValue(r.State.GetAttr("object")); strings.Contains(object, "Y2FuYXJ5") || r.Attr("object.metadata.name") != resource.Name {
			t.Errorf("%s is loaded as %s", resource.Name, object)
		}
	}
	if requestCount := proxy.CountRequests("", ""); requestCount > 0 {
		t.Errorf("loading the state made %d requests", requestCount)
	}
}
