package schema

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/tiphys-tf/tiphys/internal/jsonobject"
)

// ParseState parses the JSON of a stored resource, with json.Number for numbers.
func ParseState(stored []byte) (jsonobject.Object, error) {
	decoder := json.NewDecoder(bytes.NewReader(stored))
	decoder.UseNumber()
	var state jsonobject.Object
	if err := decoder.Decode(&state); err != nil {
		return nil, fmt.Errorf("the stored state is not a JSON object: %w", err)
	}
	return state, nil
}

// DecodeState converts the result of ParseState without normalizing it. Undefined attributes are
// dropped, and missing ones are null.
func (fs Fields) DecodeState(state jsonobject.Object) (Value, error) {
	return fs.asObject().decodeState(state)
}

func (f *Field) decodeState(stored any) (Value, error) {
	switch stored := stored.(type) {
	case nil:
		return Value{}, nil
	case []any:
		if f.isList() {
			return f.decodeStateItems(stored)
		}
	case jsonobject.Object:
		if f.kind == dynamicKind {
			return decodeStateDynamic(stored)
		}
		if f.kind == objectKind || f.kind == mapKind {
			return f.decodeStateAttrs(stored)
		}
	default:
		if number, ok := stored.(json.Number); ok && f.kind == numberKind {
			return Value{kind: numberValue, text: number.String()}, nil
		}
		// Older schema versions stored some numbers and bools as strings, and the reverse.
		if v := (&Field{kind: f.kind}).decodeScalar(stored); !v.IsNull() || stored == "" {
			return v, nil
		}
	}
	return Value{}, fmt.Errorf("the stored value of %s is not of type %s", f.name, f.formatType())
}

func (f *Field) decodeStateItems(stored []any) (v Value, err error) {
	items := make([]Value, len(stored))
	for i, entry := range stored {
		if items[i], err = f.elem.decodeState(entry); err != nil {
			return Value{}, err
		}
		if f.hasFlag(block) {
			items[i] = items[i].Or(MapValue(nil)) // A block item is never null.
		}
	}
	return ListValue(items...), nil
}

func (f *Field) decodeStateAttrs(stored jsonobject.Object) (v Value, err error) {
	attrs := make(map[string]Value, len(stored))
	for name, entry := range stored {
		child := f.elem
		if f.kind == objectKind {
			if child = f.fields.Find(name); child == nil || entry == nil {
				continue
			}
		}
		if attrs[name], err = child.decodeState(entry); err != nil {
			return Value{}, err
		}
	}
	return MapValue(attrs), nil
}

// decodeStateDynamic converts the content without its type: only the outermost value is wrapped
// with one, and msgpack has the same structure as JSON below that.
func decodeStateDynamic(stored jsonobject.Object) (Value, error) {
	var encoded bytes.Buffer
	err := packJSON(msgpack.NewEncoder(&encoded), []any{[]byte(marshalJSON(stored["type"])), stored["value"]})
	return EncodedDynamicValue(encoded.Bytes()), err
}

func packJSON(encoder *msgpack.Encoder, stored any) error {
	switch stored := stored.(type) {
	case json.Number:
		return packNumber(encoder, stored.String())
	case []any:
		return packArray(encoder, stored, packJSON)
	case jsonobject.Object:
		return packMap(encoder, stored, packJSON)
	}
	return encoder.Encode(stored)
}
