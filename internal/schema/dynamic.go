package schema

import (
	"fmt"
	"slices"
	"sync"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/msgpack"
)

// dynamic is the content of a Dynamic field. It is converted lazily, at most once in each direction.
type dynamic struct {
	getEncoded func() ([]byte, error)
	getDecoded func() (cty.Value, error)
}

// CtyValue wraps value for a Dynamic field.
func CtyValue(value cty.Value) Value {
	return Value{kind: dynamicValue, dynamic: &dynamic{
		getEncoded: sync.OnceValues(func() ([]byte, error) { return msgpack.Marshal(value, cty.DynamicPseudoType) }),
		getDecoded: func() (cty.Value, error) { return value, nil },
	}}
}

// EncodedDynamicValue wraps the protocol's encoding of a Dynamic field: a msgpack pair of its
// type, as JSON, and its content.
func EncodedDynamicValue(encoded []byte) Value {
	return Value{kind: dynamicValue, dynamic: &dynamic{
		getEncoded: func() ([]byte, error) { return encoded, nil },
		getDecoded: sync.OnceValues(func() (cty.Value, error) { return decodeDynamic(encoded) }),
	}}
}

// AsCty decodes the value of a Dynamic field. IsNull and IsUnknown do not detect a typed null or
// unknown; the result of AsCty does.
func (v Value) AsCty() (cty.Value, error) {
	switch v.kind {
	case nullValue:
		return cty.NullVal(cty.DynamicPseudoType), nil
	case unknownValue:
		return cty.DynamicVal, nil
	case dynamicValue:
		return v.dynamic.getDecoded()
	default:
		return cty.NilVal, fmt.Errorf("%w: the value is not dynamic", ErrInternal)
	}
}

// EncodeDynamic returns the encoding of a Dynamic field's value, or nil. Equal values have equal bytes.
func (v Value) EncodeDynamic() []byte {
	if v.dynamic == nil {
		return nil
	}
	encoded, _ := v.dynamic.getEncoded() // Marshal reports the error when the value is sent.
	return encoded
}

// HasDynamic reports whether fs contains a Dynamic field.
func (fs Fields) HasDynamic() bool {
	return slices.ContainsFunc(fs, func(f *Field) bool { return f.kind == dynamicKind })
}
