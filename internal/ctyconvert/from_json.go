package ctyconvert

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"

	"github.com/zclconf/go-cty/cty"

	"github.com/tiphys-tf/tiphys/internal/kube/document"
	"github.com/tiphys-tf/tiphys/internal/kube/openapi"
)

// FromJSON returns doc as a value with the type that s describes. It never fails:
// a part that contradicts s gets a type derived from its content.
func FromJSON(s *openapi.Schema, doc any) cty.Value { return convertValue(s, doc, map[any]cty.Value{}) }

// convertValue shares equal free-form numbers through numbers, since each takes over 100 bytes.
func convertValue(s *openapi.Schema, doc any, numbers map[any]cty.Value) cty.Value {
	if t, ok := findCommonType(s, []any{doc}); ok {
		return buildValue(t, doc)
	}
	if doc == nil && s.Kind() == openapi.Struct {
		doc = map[string]any{}
	}
	switch doc := doc.(type) {
	case map[string]any:
		members := document.MapMembers(doc, func(name string, member any) cty.Value { return convertValue(s.Member(name), member, numbers) })
		if s.Kind() == openapi.Struct {
			for name, field := range s.Fields {
				if _, isPresent := doc[name]; !isPresent {
					members[name] = convertValue(field, nil, numbers)
				}
			}
		}
		return cty.ObjectVal(members)
	case []any:
		return cty.TupleVal(document.MapItems(doc, func(_ int, item any) cty.Value { return convertValue(s.Item(), item, numbers) }))
	case int64, json.Number:
		if _, isCached := numbers[doc]; !isCached {
			numbers[doc] = FromScalar(doc)
		}
		return numbers[doc]
	default:
		return FromScalar(doc)
	}
}

// findCommonType returns the smallest type for all of docs, which are the
// values of one field in each item of the enclosing lists.
func findCommonType(s *openapi.Schema, docs []any) (cty.Type, bool) {
	if !s.IsUniform() {
		return cty.NilType, false
	}
	docs = slices.DeleteFunc(docs, func(doc any) bool { return doc == nil })
	switch s.Kind() {
	case openapi.Struct:
		return findStructType(s, docs)
	case openapi.List, openapi.Map:
		return findCollectionType(s, docs)
	case openapi.Number:
		return cty.Number, isTrueForAll(docs, func(doc any) bool { return FromScalar(doc).Type() == cty.Number })
	case openapi.Bool:
		return cty.Bool, isTrueForAll(docs, func(doc any) bool { return FromScalar(doc).Type() == cty.Bool })
	default:
		return cty.String, isTrueForAll(docs, document.IsScalar)
	}
}

func isTrueForAll(docs []any, predicate func(any) bool) bool {
	return !slices.ContainsFunc(docs, func(doc any) bool { return !predicate(doc) })
}

func findStructType(s *openapi.Schema, docs []any) (cty.Type, bool) {
	fieldValues := map[string][]any{}
	for _, doc := range docs {
		members, ok := doc.(map[string]any)
		if !ok {
			return cty.NilType, false
		}
		for name, member := range members {
			if !s.HasField(name) {
				return cty.NilType, false
			}
			fieldValues[name] = append(fieldValues[name], member)
		}
	}
	types := make(map[string]cty.Type, len(s.Fields))
	for name, field := range s.Fields {
		var ok bool
		if types[name], ok = findCommonType(field, fieldValues[name]); !ok {
			return cty.NilType, false
		}
	}
	return cty.Object(types), true
}

func findCollectionType(s *openapi.Schema, docs []any) (cty.Type, bool) {
	elem, newCollectionType := s.Item(), cty.List
	if s.Kind() == openapi.Map {
		elem, newCollectionType = s.Member(""), cty.Map
	}
	if len(docs) == 0 && elem.Kind() == openapi.Struct {
		return cty.DynamicPseudoType, true
	}
	var elems []any
	for _, doc := range docs {
		if items, ok := doc.([]any); ok && s.Kind() == openapi.List {
			elems = append(elems, items...)
		} else if members, ok := doc.(map[string]any); ok && s.Kind() == openapi.Map {
			elems = slices.AppendSeq(elems, maps.Values(members))
		} else {
			return cty.NilType, false
		}
	}
	t, ok := findCommonType(elem, elems)
	return newCollectionType(t), ok
}

// buildValue returns doc as a value of exactly type t, with null for each part of another type.
func buildValue(t cty.Type, doc any) cty.Value {
	members, isObject := doc.(map[string]any)
	items, isList := doc.([]any)
	switch {
	case t.IsObjectType():
		return cty.ObjectVal(document.MapMembers(t.AttributeTypes(), func(name string, field cty.Type) cty.Value { return buildValue(field, members[name]) }))
	case t.IsMapType() && isObject:
		return newMapOrObject(t, document.MapMembers(members, func(_ string, member any) cty.Value { return buildValue(t.ElementType(), member) }))
	case isList && (t.IsListType() || t.IsTupleType() && len(items) == t.Length()):
		return NewListOrTuple(t, document.MapItems(items, func(index int, item any) cty.Value { return buildValue(GetItemType(t, index), item) }))
	default:
		return ConvertScalar(t, doc)
	}
}

// ConvertScalar returns a JSON scalar converted to the primitive type t, or a null of type t.
func ConvertScalar(t cty.Type, doc any) cty.Value {
	kind := openapi.FreeForm
	switch {
	case doc == nil:
	case t == cty.String:
		kind = openapi.String
	case t == cty.Number:
		kind = openapi.Number
	case t == cty.Bool:
		kind = openapi.Bool
	}
	if converted, ok := openapi.ConvertScalar(kind, doc); ok {
		return FromScalar(converted)
	}
	return cty.NullVal(t)
}

// FromScalar returns a JSON scalar as a value, or a null for anything else.
func FromScalar(doc any) cty.Value {
	switch doc := doc.(type) {
	case string:
		return cty.StringVal(doc)
	case bool:
		return cty.BoolVal(doc)
	case int64:
		return cty.NumberIntVal(doc)
	case float64:
		// Parsed from text, so that 0.1 equals the 0.1 of a configuration.
		return FromScalar(json.Number(strconv.FormatFloat(doc, 'g', -1, 64)))
	case json.Number:
		if n, err := cty.ParseNumberVal(string(doc)); err == nil {
			return n
		}
	}
	return cty.NullVal(cty.DynamicPseudoType)
}
