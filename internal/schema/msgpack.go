package schema

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/vmihailenco/msgpack/v5"
	"github.com/vmihailenco/msgpack/v5/msgpcode"
)

// unrefinedUnknown is the protocol's extension value for "unknown".
const unrefinedUnknown = "\xd4\x00\x00"

// Unmarshal decodes an object of fs from the protocol's msgpack.
func (fs Fields) Unmarshal(encoded []byte) (Value, error) { return fs.asObject().Unmarshal(encoded) }

// Marshal encodes an object of fs as the protocol's msgpack.
func (fs Fields) Marshal(v Value) ([]byte, error) { return fs.asObject().Marshal(v) }

// Unmarshal decodes a value of f from the protocol's msgpack.
func (f *Field) Unmarshal(encoded []byte) (Value, error) {
	v, err := f.unpack(msgpack.NewDecoder(bytes.NewReader(encoded)))
	if err != nil {
		return Value{}, fmt.Errorf("%w: decoding a value from the CLI: %w", ErrInternal, err)
	}
	return v, nil
}

// Marshal encodes a value of f as the protocol's msgpack.
func (f *Field) Marshal(v Value) ([]byte, error) {
	var encoded bytes.Buffer
	if err := f.pack(msgpack.NewEncoder(&encoded), v); err != nil {
		return nil, fmt.Errorf("%w: encoding a value for the CLI: %w", ErrInternal, err)
	}
	return encoded.Bytes(), nil
}

func (f *Field) unpack(decoder *msgpack.Decoder) (Value, error) {
	code, err := decoder.PeekCode()
	switch {
	case err != nil:
		return Value{}, err
	case code == msgpcode.Nil:
		return Value{}, decoder.DecodeNil()
	case msgpcode.IsExt(code):
		raw, err := decoder.DecodeRaw()
		return Value{kind: unknownValue, text: string(raw)}, err
	}
	switch f.kind {
	case stringKind:
		text, err := decoder.DecodeString()
		return StringValue(text), err
	case boolKind:
		b, err := decoder.DecodeBool()
		return BoolValue(b), err
	case numberKind:
		number, err := decoder.DecodeInterfaceLoose() // an integer, a float, or a string of digits
		return Value{kind: numberValue, text: fmt.Sprint(number)}, err
	case dynamicKind:
		raw, err := decoder.DecodeRaw()
		return EncodedDynamicValue(raw), err
	case listKind, setKind:
		return f.unpackItems(decoder)
	default:
		return f.unpackAttrs(decoder)
	}
}

func (f *Field) unpackItems(decoder *msgpack.Decoder) (Value, error) {
	n, err := decoder.DecodeArrayLen()
	if err != nil || n == 0 && f.hasFlag(block) {
		return Value{}, err
	}
	items := make([]Value, 0, min(n, 1024)) // A malformed input can overstate n.
	for range n {
		item, err := f.elem.unpack(decoder)
		if err != nil {
			return Value{}, err
		}
		items = append(items, item)
	}
	return ListValue(items...), nil
}

func (f *Field) unpackAttrs(decoder *msgpack.Decoder) (Value, error) {
	n, err := decoder.DecodeMapLen()
	if err != nil {
		return Value{}, err
	}
	attrs := map[string]Value{}
	for range n {
		name, err := decoder.DecodeString()
		if err != nil {
			return Value{}, err
		}
		child := f.elem
		if f.kind == objectKind {
			child = f.fields.Find(name)
			if child == nil {
				return Value{}, fmt.Errorf("the attribute %q is not defined", name)
			}
			name = child.name // All values share this string.
		}
		attr, err := child.unpack(decoder)
		if err != nil {
			return Value{}, err
		}
		if !attr.IsNull() || f.kind == mapKind {
			attrs[name] = attr
		}
	}
	return MapValue(attrs), nil
}

func (f *Field) pack(encoder *msgpack.Encoder, v Value) error {
	switch {
	case v.IsNull() && f.hasFlag(block) && f.isList():
		return encoder.EncodeArrayLen(0)
	case v.IsNull():
		return encoder.EncodeNil()
	case v.IsUnknown():
		return msgpack.RawMessage(cmp.Or(v.text, unrefinedUnknown)).EncodeMsgpack(encoder)
	case f.kind == stringKind && v.kind == stringValue:
		return encoder.EncodeString(strings.ToValidUTF8(v.text, "\uFFFD"))
	case f.kind == boolKind && v.kind == boolValue:
		return encoder.EncodeBool(v.AsBool())
	case f.kind == numberKind && v.kind == numberValue:
		return packNumber(encoder, v.text)
	case f.kind == dynamicKind && v.kind == dynamicValue:
		encoded, err := v.dynamic.getEncoded()
		if err != nil {
			return err
		}
		return msgpack.RawMessage(encoded).EncodeMsgpack(encoder)
	case f.isList() && v.kind == listValue:
		return packArray(encoder, v.items, f.elem.pack)
	case f.kind == mapKind && v.kind == mapValue:
		return packMap(encoder, v.attrs, f.elem.pack)
	case f.kind == objectKind && v.kind == mapValue:
		return f.packObject(encoder, v)
	}
	return fmt.Errorf("the value of %s is not of type %s", f.name, f.formatType())
}

func packNumber(encoder *msgpack.Encoder, digits string) error {
	if n, err := strconv.ParseInt(digits, 10, 64); err == nil {
		return encoder.EncodeInt(n)
	}
	return encoder.EncodeString(digits)
}

func packArray[T any](encoder *msgpack.Encoder, items []T, pack func(*msgpack.Encoder, T) error) error {
	err := encoder.EncodeArrayLen(len(items))
	for i := 0; i < len(items) && err == nil; i++ {
		err = pack(encoder, items[i])
	}
	return err
}

func packMap[T any](encoder *msgpack.Encoder, entries map[string]T, pack func(*msgpack.Encoder, T) error) error {
	err := encoder.EncodeMapLen(len(entries))
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		err = cmp.Or(err, encoder.EncodeString(key), pack(encoder, entries[key]))
	}
	return err
}

func (f *Field) packObject(encoder *msgpack.Encoder, v Value) error {
	err := encoder.EncodeMapLen(len(f.fields))
	for _, child := range f.fields {
		err = cmp.Or(err, encoder.EncodeString(child.name), child.pack(encoder, v.attrs[child.name]))
	}
	return err
}

// marshalSortedItems returns the encoded items of set in a canonical order.
func (f *Field) marshalSortedItems(set Value) []string {
	items := make([]string, len(set.items))
	for i, item := range set.items {
		encoded, _ := f.elem.Marshal(item) // Sending the value reports the error.
		items[i] = string(encoded)
	}
	slices.Sort(items)
	return items
}
