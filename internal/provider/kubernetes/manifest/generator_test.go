package manifest_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"pgregory.net/rapid"
)

// crdSchema is a structural OpenAPI schema.
type crdSchema struct {
	Type        string                `json:"type,omitempty"`
	Properties  map[string]*crdSchema `json:"properties,omitempty"`
	Additional  *crdSchema            `json:"additionalProperties,omitempty"`
	Items       *crdSchema            `json:"items,omitempty"`
	Default     any                   `json:"default,omitempty"`
	IntOrString bool                  `json:"x-kubernetes-int-or-string,omitempty"`
	Preserve    bool                  `json:"x-kubernetes-preserve-unknown-fields,omitempty"`
	ListType    string                `json:"x-kubernetes-list-type,omitempty"`
	ListKeys    []string              `json:"x-kubernetes-list-map-keys,omitempty"`
	MapType     string                `json:"x-kubernetes-map-type,omitempty"`
	Required    []string              `json:"required,omitempty"`
}

func generateKeys(t *rapid.T) []string {
	return rapid.SliceOfNDistinct(rapid.SampledFrom([]string{"a", "b", "type", "name", "x.y/z", "é", "password"}), 0, 4, rapid.ID).Draw(t, "keys")
}

func generateStruct(t *rapid.T, depth int) *crdSchema {
	s := &crdSchema{Type: "object", Properties: map[string]*crdSchema{}, Preserve: rapid.IntRange(0, 3).Draw(t, "open") == 3}
	for _, key := range append(generateKeys(t), "a") {
		s.Properties[key] = generateSchema(t, depth-1)
	}
	return s
}

func generateSchema(t *rapid.T, depth int) *crdSchema {
	kinds := []string{"struct", "list", "keyed", "map", "atomic", "free", "string", "defaulted", "integer", "number", "boolean", "either"}
	if depth <= 0 {
		kinds = kinds[5:]
	}
	switch kind := rapid.SampledFrom(kinds).Draw(t, "kind"); kind {
	case "struct":
		return generateStruct(t, depth)
	case "atomic":
		s := generateStruct(t, depth)
		s.MapType = "atomic"
		return s
	case "list":
		return &crdSchema{Type: "array", Items: generateSchema(t, depth-1)}
	case "keyed":
		item := generateStruct(t, depth-1)
		item.Properties["name"], item.Required = &crdSchema{Type: "string"}, []string{"name"}
		return &crdSchema{Type: "array", Items: item, ListType: "map", ListKeys: item.Required}
	case "map":
		return &crdSchema{Type: "object", Additional: generateSchema(t, depth-1)}
	case "free":
		return &crdSchema{Preserve: true}
	case "defaulted":
		return &crdSchema{Type: "string", Default: "preset"}
	case "either":
		return &crdSchema{IntOrString: true}
	default:
		return &crdSchema{Type: kind}
	}
}

