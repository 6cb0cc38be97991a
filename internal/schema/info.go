package schema

import "strconv"

// Info describes a field to documentation and tests.
type Info struct {
	Name, Doc string
	// Key is the path in the parent's JSON. It is empty for an Inline block.
	Key []string
	// Type is in HCL syntax. Elem describes the items of a collection, and Fields those of an object.
	Type   string
	Elem   *Field
	Fields Fields
	// Single is set for a block or nested attribute that is one object in JSON.
	Block, Single      bool
	MinItems, MaxItems int

	Required, Optional, Computed         bool
	Sensitive, WriteOnly                 bool
	ForceNew, StateOnly, KeepsEmptyBlock bool
	OmitsEmptyItems, OmittedFromResponse bool
	Default                              string // as HCL
	Since, Deprecated                    string
	Choices                              []string
	// For a write-only field, VariantOf names the sibling that stores the same
	// value in state, and VersionField the sibling whose change sends it again.
	VariantOf, VersionField string
}

// Info describes f.
func (f *Field) Info() Info {
	info := Info{
		Name: f.name, Doc: f.doc, Key: f.key, Type: f.formatType(), Elem: f.elem,
		Block: f.hasFlag(block), Single: f.hasFlag(singleton) || f.kind == objectKind, MinItems: f.minItems, MaxItems: f.maxItems,
		Required: f.hasFlag(required), Optional: !f.hasFlag(required | computed), Computed: f.hasFlag(computed | optionalComputed),
		Sensitive: f.hasFlag(sensitive), WriteOnly: f.hasFlag(writeOnly), ForceNew: f.hasFlag(forceNew), StateOnly: f.hasFlag(stateOnly),
		OmitsEmptyItems: f.hasFlag(omitEmptyItems), OmittedFromResponse: f.hasFlag(omittedFromResponse),
		Default: f.defaultValue.text, Since: f.since, Deprecated: f.deprecated, Choices: f.choices,
	}
	if f.hasFlag(writeOnly) {
		info.VariantOf, info.VersionField = f.alternative, f.versionField
	}
	if f.defaultValue.kind == stringValue {
		info.Default = strconv.Quote(f.defaultValue.text)
	}
	if object := f.getObject(); object != nil {
		info.Fields, info.KeepsEmptyBlock = object.fields, object.hasFlag(keepEmptyBlock)
	}
	return info
}

func (f *Field) formatType() string {
	name := [...]string{"string", "number", "bool", "any", "list", "set", "map", "object"}[f.kind]
	if f.elem != nil {
		name += "(" + f.elem.formatType() + ")"
	}
	return name
}
