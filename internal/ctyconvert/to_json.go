package ctyconvert

import (
	"encoding/json"
	"math/big"
	"strconv"

	"github.com/zclconf/go-cty/cty"

	"github.com/tiphys-tf/tiphys/internal/kube/document"
)

// ToJSON returns v as a JSON document, without its nulls and with document.Unknown
// for each part that is not yet known.
func ToJSON(v cty.Value) any { return convertToJSON(v, nil) }

// ToJSONWithNulls is ToJSON with document.Null for each null.
func ToJSONWithNulls(v cty.Value) any { return convertToJSON(v, document.Null{}) }

// ToObject is ToJSON for a known object or map. It returns nil for any other value.
func ToObject(v cty.Value) map[string]any {
	object, _ := ToJSON(v).(map[string]any)
	return object
}

func convertToJSON(v cty.Value, null any) any {
	switch t := v.Type(); {
	case !v.IsKnown():
		return document.Unknown{}
	case v.IsNull():
		return null
	case t == cty.String:
		return v.AsString()
	case t == cty.Bool:
		return v.True()
	case t == cty.Number:
		return convertNumber(v.AsBigFloat())
	case HasMembers(t):
		members := map[string]any{}
		for key, member := range v.Elements() {
			if converted := convertToJSON(member, null); converted != nil {
				members[key.AsString()] = converted
			}
		}
		return members
	case t.IsSetType() && !v.IsWhollyKnown(): // neither its order nor its length is known
		return document.Unknown{}
	default:
		items := make([]any, 0, v.LengthInt())
		for _, item := range v.Elements() {
			if converted := convertToJSON(item, null); converted != nil {
				items = append(items, converted)
			}
		}
		return items
	}
}

// convertNumber returns a json.Number if neither int64 nor float64 has the digits
// of n. A string field keeps those digits, and a numeric one checks them.
func convertNumber(n *big.Float) any {
	const maxBinaryExponent = 4096 // bounds the length of the text
	if integer, accuracy := n.Int64(); accuracy == big.Exact {
		return integer
	}
	if exponent := n.MantExp(nil); n.IsInf() || max(exponent, -exponent) > maxBinaryExponent {
		return json.Number(n.Text('x', -1))
	}
	rounded, _ := n.Float64()
	if text := n.Text('f', -1); text != strconv.FormatFloat(rounded, 'f', -1, 64) {
		return json.Number(text)
	}
	return rounded
}
