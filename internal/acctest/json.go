package acctest

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"
)

// Object is a JSON object.
type Object map[string]any

// Get follows keys (strings) and indexes (ints), and returns nil if path is absent.
func (o Object) Get(path ...any) any {
	var value any = map[string]any(o)
	for _, step := range path {
		switch container := value.(type) {
		case map[string]any:
			value = container[fmt.Sprint(step)]
		case []any:
			index, ok := step.(int)
			if !ok || index >= len(container) {
				return nil
			}
			value = container[index]
		default:
			return nil
		}
	}
	return value
}

// GetString returns the string at a path, or "".
func (o Object) GetString(path ...any) string {
	text, _ := o.Get(path...).(string)
	return text
}

// GetList returns the array at a path, or nil.
func (o Object) GetList(path ...any) []any {
	items, _ := o.Get(path...).([]any)
	return items
}

// AssertEqual fails the test unless got, as JSON, equals expectedYAML.
func AssertEqual(t testing.TB, got any, expectedYAML string) {
	t.Helper()
	text, err := json.Marshal(got)
	must(t, err)
	var actual, expected any
	must(t, json.Unmarshal(text, &actual))
	must(t, yaml.Unmarshal([]byte(expectedYAML), &expected))
	if diff := cmp.Diff(expected, actual); diff != "" {
		t.Errorf("(-expected +got)\n%s", diff)
	}
}

func mustEncodeJSON(t testing.TB, body any) []byte {
	t.Helper()
	if text, ok := body.(string); ok {
		data, err := yaml.YAMLToJSON([]byte(text))
		must(t, err)
		return data
	}
	data, err := json.Marshal(body)
	must(t, err)
	return data
}
