package ctyconvert_test

import (
	"testing"

	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/tiphys-tf/tiphys/internal/ctyconvert"
	"github.com/tiphys-tf/tiphys/internal/jsonobject"
	"github.com/tiphys-tf/tiphys/internal/kube/openapi"
)

const openAPI = `{"components": {"schemas": {
  "Port": {"type": "object", "properties": {"target": {"x-kubernetes-int-or-string": true}, "hosts": {"type": "array", "items": {"$ref": "#/components/schemas/Host"}}}},
  "Host": {"type": "object", "properties": {"name": {"type": "string"}}},
  "Tree": {"type": "object", "properties": {"child": {"$ref": "#/components/schemas/Tree"}}},
  "K": {"x-kubernetes-group-version-kind": [{"version": "v1", "kind": "K"}], "type": "object", "properties": {
    "host": {"allOf": [{"$ref": "#/components/schemas/Host"}]},
    "ports": {"type": "array", "items": {"$ref": "#/components/schemas/Port"}},
    "labels": {"type": "object", "additionalProperties": {"type": "string"}},
    "rows": {"type": "array", "items": {"x-kubernetes-preserve-unknown-fields": true}},
    "tree": {"$ref": "#/components/schemas/Tree"}
  }}
}}}`

// convertField converts the JSON text with the schema of field in openAPI.
func convertField(t *testing.T, field, text string) cty.Value {
	t.Helper()
	document, err := openapi.Parse([]byte(openAPI))
	if err != nil {
		t.Fatal(err)
	}
	var doc any
	if err := jsonobject.Unmarshal([]byte(text), &doc); err != nil {
		t.Fatal(err)
	}
	return ctyconvert.FromJSON(document.FindSchema("v1", "K").Member(field), doc)
}

func encodeValue(t *testing.T, v cty.Value) (text, typeText string) {
	t.Helper()
	encoded, err := ctyjson.Marshal(v, v.Type())
	if err != nil {
		t.Fatal(err)
	}
	encodedType, err := ctyjson.MarshalType(v.Type())
	if err != nil {
		t.Fatal(err)
	}
	return string(encoded), string(encodedType)
}

func TestFromJSON(t *testing.T) {
	for name, c := range map[string]struct{ field, doc, expected, expectedType string }{
		"an absent object has null fields":                 {"host", `null`, `{"name":null}`, `["object",{"name":"string"}]`},
		"an absent map of strings keeps its type":          {"labels", `null`, `null`, `["map","string"]`},
		"an absent list of objects has no type":            {"ports", `null`, `null`, `"dynamic"`},
		"a recursive schema has a finite type":             {"tree", `null`, `{"child":null}`, `["object",{"child":"dynamic"}]`},
		"free-form items differ":                           {"rows", `[1, {"a": []}]`, `[1,{"a":[]}]`, `["tuple",["number",["object",{"a":["tuple",[]]}]]]`},
		"a value that contradicts its schema is preserved": {"labels", `{"a": [true]}`, `{"a":[true]}`, `["object",{"a":["tuple",["bool"]]}]`},
		"a field that the schema lacks is preserved":       {"host", `{"new": 0.1}`, `{"name":null,"new":0.1}`, `["object",{"name":"string","new":"number"}]`},
		"items share the type that each of them needs": {
			"ports", `[{"target": 80}, {"hosts": [{}]}]`, `[{"hosts":null,"target":"80"},{"hosts":[{"name":null}],"target":null}]`,
			`["list",["object",{"hosts":["list",["object",{"name":"string"}]],"target":"string"}]]`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			if actual, actualType := encodeValue(t, convertField(t, c.field, c.doc)); actual != c.expected || actualType != c.expectedType {
				t.Errorf("got %s of type %s, expected %s of type %s", actual, actualType, c.expected, c.expectedType)
			}
		})
	}
}

func TestPreservePriorTypesAndCompactTypes(t *testing.T) {
	newState := func(name string, ports cty.Type) cty.Value {
		return cty.ObjectVal(map[string]cty.Value{"name": cty.StringVal(name), "ports": cty.NullVal(ports)})
	}
	fullType := convertField(t, "ports", `[{}]`).Type()
	if _, unchanged := ctyconvert.PreservePriorTypes(newState("a", fullType), newState("a", cty.DynamicPseudoType)); !unchanged {
		t.Error("a difference in type alone counts as a change")
	}
	if preserved, unchanged := ctyconvert.PreservePriorTypes(newState("a", fullType), newState("b", cty.DynamicPseudoType)); unchanged || !preserved.RawEquals(newState("b", fullType)) {
		t.Errorf("a changed sibling returns %#v", preserved)
	}
	if actual := ctyconvert.CompactTypes(newState("a", fullType)); !actual.RawEquals(newState("a", cty.DynamicPseudoType)) {
		t.Errorf("CompactTypes returns %#v", actual)
	}
}

func TestResolveUnknownsConformsToThePlan(t *testing.T) {
	newPort := func(target cty.Value) cty.Value {
		return cty.ObjectVal(map[string]cty.Value{"target": target, "hosts": cty.DynamicVal})
	}
	planned := cty.ListVal([]cty.Value{newPort(cty.StringVal("80")), newPort(cty.UnknownVal(cty.String))})
	for response, expected := range map[string]string{
		`[{"target": 80}, {"target": "web", "hosts": [{"name": "a"}]}]`: `[{"hosts":null,"target":"80"},{"hosts":[{"name":"a"}],"target":"web"}]`,
		`[{"target": 81, "hosts": []}]`:                                 `[{"hosts":[],"target":"80"},{"hosts":null,"target":null}]`,
		`"nonsense"`:                                                    `[{"hosts":null,"target":"80"},{"hosts":null,"target":null}]`,
	} {
		resolved := ctyconvert.ResolveUnknowns(planned, convertField(t, "ports", response))
		if actual, _ := encodeValue(t, resolved); actual != expected || resolved.Type().TestConformance(planned.Type()) != nil {
			t.Errorf("%s resolves to %#v", response, resolved)
		}
	}
}
