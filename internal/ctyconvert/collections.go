package ctyconvert

import "github.com/zclconf/go-cty/cty"

// HasMembers reports whether t is an object or a map.
func HasMembers(t cty.Type) bool { return t.IsObjectType() || t.IsMapType() }

// HasItems reports whether t is a tuple or a list.
func HasItems(t cty.Type) bool { return t.IsTupleType() || t.IsListType() }

// newMapOrObject returns a map if t is a map type, and otherwise an object.
func newMapOrObject(t cty.Type, members map[string]cty.Value) cty.Value {
	switch {
	case !t.IsMapType():
		return cty.ObjectVal(members)
	case len(members) == 0:
		return cty.MapValEmpty(t.ElementType())
	default:
		return cty.MapVal(members)
	}
}

// NewListOrTuple returns a list if t is a list type, and otherwise a tuple.
func NewListOrTuple(t cty.Type, items []cty.Value) cty.Value {
	switch {
	case !t.IsListType():
		return cty.TupleVal(items)
	case len(items) == 0:
		return cty.ListValEmpty(t.ElementType())
	default:
		return cty.ListVal(items)
	}
}

// GetItem returns the item of a known list or tuple at index, or a null.
func GetItem(v cty.Value, index int) cty.Value {
	if v.IsNull() || !HasItems(v.Type()) || index >= v.LengthInt() {
		return cty.NullVal(cty.DynamicPseudoType)
	}
	return v.Index(cty.NumberIntVal(int64(index)))
}

// GetMember returns the member name of v, or a null unless v is a known object or map with that member.
func GetMember(v cty.Value, name string) cty.Value {
	switch t := v.Type(); {
	case v.IsNull() || !v.IsKnown():
	case t.IsObjectType() && t.HasAttribute(name):
		return v.GetAttr(name)
	case t.IsMapType() && v.HasIndex(cty.StringVal(name)).True():
		return v.Index(cty.StringVal(name))
	}
	return cty.NullVal(cty.DynamicPseudoType)
}

// IsKnownObject reports whether v is an object that is known and not null.
func IsKnownObject(v cty.Value) bool { return v.IsKnown() && !v.IsNull() && v.Type().IsObjectType() }

// GetMemberType returns the type of the member key of t, or the dynamic type.
func GetMemberType(t cty.Type, key string) cty.Type {
	switch {
	case t.IsMapType():
		return t.ElementType()
	case t.IsObjectType() && t.HasAttribute(key):
		return t.AttributeType(key)
	default:
		return cty.DynamicPseudoType
	}
}

// GetItemType returns the type of the item of t at index, or the dynamic type.
func GetItemType(t cty.Type, index int) cty.Type {
	switch {
	case t.IsListType():
		return t.ElementType()
	case t.IsTupleType() && index < t.Length():
		return t.TupleElementType(index)
	default:
		return cty.DynamicPseudoType
	}
}
