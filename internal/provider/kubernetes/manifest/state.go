package manifest

import (
	"cmp"
	"encoding/json"
	"sync"

	"github.com/tiphys-tf/tiphys/internal/ctyconvert"
	"github.com/tiphys-tf/tiphys/internal/engine"
	"github.com/tiphys-tf/tiphys/internal/fieldpath"
	"github.com/tiphys-tf/tiphys/internal/jsonobject"
	"github.com/tiphys-tf/tiphys/internal/kube"
	"github.com/tiphys-tf/tiphys/internal/kube/document"
	"github.com/tiphys-tf/tiphys/internal/kube/openapi"
	"github.com/tiphys-tf/tiphys/internal/kube/ssa"
	"github.com/tiphys-tf/tiphys/internal/provider/kubernetes/manifest/predict"
	"github.com/tiphys-tf/tiphys/internal/schema"
)

// The keys of private state.
const (
	recordKey = "apply"  // ssa.Record
	layoutKey = "layout" // predict.Layout
)

// state is the prior state of a kubernetes_manifest, with its private state.
type state struct {
	ssa.State
	attributes
	sensitivePaths fieldpath.Set
	layout         predict.Layout

	// These functions convert attributes to JSON on their first call. Callers must not modify a result.
	getObjectJSON, getUnmaskedJSON func() kube.Object
	listMaskedValues               func() []string
}

// parseState ignores private if resource is null, as in the create of a replacement.
func parseState(resource schema.Value, private *engine.PrivateState) (*state, error) {
	s := &state{}
	var argumentsErr, attributesErr, idErr error
	s.Manifest, s.sensitivePaths, argumentsErr = parseArguments(resource)
	s.attributes, attributesErr = parseAttributes(resource)
	s.ID, idErr = parseID(resource)
	if !resource.IsNull() {
		s.Record, s.layout = private.Get[ssa.Record](recordKey), private.Get[predict.Layout](layoutKey)
	}
	s.FindChanges = s.findChanges
	s.getObjectJSON = sync.OnceValue(func() kube.Object { return ctyconvert.ToObject(s.object) })
	s.getUnmaskedJSON = sync.OnceValue(func() kube.Object { return ctyconvert.ToObject(s.unmask()) })
	s.listMaskedValues = sync.OnceValue(s.findMaskedValues)
	return s, cmp.Or(argumentsErr, attributesErr, idErr)
}

// parseID reads the ID from manifest or, before the first read of an import, from
// object. It converts only the identifying fields, because every RPC calls it.
func parseID(resource schema.Value) (ssa.ID, error) {
	value, err := resource.Get("manifest").AsCty()
	if err == nil && (!value.IsKnown() || value.IsNull() || !ctyconvert.HasMembers(value.Type())) {
		value, err = resource.Get("object").AsCty()
	}
	if err != nil {
		return ssa.ID{}, err
	}
	header := kube.Object{}
	for _, key := range []string{"apiVersion", "kind", "metadata"} {
		header[key] = ctyconvert.ToJSON(ctyconvert.GetMember(value, key))
	}
	return ssa.GetID(header), nil
}

// findChanges implements ssa.State.FindChanges. It converts live as a refresh does, so that representations are equal.
func (s *state) findChanges(root *openapi.Schema, live kube.Object) fieldpath.Set {
	if !ctyconvert.IsKnownObject(s.unmask()) {
		return nil
	}
	return document.FindChangedPaths(jsonobject.OmitKeys(s.getUnmaskedJSON(), "status"), ctyconvert.ToJSON(convertObject(root, live)), nil)
}

func savePrivateState(private *engine.PrivateState, live *ssa.Live) {
	private.Set(recordKey, live.Record)
	if live.Object != nil {
		private.Set(layoutKey, predict.BuildLayout(live.Schema, ssa.OmitServerFields(live.Object)))
	}
}

// upgradePrivateState converts format version 1, which was the JSON form of ssa.Record.
func upgradePrivateState(stored []byte, private *engine.PrivateState) {
	var record ssa.Record
	if json.Unmarshal(stored, &record) == nil {
		private.Set(recordKey, record)
	}
}
