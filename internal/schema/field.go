package schema

import (
	"slices"
	"strings"
)

type kind uint8

const (
	stringKind kind = iota
	numberKind
	boolKind
	dynamicKind
	listKind
	setKind
	mapKind
	objectKind
)

type flags uint32

// A flag without a comment belongs to the modifier of a similar name.
const (
	required flags = 1 << iota
	computed
	computedOnUpdate
	optionalComputed
	sensitive
	writeOnly
	forceNew
	stateOnly
	omittedFromResponse
	readZero
	sendZero
	keepZero
	omitEmptyItems
	keepEmptyBlock
	keepBlockIfZero
	mergeKey
	rejectDropped
	omitDescriptions
	objectTyped
	collectionItem        // a list, set or map item that is not an object
	block                 // written as a block, not as an attribute
	singleton             // a list in Terraform, but a single object in JSON
	needsWriteOnlyVariant // NewFields adds NAME_wo and NAME_wo_version
	containsOmitted       // a descendant has omittedFromResponse
)

// Field defines one attribute or block. Build it with a constructor and modifiers.
type Field struct {
	name, doc     string
	key           []string // path in the parent's JSON; nil for Inline
	kind          kind
	flags         flags
	elem          *Field // of a list, set or map
	fields        Fields // of an object
	minItems      int
	maxItems      int
	defaultValue  Value
	legacyDefault Value
	defaultFunc   func(prior, config Value) Value
	since         string
	deprecated    string
	choices       []string
	validators    []func(Value) error
	codec         *Codec
	normalizer    func(string) string
	isIgnoredKey  func(string) bool
	view          *View
	alternative   string         // the sibling that shares its key
	isPreferred   func(any) bool // whether only this field, not its alternative, can represent a live value
	versionField  string         // the sibling whose change sends a write-only value again
}

// Fields are the field definitions of a resource or object. Build them with NewFields.
type Fields []*Field

// NewFields collects fields, adds the write-only variant of each Secret, and links alternatives in
// both directions.
func NewFields(fields ...*Field) Fields {
	expanded := make(Fields, 0, len(fields))
	for _, f := range fields {
		if f.hasFlag(needsWriteOnlyVariant) {
			expanded = append(expanded, f.expandWriteOnlyVariant()...)
		} else {
			expanded = append(expanded, f)
		}
	}
	for _, f := range expanded {
		if i := expanded.findIndex(f.alternative); i >= 0 && expanded[i].alternative == "" {
			expanded[i] = expanded[i].with(func(other *Field) { other.alternative = f.name })
		}
	}
	return expanded
}

// Append returns a copy of fs with added at its end.
func (fs Fields) Append(added ...*Field) Fields { return NewFields(slices.Concat(fs, added)...) }

func (fs Fields) findIndex(name string) int {
	return slices.IndexFunc(fs, func(f *Field) bool { return f.name == name })
}

// asObject returns fs as an object field that is always present.
func (fs Fields) asObject() *Field {
	return &Field{kind: objectKind, fields: fs, flags: readZero | keepEmptyBlock}
}

func newField(kind kind, name, doc string) *Field {
	return &Field{kind: kind, name: name, doc: doc, key: []string{toLowerCamelCase(name)}}
}

func toLowerCamelCase(name string) string {
	words := strings.Split(name, "_")
	for i, word := range words {
		if i > 0 && word != "" {
			words[i] = strings.ToUpper(word[:1]) + word[1:]
		}
	}
	return strings.Join(words, "")
}

// String declares a string. A field's JSON key is its name in lowerCamelCase, unless Key overrides it.
func String(name, doc string) *Field { return newField(stringKind, name, doc) }

// Int declares an integer.
func Int(name, doc string) *Field { return newField(numberKind, name, doc) }

// Bool declares a bool.
func Bool(name, doc string) *Field { return newField(boolKind, name, doc) }

// Dynamic declares a top-level attribute of any type. It is StateOnly: the resource's handlers
// convert it. See CtyValue and Value.AsCty.
func Dynamic(name, doc string) *Field { return newField(dynamicKind, name, doc).StateOnly() }

// Object declares a nested attribute, written `name = { ... }`.
func Object(name, doc string, fields ...*Field) *Field {
	f := newField(objectKind, name, doc)
	f.fields = NewFields(fields...)
	if slices.ContainsFunc(f.fields, func(child *Field) bool { return child.hasFlag(omittedFromResponse | containsOmitted) }) {
		f.flags |= containsOmitted
	}
	return f
}

// Blocks declares a block that may be repeated, and is an array in JSON.
func Blocks(name, doc string, fields ...*Field) *Field {
	return Object(name, doc, fields...).List().withFlags(block)
}

// Block declares a block that is written at most once. It is a list in
// Terraform and an object in JSON.
func Block(name, doc string, fields ...*Field) *Field {
	return Blocks(name, doc, fields...).withFlags(singleton).WithItemLimits(0, 1)
}

// SingleBlock declares a block that is an object in Terraform too.
func SingleBlock(name, doc string, fields ...*Field) *Field {
	return Object(name, doc, fields...).withFlags(block)
}

// List declares a list of f. The package documentation says which modifiers go before it and which after.
func (f *Field) List() *Field { return f.wrapInCollection(listKind) }

// Set is List without an order.
func (f *Field) Set() *Field { return f.wrapInCollection(setKind) }

// Map is List with string keys.
func (f *Field) Map() *Field { return f.wrapInCollection(mapKind) }

// itemFlags describe an item, and are kept by it when it is wrapped in a collection.
const itemFlags = omitEmptyItems | keepEmptyBlock | containsOmitted

func (f *Field) wrapInCollection(kind kind) *Field {
	elem := f.with(func(elem *Field) {
		elem.flags &= itemFlags
		elem.since, elem.deprecated = "", ""
		if elem.kind != objectKind {
			elem.flags |= collectionItem | keepZero // "" and {} are valid items
		}
	})
	return &Field{
		kind: kind, elem: elem, name: f.name, doc: f.doc, key: f.key,
		flags: f.flags &^ (omitEmptyItems | keepEmptyBlock), since: f.since, deprecated: f.deprecated,
	}
}

// hasFlag reports whether f has at least one flag of mask.
func (f *Field) hasFlag(mask flags) bool { return f.flags&mask != 0 }

func (f *Field) with(change func(*Field)) *Field {
	clone := *f
	change(&clone)
	return &clone
}

func (f *Field) withFlags(added flags) *Field { return f.with(func(f *Field) { f.flags |= added }) }

// getObject returns f if it is an object, its item field if that is one, or nil.
func (f *Field) getObject() *Field {
	switch {
	case f.kind == objectKind:
		return f
	case f.elem != nil && f.elem.kind == objectKind:
		return f.elem
	}
	return nil
}

// withObject returns a copy of f in which change has modified the result of getObject.
func (f *Field) withObject(change func(*Field)) *Field {
	if f.elem == nil {
		return f.with(change)
	}
	return f.with(func(f *Field) { f.elem = f.elem.with(change) })
}

func (f *Field) isList() bool { return f.kind == listKind || f.kind == setKind }

// buildObject returns the object of the non-null results of getAttr for the fields of f.
func (f *Field) buildObject(sizeHint int, getAttr func(child *Field) Value) Value {
	attrs := make(map[string]Value, sizeHint)
	for _, child := range f.fields {
		if attr := getAttr(child); !attr.IsNull() {
			attrs[child.name] = attr
		}
	}
	return MapValue(attrs)
}
