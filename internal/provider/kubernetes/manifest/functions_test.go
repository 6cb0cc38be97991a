package manifest_test

import (
	"strings"
	"testing"

	"github.com/zclconf/go-cty/cty"

	"github.com/tiphys-tf/tiphys/internal/engine/enginetest"
	"github.com/tiphys-tf/tiphys/internal/provider/kubernetes"
)

func TestManifestFunctions(t *testing.T) {
	t.Parallel()
	driver := enginetest.New(t, kubernetes.Provider(), "")
	const text = "apiVersion: v1\nkind: Namespace\nmetadata:\n  name: a\n"
	for decoder, expected := range map[string]string{"manifest_decode": text, "manifest_decode_multi": "---\n" + text} {
		decoded, err := driver.CallFunction(decoder, cty.StringVal(text))
		if err != nil {
			t.Fatal(err)
		}
		if encoded, err := driver.CallFunction("manifest_encode", decoded); err != nil || encoded.AsString() != expected {
			t.Errorf("%s is encoded as %#v, %v", decoder, encoded, err)
		}
	}
	if _, err := driver.CallFunction("manifest_decode", cty.StringVal(text+"---\n"+text)); err == nil || !strings.Contains(err.Error(), "2 manifests") {
		t.Errorf("two documents returned %v", err)
	}
	if encoded, err := driver.CallFunction("manifest_encode", cty.TupleVal([]cty.Value{cty.DynamicVal})); err != nil || encoded.IsKnown() {
		t.Errorf("an unknown item returned %#v, %v", encoded, err)
	}
}
