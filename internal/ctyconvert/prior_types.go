package ctyconvert

import (
	"maps"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"github.com/tiphys-tf/tiphys/internal/kube/document"
)

// PreservePriorTypes returns current, but with the value from prior for each
// part that differs only in type, so that outputs which reference it do not change.
func PreservePriorTypes(prior, current cty.Value) (preserved cty.Value, isUnchanged bool) {
	if isSameJSON(prior, current) {
		return prior, true
	}
	if !current.IsKnown() || prior.IsNull() || current.IsNull() || !prior.Type().IsObjectType() || !current.Type().IsObjectType() {
		return current, false
	}
	members := current.AsValueMap()
	for name, member := range members {
		if prior.Type().HasAttribute(name) {
			members[name], _ = PreservePriorTypes(prior.GetAttr(name), member)
		}
	}
	return cty.ObjectVal(members), false
}

// isSameJSON reports whether a and b are known and have the same JSON form.
func isSameJSON(a, b cty.Value) bool {
	switch aType, bType := a.Type(), b.Type(); {
	case !a.IsKnown() || !b.IsKnown():
		return false
	case a.IsNull() || b.IsNull():
		return a.IsNull() && b.IsNull()
	case aType.IsObjectType() && bType.IsObjectType(): // most of the work of a refresh, so it avoids copies
		for name := range aType.AttributeTypes() {
			if !bType.HasAttribute(name) || !isSameJSON(a.GetAttr(name), b.GetAttr(name)) {
				return false
			}
		}
		return len(aType.AttributeTypes()) == len(bType.AttributeTypes())
	case HasMembers(aType) && HasMembers(bType):
		return maps.EqualFunc(a.AsValueMap(), b.AsValueMap(), isSameJSON)
	case HasItems(aType) && HasItems(bType):
		return slices.EqualFunc(a.AsValueSlice(), b.AsValueSlice(), isSameJSON)
	default:
		return aType.IsPrimitiveType() && a.RawEquals(b)
	}
}

// CompactTypes drops the types of absent lists and maps of objects, as FromJSON does.
// A state written by hashicorp/kubernetes contains all of them.
func CompactTypes(v cty.Value) cty.Value {
	return buildResolved(compactType(v.Type(), []cty.Value{v}), v, nil)
}

// compactType returns the smallest type for values, which all have type t.
func compactType(t cty.Type, values []cty.Value) cty.Type {
	values = slices.DeleteFunc(values, cty.Value.IsNull)
	switch {
	case t.IsPrimitiveType() || t.IsCollectionType() && !t.ElementType().IsObjectType():
		return t
	case len(values) == 0 && !t.IsObjectType():
		return cty.DynamicPseudoType
	case t.IsObjectType():
		return cty.Object(document.MapMembers(t.AttributeTypes(), func(name string, field cty.Type) cty.Type {
			return compactType(field, document.MapItems(values, func(_ int, v cty.Value) cty.Value { return v.GetAttr(name) }))
		}))
	case t.IsTupleType():
		return cty.Tuple(document.MapItems(t.TupleElementTypes(), func(index int, item cty.Type) cty.Type {
			return compactType(item, document.MapItems(values, func(_ int, v cty.Value) cty.Value { return GetItem(v, index) }))
		}))
	}
	var elems []cty.Value
	for _, v := range values {
		elems = append(elems, v.AsValueSlice()...)
	}
	if t.IsMapType() {
		return cty.Map(compactType(t.ElementType(), elems))
	}
	return cty.List(compactType(t.ElementType(), elems))
}
