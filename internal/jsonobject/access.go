package jsonobject

import (
	"maps"
	"reflect"
)

// Object is a JSON object. It is an alias, so that a type switch matches nested objects too.
type Object = map[string]any

// Get returns the value at path.
func Get[T any](object Object, path ...string) T {
	var value any = object
	for _, key := range path {
		parent, _ := value.(Object)
		value = parent[key]
	}
	typed, _ := value.(T)
	return typed
}

// GetString returns the string at path.
func GetString(object Object, path ...string) string { return Get[string](object, path...) }

// GetObject returns the object at path, not a copy.
func GetObject(object Object, path ...string) Object { return Get[Object](object, path...) }

// GetObjects returns the objects in the array at path, not copies.
func GetObjects(object Object, path ...string) []Object { return getItems[Object](object, path) }

// GetStrings returns the strings in the array at path.
func GetStrings(object Object, path ...string) []string { return getItems[string](object, path) }

func getItems[T any](object Object, path []string) (items []T) {
	for _, item := range Get[[]any](object, path...) {
		if typed, ok := item.(T); ok {
			items = append(items, typed)
		}
	}
	return items
}

// EnsureObject is GetObject, but first creates the objects that path lacks.
func EnsureObject(object Object, path ...string) Object {
	for _, key := range path {
		if GetObject(object, key) == nil {
			object[key] = Object{}
		}
		object = GetObject(object, key)
	}
	return object
}

// IsSet reports whether the value at path is anything but null, "", false or 0.
func IsSet(object Object, path ...string) bool {
	value := Get[any](object, path...)
	return value != nil && !reflect.ValueOf(value).IsZero()
}

// IsEmpty reports whether value is null, "", false, 0, [] or {}.
func IsEmpty(value any) bool {
	switch value := value.(type) {
	case []any:
		return len(value) == 0
	case Object:
		return len(value) == 0
	}
	return value == nil || reflect.ValueOf(value).IsZero()
}

// OmitKeys returns a shallow copy of object without keys.
func OmitKeys(object Object, keys ...string) Object {
	result := maps.Clone(object)
	for _, key := range keys {
		delete(result, key)
	}
	return result
}

// Clone returns a shallow copy of object. Unlike maps.Clone, it never returns nil.
func Clone(object Object) Object {
	clone := make(Object, len(object))
	maps.Copy(clone, object)
	return clone
}
