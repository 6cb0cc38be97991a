package schema

import "slices"

const unpaired = -1

// pairItems returns, for each item of left, the index of its counterpart in right, or unpaired.
// Equivalent items are paired first, then those with the same merge key. Objects that have no
// merge key are then paired in order.
func (f *Field) pairItems(left, right []Value) []int {
	pairs := slices.Repeat([]int{unpaired}, len(left))
	isPaired := make([]bool, len(right))
	pairBy := func(getKey func(Value) string) {
		if !slices.Contains(pairs, unpaired) || !slices.Contains(isPaired, false) {
			return
		}
		unpairedByKey := map[string][]int{}
		for j, item := range right {
			if !isPaired[j] {
				key := getKey(item)
				unpairedByKey[key] = append(unpairedByKey[key], j)
			}
		}
		for i, item := range left {
			if pairs[i] != unpaired {
				continue
			}
			if key := getKey(item); len(unpairedByKey[key]) > 0 {
				pairs[i], unpairedByKey[key] = unpairedByKey[key][0], unpairedByKey[key][1:]
				isPaired[pairs[i]] = true
			}
		}
	}
	isComposite := f.kind == objectKind || f.kind == mapKind
	if isComposite && len(left) == 1 && len(right) == 1 && !f.hasMergeKey() {
		return []int{0}
	}
	pairBy(f.normalizeStored)
	if isComposite {
		pairBy(f.getMergeKey)
	}
	return pairs
}

func (f *Field) hasMergeKey() bool {
	return slices.ContainsFunc(f.fields, func(child *Field) bool { return child.hasFlag(mergeKey) })
}

// getMergeKey returns the normalized MergeKey fields of v, or "" if f has none.
func (f *Field) getMergeKey(v Value) string {
	var out []byte
	for _, child := range f.fields {
		if child.hasFlag(mergeKey) {
			out = append(child.appendNormalized(out, v.Get(child.name), skipUnstored), ',')
		}
	}
	return string(out)
}

// indexedItem is an item with its original index.
type indexedItem[T any] struct {
	index int
	item  T
}

// insertAtIndexes inserts extras, which are sorted by index, into items, each as near to its index
// as possible.
func insertAtIndexes[T any](items []T, extras []indexedItem[T]) []T {
	out := make([]T, 0, len(items)+len(extras))
	for _, extra := range extras {
		n := min(max(extra.index-len(out), 0), len(items))
		out, items = append(append(out, items[:n]...), extra.item), items[n:]
	}
	return append(out, items...)
}

// partitionItems separates the items that are set from those that normalization drops.
func (f *Field) partitionItems(items []Value) (set []Value, unset []indexedItem[Value]) {
	for i, item := range items {
		if f.isSet(item) {
			set = append(set, item)
		} else {
			unset = append(unset, indexedItem[Value]{index: i, item: item})
		}
	}
	return set, unset
}
