package yamldoc

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tiphys-tf/tiphys/internal/acctest"
	"github.com/tiphys-tf/tiphys/internal/kube"
)

type openAPISchema struct {
	Ref                  string                    `json:"$ref"`
	Type                 string                    `json:"type"`
	AllOf                []*openAPISchema          `json:"allOf"`
	Items                *openAPISchema            `json:"items"`
	Properties           map[string]*openAPISchema `json:"properties"`
	AdditionalProperties json.RawMessage           `json:"additionalProperties"`
	Kinds                []struct{}                `json:"x-kubernetes-group-version-kind"`
}

// fieldCollector classifies the scalar fields of OpenAPI documents by type.
type fieldCollector struct {
	schemas                 map[string]*openAPISchema
	visited                 map[[3]string]bool
	textFields, otherFields map[position]bool
}

func (c *fieldCollector) collectFields(schema *openAPISchema, path position) {
	field := position{parentKey: path.parentKey, key: path.key}
	if visit := [3]string{schema.Ref, path.parentKey, path.key}; path.isFreeForm || c.visited[visit] || path.key == "status" || path.key == "*[]" {
		return
	} else if schema.Ref != "" {
		c.visited[visit] = true
		c.collectFields(c.schemas[strings.TrimPrefix(schema.Ref, "#/components/schemas/")], path)
	}
	switch schema.Type {
	case "string":
		c.textFields[field] = true
	case "integer", "number", "boolean":
		c.otherFields[field] = true
	case "array":
		c.collectFields(schema.Items, path.enterSequence())
	}
	for _, part := range schema.AllOf {
		c.collectFields(part, path)
	}
	for key, property := range schema.Properties {
		c.collectFields(property, path.enterMapping(key))
	}
	var element openAPISchema
	if json.Unmarshal(schema.AdditionalProperties, &element) == nil {
		c.collectFields(&element, path.enterMapping("*"))
	}
}

// findLine returns the shortest line of text_fields.txt that matches field and no
// field of another type, or "" if there is none.
func (c *fieldCollector) findLine(field position) string {
	line := field.key
	for other := range c.otherFields {
		if other == field || field.key == "*" && other.parentKey == field.parentKey && !strings.HasSuffix(other.key, "[]") {
			return ""
		}
		if other.key == field.key || field.key == "*" {
			line = field.parentKey + "." + field.key
		}
	}
	return line
}

func TestTextFields(t *testing.T) {
	client, err := kube.New(kube.Config{ConfigPaths: []string{acctest.Connect(t).Kubeconfig}})
	if err != nil {
		t.Fatal(err)
	}
	readDocument := func(path string, target any) {
		text, err := client.GetRaw(t.Context(), "/openapi/v3"+path)
		if err == nil {
			err = json.Unmarshal(text, target)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	var index struct{ Paths map[string]struct{} }
	readDocument("", &index)
	covered := regexp.MustCompile(`^(api|apis/(\w+|[\w.]+\.k8s\.io|argoproj\.io))/v\w+$`)
	c := fieldCollector{visited: map[[3]string]bool{}, textFields: map[position]bool{}, otherFields: map[position]bool{}}
	for path := range index.Paths {
		if !covered.MatchString(path) {
			continue
		}
		var document struct {
			Components struct{ Schemas map[string]*openAPISchema }
		}
		readDocument("/"+path, &document)
		c.schemas = document.Components.Schemas
		for name, schema := range c.schemas {
			if len(schema.Kinds) > 0 && !strings.Contains(name, ".meta.v1.") {
				c.collectFields(schema, position{})
			}
		}
	}

	if !c.textFields[position{parentKey: "source", key: "targetRevision"}] || !c.otherFields[position{parentKey: "spec", key: "replicas"}] {
		t.Fatal("the OpenAPI documents lack Argo CD or the built-in kinds")
	}
	for field := range c.otherFields {
		if field.isTextField() {
			t.Errorf("%s.%s is not a string, but is decoded as one", field.parentKey, field.key)
		}
	}
	missing := map[string]bool{}
	for field := range c.textFields {
		if line := c.findLine(field); line == "" {
			t.Logf("%s.%s has different types in different kinds", field.parentKey, field.key)
		} else if !field.isTextField() {
			missing[line] = true
		}
	}
	if len(missing) > 0 {
		t.Errorf("text_fields.txt lacks:\n%s", strings.Join(slices.Sorted(maps.Keys(missing)), "\n"))
	}
}
