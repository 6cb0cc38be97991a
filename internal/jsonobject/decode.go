package jsonobject

import (
	jsonv1 "encoding/json"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"strconv"
	"sync"
)

// getOptions returns the behavior of encoding/json, except that names are
// case-sensitive and an integer in an interface is an int64, as in Kubernetes.
var getOptions = sync.OnceValue(func() json.Options {
	return json.JoinOptions(jsonv1.DefaultOptionsV1(), json.MatchCaseInsensitiveNames(false),
		json.WithUnmarshalers(json.UnmarshalFromFunc(func(decoder *jsontext.Decoder, value *any) (err error) {
			*value, err = decodeValue(decoder)
			return err
		})))
})

// Unmarshal is json.Unmarshal without the loss of an integer's digits.
func Unmarshal[T any](data []byte, out *T) error { return json.Unmarshal(data, out, getOptions()) }

// UnmarshalDecode is Unmarshal for the next value of a stream.
func UnmarshalDecode[T any](decoder *jsontext.Decoder, out *T) error {
	return json.UnmarshalDecode(decoder, out, getOptions())
}

func decodeValue(decoder *jsontext.Decoder) (any, error) {
	token, err := decoder.ReadToken()
	if err != nil {
		return nil, err
	}
	switch token.Kind() {
	case '{':
		object := Object{}
		for err == nil && decoder.PeekKind() != '}' {
			if token, err = decoder.ReadToken(); err == nil {
				key := token.String()
				object[key], err = decodeValue(decoder)
			}
		}
		return object, readEnd(decoder, err)
	case '[':
		array := []any{}
		for err == nil && decoder.PeekKind() != ']' {
			var item any
			item, err = decodeValue(decoder)
			array = append(array, item)
		}
		return array, readEnd(decoder, err)
	case '0':
		if integer, err := strconv.ParseInt(token.String(), 10, 64); err == nil {
			return integer, nil
		}
		return strconv.ParseFloat(token.String(), 64)
	case '"':
		return token.String(), nil
	case 'n':
		return nil, nil
	}
	return token.Bool(), nil
}

// readEnd consumes the closing delimiter of an object or array, unless err has ended it.
func readEnd(decoder *jsontext.Decoder, err error) error {
	if err == nil {
		_, err = decoder.ReadToken()
	}
	return err
}
