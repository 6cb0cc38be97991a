package schema

import "github.com/tiphys-tf/tiphys/internal/jsonobject"

// ResolveUnknowns returns planned with each unknown replaced by its value in live. StateOnly
// fields are taken from current, where the handler sets them.
func (fs Fields) ResolveUnknowns(planned, current Value, live jsonobject.Object) Value {
	return fs.asObject().resolveObjectUnknowns(planned, current, live)
}

func (f *Field) resolveUnknowns(planned, current Value, live any) Value {
	switch {
	case f.hasFlag(stateOnly):
		return current
	case planned.IsWhollyKnown():
		return planned
	case planned.IsUnknown():
		return f.read(Value{}, live)
	case f.hasFlag(singleton):
		return ListValue(f.elem.resolveUnknowns(planned.Index(0), current.Index(0), live))
	case f.kind == objectKind:
		return f.resolveObjectUnknowns(planned, current, live)
	}
	array, _ := live.([]any)
	pairs := f.elem.pairItems(planned.items, f.elem.readEach(array))
	return planned.mapItems(func(i int, item Value) Value {
		var liveItem any
		if pairs[i] != unpaired {
			liveItem = array[pairs[i]]
		}
		return f.elem.resolveUnknowns(item, current.Index(i), liveItem)
	})
}

func (f *Field) resolveObjectUnknowns(planned, current Value, live any) Value {
	object := f.toFieldsView(live)
	attrs := make(map[string]Value, len(f.fields))
	for _, child := range f.fields {
		attrs[child.name] = child.resolveUnknowns(planned.attrs[child.name], current.attrs[child.name], jsonobject.Get[any](object, child.key...))
	}
	return MapValue(attrs)
}

// WithWriteOnly returns planned with the write-only values of config.
func (fs Fields) WithWriteOnly(planned, config Value) Value {
	return fs.asObject().withFlags(containsOmitted).withWriteOnly(planned, config)
}

func (f *Field) withWriteOnly(planned, config Value) Value {
	switch {
	case f.hasFlag(writeOnly):
		return config
	case !f.hasFlag(containsOmitted) || planned.IsNull():
		return planned
	case f.isList():
		return planned.mapItems(func(i int, item Value) Value { return f.elem.withWriteOnly(item, config.Index(i)) })
	}
	for _, child := range f.fields {
		if child.hasFlag(writeOnly | containsOmitted) {
			planned = planned.With(child.withWriteOnly(planned.Get(child.name), config.Get(child.name)), child.name)
		}
	}
	return planned
}
