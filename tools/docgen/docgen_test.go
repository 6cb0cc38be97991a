package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/tiphys-tf/tiphys/internal/provider/argocd"
	"github.com/tiphys-tf/tiphys/internal/schema"
)

func TestApplicationSetPageDescribesEachFieldOnce(t *testing.T) {
	var out strings.Builder
	for _, r := range argocd.Provider().Resources {
		if r.Name == "argocd_application_set" {
			if err := writeSchema(&out, r.Fields); err != nil {
				t.Fatal(err)
			}
		}
	}
	for _, field := range []string{"value_files", "self_heal", "elements_yaml", "flat_list", "path_param_prefix"} {
		if count := strings.Count(out.String(), "| `"+field+"` |"); count != 1 {
			t.Errorf("%s is described %d times, expected once", field, count)
		}
	}
}

func TestLinksDescribeDifferences(t *testing.T) {
	fields := schema.NewFields(schema.String("a", "A.").Required(), schema.String("b", "B."), schema.String("c", "C."))
	for name, test := range map[string]struct {
		inner    schema.Fields
		expected string
	}{
		"identical":          {fields, "[block](#nested--part) | optional | Inner. |"},
		"without a field":    {fields.Without("c"), "Same as [`part`](#nested--part), without `c`.\n"},
		"all optional":       {fields.TransformRecursively((*schema.Field).ResetToOptional), "Inner. All nested attributes are optional here. |"},
		"with another field": {fields.Append(schema.String("d", "D.")), "except for:\n\n| Name | Type | Usage | Description |\n|---|---|---|---|\n| `d` |"},
	} {
		t.Run(name, func(t *testing.T) {
			var out strings.Builder
			err := writeSchema(&out, schema.NewFields(
				schema.Block("part", "Part.", fields...),
				schema.Block("outer", "Outer.", schema.Block("part", "Inner.", test.inner...)),
			))
			if err != nil || !strings.Contains(out.String(), test.expected) {
				t.Errorf("error %v; expected %q in:\n%s", err, test.expected, &out)
			}
		})
	}
}

func TestCheckDetectsStalePages(t *testing.T) {
	pages := []page{{kind: kind{"Action", "actions", "action.tf"}, provider: "p", name: "p_go", doc: "Goes."}}
	examples := fstest.MapFS{"p/actions/p_go/action.tf": {Data: []byte("# go")}}
	for name, test := range map[string]struct {
		modify func(dir string) error
		stale  bool
	}{
		"accepts current pages": {func(string) error { return nil }, false},
		"finds an edited page":  {func(dir string) error { return os.WriteFile(filepath.Join(dir, "actions", "go.md"), nil, 0o600) }, true},
		"finds an extra page":   {func(dir string) error { return os.WriteFile(filepath.Join(dir, "old.md"), nil, 0o600) }, true},
		"finds a missing page":  {os.RemoveAll, true},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			if err := generatePages(dir, pages, examples, false); err != nil {
				t.Fatal(err)
			}
			if err := test.modify(dir); err != nil {
				t.Fatal(err)
			}
			if err := generatePages(dir, pages, examples, true); (err != nil) != test.stale {
				t.Errorf("expected stale = %t, got error %v", test.stale, err)
			}
		})
	}
}
