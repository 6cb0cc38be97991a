package predict_test

import (
	"reflect"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/zclconf/go-cty/cty"
	"sigs.k8s.io/yaml"

	"github.com/tiphys-tf/tiphys/internal/ctyconvert"
	"github.com/tiphys-tf/tiphys/internal/fieldpath"
	"github.com/tiphys-tf/tiphys/internal/jsonobject"
	"github.com/tiphys-tf/tiphys/internal/kube"
	"github.com/tiphys-tf/tiphys/internal/kube/document"
	"github.com/tiphys-tf/tiphys/internal/kube/openapi"
	"github.com/tiphys-tf/tiphys/internal/kube/ssa"
	"github.com/tiphys-tf/tiphys/internal/provider/kubernetes/manifest/predict"
)

// specSchema is the schema of the spec of every kind in these tests.
const specSchema = `{type: object, properties: {
  type: {type: string}, image: {type: string}, replicas: {type: integer},
  args: {type: array, items: {type: string}},
  tags: {type: object, additionalProperties: {type: string}},
  values: {type: object, x-kubernetes-preserve-unknown-fields: true},
  routes: {type: array, items: {type: object, properties: {host: {type: string}, path: {type: string}, weight: {type: integer}}}},
  containers: {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [name],
    items: {type: object, properties: {name: {type: string}, image: {type: string}}}}}}`

