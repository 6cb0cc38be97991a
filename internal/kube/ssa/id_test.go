package ssa_test

import (
	"strings"
	"testing"

	"github.com/tiphys-tf/tiphys/internal/kube/ssa"
)

func TestParseID(t *testing.T) {
	t.Run("accepts pairs in any order, with spaces around them", func(t *testing.T) {
		id, err := ssa.ParseID(" name=a=b, kind=Role ,namespace=shop,apiVersion=rbac.authorization.k8s.io/v1\n")
		if expected := (ssa.ID{APIVersion: "rbac.authorization.k8s.io/v1", Kind: "Role", Namespace: "shop", Name: "a=b"}); err != nil || id != expected {
			t.Errorf("ParseID returned %#v, %v; expected %#v", id, err, expected)
		}
	})
	t.Run("names the invalid part", func(t *testing.T) {
		for text, expected := range map[string]string{
			"shop/web":                              `"shop/web" is unexpected`,
			"apiVersion=v1,kind=Secret":             "apiVersion, kind and name are required",
			"apiVersion=v1,kind=Secret,name=":       "apiVersion, kind and name are required",
			"apiVersion=v1,kind=A,name=a,name=b":    `"name=b" is unexpected or repeated`,
			"apiVersion=v1,kind=A,name=a,cluster=b": `"cluster=b" is unexpected`,
		} {
			if _, err := ssa.ParseID(text); err == nil || !strings.Contains(err.Error(), expected) {
				t.Errorf("ParseID(%q) returned %v, expected %q", text, err, expected)
			}
		}
	})
}

func FuzzParseID(f *testing.F) {
	for _, seed := range []string{"apiVersion=v1,kind=Secret,name=a", "name=a,namespace=,kind=K,apiVersion=g/v", "", ",=,", "kind==", "name=\xff"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		id, err := ssa.ParseID(text)
		if err != nil {
			return
		}
		if parsed, err := ssa.ParseID(id.ImportID()); err != nil || parsed != id {
			t.Errorf("%#v is parsed as %#v, %v", id, parsed, err)
		}
	})
}
