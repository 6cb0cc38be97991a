package typed

import (
	"strings"

	"github.com/tiphys-tf/tiphys/internal/jsonobject"
	"github.com/tiphys-tf/tiphys/internal/kube"
	"github.com/tiphys-tf/tiphys/internal/schema"
)

// MergeChange applies the change from Prior to Planned to live. In a create it does nothing.
//
// The kind's AtomicFields are never merged: combining two edits of a rule or a
// selector could grant what neither of them does.
func (op *Operation) MergeChange(live kube.Object) error {
	if op.Prior.IsNull() {
		return nil
	}
	isUnmodified := jsonobject.GetString(live, "metadata", "resourceVersion") == op.Prior.Get("metadata", "resource_version").AsString()
	nonAtomicChange := *op.Operation
	var replacedPaths [][]string
	for _, dottedPath := range op.kind.AtomicFields {
		path := strings.Split(dottedPath, ".")
		switch {
		case !op.HasChanged(path...):
			continue
		case isUnmodified, op.matchesLive(op.Prior, live, path):
			replacedPaths = append(replacedPaths, path)
		case !op.matchesLive(op.Planned, live, path): // It matches when an earlier attempt was committed.
			return &schema.ConflictError{Attribute: dottedPath}
		}
		nonAtomicChange.Prior = nonAtomicChange.Prior.With(op.Planned.Get(path...), path...)
	}
	if _, err := nonAtomicChange.MergePlannedInto(live); err != nil {
		return err
	}
	for _, path := range replacedPaths {
		var keys []string
		for index := range path {
			keys = append(keys, op.fields.Find(path[:index+1]...).Info().Key...)
		}
		parent, key := keys[:len(keys)-1], keys[len(keys)-1]
		CopyKey(jsonobject.EnsureObject(live, parent...), jsonobject.GetObject(op.EncodePlanned(), parent...), key)
	}
	return nil
}

// matchesLive reports whether a refresh of state would find no drift at path.
func (op *Operation) matchesLive(state schema.Value, live kube.Object, path []string) bool {
	live = op.transformLive(state, new(op.PrivateState.Clone()), live)
	state = op.fields.ResolveUnknowns(state, state, live)
	return !op.fields.HasChanged(state, op.fields.Refresh(state, live), path...)
}

// CopyKey sets key in destination to its value in source, or deletes it if source has none.
func CopyKey(destination, source kube.Object, key string) {
	delete(destination, key)
	if source[key] != nil {
		destination[key] = source[key]
	}
}
