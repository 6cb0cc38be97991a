package document

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strconv"

	"github.com/tiphys-tf/tiphys/internal/fieldpath"
	"github.com/tiphys-tf/tiphys/internal/jsonobject"
)

// Unknown represents a value that is not known until apply.
type Unknown struct{}

// Null represents an explicit null, since nil means that a field is absent.
type Null struct{}

// IsUnknown reports whether v is Unknown.
func IsUnknown(v any) bool { return v == Unknown{} }

// IsNull reports whether v is an explicit null.
func IsNull(v any) bool { return v == Null{} }

// ContainsUnknown reports whether doc or any value in it is Unknown.
func ContainsUnknown(doc any) bool {
	switch doc := doc.(type) {
	case jsonobject.Object:
		for _, member := range doc {
			if ContainsUnknown(member) {
				return true
			}
		}
	case []any:
		return slices.ContainsFunc(doc, ContainsUnknown)
	}
	return IsUnknown(doc)
}

// GetMember returns the member key of object: Null if it is null, and nil if it is absent.
func GetMember(object any, key string) any {
	members, _ := object.(jsonobject.Object)
	member, exists := members[key]
	if exists && member == nil {
		return Null{}
	}
	return member
}

// ListKeys returns the sorted keys of all docs that are objects, without duplicates.
func ListKeys(docs ...any) (keys []string) {
	for _, doc := range docs {
		members, _ := doc.(jsonobject.Object)
		keys = slices.AppendSeq(keys, maps.Keys(members))
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// GetItems returns the items of list, or nil if it is not a list.
func GetItems(list any) []any {
	items, _ := list.([]any)
	return items
}

// GetItem returns the existing item of list at index: Null if it is null.
func GetItem(list any, index int) any { return cmp.Or(GetItems(list)[index], any(Null{})) }

// GetName returns the member "name" of item, or "" if that is not a string.
func GetName(item any) string {
	name, _ := GetMember(item, "name").(string)
	return name
}

// IsComposite reports whether v is an object or a list.
func IsComposite(v any) bool {
	_, isObject := v.(jsonobject.Object)
	_, isList := v.([]any)
	return isObject || isList
}

// FormatScalar formats a string, number or boolean as Terraform does. It returns false for any other value.
func FormatScalar(v any) (string, bool) {
	switch v := v.(type) {
	case string:
		return v, true
	case bool:
		return strconv.FormatBool(v), true
	case int64:
		return strconv.FormatInt(v, 10), true
	case float64:
		return strconv.FormatFloat(v, 'f', -1, 64), true
	case json.Number:
		return string(v), true
	default:
		return "", false
	}
}

// IsScalar reports whether v is a string, a number or a boolean.
func IsScalar(v any) bool {
	_, ok := FormatScalar(v)
	return ok
}

// Walk calls visit with doc at path and then, if visit returns true, walks its members or items in order.
func Walk(doc any, path fieldpath.Path, visit func(fieldpath.Path, any) bool) {
	if !visit(path, doc) {
		return
	}
	members, _ := doc.(jsonobject.Object)
	for _, key := range ListKeys(doc) {
		Walk(members[key], path.AppendKey(key), visit)
	}
	for index, item := range GetItems(doc) {
		Walk(item, path.AppendIndex(index), visit)
	}
}

// MapMembers returns a new map with the result of convert for each of members.
func MapMembers[T, U any](members map[string]T, convert func(string, T) U) map[string]U {
	converted := make(map[string]U, len(members))
	for key, member := range members {
		converted[key] = convert(key, member)
	}
	return converted
}

// MapItems returns a new slice with the result of convert for each of items.
func MapItems[T, U any](items []T, convert func(int, T) U) []U {
	converted := make([]U, len(items))
	for index, item := range items {
		converted[index] = convert(index, item)
	}
	return converted
}

// DropNulls returns a copy of doc without its Nulls, except those below the paths in freeForm.
func DropNulls(doc jsonobject.Object, freeForm fieldpath.Set) jsonobject.Object {
	if doc == nil {
		return nil
	}
	members := make(jsonobject.Object, len(doc))
	for key, member := range doc {
		if !IsNull(member) {
			members[key] = dropNestedNulls(member, freeForm.DescendKey(key))
		}
	}
	return members
}

func dropNestedNulls(v any, freeForm fieldpath.Set) any {
	if freeForm.HasRoot() {
		return v
	}
	switch v := v.(type) {
	case jsonobject.Object:
		return DropNulls(v, freeForm)
	case []any:
		items := make([]any, 0, len(v))
		for index, item := range v {
			if !IsNull(item) {
				items = append(items, dropNestedNulls(item, freeForm.DescendIndex(index)))
			}
		}
		return items
	default:
		return v
	}
}

// ReplaceWithNil returns a copy of doc with nil for each marker, which is Null{} or Unknown{}.
func ReplaceWithNil[T any](doc T, marker any) T {
	replaced, _ := replaceNested(doc, marker).(T) // only a marker changes its type
	return replaced
}

func replaceNested(v, marker any) any {
	switch v := v.(type) {
	case jsonobject.Object:
		return MapMembers(v, func(_ string, member any) any { return replaceNested(member, marker) })
	case []any:
		return MapItems(v, func(_ int, item any) any { return replaceNested(item, marker) })
	}
	if v == marker {
		return nil
	}
	return v
}
