package ctyconvert

import (
	"github.com/zclconf/go-cty/cty"

	"github.com/tiphys-tf/tiphys/internal/kube/document"
)

// ResolveUnknowns returns planned with each unknown replaced by its value in
// actual. Known values are kept even if actual differs, because Terraform rejects
// any other result. The next refresh shows such a difference.
func ResolveUnknowns(planned, actual cty.Value) cty.Value {
	switch t := planned.Type(); {
	case planned.IsKnown() && planned.IsNull():
		return planned
	case t == cty.DynamicPseudoType:
		return actual
	case t.IsObjectType() && planned.IsKnown():
		return cty.ObjectVal(document.MapMembers(planned.AsValueMap(), func(name string, member cty.Value) cty.Value {
			return ResolveUnknowns(member, GetMember(actual, name))
		}))
	case t.IsTupleType() && planned.IsKnown():
		return cty.TupleVal(document.MapItems(planned.AsValueSlice(), func(index int, item cty.Value) cty.Value {
			return ResolveUnknowns(item, GetItem(actual, index))
		}))
	default:
		return buildResolved(resolveType(t, actual.Type()), planned, ToJSON(actual))
	}
}

// resolveType returns planned with each dynamic type replaced by its type in actual.
func resolveType(planned, actual cty.Type) cty.Type {
	switch {
	case planned == cty.DynamicPseudoType:
		return actual
	case planned.IsObjectType() && actual.IsObjectType():
		return cty.Object(document.MapMembers(planned.AttributeTypes(), func(name string, t cty.Type) cty.Type {
			return resolveType(t, GetMemberType(actual, name))
		}))
	case planned.IsTupleType() && actual.IsTupleType():
		return cty.Tuple(document.MapItems(planned.TupleElementTypes(), func(index int, t cty.Type) cty.Type {
			return resolveType(t, GetItemType(actual, index))
		}))
	case planned.IsListType() && actual.IsListType():
		return cty.List(resolveType(planned.ElementType(), actual.ElementType()))
	case planned.IsMapType() && actual.IsMapType():
		return cty.Map(resolveType(planned.ElementType(), actual.ElementType()))
	default:
		return planned
	}
}

// buildResolved returns planned as a value of exactly type t, with each unknown read from actual.
func buildResolved(t cty.Type, planned cty.Value, actual any) cty.Value {
	switch {
	case !planned.IsKnown():
		return buildValue(t, actual)
	case planned.IsNull():
		return cty.NullVal(t)
	case HasMembers(t):
		return newMapOrObject(t, document.MapMembers(planned.AsValueMap(), func(name string, member cty.Value) cty.Value {
			return buildResolved(GetMemberType(t, name), member, document.GetMember(actual, name))
		}))
	case HasItems(t):
		actualItems := make([]any, planned.LengthInt())
		copy(actualItems, document.GetItems(actual))
		return NewListOrTuple(t, document.MapItems(planned.AsValueSlice(), func(index int, item cty.Value) cty.Value {
			return buildResolved(GetItemType(t, index), item, actualItems[index])
		}))
	default:
		return planned
	}
}
