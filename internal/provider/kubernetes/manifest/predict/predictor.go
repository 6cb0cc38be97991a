package predict

import (
	"maps"
	"reflect"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"github.com/tiphys-tf/tiphys/internal/ctyconvert"
	"github.com/tiphys-tf/tiphys/internal/fieldpath"
	"github.com/tiphys-tf/tiphys/internal/jsonobject"
	"github.com/tiphys-tf/tiphys/internal/kube"
	"github.com/tiphys-tf/tiphys/internal/kube/document"
	"github.com/tiphys-tf/tiphys/internal/kube/openapi"
	"github.com/tiphys-tf/tiphys/internal/kube/ssa"
)

// predictor computes the planned object by editing the one in state.
type predictor struct {
	isCreate, isImported bool
	computed, ignored    fieldpath.Set
	// drifted is the drift that the update reverts.
	drifted fieldpath.Set
	// volatile fields change although their declaration does not.
	volatile fieldpath.Set
	layout   Layout
}

// field is one field in state, in the prior manifest and in the desired manifest.
type field struct {
	ssa.Location
	stored         cty.Value
	prior, desired any
	// isTypeFixed is set inside a list or map, whose elements must all keep one type.
	isTypeFixed bool
	// mayChangeDefaults is set where the server may fill in other defaults than before.
	mayChangeDefaults bool
	// isReplaced is set inside a changed atomic value, whose undeclared fields may be removed.
	isReplaced bool
}

// getMember returns the member key of f, whose value in state is stored.
func (f field) getMember(key string, stored cty.Value) field {
	f.Location, f.stored = f.AppendKey(key), stored
	f.prior, f.desired = document.GetMember(f.prior, key), document.GetMember(f.desired, key)
	return f
}

func (f field) newUnknown() cty.Value {
	if f.isTypeFixed {
		return cty.UnknownVal(f.stored.Type())
	}
	return cty.DynamicVal
}

func (p predictor) predictField(f field) cty.Value {
	isUnchanged := reflect.DeepEqual(f.prior, f.desired)
	switch {
	case p.volatile.Has(f.LivePath):
		return f.newUnknown()
	case p.ignored.Covers(f.DeclaredPath) && !f.mayChangeDefaults:
		return f.stored
	case document.IsUnknown(f.desired) || f.desired == nil && (f.prior != nil || f.mayChangeDefaults) || p.ignored.Covers(f.DeclaredPath):
		return f.newUnknown()
	case f.desired == nil && f.isReplaced && !containsOnlyNulls(f.stored):
		return f.newUnknown()
	case isUnchanged && !f.mayChangeDefaults && (!f.isReplaced || !document.IsComposite(f.desired)) && !p.drifted.Overlaps(f.LivePath) && !p.volatile.Overlaps(f.LivePath):
		return f.stored
	case f.desired != nil && p.computed.Covers(f.DeclaredPath):
		return f.newUnknown()
	}
	switch desired := f.desired.(type) {
	case nil:
		if f.stored.IsNull() || !ctyconvert.HasMembers(f.stored.Type()) {
			return f.stored
		}
		return p.predictMembers(f, nil)
	case kube.Object:
		f.isReplaced = f.isReplaced || p.layout.Atomic.Has(f.LivePath) && !p.keepsUndeclaredFields(f)
		return p.predictMembers(f, desired)
	case []any:
		return p.predictItems(f, desired)
	default:
		return p.predictScalar(f)
	}
}

// keepsUndeclaredFields reports whether the apply sends an atomic object, or an item of an atomic list, with its undeclared fields.
func (p predictor) keepsUndeclaredFields(f field) bool {
	if p.isImported {
		return f.stored.Type().IsObjectType() && document.IsSubset(f.desired, ctyconvert.ToJSON(f.stored)) && !hasUndeclaredEntries(f.stored, f.desired)
	}
	return reflect.DeepEqual(f.prior, f.desired) && !p.drifted.Overlaps(f.LivePath)
}

// hasUndeclaredEntries reports whether a declared map in stored has other keys, which it loses if it is atomic.
func hasUndeclaredEntries(stored cty.Value, declared any) bool {
	if !stored.IsNull() && stored.Type().IsMapType() && stored.LengthInt() > len(document.ListKeys(declared)) {
		return true
	}
	for index, item := range document.GetItems(declared) {
		if hasUndeclaredEntries(ctyconvert.GetItem(stored, index), item) {
			return true
		}
	}
	return slices.ContainsFunc(document.ListKeys(declared), func(key string) bool {
		return hasUndeclaredEntries(ctyconvert.GetMember(stored, key), document.GetMember(declared, key))
	})
}

func (p predictor) predictMembers(f field, desired kube.Object) cty.Value {
	prior, _ := f.prior.(kube.Object)
	switch t := f.stored.Type(); {
	case t.IsMapType():
		return p.predictEntries(f, prior, desired)
	case t.IsObjectType() && !f.stored.IsNull():
		return p.predictAttributes(f, prior, desired)
	default:
		return f.newUnknown()
	}
}

