package fieldpath_test

import (
	"reflect"
	"strings"
	"testing"

	"github.com/tiphys-tf/tiphys/internal/fieldpath"
)

func mustParse(t *testing.T, text string) fieldpath.Path {
	t.Helper()
	p, err := fieldpath.Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestFind(t *testing.T) {
	document := map[string]any{
		"labels": map[string]any{"example.com/team": "blue", "tier": "web"},
		"ports":  []any{map[string]any{"port": 80}, map[string]any{"port": 443}},
	}
	for text, expected := range map[string][]any{
		`labels["example.com/team"]`: {"blue"},
		`labels.tier`:                {"web"},
		`labels[ "tier" ]`:           {"web"},
		`labels.*`:                   {"blue", "web"},
		`ports[1].port`:              {443},
		`ports[*].port`:              {80, 443},
		`ports[2].port`:              nil,
		`ports.port`:                 nil,
		`labels[0]`:                  nil,
	} {
		if got := mustParse(t, text).Find(document); !reflect.DeepEqual(got, expected) {
			t.Errorf("%s finds %v, expected %v", text, got, expected)
		}
	}
}

func TestParseDescribesSyntaxErrors(t *testing.T) {
	for text, expected := range map[string]string{
		``:                        "name is missing",
		`spec.`:                   "name is missing",
		`spec..a`:                 "name is missing",
		`labels.example.com/team`: `"/team" is unexpected`,
		`ports[0`:                 "closing bracket",
		`ports[-1]`:               "an index",
		`labels['a']`:             "double quotes",
		`a[99999999999999999999]`: "an index",
	} {
		if _, err := fieldpath.Parse(text); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("%q gives %v, expected %q", text, err, expected)
		}
	}
}

func TestSet(t *testing.T) {
	set := fieldpath.Set{mustParse(t, "spec.users[*].login")}
	for text, expected := range map[string][3]bool{
		"spec":                         {false, false, true},
		"spec.users[3].login":          {true, true, true},
		"spec.users[3].login.password": {false, true, true},
		"spec.users[3].name":           {false, false, false},
	} {
		p := mustParse(t, text)
		if got := [3]bool{set.Has(p), set.Covers(p), set.Overlaps(p)}; got != expected {
			t.Errorf("%s: has, covers, overlaps = %v, expected %v", text, got, expected)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{`a.b[0]["c/d"]`, `[""]`, `a.*[*]`, `a["\xff\""]`, `é.-_`, `a[`, "a[`b`]", `*`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if key := fieldpath.New(text, text); !reflect.DeepEqual(mustParse(t, key.String()), key) {
			t.Errorf("the key %q does not round-trip through %s", text, key)
		}
		if p, err := fieldpath.Parse(text); err == nil && !reflect.DeepEqual(mustParse(t, p.String()), p) {
			t.Errorf("%q does not round-trip through %s", text, p)
		}
	})
}
