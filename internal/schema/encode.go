package schema

import (
	"github.com/tiphys-tf/tiphys/internal/jsonobject"
)

// Encode returns the JSON of a new object, without the fields that are unset or unknown in v.
func (fs Fields) Encode(v Value) jsonobject.Object {
	object := jsonobject.Object{}
	fs.asObject().encodeInto(object, v)
	return object
}

// encode returns the JSON of v, and whether v is set. An unset scalar is encoded as its default or zero value.
func (f *Field) encode(v Value) (encoded any, set bool) {
	if v.IsUnknown() {
		v = Value{}
	}
	switch {
	case f.hasFlag(singleton):
		return f.elem.encode(v.Index(0))
	case f.kind == objectKind:
		object := jsonobject.Object{}
		set = f.encodeInto(object, v)
		return f.toServerView(object), set
	case f.kind == mapKind:
		object := make(jsonobject.Object, len(v.attrs))
		for key, attr := range v.attrs {
			if entry, set := f.elem.encode(attr); set {
				object[key] = entry
			}
		}
		return object, len(object) > 0 || f.hasFlag(keepZero) && !v.IsNull()
	case f.isList():
		array := make([]any, 0, len(v.items))
		for _, item := range v.items {
			if entry, set := f.elem.encode(item); set {
				array = append(array, entry)
			}
		}
		return array, len(array) > 0 || f.hasFlag(keepZero) && !v.IsNull()
	}
	if set = f.isSet(v); !set {
		v = f.defaultValue.Or(f.getZeroValue())
	}
	encoded, _ = f.encodeScalar(v) // Validate has rejected a value that cannot be encoded.
	return encoded, set
}

// encodeInto writes the fields of the object v to object, and reports whether v is set.
func (f *Field) encodeInto(object jsonobject.Object, v Value) (set bool) {
	for _, child := range f.fields {
		attr := v.attrs[child.name]
		if child.hasFlag(stateOnly|computed) || attr.IsNull() && !child.isSentWhenUnset() {
			continue
		}
		if child.key == nil {
			set = child.getObject().encodeInto(object, child.unwrapBlock(attr)) || set
			continue
		}
		encoded, childSet := child.encode(attr)
		if childSet || child.isSentWhenUnset() && jsonobject.Get[any](object, child.key...) == nil {
			setAtKey(object, child.key, encoded)
		}
		set = set || childSet
	}
	return set || f.isSetWhenEmpty(v)
}

func (f *Field) isSentWhenUnset() bool { return f.hasFlag(sendZero) || !f.defaultValue.IsNull() }

// unwrapBlock returns the object in the value of a Block. Any other v is returned unchanged.
func (f *Field) unwrapBlock(v Value) Value {
	if f.hasFlag(singleton) {
		return v.Index(0)
	}
	return v
}

// setAtKey sets the path key in object to value, or deletes it if value is nil. Nested objects are
// copied, not modified, and are deleted with their last key.
func setAtKey(object jsonobject.Object, key []string, value any) {
	if len(key) > 1 {
		inner, existed := object[key[0]].(jsonobject.Object)
		if !existed && value == nil {
			return
		}
		inner = jsonobject.Clone(inner)
		setAtKey(inner, key[1:], value)
		if value = inner; len(inner) == 0 {
			value = nil
		}
	}
	if value == nil {
		delete(object, key[0])
	} else {
		object[key[0]] = value
	}
}

// toFieldsView returns live in the structure that the fields of f describe.
func (f *Field) toFieldsView(live any) jsonobject.Object {
	object, _ := live.(jsonobject.Object)
	if object != nil && f.view != nil {
		object = jsonobject.Clone(object)
		f.view.ToFields(object)
	}
	return object
}

// toServerView converts object, in place, back to the server's structure.
func (f *Field) toServerView(object jsonobject.Object) jsonobject.Object {
	if f.view != nil {
		f.view.ToServer(object)
	}
	return object
}
