package ssa

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"

	"github.com/tiphys-tf/tiphys/internal/fieldpath"
	"github.com/tiphys-tf/tiphys/internal/jsonobject"
	"github.com/tiphys-tf/tiphys/internal/kube"
	"github.com/tiphys-tf/tiphys/internal/kube/document"
	"github.com/tiphys-tf/tiphys/internal/kube/lifecycle"
	"github.com/tiphys-tf/tiphys/internal/kube/openapi"
)

// State is what the caller stores of an object. Its Document is nil until the first read after an import.
type State struct {
	Manifest
	Record Record
	// FindChanges returns the fields in which live differs from the object that the
	// plan was based on. An update does not overwrite them unless the plan changes them. Optional.
	FindChanges func(root *openapi.Schema, live kube.Object) fieldpath.Set
}

// IsImported reports whether the object has been imported and not yet updated.
func (s State) IsImported() bool { return s.Record.Imported || s.Document == nil }

// GetSentDocument returns Document without the nulls that its last apply did not send.
func (s State) GetSentDocument() kube.Object {
	if s.Record.SendsNulls {
		return s.Document
	}
	return document.DropNulls(s.Document, nil)
}

// Record is what the last write and read observed. Its JSON form is stored in private state.
type Record struct {
	// Applied is set once this package has written the object, and so owns only declared fields.
	Applied bool `json:"applied,omitempty"`
	// Imported is set while the manifest in state is a copy of the live object.
	Imported bool `json:"imported,omitempty"`
	// Rewritten maps each declared field that the server normalized on write to a
	// digest of the stored value. That value is not drift.
	Rewritten map[string]string `json:"rewritten,omitempty"`
	// Drift contains the live paths at which the last read differed from the manifest.
	Drift fieldpath.Set `json:"drift,omitempty"`
	// DeclaredPaths maps a path in Drift to its path in the manifest, if a list index differs.
	DeclaredPaths map[string]fieldpath.Path `json:"declaredPaths,omitempty"`
	// Dropped are declared empty values that a controller has omitted. They are not drift, but an update sends them again.
	Dropped fieldpath.Set `json:"dropped,omitempty"`
	// SendsNulls is unset after an apply by a provider that dropped the nulls in free-form data.
	SendsNulls bool `json:"sendsNulls,omitempty"`

	Identity        lifecycle.Identity `json:"identity,omitzero"`
	ResourceVersion string             `json:"resourceVersion,omitempty"`
}

// Live is the result of a read or a write.
type Live struct {
	Ref    kube.Ref
	Object kube.Object
	// Schema is nil if the cluster publishes none for the kind.
	Schema *openapi.Schema
	Record Record
	// Warnings are complete sentences for the user.
	Warnings []string
}

func (l *Live) setObject(object kube.Object) {
	l.Object = object
	l.Record.Identity, l.Record.ResourceVersion = lifecycle.GetIdentity(object), getResourceVersion(object)
}

func getResourceVersion(object kube.Object) string {
	return jsonobject.GetString(object, "metadata", "resourceVersion")
}

// recordWrite returns the Record after an apply of t. skipped are the manifest paths that it did not send.
func recordWrite(t target, response kube.Object, skipped fieldpath.Set) Record {
	record := Record{Applied: true, SendsNulls: true, Rewritten: map[string]string{}}
	for _, d := range compareManifest(t.schema, t.coerced, response, true).differences {
		if !t.isTolerated(d.DeclaredPath) && !skipped.Overlaps(d.DeclaredPath) {
			record.Rewritten[d.LivePath.String()] = computeDigest(d.liveValue)
		}
	}
	return record
}

// recordDrift returns the Record of state with the declared fields that have changed in live since the last apply.
func recordDrift(state State, root *openapi.Schema, live kube.Object) Record {
	record := state.Record
	coerced, _ := root.Coerce(state.GetSentDocument()) // an invalid value is reported as drift
	c := compareManifest(root, coerced, live, record.Applied)
	record.Drift, record.DeclaredPaths, record.Dropped = nil, map[string]fieldpath.Path{}, c.dropped
	if root.IsBuiltIn() { // the server would drop them again
		record.Dropped = nil
	}
	for _, d := range c.differences {
		if record.Rewritten[d.LivePath.String()] == computeDigest(d.liveValue) {
			continue
		}
		record.Drift = append(record.Drift, d.LivePath)
		if !slices.Equal(d.DeclaredPath, d.LivePath) {
			record.DeclaredPaths[d.LivePath.String()] = d.DeclaredPath
		}
	}
	return record
}

// computeDigest must keep the output of encoding/json v1, because digests are stored.
func computeDigest(liveValue any) string {
	text, _ := json.Marshal(liveValue) // it was decoded from JSON
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:8])
}

// ListDriftToRevert returns the paths in Drift that options neither ignores nor marks as computed.
func (r Record) ListDriftToRevert(options Options) fieldpath.Set {
	return slices.DeleteFunc(slices.Clone(r.Drift), func(path fieldpath.Path) bool {
		if declared, isMoved := r.DeclaredPaths[path.String()]; isMoved {
			path = declared
		}
		return options.isTolerated(path)
	})
}
