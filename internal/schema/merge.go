package schema

import (
	"maps"
	"reflect"
	"strings"

	"github.com/tiphys-tf/tiphys/internal/jsonobject"
)

// ConflictError reports that another client changed a value after the plan was made, so that the
// planned change to it is ambiguous.
type ConflictError struct {
	// Attribute is the dotted path of the value, without indexes.
	Attribute string
}

func (e *ConflictError) Error() string {
	return "another client changed " + e.Attribute + " after the plan was made, so the planned change was not applied; run the plan again"
}

// Merge applies the change from prior to planned to live, and reports whether live changed. It
// preserves undefined fields, ignored keys, and what other clients wrote since the plan. After a
// ConflictError, live is unchanged.
func (fs Fields) Merge(live jsonobject.Object, prior, planned Value) (changed bool, err error) {
	merged := jsonobject.Clone(live)
	if conflict := fs.asObject().mergeInto(merged, prior, planned); conflict != nil {
		return false, conflict
	}
	if reflect.DeepEqual(live, merged) {
		return false, nil
	}
	clear(live)
	maps.Copy(live, merged)
	return true, nil
}

// merge returns the new JSON of a field, or nil to remove it. It does not modify live.
func (f *Field) merge(live any, prior, planned Value) (any, *ConflictError) {
	mustResend := f.hasFlag(omittedFromResponse|containsOmitted) && f.isSet(planned)
	switch {
	case planned.IsUnknown(), !mustResend && f.isEquivalent(prior, planned):
		return live, nil
	case f.hasFlag(omittedFromResponse), f.elem == nil && f.kind != objectKind, live == nil && f.normalizeStored(prior) == "":
		return f.encodeOrOmit(planned), nil
	case f.hasFlag(singleton) || f.kind == objectKind:
		return f.mergeObject(live, f.unwrapBlock(prior), f.unwrapBlock(planned))
	case f.kind == mapKind:
		entries, conflict := f.mergeEntries(live, prior, planned)
		return f.omitIfEmpty(entries, planned), conflict
	}
	items, conflict := f.mergeItems(live, prior, planned)
	return f.omitIfEmpty(items, planned), conflict
}

// encodeOrOmit returns the JSON of planned, or nil if it is not sent.
func (f *Field) encodeOrOmit(planned Value) any {
	if encoded, set := f.encode(planned); set || f.isSentWhenUnset() {
		return encoded
	}
	return nil
}

// omitIfEmpty returns nil for an empty collection, unless the field sends one.
func (f *Field) omitIfEmpty(merged any, planned Value) any {
	if jsonobject.IsEmpty(merged) && !f.isSentWhenUnset() && (!f.hasFlag(keepZero) || planned.IsNull()) {
		return nil
	}
	return merged
}

func (f *Field) mergeObject(live any, prior, planned Value) (any, *ConflictError) {
	objectField := f.getObject()
	switch {
	case planned.IsNull() && live != nil && !objectField.isUnchanged(prior, live):
		// The plan did not show all that removing the block would erase.
		return nil, &ConflictError{}
	case planned.IsNull(), live == nil && !objectField.isSet(planned):
		return f.encodeOrOmit(Value{}), nil
	case live == nil && objectField.hasFlag(keepEmptyBlock):
		// Writing the block again would enable what another client disabled.
		return nil, &ConflictError{}
	}
	viewed := objectField.toFieldsView(live)
	object := jsonobject.Clone(viewed)
	if conflict := objectField.mergeInto(object, prior, planned); conflict != nil {
		return nil, conflict
	}
	switch {
	case !objectField.isSet(planned) && objectField.hasOnlyDefaults(object):
		return f.encodeOrOmit(Value{}), nil
	case f.hasFlag(containsOmitted) && reflect.DeepEqual(object, viewed):
		return live, nil // A round trip through a View may change the structure.
	}
	return objectField.toServerView(object), nil
}

// hasOnlyDefaults reports whether object contains only zero values and defaults.
func (f *Field) hasOnlyDefaults(object jsonobject.Object) bool {
	defaults := jsonobject.Object{}
	f.encodeInto(defaults, Value{})
	for key, value := range object {
		if !jsonobject.IsEmpty(value) && !reflect.DeepEqual(value, defaults[key]) {
			return false
		}
	}
	return true
}

func (f *Field) mergeInto(object jsonobject.Object, prior, planned Value) *ConflictError {
	for _, child := range f.fields {
		if child.hasFlag(stateOnly | computed) {
			continue
		}
		if conflict := f.mergeChild(child, object, prior, planned); conflict != nil {
			return &ConflictError{Attribute: strings.TrimSuffix(child.name+"."+conflict.Attribute, ".")}
		}
	}
	return nil
}

func (f *Field) mergeChild(child *Field, object jsonobject.Object, prior, planned Value) *ConflictError {
	priorAttr, plannedAttr := prior.attrs[child.name], planned.attrs[child.name]
	if child.key == nil {
		return child.getObject().mergeInto(object, child.unwrapBlock(priorAttr), child.unwrapBlock(plannedAttr))
	}
	live := jsonobject.Get[any](object, child.key...)
	if child.alternative != "" {
		alternative := f.fields.Find(child.alternative)
		if !child.isSet(plannedAttr) && alternative.isSet(planned.attrs[alternative.name]) {
			return nil
		}
		if child.isSet(plannedAttr) && alternative.isSet(prior.attrs[alternative.name]) {
			live = nil
		}
	}
	if child.hasFlag(writeOnly) {
		priorVersion, plannedVersion := prior.Get(child.versionField), planned.Get(child.versionField)
		if !jsonobject.IsEmpty(live) && priorVersion.AsString() == plannedVersion.AsString() {
			return nil
		}
		if !plannedAttr.IsNull() || plannedVersion.IsNull() && !priorVersion.IsNull() {
			setAtKey(object, child.key, child.encodeOrOmit(plannedAttr))
		}
		return nil
	}
	if priorAttr.IsNull() && plannedAttr.IsNull() {
		return nil
	}
	merged, conflict := child.merge(live, priorAttr, plannedAttr)
	if merged != nil || live != nil {
		setAtKey(object, child.key, merged)
	}
	return conflict
}

func (f *Field) mergeEntries(live any, prior, planned Value) (jsonobject.Object, *ConflictError) {
	liveEntries, _ := live.(jsonobject.Object)
	object := jsonobject.Clone(liveEntries)
	for _, keys := range []map[string]Value{prior.attrs, planned.attrs} {
		for key := range keys {
			entry, conflict := f.elem.merge(liveEntries[key], prior.attrs[key], planned.attrs[key])
			if conflict != nil {
				return nil, conflict
			}
			setAtKey(object, []string{key}, entry)
		}
	}
	return object, nil
}
