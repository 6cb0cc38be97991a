package schema

import (
	"maps"
	"slices"
	"strconv"
)

type valueKind uint8

const (
	nullValue valueKind = iota
	unknownValue
	stringValue
	numberValue
	boolValue
	listValue // lists, sets and repeated blocks
	mapValue  // maps and objects
	dynamicValue
)

// Value is a Terraform value, and its zero value is null. Its type is in its field definition, and
// an object omits null attributes, so its size is independent of the schema's. No method panics: a
// missing attribute or item is null.
type Value struct {
	kind    valueKind
	text    string // a scalar, or the msgpack of an unknown with its refinements
	items   []Value
	attrs   map[string]Value
	dynamic *dynamic
}

// Unknown returns a value that is not known until apply.
func Unknown() Value { return Value{kind: unknownValue} }

// StringValue wraps a string.
func StringValue(s string) Value { return Value{kind: stringValue, text: s} }

// IntValue wraps a number.
func IntValue(n int64) Value { return Value{kind: numberValue, text: strconv.FormatInt(n, 10)} }

// BoolValue wraps a bool.
func BoolValue(b bool) Value { return Value{kind: boolValue, text: strconv.FormatBool(b)} }

// ListValue returns a list, a set or the items of a block.
func ListValue(items ...Value) Value { return Value{kind: listValue, items: items} }

// MapValue returns a map or an object. It takes ownership of attrs.
func MapValue(attrs map[string]Value) Value { return Value{kind: mapValue, attrs: attrs} }

// StringsValue returns a list or set of strings.
func StringsValue(texts []string) Value {
	items := make([]Value, len(texts))
	for i, text := range texts {
		items[i] = StringValue(text)
	}
	return ListValue(items...)
}

// StringMapValue returns a map of strings.
func StringMapValue(texts map[string]string) Value {
	attrs := make(map[string]Value, len(texts))
	for key, text := range texts {
		attrs[key] = StringValue(text)
	}
	return MapValue(attrs)
}

// IsNull reports whether v is null. A decoded block with no items is null.
func (v Value) IsNull() bool { return v.kind == nullValue }

// IsUnknown reports whether v itself is unknown. See also IsWhollyKnown.
func (v Value) IsUnknown() bool { return v.kind == unknownValue }

// IsWhollyKnown reports whether v contains no unknown. It does not inspect dynamic values.
func (v Value) IsWhollyKnown() bool {
	for _, attr := range v.attrs {
		if !attr.IsWhollyKnown() {
			return false
		}
	}
	return !v.IsUnknown() && !slices.ContainsFunc(v.items, func(item Value) bool { return !item.IsWhollyKnown() })
}

// AsString returns a known scalar as a string, or "".
func (v Value) AsString() string {
	if v.IsUnknown() {
		return ""
	}
	return v.text
}

// AsBool reports whether v is a known true.
func (v Value) AsBool() bool { return v.kind == boolValue && v.text == "true" }

// AsInt returns a known integer, which may be in a string, or 0.
func (v Value) AsInt() int64 {
	n, err := strconv.ParseInt(v.AsString(), 10, 64)
	if err != nil {
		return 0
	}
	return n
}

// Items returns the items of a list, set or block. Do not modify them.
func (v Value) Items() []Value { return v.items }

// Attrs returns the entries of a map or object. Do not modify them.
func (v Value) Attrs() map[string]Value { return v.attrs }

// AsStrings returns the known, non-null items of a list or set.
func (v Value) AsStrings() []string {
	var texts []string
	for _, item := range v.items {
		if item.kind == stringValue {
			texts = append(texts, item.text)
		}
	}
	return texts
}

// AsStringMap returns the known, non-null entries of a map.
func (v Value) AsStringMap() map[string]string {
	texts := make(map[string]string, len(v.attrs))
	for key, attr := range v.attrs {
		if attr.kind == stringValue {
			texts[key] = attr.text
		}
	}
	return texts
}

// Index returns item i of a list, or null. An item of an unknown list is unknown.
func (v Value) Index(i int) Value {
	switch {
	case v.IsUnknown():
		return Unknown()
	case i < 0 || i >= len(v.items):
		return Value{}
	}
	return v.items[i]
}

// Get returns the attribute at path, through the first item of each block: Get("metadata", "name")
// is metadata[0].name.
func (v Value) Get(path ...string) Value {
	for _, name := range path {
		if v.kind == listValue {
			v = v.Index(0)
		}
		if v.IsUnknown() {
			return Unknown()
		}
		v = v.attrs[name]
	}
	return v
}

// With returns a copy of v with attr at path. It traverses blocks as Get does, and each block on
// the path must have an item.
func (v Value) With(attr Value, path ...string) Value {
	if len(path) == 0 {
		return attr
	}
	if len(v.items) > 0 {
		items := slices.Clone(v.items)
		items[0] = items[0].With(attr, path...)
		return ListValue(items...)
	}
	attrs := make(map[string]Value, len(v.attrs)+1)
	maps.Copy(attrs, v.attrs)
	attrs[path[0]] = attrs[path[0]].With(attr, path[1:]...)
	return MapValue(attrs)
}

// Or returns v, or fallback if v is null.
func (v Value) Or(fallback Value) Value {
	if v.IsNull() {
		return fallback
	}
	return v
}

// WithoutUnknowns returns v with every unknown replaced by null.
func (v Value) WithoutUnknowns() Value {
	switch {
	case v.IsWhollyKnown():
		return v
	case v.kind == listValue:
		return v.mapItems(func(_ int, item Value) Value { return item.WithoutUnknowns() })
	case v.kind == mapValue:
		attrs := make(map[string]Value, len(v.attrs))
		for name, attr := range v.attrs {
			attrs[name] = attr.WithoutUnknowns()
		}
		return MapValue(attrs)
	}
	return Value{}
}

func (v Value) mapItems(change func(i int, item Value) Value) Value {
	if v.kind != listValue {
		return v
	}
	items := make([]Value, len(v.items))
	for i, item := range v.items {
		items[i] = change(i, item)
	}
	return ListValue(items...)
}