func convertYAML(t *testing.T, text string) []byte {
	t.Helper()
	converted, err := yaml.YAMLToJSON([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return converted
}

// parseSchema returns the schema of the kind Example. A name that starts with io.k8s.api. makes it built-in.
func parseSchema(t *testing.T, name string) *openapi.Schema {
	t.Helper()
	parsed, err := openapi.Parse(convertYAML(t, `{components: {schemas: {
		io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta: {type: object, properties: {name: {type: string}}}, `+name+`: {
		x-kubernetes-group-version-kind: [{version: v1, kind: Example}], type: object, properties: {spec: `+specSchema+`}}}}}`))
	if err != nil {
		t.Fatal(err)
	}
	return parsed.FindSchema("v1", "Example")
}

// parseObject returns an object whose spec has the given YAML members. The string UNKNOWN becomes document.Unknown.
func parseObject(t *testing.T, spec string) (object kube.Object) {
	t.Helper()
	if err := jsonobject.Unmarshal(convertYAML(t, "{apiVersion: v1, kind: Example, metadata: {name: a}, spec: {"+spec+"}}"), &object); err != nil {
		t.Fatal(err)
	}
	replaceUnknowns(object)
	return object
}

func replaceUnknowns(v any) any {
	members, _ := v.(kube.Object)
	for key, member := range members {
		members[key] = replaceUnknowns(member)
	}
	items := document.GetItems(v)
	for index, item := range items {
		items[index] = replaceUnknowns(item)
	}
	if v == "UNKNOWN" {
		return document.Unknown{}
	}
	return v
}

func parsePaths(t *testing.T, texts string) fieldpath.Set {
	t.Helper()
	paths, err := fieldpath.ParseSet(strings.Fields(texts))
	if err != nil {
		t.Fatal(err)
	}
	return paths
}

// assertSpec compares every value of predicted that is not null with an object whose spec is expected.
// If expected is UNKNOWN, the whole spec must be unknown.
func assertSpec(t *testing.T, predicted cty.Value, expected string) {
	t.Helper()
	expectedObject := parseObject(t, expected)
	if expected == "UNKNOWN" {
		expectedObject["spec"] = document.Unknown{}
	}
	if diff := cmp.Diff(expectedObject, ctyconvert.ToObject(predicted)); diff != "" {
		t.Errorf("(-expected +predicted):\n%s", diff)
	}
}

func TestUpdate(t *testing.T) {
	const (
		web, mesh = "{name: web, image: a}", "{name: mesh, image: m}"
		// otherFieldsUnknown are the fields of spec except for type and image.
		otherFieldsUnknown = "replicas: UNKNOWN, args: UNKNOWN, tags: UNKNOWN, values: UNKNOWN, routes: UNKNOWN, containers: UNKNOWN"
	)
	root := parseSchema(t, "com.example.Example")
	for name, c := range map[string]struct {
		// These are members of spec. live defaults to prior.
		prior, live, desired, expected string
		// These are field paths.
		computed, ignored, drift, dropped string
		isImported                        bool
	}{
		"no change keeps a default":                   {prior: "image: a", live: "image: a, replicas: 1", desired: "image: a", expected: "image: a, replicas: 1"},
		"a changed scalar is known":                   {prior: "image: a", live: "image: a, replicas: 1", desired: "image: b", expected: "image: b, replicas: 1"},
		"an added scalar is known":                    {prior: "image: a", desired: "image: a, replicas: 2", expected: "image: a, replicas: 2"},
		"an unknown leaves its siblings known":        {prior: "image: a, replicas: 1", desired: "image: UNKNOWN, replicas: 1", expected: "image: UNKNOWN, replicas: 1"},
		"a removed field may get a default":           {prior: "image: a, replicas: 2", desired: "image: a", expected: "image: a, replicas: UNKNOWN"},
		"a zero may be dropped":                       {prior: "replicas: 2", desired: "replicas: 0", expected: "replicas: UNKNOWN"},
		"a quantity may be normalized":                {prior: "image: a", desired: "image: '0.5'", expected: "image: UNKNOWN"},
		"a string is converted as the prior one was":  {prior: "replicas: '1'", live: "replicas: 1", desired: "replicas: '2'", expected: "replicas: 2"},
		"a new discriminator may change all defaults": {prior: "type: a, image: a", desired: "type: b, image: a", expected: "type: b, image: a, " + otherFieldsUnknown},

		"drift is reverted":                                {prior: "image: a", live: "image: edited", drift: "spec.image", desired: "image: a", expected: "image: a"},
		"a dropped value is sent again":                    {prior: "image: a, replicas: 0", live: "image: a", dropped: "spec.replicas", desired: "image: b, replicas: 0", expected: "image: b, replicas: UNKNOWN"},
		"an ignored field keeps its live value":            {prior: "replicas: 1", live: "replicas: 5", drift: "spec.replicas", ignored: "spec.replicas", desired: "replicas: 2", expected: "replicas: 5"},
		"an unchanged computed field keeps its live value": {prior: "replicas: 1", live: "replicas: 5", drift: "spec.replicas", computed: "spec.replicas", desired: "replicas: 1", expected: "replicas: 5"},
		"a changed computed field is unknown":              {prior: "replicas: 1", computed: "spec.replicas", desired: "replicas: 2", expected: "replicas: UNKNOWN"},
		"an import removes no field":                       {isImported: true, prior: "image: a, replicas: 2", desired: "image: b", expected: "image: b, replicas: 2"},

		"a map keeps the keys of other clients":                  {prior: "tags: {a: x, b: x}", live: "tags: {a: x, b: x, other: x}", desired: "tags: {a: z, c: z}", expected: "tags: {a: z, c: z, other: x}"},
		"an unknown entry may be null":                           {prior: "tags: {a: x}", desired: "tags: {a: x, b: UNKNOWN}", expected: "tags: UNKNOWN"},
		"an emptied map may be dropped":                          {prior: "tags: {a: x}", desired: "tags: {}", expected: "tags: UNKNOWN"},
		"a free-form scalar is known":                            {prior: "values: {a: 1, b: 1}", desired: "values: {a: 2, b: 1}", expected: "values: {a: 2, b: 1}"},
		"a free-form scalar of another type is unknown":          {prior: "values: {a: 1}", desired: "values: {a: '2'}", expected: "values: {a: UNKNOWN}"},
		"a removed free-form key changes the type of its object": {prior: "values: {a: 1, b: 1}", desired: "values: {a: 1}", expected: "values: UNKNOWN"},

		"a list of scalars is known at any length": {prior: "args: [a]", desired: "args: [b, a]", expected: "args: [b, a]"},
		"an unknown item may be null":              {prior: "args: [a]", desired: "args: [UNKNOWN]", expected: "args: UNKNOWN"},
		"an added object makes its list unknown":   {prior: "containers: [" + web + "]", desired: "containers: [" + web + ", " + mesh + "]", expected: "containers: UNKNOWN"},
		"an item is matched by name after an insertion by another client": {
			prior: "containers: [" + web + "]", live: "containers: [" + mesh + ", " + web + "]",
			desired: "containers: [{name: web, image: b}]", expected: "containers: [" + mesh + ", {name: web, image: b}]",
		},
		"a changed item of an atomic list may lose undeclared fields": {
			prior: "routes: [{host: a}, {host: b}]", live: "routes: [{host: a, weight: 1}, {host: b, weight: 1}]",
			desired: "routes: [{host: a}, {host: c}]", expected: "routes: [{host: a, weight: 1}, {host: c, weight: UNKNOWN}]",
		},
		"reordered items with an ignored field are unknown": {
			prior: "routes: [{host: a, weight: 1}, {host: b, weight: 1}]", ignored: "spec.routes[*].weight",
			desired: "routes: [{host: b, weight: 1}, {host: a, weight: 1}]", expected: "routes: UNKNOWN",
		},
	} {
		t.Run(name, func(t *testing.T) {
			live := parseObject(t, c.prior)
			if c.live != "" {
				live = parseObject(t, c.live)
			}
			prior := ssa.State{
				Manifest: ssa.NewManifest(parseObject(t, c.prior), ssa.Options{}),
				Record:   ssa.Record{Imported: c.isImported, Drift: parsePaths(t, c.drift), Dropped: parsePaths(t, c.dropped)},
			}
			desired := ssa.NewManifest(parseObject(t, c.desired), ssa.Options{Computed: parsePaths(t, c.computed), Ignored: parsePaths(t, c.ignored)})
			assertSpec(t, predict.Update(prior, desired, ctyconvert.FromJSON(root, live), predict.BuildLayout(root, live)), c.expected)
		})
	}
}

func TestUpdateMarksVolatileFieldsUnknown(t *testing.T) {
	const annotation = "deployment.kubernetes.io/revision"
	newDeployment := func(apiVersion, image string) kube.Object {
		object := parseObject(t, "template: {image: "+image+"}")
		object["apiVersion"], object["kind"] = apiVersion, "Deployment"
		return object
	}
	live := newDeployment("apps/v1", "a")
	jsonobject.EnsureObject(live, "metadata", "annotations")[annotation] = "1"
	prior := ssa.State{Manifest: ssa.NewManifest(newDeployment("apps/v1", "a"), ssa.Options{})}
	for name, c := range map[string]struct {
		desired  kube.Object
		path     []string
		expected any
	}{
		"the revision after no change":      {newDeployment("apps/v1", "a"), []string{"metadata", "annotations", annotation}, "1"},
		"the revision after a new template": {newDeployment("apps/v1", "b"), []string{"metadata", "annotations", annotation}, document.Unknown{}},
		"the spec after a new API version":  {newDeployment("apps/v2", "a"), []string{"spec"}, document.Unknown{}},
		"the name after a new API version":  {newDeployment("apps/v2", "a"), []string{"metadata", "name"}, "a"},
	} {
		t.Run(name, func(t *testing.T) {
			predicted := predict.Update(prior, ssa.NewManifest(c.desired, ssa.Options{}), ctyconvert.FromJSON(nil, live), predict.Layout{})
			if actual := jsonobject.Get[any](ctyconvert.ToObject(predicted), c.path...); !cmp.Equal(actual, c.expected) {
				t.Errorf("got %#v, expected %#v", actual, c.expected)
			}
		})
	}
}

func TestCreate(t *testing.T) {
	const builtIn, custom = "io.k8s.api.Example", "com.example.Example"
	const otherFieldsUnknown = ", type: UNKNOWN, args: UNKNOWN, tags: UNKNOWN, values: UNKNOWN, containers: UNKNOWN"
	for name, c := range map[string]struct{ schemaName, desired, computed, expected string }{
		"declared values are known, and others may get a default": {
			schemaName: builtIn, desired: "image: a, routes: [{host: a}]",
			expected: "image: a, replicas: UNKNOWN, routes: [{host: a, path: UNKNOWN, weight: UNKNOWN}]" + otherFieldsUnknown,
		},
		"unknown, computed and empty values are unknown": {
			schemaName: builtIn, desired: "image: UNKNOWN, replicas: 2, routes: [{host: '', weight: 1}]", computed: "spec.replicas",
			expected: "image: UNKNOWN, replicas: UNKNOWN, routes: [{host: UNKNOWN, path: UNKNOWN, weight: 1}]" + otherFieldsUnknown,
		},
		"the spec of a custom kind is unknown, because its CRD may change": {schemaName: custom, desired: "image: a", expected: "UNKNOWN"},
	} {
		t.Run(name, func(t *testing.T) {
			predicted, _ := predict.Create(parseSchema(t, c.schemaName), parseObject(t, c.desired), parsePaths(t, c.computed))
			assertSpec(t, predicted, c.expected)
		})
	}
}

func TestChangesStatus(t *testing.T) {
	for _, c := range []struct {
		kind, apiVersion, desired string
		expected                  bool
	}{
		{"Deployment", "v1", "type: b", false},
		{"Deployment", "v2", "type: a", true},
		{"Service", "v1", "type: a, image: b", false},
		{"Service", "v1", "type: b", true},
		{"Service", "v1", "type: UNKNOWN", true},
		{"CustomResourceDefinition", "v1", "type: a", false},
		{"CustomResourceDefinition", "v1", "type: a, image: b", true},
	} {
		prior, desired := parseObject(t, "type: a"), parseObject(t, c.desired)
		prior["kind"], desired["kind"], desired["apiVersion"] = c.kind, c.kind, c.apiVersion
		if actual := predict.ChangesStatus(ssa.State{Manifest: ssa.NewManifest(prior, ssa.Options{})}, ssa.NewManifest(desired, ssa.Options{})); actual != c.expected {
			t.Errorf("ChangesStatus returned %t for %+v", actual, c)
		}
	}
}

func TestBuildLayout(t *testing.T) {
	layout := predict.BuildLayout(parseSchema(t, "com.example.Example"), parseObject(t, "args: [a], routes: [{host: a}], containers: [{name: a}], values: {a: {b: [{c: 1}]}}"))
	expected := predict.Layout{Atomic: parsePaths(t, "spec.routes spec.values.a.b"), FreeForm: parsePaths(t, "spec.values")}
	if !reflect.DeepEqual(layout, expected) {
		t.Errorf("got %v, expected %v", layout, expected)
	}
}
