package jsonobject_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	kubejson "k8s.io/apimachinery/pkg/util/json"

	"github.com/tiphys-tf/tiphys/internal/jsonobject"
)

func TestUnmarshalAgreesWithKubernetes(t *testing.T) {
	t.Parallel()
	for _, text := range []string{
		`{"a": [1, -0, 1.0, 1e3, 9007199254740993, 9223372036854775808], "b": {"c": null, "d": [], "e": {}}, "f": [true, false, "\u00e9"]}`,
		`{"a": 1, "a": 2}`, "{\"a\": \"\xff\"}", `{"a": 1e400}`, `{"a": [1,]}`, `{"a"`, `{} {}`, `[]`, `null`, ``,
		`{"a": ` + strings.Repeat("[", 20000) + strings.Repeat("]", 20000) + `}`,
	} {
		var expected, got jsonobject.Object
		expectedErr, err := kubejson.Unmarshal([]byte(text), &expected), jsonobject.Unmarshal([]byte(text), &got)
		if (err == nil) != (expectedErr == nil) || err == nil && !cmp.Equal(expected, got) {
			t.Errorf("%.80s: expected %#v and %v, got %#v and %v", text, expected, expectedErr, got, err)
		}
	}
}

func TestGettersSkipOtherTypes(t *testing.T) {
	t.Parallel()
	object := jsonobject.Object{"a": jsonobject.Object{"items": []any{"x", jsonobject.Object{"y": false}, nil}}}
	jsonobject.EnsureObject(object, "a", "b")["c"] = "d"
	got := []any{
		jsonobject.GetStrings(object, "a", "items"), jsonobject.GetObjects(object, "a", "items"),
		jsonobject.GetString(object, "a", "b", "c"), jsonobject.GetString(object, "a", "items", "x"), jsonobject.IsSet(object, "a", "absent"),
	}
	if diff := cmp.Diff([]any{[]string{"x"}, []jsonobject.Object{{"y": false}}, "d", "", false}, got); diff != "" {
		t.Error(diff)
	}
}
