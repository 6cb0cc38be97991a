package schema

import (
	"slices"
	"strings"
)

// Find returns the field at path, or nil.
func (fs Fields) Find(path ...string) *Field {
	i := fs.findIndex(path[0])
	switch {
	case i < 0:
		return nil
	case len(path) == 1:
		return fs[i]
	case fs[i].getObject() == nil:
		return nil
	}
	return fs[i].getObject().fields.Find(path[1:]...)
}

// ReplaceField returns a copy of fs in which the result of change replaces the field at the dotted
// path. A nil result removes the field. It panics if path does not exist.
func (fs Fields) ReplaceField(path string, change func(*Field) *Field) Fields {
	name, rest, isNested := strings.Cut(path, ".")
	i := fs.findIndex(name)
	if i < 0 {
		panic("no field is defined at the path " + path)
	}
	fs = slices.Clone(fs)
	if isNested {
		fs[i] = fs[i].withObject(func(f *Field) { f.fields = f.fields.ReplaceField(rest, change) })
	} else if fs[i] = change(fs[i]); fs[i] == nil {
		return slices.Delete(fs, i, i+1)
	}
	return fs
}

// Without returns a copy of fs without the fields at the dotted paths.
func (fs Fields) Without(paths ...string) Fields {
	for _, path := range paths {
		fs = fs.ReplaceField(path, func(*Field) *Field { return nil })
	}
	return fs
}

// TransformRecursively applies change to f and its descendants, children first. A nil result
// removes the field from its parent.
func (f *Field) TransformRecursively(change func(*Field) *Field) *Field {
	return change(f.with(func(f *Field) {
		if f.elem != nil {
			f.elem = f.elem.TransformRecursively(change)
		}
		f.fields = f.fields.TransformRecursively(change)
	}))
}

// TransformRecursively applies Field.TransformRecursively to each field.
func (fs Fields) TransformRecursively(change func(*Field) *Field) Fields {
	var changed Fields
	for _, f := range fs {
		if f = f.TransformRecursively(change); f != nil {
			changed = append(changed, f)
		}
	}
	return changed
}

// ResetToOptional makes f a plain optional field: not required, computed or ForceNew, and with no
// default or ignored keys.
func (f *Field) ResetToOptional() *Field {
	return f.with(func(f *Field) {
		f.flags &^= required | computed | computedOnUpdate | optionalComputed | forceNew
		f.minItems, f.defaultValue, f.legacyDefault, f.defaultFunc, f.isIgnoredKey = 0, Value{}, Value{}, nil, nil
	})
}

// ToDataSourceFields derives a data source's attributes from a resource's fields. All are
// computed, blocks become nested attributes, absent strings and bools read as zero, and fields
// that the server does not return are removed.
func (fs Fields) ToDataSourceFields() Fields {
	return fs.TransformRecursively(func(f *Field) *Field {
		if f.hasFlag(stateOnly|omittedFromResponse) && !f.hasFlag(collectionItem) {
			return nil
		}
		f = f.ResetToOptional().with(func(f *Field) {
			f.flags = f.flags&^(block|objectTyped|keepBlockIfZero|rejectDropped) | computed
			f.validators, f.since, f.maxItems = nil, "", 0
			f.alternative, f.isPreferred = "", nil
			if f.codec == nil && (f.kind == stringKind || f.kind == boolKind) && !f.hasFlag(collectionItem|keepZero) {
				f.flags |= readZero
			}
		})
		switch {
		case f.hasFlag(singleton):
			return f.elem.with(func(object *Field) {
				object.name, object.doc, object.key = f.name, f.doc, f.key
				object.flags |= f.flags & omitDescriptions
			})
		case f.kind == setKind && f.getObject() != nil:
			f.kind = listKind
		}
		return f
	})
}
