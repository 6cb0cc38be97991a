package manifest

import (
	"reflect"
	"testing"

	"github.com/tiphys-tf/tiphys/internal/engine"
	"github.com/tiphys-tf/tiphys/internal/fieldpath"
	"github.com/tiphys-tf/tiphys/internal/kube/ssa"
)

func TestUpgradePrivateState(t *testing.T) {
	for stored, expected := range map[string]ssa.Record{
		`{"applied":true,"rewritten":{"spec.paused":"74234e98afe7498f"},"drift":["data.a"]}`: {
			Applied: true, Rewritten: map[string]string{"spec.paused": "74234e98afe7498f"}, Drift: fieldpath.Set{fieldpath.New("data", "a")},
		},
		`{"imported":true}`:          {Imported: true},
		`{"applied":true,"drift":1}`: {},
	} {
		var private engine.PrivateState
		upgradePrivateState([]byte(stored), &private)
		if actual := private.Get[ssa.Record](recordKey); !reflect.DeepEqual(actual, expected) {
			t.Errorf("%s is upgraded to %+v, expected %+v", stored, actual, expected)
		}
	}
}
