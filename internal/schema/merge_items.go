package schema

import "slices"

// mergeItems applies the planned change to a live list or set. Items that another client added are
// preserved, and those that it removed are not restored.
func (f *Field) mergeItems(live any, prior, planned Value) ([]any, *ConflictError) {
	array, _ := live.([]any)
	current := f.elem.readEach(array)
	before, _ := f.elem.partitionItems(prior.items)
	after, _ := f.elem.partitionItems(planned.items)
	liveIndexes, isUnambiguous := f.findLiveItems(before, array, current)
	if !isUnambiguous {
		// A retry may find that its first attempt was committed.
		if f.normalizeStored(f.read(planned, live)) == f.normalizeStored(planned) {
			return array, nil
		}
		return nil, &ConflictError{}
	}

	// An item that is not in prior belongs to another client, unless the plan adds the same item.
	isMatched := make(map[int]bool, len(array))
	for _, i := range liveIndexes {
		isMatched[i] = true
	}
	foreign := make(map[string][]int)
	for i, item := range current {
		if !isMatched[i] {
			key := f.elem.getMatchKey(item)
			foreign[key] = append(foreign[key], i)
		}
	}
	merged := make([]any, 0, len(after))
	for i, j := range f.elem.pairItems(after, before) {
		var entry any
		var conflict *ConflictError
		switch key := f.elem.getMatchKey(after[i]); {
		case j != unpaired && liveIndexes[j] != unpaired:
			entry, conflict = f.elem.merge(array[liveIndexes[j]], before[j], after[i])
		case len(foreign[key]) > 0:
			k := foreign[key][0]
			foreign[key], isMatched[k] = foreign[key][1:], true
			entry, conflict = f.elem.merge(array[k], current[k], after[i])
		case j == unpaired:
			entry = f.elem.encodeOrOmit(after[i])
		case f.elem.isEquivalent(before[j], after[i]):
			continue
		default:
			conflict = &ConflictError{}
		}
		if conflict != nil {
			return nil, conflict
		}
		merged = append(merged, entry)
	}
	var preserved []indexedItem[any]
	for i, entry := range array {
		if !isMatched[i] {
			preserved = append(preserved, indexedItem[any]{index: i, item: entry})
		}
	}
	return insertAtIndexes(merged, preserved), nil
}

// findLiveItems returns the index in array of each item of before, or unpaired
// for one that another client removed. current is array, decoded.
func (f *Field) findLiveItems(before []Value, array []any, current []Value) (indexes []int, isUnambiguous bool) {
	if f.elem.hasUniqueMergeKeys(before) && f.elem.hasUniqueMergeKeys(current) {
		return f.elem.pairItems(before, current), true
	}
	if f.kind == listKind && f.isIgnoredKey == nil {
		return f.elem.pairByPosition(before, array, current)
	}
	// With neither an index nor a merge key, an edited item counts as a different item.
	indexes = f.elem.pairItems(before, current)
	for j, i := range indexes {
		if i != unpaired && !f.elem.isUnchanged(before[j], array[i]) {
			indexes[j] = unpaired
		}
	}
	return indexes, true
}

// pairByPosition pairs the items of an ordered list by index. That is unambiguous if its length is
// unchanged and each edited item is still most similar to its prior value.
func (f *Field) pairByPosition(before []Value, array []any, current []Value) (indexes []int, isUnambiguous bool) {
	for i, item := range current {
		if f.isSet(item) {
			indexes = append(indexes, i)
		}
	}
	if len(indexes) != len(before) {
		return nil, false
	}
	for j, i := range indexes {
		if f.isUnchanged(before[j], array[i]) {
			continue
		}
		commonCount := f.countCommonValues(before[j], current[i])
		isMoreSimilar := func(other Value) bool { return f.countCommonValues(before[j], other) > commonCount }
		if commonCount == 0 || slices.ContainsFunc(current, isMoreSimilar) {
			return nil, false
		}
	}
	return indexes, true
}

// isUnchanged reports whether a refresh of prior from live would find no drift.
func (f *Field) isUnchanged(prior Value, live any) bool {
	return f.normalizeStored(f.read(prior, live)) == f.normalizeStored(prior)
}

// countCommonValues counts the scalars that are set and equal in a and b.
func (f *Field) countCommonValues(a, b Value) (count int) {
	switch {
	case a.IsNull(), b.IsNull(), f.hasFlag(skipUnstored):
	case f.kind == objectKind:
		for _, child := range f.fields {
			count += child.countCommonValues(a.attrs[child.name], b.attrs[child.name])
		}
	case f.kind == mapKind:
		for key, entry := range a.attrs {
			count += f.elem.countCommonValues(entry, b.attrs[key])
		}
	case f.isList():
		for i, j := range f.elem.pairItems(a.items, b.items) {
			count += f.elem.countCommonValues(a.items[i], b.Index(j))
		}
	case f.isSet(a) && f.isEquivalent(a, b):
		count = 1
	}
	return count
}

func (f *Field) hasUniqueMergeKeys(items []Value) bool {
	if !f.hasMergeKey() {
		return false
	}
	mergeKeys := make(map[string]bool, len(items))
	for _, item := range items {
		mergeKeys[f.getMergeKey(item)] = true
	}
	return len(mergeKeys) == len(items)
}

// getMatchKey returns the key by which a planned item is matched with one that another client added.
func (f *Field) getMatchKey(v Value) string {
	if f.hasMergeKey() {
		return f.getMergeKey(v)
	}
	return f.normalizeStored(v)
}
