package ctyconvert

import (
	"github.com/zclconf/go-cty/cty"

	"github.com/tiphys-tf/tiphys/internal/fieldpath"
	"github.com/tiphys-tf/tiphys/internal/kube/document"
)

// OmitPaths returns v without the members at paths, so that a reference to one fails.
func OmitPaths(v cty.Value, paths fieldpath.Set) cty.Value {
	switch {
	case len(paths) == 0 || !v.IsKnown() || v.IsNull():
		return v
	case HasMembers(v.Type()):
		members := v.AsValueMap()
		for key, member := range members {
			if below := paths.DescendKey(key); below.HasRoot() {
				delete(members, key)
			} else {
				members[key] = OmitPaths(member, below)
			}
		}
		return rebuildMembers(v.Type(), members)
	case HasItems(v.Type()):
		return transformItems(v, paths, OmitPaths)
	default:
		return v
	}
}

// WidenForOmission returns planned as a value that stays valid whether or not the
// apply omits the members at paths. An unknown ancestor of such a member gets the
// dynamic type, and an object in which such a member is unknown becomes unknown.
func WidenForOmission(planned cty.Value, paths fieldpath.Set) cty.Value {
	switch {
	case len(paths) == 0 || planned.IsNull():
		return planned
	case !planned.IsKnown():
		return cty.DynamicVal
	case HasMembers(planned.Type()):
		members := planned.AsValueMap()
		for key, member := range members {
			below := paths.DescendKey(key)
			if below.HasRoot() && !member.IsWhollyKnown() {
				return cty.DynamicVal
			}
			members[key] = WidenForOmission(member, below)
		}
		return rebuildMembers(planned.Type(), members)
	case HasItems(planned.Type()):
		return transformItems(planned, paths, WidenForOmission)
	default:
		return planned
	}
}

// transformItems returns a tuple, because the items may differ in type afterwards.
func transformItems(v cty.Value, paths fieldpath.Set, transform func(cty.Value, fieldpath.Set) cty.Value) cty.Value {
	return cty.TupleVal(document.MapItems(v.AsValueSlice(), func(index int, item cty.Value) cty.Value { return transform(item, paths.DescendIndex(index)) }))
}

// rebuildMembers keeps the type of a map only if its elements have the same primitive type.
func rebuildMembers(t cty.Type, members map[string]cty.Value) cty.Value {
	for _, member := range members {
		if t.IsMapType() && (!t.ElementType().IsPrimitiveType() || member.Type() != t.ElementType()) {
			return cty.ObjectVal(members)
		}
	}
	return newMapOrObject(t, members)
}
