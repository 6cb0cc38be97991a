package openapi

import "maps"

// Kind is the type of value that a schema describes.
type Kind uint8

// The kinds. A Struct has named fields; a Map has any keys, with values of one schema.
const (
	FreeForm Kind = iota
	String
	IntOrString
	Quantity
	Number
	Bool
	List
	Map
	Struct
)

// Schema describes one field. It is immutable once built.
type Schema struct {
	kind Kind
	elem *Schema
	// defaultValue is the default of a scalar.
	defaultValue any

	// Fields are the fields of a Struct.
	Fields map[string]*Schema
	// AllowsUnknownFields is set on a Struct that also stores fields that are not in Fields.
	AllowsUnknownFields bool
	// Keys are the fields that identify the items of a List whose items have separate owners.
	Keys []string
	// Atomic is set on a List, Map or Struct that an apply replaces as a whole.
	Atomic bool
	// isUniform is set if neither the field nor any of its descendants is free-form.
	isUniform bool
	// isBuiltIn is set on the root of a kind that is compiled into the API server, and so cannot change during a run.
	isBuiltIn bool
}

// Kind returns the type of value that s describes.
func (s *Schema) Kind() Kind {
	if s == nil {
		return FreeForm
	}
	return s.kind
}

// Item returns the schema of a List's items.
func (s *Schema) Item() *Schema {
	if s.Kind() != List {
		return nil
	}
	return s.elem
}

// Member returns the schema of a Struct's field or of a Map's values.
func (s *Schema) Member(name string) *Schema {
	switch s.Kind() {
	case Map:
		return s.elem
	case Struct:
		return s.Fields[name]
	default:
		return nil
	}
}

// IsUniform reports whether every value of the schema has the same type.
func (s *Schema) IsUniform() bool { return s != nil && s.isUniform }

// IsBuiltIn reports whether s is the root of a built-in kind.
func (s *Schema) IsBuiltIn() bool { return s != nil && s.isBuiltIn }

// Default returns the value that the server gives a scalar field that is omitted, or nil.
func (s *Schema) Default() any {
	if s == nil {
		return nil
	}
	return s.defaultValue
}

// OmitField returns a copy of the Struct s without the field name.
func (s *Schema) OmitField(name string) *Schema {
	if s.Kind() != Struct {
		return s
	}
	copied := *s
	copied.Fields = maps.Clone(s.Fields)
	delete(copied.Fields, name)
	return &copied
}

// HasField reports whether s is a Struct with the field name.
func (s *Schema) HasField(name string) bool {
	if s.Kind() != Struct {
		return false
	}
	_, exists := s.Fields[name]
	return exists
}

// IsAtomic reports whether server-side apply replaces v, a value of this schema, as a whole.
func (s *Schema) IsAtomic(v any) bool {
	switch v.(type) {
	case map[string]any:
		return s != nil && s.Atomic
	case []any:
		return s.Kind() != List || s.Atomic
	default:
		return true
	}
}
