package manifest_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tiphys-tf/tiphys/internal/acctest"
)

func TestDynamicDataSources(t *testing.T) {
	t.Parallel()
	t.Run("read objects of different types without reading a CRD", func(t *testing.T) {
		f := newFixture(t)
		apiVersion := f.defineCRD(f.getGroup(), "{type: object, properties: {rows: {type: array, items: {x-kubernetes-preserve-unknown-fields: true}}}}")
		collection := acctest.BuildPath(apiVersion, "things", f.Namespace, "")
		acctest.WaitUntil(t, "the kind is served", func() bool { return f.Lab.Kube.Exists(collection) })
		for name, rows := range map[string]string{"a": "[{word: x}, [1.5]]", "b": "[true]", "c": "null"} {
			f.Lab.Kube.Create(collection, fmt.Sprintf("{apiVersion: %s, kind: Thing, metadata: {name: %s, labels: {row: %[2]s}}, spec: {rows: %s}}", apiVersion, name, rows))
		}
		driver, proxy := f.NewProxiedDriver()
		kind := fmt.Sprintf("api_version = %q\nkind = \"Thing\"\n", apiVersion)
		namespace := fmt.Sprintf("namespace = %q\n", f.Namespace)
		for query, expected := range map[string]map[string]string{
			namespace:               {"objects.0.spec.rows.1.0": "1.5", "objects.1.spec.rows.0": "true", "objects.2.metadata.name": "c"},
			"all_namespaces = true": {"objects.2.metadata.namespace": f.Namespace},
			"":                      {"objects.0.kind": ""},
			namespace + "limit = 1": {"objects.0.metadata.name": "a", "objects.1.kind": ""},
			namespace + `label_selector = "row in (b)"`:      {"objects.0.metadata.name": "b", "objects.1.kind": ""},
			namespace + `field_selector = "metadata.name=c"`: {"objects.0.metadata.name": "c"},
		} {
			assertValues(t, driver.MustReadDataSource("kubernetes_resources", kind+query), expected)
		}
		object := driver.MustReadDataSource("kubernetes_resource", kind+"metadata {\nname = \"a\"\n"+namespace+"}")
		assertValues(t, object, map[string]string{"object.spec.rows.0.word": "x", "object.metadata.generation": "1"})
		if requestCount := proxy.CountRequests("", "customresourcedefinitions") + proxy.CountRequests("", "/openapi/v2"); requestCount > 0 {
			t.Errorf("%d requests read a CRD or the whole OpenAPI document", requestCount)
		}
	})
	t.Run("name the cause of a failed read", func(t *testing.T) {
		f := newFixture(t)
		const secrets = "api_version = \"v1\"\nkind = \"Secret\"\n"
		for _, c := range [][3]string{
			{"kubernetes_resource", secrets + `metadata { name = "missing" }`, `"default/missing"`},
			{"kubernetes_resources", secrets + `field_selector = "colour=red"`, "colour"},
			{"kubernetes_resources", secrets + "namespace = \"a\"\nall_namespaces = true", "cannot be combined"},
			{"kubernetes_resources", "api_version = \"example.com/v1\"\nkind = \"None\"", "does not serve the kind None"},
		} {
			if _, err := f.ReadDataSource(c[0], c[1]); err == nil || !strings.Contains(err.Error(), c[2]) {
				t.Errorf("%s returned %v, expected %q", c[1], err, c[2])
			}
		}
	})
}
