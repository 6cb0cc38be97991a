package document

import (
	"reflect"
	"slices"

	"github.com/tiphys-tf/tiphys/internal/fieldpath"
	"github.com/tiphys-tf/tiphys/internal/jsonobject"
)

// FindChangedPaths returns the paths, prefixed with path, at which before and after differ.
// Neither may contain a Null. An empty object equals an absent one.
func FindChangedPaths(before, after any, path fieldpath.Path) (changed fieldpath.Set) {
	beforeMembers, wasObject := before.(jsonobject.Object)
	afterMembers, isObject := after.(jsonobject.Object)
	beforeItems, wasList := before.([]any)
	afterItems, isList := after.([]any)
	switch {
	case (wasObject || isObject) && (wasObject || before == nil) && (isObject || after == nil):
		for _, key := range ListKeys(before, after) {
			changed = append(changed, FindChangedPaths(beforeMembers[key], afterMembers[key], path.AppendKey(key))...)
		}
	case wasList && isList && len(beforeItems) == len(afterItems):
		for index := range beforeItems {
			changed = append(changed, FindChangedPaths(beforeItems[index], afterItems[index], path.AppendIndex(index))...)
		}
	case !reflect.DeepEqual(before, after):
		changed = fieldpath.Set{path}
	}
	return changed
}

// IsSubset reports whether live has every value of declared, comparing scalars as text and lists by index.
func IsSubset(declared, live any) bool {
	switch declared := declared.(type) {
	case jsonobject.Object:
		members, isObject := live.(jsonobject.Object)
		return isObject && !slices.ContainsFunc(ListKeys(declared), func(key string) bool { return !IsSubset(declared[key], members[key]) })
	case []any:
		items, isList := live.([]any)
		return isList && slices.EqualFunc(declared, items, IsSubset)
	default:
		text, isScalar := FormatScalar(declared)
		liveText, isLiveScalar := FormatScalar(live)
		return isScalar && isLiveScalar && text == liveText
	}
}

// ListIndexes returns the indexes from 0 to count-1.
func ListIndexes(count int) []int {
	indexes := make([]int, count)
	for index := range indexes {
		indexes[index] = index
	}
	return indexes
}

// MatchItems returns, for each declared item, the index of the same item in others,
// or -1. It uses each index at most once, and prefers the declared item's own index.
func MatchItems(declared, others []any, isSame func(declared, other any) bool) []int {
	indexes, isUsed := slices.Repeat([]int{-1}, len(declared)), make([]bool, len(others))
	for index := range min(len(declared), len(others)) {
		if isSame(declared[index], others[index]) {
			indexes[index], isUsed[index] = index, true
		}
	}
	for index, item := range declared {
		for offset := 1; offset <= len(others) && indexes[index] < 0; offset++ {
			if other := (index + offset) % len(others); !isUsed[other] && isSame(item, others[other]) {
				indexes[index], isUsed[other] = other, true
			}
		}
	}
	return indexes
}
