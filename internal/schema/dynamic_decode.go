package schema

import (
	"bytes"
	"encoding/json"
	"errors"

	"github.com/vmihailenco/msgpack/v5"
	"github.com/zclconf/go-cty/cty"
	ctymsgpack "github.com/zclconf/go-cty/cty/msgpack"

	"github.com/tiphys-tf/tiphys/internal/jsonobject"
)

var errMalformedType = errors.New("a dynamic value has a malformed type")

// decodeDynamic parses the type in one pass. go-cty (Type.UnmarshalJSON) parses it again at each
// level of nesting, which costs several times as much as decoding the value.
func decodeDynamic(encoded []byte) (cty.Value, error) {
	reader := bytes.NewReader(encoded)
	decoder := msgpack.NewDecoder(reader)
	if n, err := decoder.DecodeArrayLen(); err != nil || n != 2 { // an untyped null or unknown, or an error that go-cty reports
		return ctymsgpack.Unmarshal(encoded, cty.DynamicPseudoType)
	}
	text, err := decoder.DecodeBytes()
	if err != nil {
		return cty.NilVal, err
	}
	var typeJSON any
	if err := json.Unmarshal(text, &typeJSON); err != nil {
		return cty.NilVal, err
	}
	t, err := parseType(typeJSON)
	if err != nil {
		return cty.NilVal, err
	}
	return ctymsgpack.Unmarshal(encoded[len(encoded)-reader.Len():], t)
}

// parseType accepts the name of a primitive type, or a pair of a kind and its element or attribute types.
func parseType(typeJSON any) (cty.Type, error) {
	switch typeJSON {
	case "string":
		return cty.String, nil
	case "number":
		return cty.Number, nil
	case "bool":
		return cty.Bool, nil
	case "dynamic":
		return cty.DynamicPseudoType, nil
	}
	pair, _ := typeJSON.([]any)
	if len(pair) < 2 {
		return cty.NilType, errMalformedType
	}
	switch pair[0] {
	case "list":
		return parseCollectionType(cty.List, pair[1])
	case "set":
		return parseCollectionType(cty.Set, pair[1])
	case "map":
		return parseCollectionType(cty.Map, pair[1])
	case "object":
		return parseObjectType(pair[1])
	case "tuple":
		return parseTupleType(pair[1])
	}
	return cty.NilType, errMalformedType
}

func parseCollectionType(newCollection func(cty.Type) cty.Type, typeJSON any) (cty.Type, error) {
	elem, err := parseType(typeJSON)
	return newCollection(elem), err
}

func parseObjectType(typeJSON any) (t cty.Type, err error) {
	members, ok := typeJSON.(jsonobject.Object)
	if !ok {
		return t, errMalformedType
	}
	types := make(map[string]cty.Type, len(members))
	for name, member := range members {
		if types[name], err = parseType(member); err != nil {
			return t, err
		}
	}
	return cty.Object(types), nil
}

func parseTupleType(typeJSON any) (t cty.Type, err error) {
	items, ok := typeJSON.([]any)
	if !ok && typeJSON != nil { // go-cty writes null for some empty tuples
		return t, errMalformedType
	}
	types := make([]cty.Type, len(items))
	for i, item := range items {
		if types[i], err = parseType(item); err != nil {
			return t, err
		}
	}
	return cty.Tuple(types), nil
}