func (p predictor) predictAttributes(f field, prior, desired kube.Object) cty.Value {
	members := map[string]cty.Value{}
	maps.Copy(members, f.stored.AsValueMap())
	// A removed attribute becomes null in a struct, but is deleted from a free-form object.
	isStruct := len(f.LivePath) == 0 || !p.layout.FreeForm.Covers(f.LivePath) && slices.ContainsFunc(f.stored.AsValueSlice(), cty.Value.IsNull)
	for name, declared := range desired {
		_, exists := members[name]
		if document.IsUnknown(declared) && (!exists || !isStruct) || !exists && f.isTypeFixed {
			return f.newUnknown()
		}
		if !exists && !p.ignored.Covers(f.DeclaredPath.AppendKey(name)) {
			members[name] = cty.NullVal(cty.DynamicPseudoType)
		}
	}
	f.mayChangeDefaults = f.mayChangeDefaults || desired != nil && (containsOnlyNulls(f.stored) || p.switchesVariant(f, members))
	for name := range members {
		if desired[name] == nil && !isStruct && (prior[name] != nil || f.isReplaced || f.mayChangeDefaults && !p.isCreate) {
			return f.newUnknown()
		}
	}
	return cty.ObjectVal(document.MapMembers(members, func(name string, member cty.Value) cty.Value { return p.predictField(f.getMember(name, member)) }))
}

func containsOnlyNulls(v cty.Value) bool {
	return v.IsNull() || v.Type().IsObjectType() && !slices.ContainsFunc(v.AsValueSlice(), func(v cty.Value) bool { return !containsOnlyNulls(v) })
}

// switchesVariant reports whether a discriminator of f changes, and with it the defaults of its siblings.
func (p predictor) switchesVariant(f field, stored map[string]cty.Value) bool {
	if len(f.LivePath) == 0 || len(f.LivePath) == 1 && f.LivePath.HasPrefix(fieldpath.New("metadata")) {
		return false
	}
	return slices.ContainsFunc(document.ListKeys(f.prior, f.desired), func(name string) bool {
		storedMember, exists := stored[name]
		switch prior, desired := document.GetMember(f.prior, name), document.GetMember(f.desired, name); {
		case p.ignored.Covers(f.DeclaredPath.AppendKey(name)):
			return false
		case p.isImported && (name == "value" || name == "valueFrom"): // see removeExclusiveValue in package ssa
			return desired != nil && exists && containsOnlyNulls(storedMember)
		case !ssa.IsDiscriminator(name):
			return false
		case !exists || desired == nil:
			return prior != nil
		default:
			return document.IsUnknown(desired) || storedMember.Type().IsPrimitiveType() && !equalsScalar(storedMember, desired)
		}
	})
}

// equalsScalar reports whether v is the declared scalar, converted to v's type.
func equalsScalar(v cty.Value, declared any) bool {
	return !v.IsNull() && ctyconvert.ConvertScalar(v.Type(), declared).RawEquals(v)
}

func (p predictor) predictEntries(f field, prior, desired kube.Object) cty.Value {
	entries := map[string]cty.Value{}
	if !f.stored.IsNull() {
		for key, entry := range f.stored.AsValueMap() {
			switch isIgnored := p.ignored.Covers(f.DeclaredPath.AppendKey(key)); {
			case desired[key] != nil || isIgnored:
				entries[key] = entry
			case prior[key] != nil || p.drifted.Has(f.LivePath) && p.layout.Atomic.Has(f.LivePath): // the apply removes the entry
			case f.isReplaced || f.mayChangeDefaults && f.isTypeFixed:
				return f.newUnknown()
			default:
				entries[key] = entry
			}
		}
	}
	for key, declared := range desired {
		if document.IsUnknown(declared) || document.IsNull(declared) {
			return f.newUnknown()
		}
		if _, exists := entries[key]; !exists && !p.ignored.Covers(f.DeclaredPath.AppendKey(key)) {
			entries[key] = cty.NullVal(f.stored.Type().ElementType())
		}
	}
	if len(entries) == 0 {
		return f.newUnknown()
	}
	for key, entry := range entries {
		member := f.getMember(key, entry)
		member.isTypeFixed, member.mayChangeDefaults = true, f.mayChangeDefaults && member.desired != nil
		if entry.IsNull() {
			member.prior = nil
		}
		entries[key] = p.predictField(member)
	}
	return cty.MapVal(entries)
}

func (p predictor) predictScalar(f field) cty.Value {
	t := f.stored.Type()
	if !t.IsPrimitiveType() {
		return f.newUnknown()
	}
	// A declared type other than the stored one is converted by the schema, but kept in a free-form field.
	isConverted := p.isCreate || !p.drifted.Has(f.LivePath) && !p.layout.FreeForm.Covers(f.LivePath) &&
		(reflect.TypeOf(f.prior) == reflect.TypeOf(f.desired) || f.prior == nil && equalsScalar(f.stored, f.desired))
	planned := ctyconvert.ConvertScalar(t, f.desired)
	switch {
	case planned.IsNull() || !isConverted && ctyconvert.FromScalar(f.desired).Type() != t:
		return f.newUnknown()
	case !p.isCreate && planned.RawEquals(f.stored) || !mayBeRewritten(ctyconvert.ToJSON(planned)):
		return planned
	default:
		return f.newUnknown()
	}
}

