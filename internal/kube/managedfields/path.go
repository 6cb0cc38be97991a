package managedfields

import (
	"slices"

	"sigs.k8s.io/structured-merge-diff/v7/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v7/value"

	"github.com/tiphys-tf/tiphys/internal/kube"
)

// Path names a field as managedFields does: a list item by its key fields or its value.
type Path = fieldpath.Path

// AppendKeys returns the path through the given keys of objects below path, which may be nil.
func AppendKeys(path Path, keys ...string) Path {
	path = slices.Clip(path)
	for _, key := range keys {
		path = append(path, fieldpath.FieldNameElement(key))
	}
	return path
}

// AppendItem returns the path to an item of the list at path. Without keyFields, the list is a set.
func AppendItem(path Path, keyFields []string, item any) Path {
	if len(keyFields) == 0 {
		return append(slices.Clip(path), fieldpath.ValueElement(value.NewValueInterface(item)))
	}
	members, _ := item.(kube.Object)
	var key value.FieldList
	for _, name := range keyFields {
		if members[name] != nil {
			key = append(key, value.Field{Name: name, Value: value.NewValueInterface(members[name])})
		}
	}
	key.Sort()
	return append(slices.Clip(path), fieldpath.PathElement{Key: &key})
}

// SelectDeclared returns the entry's fields that exist in document.
func (e *Entry) SelectDeclared(document kube.Object) *fieldpath.Set {
	declared := fieldpath.NewSet()
	for path := range e.Fields.All() {
		if containsPath(document, path) {
			declared.Insert(path)
		}
	}
	return declared
}

func containsPath(document any, path Path) bool {
	if len(path) == 0 {
		return true
	}
	if name := path[0].FieldName; name != nil {
		members, _ := document.(kube.Object)
		member, exists := members[*name]
		return exists && containsPath(member, path[1:])
	}
	items, _ := document.([]any)
	return slices.ContainsFunc(items, func(item any) bool { return matchesItem(path[0], item) && containsPath(item, path[1:]) })
}

// matchesItem accepts an item that omits a key field with a default, such as the protocol of a port.
func matchesItem(element fieldpath.PathElement, item any) bool {
	if element.Key == nil {
		return element.Value != nil && value.Equals(*element.Value, value.NewValueInterface(item))
	}
	members, _ := item.(kube.Object)
	return !slices.ContainsFunc(*element.Key, func(field value.Field) bool {
		return members[field.Name] != nil && !value.Equals(field.Value, value.NewValueInterface(members[field.Name]))
	})
}
