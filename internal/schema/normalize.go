package schema

import (
	"bytes"
	"maps"
	"slices"
	"strconv"

	"github.com/tiphys-tf/tiphys/internal/jsonobject"
)

// The fields that a comparison skips.
const (
	// skipUnconfigurable compares all that a user can set.
	skipUnconfigurable = computed
	// skipUnstored compares only what the server stores and returns.
	skipUnstored = computed | stateOnly | omittedFromResponse
)

// SemanticEqual reports whether a and b have the same normalized value. It ignores computed fields.
func (fs Fields) SemanticEqual(a, b Value) bool { return fs.asObject().isEquivalent(a, b) }

// IsSet reports whether the field at path is set in v, or is unknown.
func (fs Fields) IsSet(v Value, path ...string) bool {
	f := fs.Find(path...)
	return f != nil && f.isSet(v.Get(path...))
}

// HasChanged reports whether the field at path has different normalized values in a and b.
func (fs Fields) HasChanged(a, b Value, path ...string) bool {
	f := fs.Find(path...)
	return f != nil && !f.isEquivalent(a.Get(path...), b.Get(path...))
}

func (f *Field) isEquivalent(a, b Value) bool {
	return bytes.Equal(f.appendNormalized(nil, a, skipUnconfigurable), f.appendNormalized(nil, b, skipUnconfigurable))
}

func (f *Field) isSet(v Value) bool { return len(f.appendNormalized(nil, v, skipUnconfigurable)) > 0 }

// normalizeStored returns the normalized form of the part of v that the server stores and returns.
func (f *Field) normalizeStored(v Value) string {
	return string(f.appendNormalized(nil, v, skipUnstored))
}

// appendNormalized appends the normalized form of v to out, or nothing if v is unset.
func (f *Field) appendNormalized(out []byte, v Value, skip flags) []byte {
	switch {
	case v.IsNull():
		return out
	case v.IsUnknown():
		return append(out, '?')
	case f.kind == dynamicKind:
		return appendText(out, string(v.EncodeDynamic()))
	case f.hasFlag(singleton):
		return f.elem.appendNormalized(out, v.Index(0), skip)
	case f.kind == objectKind:
		return f.appendNormalizedObject(out, v, skip)
	case f.elem != nil:
		return f.appendNormalizedCollection(out, v, skip)
	}
	text, set := f.normalizeScalar(v)
	if !set {
		return out
	}
	return appendText(out, text)
}

// appendText prefixes text with its length, so that its content cannot be mistaken for a delimiter.
func appendText(out []byte, text string) []byte {
	return append(append(strconv.AppendInt(out, int64(len(text)), 10), ':'), text...)
}

func (f *Field) appendNormalizedObject(out []byte, v Value, skip flags) []byte {
	start := len(out)
	out = append(out, '{')
	for _, child := range f.fields {
		attr := v.attrs[child.name]
		if attr.IsNull() || child.hasFlag(skip) {
			continue
		}
		nameStart := len(out)
		out = append(append(out, child.name...), '=')
		valueStart := len(out)
		if out = child.appendNormalized(out, attr, skip); len(out) == valueStart {
			out = out[:nameStart]
		}
	}
	if len(out) == start+1 && !f.isSetWhenEmpty(v) {
		return out[:start]
	}
	return append(out, '}')
}

// isSetWhenEmpty reports whether the object v is set even if none of its fields is.
func (f *Field) isSetWhenEmpty(v Value) bool {
	return f.hasFlag(keepEmptyBlock) && !v.IsNull() || slices.ContainsFunc(f.fields, func(child *Field) bool {
		return child.hasFlag(keepBlockIfZero) && v.Get(child.name).AsString() != ""
	})
}

func (f *Field) appendNormalizedCollection(out []byte, v Value, skip flags) []byte {
	parts := make([][]byte, 0, len(v.items)+len(v.attrs))
	for _, item := range v.items {
		if part := f.elem.appendNormalized(nil, item, skip); len(part) > 0 {
			parts = append(parts, part)
		}
	}
	for key, attr := range v.attrs {
		if !attr.IsNull() {
			parts = append(parts, f.elem.appendNormalized(appendText(nil, key), attr, skip))
		}
	}
	if len(parts) == 0 && !f.hasFlag(keepZero) {
		return out
	}
	if f.kind != listKind {
		slices.SortFunc(parts, bytes.Compare)
	}
	out = append(out, '[')
	for _, part := range parts {
		out = append(append(out, part...), ',')
	}
	return append(out, ']')
}

// normalizeScalar returns the normalized text of the known scalar v, and whether v is set.
func (f *Field) normalizeScalar(v Value) (text string, set bool) {
	text, isZero := f.formatScalar(v)
	switch {
	case text == "" && (f.hasFlag(omitEmptyItems) || !f.hasFlag(keepZero)):
		return "", false
	case text == "" && f.codec != nil && !f.hasFlag(collectionItem):
		return "", false // "" is not a valid number or JSON text.
	case !f.defaultValue.IsNull():
		defaultText, _ := f.formatScalar(f.defaultValue)
		return text, text != defaultText
	}
	return text, !isZero || f.hasFlag(keepZero)
}

func (f *Field) formatScalar(v Value) (text string, isZero bool) {
	if f.normalizer != nil && v.text != "" {
		v.text = f.normalizer(v.text)
	}
	if f.codec == nil || v.text == "" {
		return v.text, v.text == f.getZeroValue().text
	}
	encoded, err := f.codec.Encode(v)
	if err != nil {
		return v.text, false
	}
	return marshalJSON(encoded), jsonobject.IsEmpty(encoded)
}

// StrictEqual reports whether Terraform considers a and b equal, without normalization.
func (fs Fields) StrictEqual(a, b Value) bool { return fs.asObject().isIdentical(a, b) }

func (f *Field) isIdentical(a, b Value) bool {
	if f.hasFlag(block) && f.isList() && len(a.items)+len(b.items) == 0 {
		return !a.IsUnknown() && !b.IsUnknown()
	}
	if a.kind != b.kind || a.text != b.text || a.IsUnknown() {
		return false
	}
	switch f.kind {
	case dynamicKind:
		return a.dynamic == b.dynamic || bytes.Equal(a.EncodeDynamic(), b.EncodeDynamic())
	case objectKind:
		return a.IsNull() || !slices.ContainsFunc(f.fields, func(child *Field) bool {
			return !child.isIdentical(a.attrs[child.name], b.attrs[child.name])
		})
	case mapKind:
		return maps.EqualFunc(a.attrs, b.attrs, f.elem.isIdentical)
	case listKind:
		return slices.EqualFunc(a.items, b.items, f.elem.isIdentical)
	case setKind:
		return slices.EqualFunc(a.items, b.items, f.elem.isIdentical) ||
			len(a.items) == len(b.items) && slices.Equal(f.marshalSortedItems(a), f.marshalSortedItems(b))
	default:
		return true
	}
}