// mayBeRewritten reports whether the server might drop, default or normalize the scalar v.
func mayBeRewritten(v any) bool {
	if text, ok := v.(string); ok {
		if quantity, ok := openapi.ParseQuantity(text); ok {
			return quantity.String() != text
		}
	}
	return jsonobject.IsEmpty(v)
}

func (p predictor) predictItems(f field, desired []any) cty.Value {
	t := f.stored.Type()
	if !ctyconvert.HasItems(t) || len(desired) == 0 || slices.ContainsFunc(desired, document.IsUnknown) {
		return f.newUnknown()
	}
	var items []cty.Value
	if !f.stored.IsNull() {
		items = f.stored.AsValueSlice()
	}
	prior, isDrifted := document.GetItems(f.prior), p.drifted.Has(f.LivePath)
	liveIndexes := p.alignItems(f, items)
	if liveIndexes == nil {
		// A list of scalars has exactly the declared items, unless other clients share it.
		isExclusive := len(prior) == len(items) || isDrifted && !f.LivePath.HasPrefix(fieldpath.New("metadata"))
		if !t.IsListType() || !t.ElementType().IsPrimitiveType() || !isExclusive || p.toleratesItems(f) {
			return f.newUnknown()
		}
		items, prior = slices.Repeat([]cty.Value{cty.NullVal(t.ElementType())}, len(desired)), nil
		liveIndexes = document.ListIndexes(len(desired))
	}
	for index, liveIndex := range liveIndexes {
		// After drift in the list itself, any item may be at any index.
		item := field{
			Location: f.AppendIndex(index, liveIndex), stored: items[liveIndex], desired: desired[index],
			isTypeFixed: f.isTypeFixed || t.IsListType(), mayChangeDefaults: f.mayChangeDefaults || isDrifted, isReplaced: f.isReplaced,
		}
		if prior != nil && !isDrifted {
			item.prior = prior[index]
		}
		item.isReplaced = item.isReplaced || p.layout.Atomic.Has(f.LivePath) && !p.keepsUndeclaredFields(item)
		items[liveIndex] = p.predictField(item)
	}
	return ctyconvert.NewListOrTuple(t, items)
}

// toleratesItems reports whether other clients may change fields of the items of a list.
func (p predictor) toleratesItems(list field) bool {
	return p.ignored.Overlaps(list.DeclaredPath.AppendWildcard()) || p.computed.Overlaps(list.DeclaredPath.AppendWildcard())
}

// alignItems returns the index in stored of each declared item, or nil if that is not certain.
func (p predictor) alignItems(f field, stored []cty.Value) []int {
	prior, desired := document.GetItems(f.prior), document.GetItems(f.desired)
	if p.isCreate {
		return document.ListIndexes(len(desired))
	}
	if prior != nil && len(prior) != len(desired) {
		return nil
	}
	live := document.MapItems(stored, func(_ int, item cty.Value) any { return ctyconvert.ToJSON(item) })
	hasSameName := func(a, b any) bool { return document.GetName(a) == document.GetName(b) }
	isNamed := !slices.ContainsFunc(desired, func(item any) bool { return document.GetName(item) == "" })
	isAtomic := p.layout.Atomic.Covers(f.LivePath)
	// Another client may have inserted an item, such as a sidecar, or moved one.
	if isNamed && !isAtomic && !p.drifted.Has(f.LivePath) && slices.EqualFunc(prior, desired, hasSameName) {
		if indexes := document.MatchItems(desired, live, hasSameName); !slices.Contains(indexes, -1) {
			return indexes
		}
	}
	switch {
	case len(live) != len(desired):
		return nil
	case !isAtomic && prior == nil && (!isNamed || !slices.EqualFunc(desired, live, hasSameName)) && !document.IsSubset(desired, live):
		return nil // a live item that is not declared stays
	case !isAtomic && p.drifted.Has(f.LivePath) && slices.ContainsFunc(desired, document.IsComposite):
		return nil
	case !isAtomic && prior != nil && !slices.EqualFunc(prior, live, hasSameName):
		return nil
	case p.toleratesItems(f) && p.mayMoveItems(f):
		return nil
	default:
		return document.ListIndexes(len(desired))
	}
}

// mayMoveItems reports whether an item may get its tolerated fields from another index: see itemMatcher in package ssa.
func (p predictor) mayMoveItems(list field) bool {
	prior, changedCount := document.GetItems(list.prior), 0
	for index, item := range document.GetItems(list.desired) {
		if prior == nil || !reflect.DeepEqual(prior[index], item) || p.drifted.Overlaps(list.LivePath.AppendIndex(index)) {
			changedCount++
		}
	}
	return changedCount > 1
}
