package argocd

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/tiphys-tf/tiphys/internal/acctest"
	"github.com/tiphys-tf/tiphys/internal/argocd"
	"github.com/tiphys-tf/tiphys/internal/jsonobject"
	"github.com/tiphys-tf/tiphys/internal/schema"
)

// newCustomResources returns the resources that have a CRD, by the CRD's plural name.
func newCustomResources() map[string]*resource {
	return map[string]*resource{applications: newApplicationResource(), applicationSets: newApplicationSetResource(newApplicationSetSpecFields()), appProjects: newProjectResource(new(pendingRoles))}
}

// getSpecSchema returns the OpenAPI schema of a kind's spec in the lab's Argo CD.
func getSpecSchema(lab *acctest.Lab, plural string) argocd.Object {
	crd := lab.Kube.Get(acctest.BuildPath("apiextensions.k8s.io/v1", "customresourcedefinitions", "", plural+".argoproj.io"))
	return jsonobject.GetObject(jsonobject.GetObjects(crd, "spec", "versions")[0], "schema", "openAPIV3Schema", "properties", "spec")
}

// compareWithSchema lists the properties that no field maps, and the fields that map no property.
func compareWithSchema(parentPath string, node argocd.Object, fields schema.Fields) (unmappedProperties, unknownFields []string) {
	if items := jsonobject.GetObject(node, "items"); items != nil {
		node = items
	}
	properties := jsonobject.GetObject(node, "properties")
	for key := range properties {
		i := slices.IndexFunc(fields, func(f *schema.Field) bool {
			return f.Info().Key[0] == key || key == "source" && f.Info().Key[0] == "sources"
		})
		if i < 0 {
			unmappedProperties = append(unmappedProperties, parentPath+"."+key)
		} else if inner := fields[i].Info().Fields; inner != nil {
			innerProperties, innerFields := compareWithSchema(parentPath+"."+key, jsonobject.GetObject(properties, key), inner)
			unmappedProperties, unknownFields = append(unmappedProperties, innerProperties...), append(unknownFields, innerFields...)
		}
	}
	for _, f := range fields {
		if info := f.Info(); properties != nil && properties[info.Key[0]] == nil && !info.StateOnly && info.Name != "multiple_sources" {
			unknownFields = append(unknownFields, parentPath+"."+info.Key[0])
		}
	}
	return unmappedProperties, unknownFields
}

func TestEveryCRDFieldHasAnAttribute(t *testing.T) {
	t.Parallel()
	lab := acctest.Connect(t)
	isExcluded := func(path string) bool {
		// Argo CD ignores the template of a generator inside a matrix or merge.
		_, child, nested := strings.Cut(strings.TrimPrefix(path, "spec.generators."), ".generators.")
		return nested && (strings.Contains(child, ".template.") || strings.HasSuffix(child, "oci.template"))
	}
	isLatest := strings.HasPrefix(lab.Argo.Get("/api/version").GetString("Version"), "v3.6")
	for plural, res := range newCustomResources() {
		unmappedProperties, unknownFields := compareWithSchema("spec", getSpecSchema(lab, plural), res.Fields.Find("spec").Info().Fields)
		if unmappedProperties = slices.DeleteFunc(unmappedProperties, isExcluded); len(unmappedProperties) > 0 {
			t.Errorf("%s has no attribute for %q", res.Name, unmappedProperties)
		}
		if isLatest && len(unknownFields) > 0 {
			t.Errorf("%s sends %q, which the CRD lacks", res.Name, unknownFields)
		}
	}
}

// generateJSON returns a random value that conforms to the OpenAPI schema node, with about budget objects.
func generateJSON(t *rapid.T, node argocd.Object, budget *int) any {
	if choices := jsonobject.Get[[]any](node, "enum"); choices != nil {
		return rapid.SampledFrom(choices).Draw(t, "choice")
	}
	switch kind := jsonobject.GetString(node, "type"); {
	case jsonobject.Get[bool](node, "x-kubernetes-int-or-string"):
		return rapid.SampledFrom([]any{int64(0), int64(2), "50%"}).Draw(t, "amount")
	case kind == "string" && node["minLength"] != nil:
		return "directory"
	case kind == "string":
		return rapid.SampledFrom([]string{"a", "", ".", "default", "1h", "é\n"}).Draw(t, "text")
	case kind == "boolean":
		return rapid.Bool().Draw(t, "flag")
	case kind == "integer":
		return rapid.SampledFrom([]int64{1, 0, 10, -1}).Draw(t, "number")
	case kind == "array":
		items := make([]any, rapid.IntRange(0, 2).Draw(t, "length"))
		for i := range items {
			items[i] = generateJSON(t, jsonobject.GetObject(node, "items"), budget)
		}
		return items
	case node["additionalProperties"] != nil:
		return argocd.Object{"k": generateJSON(t, jsonobject.GetObject(node, "additionalProperties"), budget)}
	case node["properties"] == nil:
		return rapid.SampledFrom([]any{argocd.Object{}, argocd.Object{"k": "v"}, argocd.Object{"k": []any{int64(1), argocd.Object{"l": true}}}}).Draw(t, "free")
	}
	*budget--
	object, properties := argocd.Object{}, jsonobject.GetObject(node, "properties")
	for _, key := range rapid.Permutation(slices.Sorted(maps.Keys(properties))).Draw(t, "order") {
		if slices.Contains(jsonobject.GetStrings(node, "required"), key) || *budget > 0 && rapid.Bool().Draw(t, key) {
			object[key] = generateJSON(t, jsonobject.GetObject(properties, key), budget)
		}
	}
	return object
}
