package schema

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/tiphys-tf/tiphys/internal/jsonobject"
)

// Codec converts a scalar between Terraform and JSON. Two values are equivalent if they have the
// same encoding.
type Codec struct {
	// Encode receives a known scalar. Its error is the field's validation error.
	Encode func(Value) (any, error)
	// Decode receives non-null JSON. If Decode is nil, the field's type determines the conversion.
	Decode func(any) Value
}

var errNotInteger = errors.New("must be a whole number")

// IntString declares a string that is an integer in JSON.
func IntString(name, doc string) *Field {
	return String(name, doc).WithCodec(Codec{Encode: encodeInt})
}

func encodeInt(v Value) (any, error) {
	n, err := strconv.ParseInt(strings.TrimSpace(v.text), 10, 64)
	if err != nil {
		return nil, errNotInteger
	}
	return n, nil
}

// IntOrString declares a string that is sent as an integer if it parses as one.
func IntOrString(name, doc string) *Field {
	return String(name, doc).WithCodec(Codec{Encode: func(v Value) (any, error) {
		if n, err := encodeInt(v); err == nil {
			return n, nil
		}
		return v.text, nil
	}})
}

// Base64 declares a string that is base64 in JSON.
func Base64(name, doc string) *Field {
	return String(name, doc).WithCodec(Codec{
		Encode: func(v Value) (any, error) { return base64.StdEncoding.EncodeToString([]byte(v.text)), nil },
		Decode: func(live any) Value {
			text, err := base64.StdEncoding.DecodeString(formatJSON(live))
			if err != nil {
				return Value{}
			}
			return StringValue(strings.ToValidUTF8(string(text), "\uFFFD"))
		},
	})
}

// JSON declares a string that contains free-form JSON.
func JSON(name, doc string) *Field {
	return String(name, doc).WithCodec(Codec{
		Encode: func(v Value) (any, error) { return ParseJSON(v.text) },
		Decode: func(live any) Value { return StringValue(marshalJSON(live)) },
	})
}

// ParseJSON parses JSON from a configuration, without losing the digits of integers.
func ParseJSON(text string) (any, error) {
	var parsed any
	if err := jsonobject.Unmarshal([]byte(strings.TrimPrefix(text, "\uFEFF")), &parsed); err != nil {
		return nil, fmt.Errorf("must be JSON, as jsonencode() writes it (for YAML, use jsonencode(yamldecode(...))): %w", err)
	}
	return parsed, nil
}

// formatJSON returns a string unchanged, and any other value as JSON text.
func formatJSON(live any) string {
	if text, ok := live.(string); ok {
		return text
	}
	return marshalJSON(live)
}

func marshalJSON(live any) string {
	text, _ := json.Marshal(live) // A value that was parsed from JSON always marshals.
	return string(text)
}

// encodeScalar returns the JSON of a known scalar.
func (f *Field) encodeScalar(v Value) (any, error) {
	switch {
	case f.codec != nil && v.text != "":
		return f.codec.Encode(v)
	case f.kind == numberKind:
		return encodeInt(v)
	case f.kind == boolKind:
		return v.AsBool(), nil
	}
	return v.text, nil
}

// decodeScalar converts live JSON. It returns null for a value that does not fit the field's type.
func (f *Field) decodeScalar(live any) Value {
	switch {
	case live == nil:
		return Value{}
	case f.codec != nil && f.codec.Decode != nil:
		return f.codec.Decode(live)
	case f.kind == stringKind:
		return StringValue(formatJSON(live))
	case f.kind == boolKind:
		if b, err := strconv.ParseBool(formatJSON(live)); err == nil {
			return BoolValue(b)
		}
	case f.kind == numberKind:
		if n, err := strconv.ParseInt(formatJSON(live), 10, 64); err == nil {
			return IntValue(n)
		}
	}
	return Value{}
}

// getZeroValue returns the value for SendZeroValue and ReadZeroValue, which is null for an object.
func (f *Field) getZeroValue() Value {
	switch f.kind {
	case stringKind:
		return StringValue("")
	case numberKind:
		return IntValue(0)
	case boolKind:
		return BoolValue(false)
	case listKind, setKind:
		return ListValue()
	case mapKind:
		return MapValue(nil)
	default:
		return Value{}
	}
}
