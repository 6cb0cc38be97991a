package schema

import "github.com/tiphys-tf/tiphys/internal/jsonobject"

// Decode converts a live object that has no prior state.
func (fs Fields) Decode(live jsonobject.Object) Value { return fs.Refresh(Value{}, live) }

// Refresh converts a live object, and keeps the representation of prior wherever the two are equivalent.
func (fs Fields) Refresh(prior Value, live jsonobject.Object) Value {
	return fs.asObject().readObject(prior, live)
}

func (f *Field) read(prior Value, live any) Value {
	switch {
	case f.hasFlag(stateOnly | writeOnly):
		return prior.Or(f.defaultValue)
	case f.hasFlag(omittedFromResponse) && (jsonobject.IsEmpty(live) || !f.isSet(prior)):
		return prior
	case f.hasFlag(computed):
		prior = Value{}
	}
	var decoded Value
	switch {
	case f.kind == objectKind:
		return f.readObject(prior, live)
	case f.hasFlag(singleton):
		if instance := f.elem.readObject(prior.Index(0), live); !instance.IsNull() {
			return ListValue(instance)
		}
		if f.hasFlag(objectTyped) {
			return ListValue()
		}
		return Value{}
	case f.isList():
		decoded = f.readItems(prior, live)
	case f.kind == mapKind:
		decoded = f.readEntries(prior, live)
	default:
		decoded = f.decodeScalar(live)
	}
	return f.selectRepresentation(prior, decoded)
}

// selectRepresentation returns prior if it is equivalent to decoded, else decoded or the field's default.
func (f *Field) selectRepresentation(prior, decoded Value) Value {
	set := f.isSet(decoded)
	switch {
	case f.hasFlag(computed) && !decoded.IsNull(), set && f.getObject() != nil:
		return decoded // Each item already has its prior representation.
	case !prior.IsNull() && !prior.IsUnknown() && f.isEquivalent(prior, decoded):
		return prior
	case set:
		return decoded
	case f.hasFlag(required), f.hasFlag(readZero) && f.hasFlag(computed):
		return f.defaultValue.Or(f.getZeroValue())
	}
	return f.defaultValue
}

func (f *Field) readObject(prior Value, live any) Value {
	object := f.toFieldsView(live)
	if object == nil && !f.hasFlag(readZero) && (prior.IsNull() || f.isSetWhenEmpty(prior)) {
		return Value{}
	}
	decoded := f.buildObject(len(object), func(child *Field) Value {
		attr := jsonobject.Get[any](object, child.key...)
		if child.alternative != "" && !f.ownsSharedKey(child, prior, attr) {
			attr = nil
		}
		return child.read(prior.attrs[child.name], attr)
	})
	for _, child := range f.fields {
		if child.hasFlag(keepBlockIfZero) && object != nil && !f.isSet(decoded) {
			decoded = decoded.With(child.decodeScalar(int64(0)), child.name)
		}
	}
	if f.hasFlag(readZero|computed|keepEmptyBlock) || f.isSet(decoded) || !prior.IsNull() && !f.isSet(prior) {
		return decoded
	}
	return Value{}
}

// ownsSharedKey reports whether live is read into child instead of its alternative.
func (f *Field) ownsSharedKey(child *Field, prior Value, live any) bool {
	alternative := f.fields.Find(child.alternative)
	switch {
	case child.isSet(prior.attrs[child.name]):
		return true
	case alternative.isSet(prior.attrs[alternative.name]):
		return false
	case child.isPreferred != nil:
		return child.isPreferred(live)
	}
	return alternative.isPreferred == nil || !alternative.isPreferred(live)
}

func (f *Field) readItems(prior Value, live any) Value {
	array, ok := live.([]any)
	if !ok {
		return Value{}
	}
	decoded := f.elem.readEach(array)
	stored, unsetItems := f.elem.partitionItems(prior.items)
	pairs := f.elem.pairItems(decoded, stored)
	items := make([]Value, 0, len(array))
	for i, item := range decoded {
		if pairs[i] != unpaired {
			item = f.elem.read(stored[pairs[i]], array[i])
		} else if f.isIgnoredKey != nil && f.isIgnoredKey(item.AsString()) {
			continue
		}
		if !item.IsNull() {
			items = append(items, item)
		}
	}
	return ListValue(insertAtIndexes(items, unsetItems)...)
}

func (f *Field) readEntries(prior Value, live any) Value {
	object, ok := live.(jsonobject.Object)
	if !ok {
		return Value{}
	}
	attrs := make(map[string]Value, len(object))
	for key, entry := range object {
		stored := prior.attrs[key]
		if stored.IsNull() && f.isIgnoredKey != nil && f.isIgnoredKey(key) {
			continue
		}
		if value := f.elem.read(stored, entry); !value.IsNull() {
			attrs[key] = value
		}
	}
	return MapValue(attrs)
}

func (f *Field) readEach(array []any) []Value {
	items := make([]Value, len(array))
	for i, entry := range array {
		items[i] = f.read(Value{}, entry)
	}
	return items
}