// generateValue returns JSON that the schema accepts.
func (s *crdSchema) generateValue(t *rapid.T, depth int) any {
	free := &crdSchema{Preserve: true}
	switch {
	case s.Type == "object":
		members := map[string]any{}
		keys := generateKeys(t)
		if rapid.IntRange(0, 4).Draw(t, "sparse") < 4 {
			keys = append(keys, "a") // which every struct has
		}
		for _, key := range keys {
			if field := s.Properties[key]; field != nil {
				members[key] = field.generateValue(t, depth)
			} else if s.Additional != nil {
				members[key] = s.Additional.generateValue(t, depth)
			} else if s.Preserve {
				members[key] = free.generateValueOrNull(t, depth-1)
			}
			if _, isString := members[key].(string); isString && key == "password" {
				members[key] = secretMarker + rapid.SampledFrom([]string{"-1", "-2"}).Draw(t, "password")
			}
		}
		return members
	case s.Type == "array":
		items := []any{}
		for _, key := range generateKeys(t) {
			item := s.Items.generateValue(t, depth)
			if members, ok := item.(map[string]any); ok && s.ListType == "map" {
				members["name"] = key
			}
			items = append(items, item)
		}
		return items
	case s.Type == "string":
		return rapid.SampledFrom([]string{"", "web", "0.5", "true", "two\nlines\u0085", "db://app:" + secretMarker + "@host"}).Draw(t, "string")
	case s.Type == "integer":
		return rapid.SampledFrom([]int{0, 1, -7, 1 << 40}).Draw(t, "integer")
	case s.Type == "number":
		return rapid.SampledFrom([]float64{0, 0.1, 2, 1e-9}).Draw(t, "number")
	case s.Type == "boolean":
		return rapid.Bool().Draw(t, "boolean")
	case s.IntOrString:
		return rapid.SampledFrom([]any{0, 80, "web", "50%"}).Draw(t, "either")
	}
	choices := []*crdSchema{{Type: "object", Preserve: true}, {Type: "array", Items: free}, {Type: "string"}, {Type: "number"}, {Type: "boolean"}}
	if depth <= 0 {
		choices = choices[2:]
	}
	return rapid.SampledFrom(choices).Draw(t, "free").generateValue(t, depth-1)
}

// generateValueOrNull is generateValue for a member of free-form data, where null is a value.
func (s *crdSchema) generateValueOrNull(t *rapid.T, depth int) any {
	if rapid.IntRange(0, 5).Draw(t, "null") == 5 {
		return nil
	}
	return s.generateValue(t, depth)
}

// mutate returns doc with a few generated changes, so that most fields stay as they are.
func (s *crdSchema) mutate(t *rapid.T, doc any, depth int) any {
	generated := s.generateValue(t, depth)
	members, wasObject := doc.(map[string]any)
	generatedMembers, isObject := generated.(map[string]any)
	items, wasList := doc.([]any)
	switch choice := rapid.IntRange(0, 5).Draw(t, "mutation"); {
	case choice == 5:
		return generated
	case wasObject && isObject:
		mutated := map[string]any{}
		for _, key := range slices.Sorted(maps.Keys(members)) {
			if rapid.IntRange(0, 4).Draw(t, "removal") < 4 {
				mutated[key] = s.getMember(key).mutate(t, members[key], depth-1)
			}
		}
		if choice == 4 {
			maps.Copy(mutated, generatedMembers)
		}
		return mutated
	case wasList && s.Items != nil:
		mutated := []any{}
		for _, item := range items {
			changed := s.Items.mutate(t, item, depth-1)
			if changedMembers, isObject := changed.(map[string]any); isObject && s.ListType == "map" {
				changedMembers["name"] = getJSONMember(item, "name")
			}
			mutated = append(mutated, changed)
		}
		if choice == 4 {
			slices.Reverse(mutated)
		}
		return mutated
	case isSecretValue(doc) || choice < 4:
		return doc
	default:
		return generated
	}
}

func isSecretValue(v any) bool {
	text, _ := v.(string)
	return strings.Contains(text, secretMarker)
}

func getJSONMember(object any, key string) any {
	members, _ := object.(map[string]any)
	return members[key]
}

func (s *crdSchema) getMember(key string) *crdSchema {
	return cmp.Or(s.Properties[key], s.Additional, &crdSchema{Preserve: true})
}

func encodeJSON(t *rapid.T, doc any) string {
	text, err := json.Marshal(doc)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func encodeHCLWithUnknowns(t *rapid.T, doc any) string {
	if rapid.IntRange(0, 15).Draw(t, "unknown") == 7 {
		return "unknown()"
	}
	var parts []string
	switch doc := doc.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(doc)) {
			parts = append(parts, fmt.Sprintf("%q = %s", key, encodeHCLWithUnknowns(t, doc[key])))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	case []any:
		for _, item := range doc {
			parts = append(parts, encodeHCLWithUnknowns(t, item))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	default:
		return encodeJSON(t, doc)
	}
}
