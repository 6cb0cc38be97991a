package openapi_test

import (
	"encoding/json"
	"testing"

	"github.com/tiphys-tf/tiphys/internal/kube/openapi"
)

func TestConvertScalar(t *testing.T) {
	for _, c := range []struct {
		kind openapi.Kind
		// expected is nil if the input is rejected.
		input, expected any
	}{
		{openapi.Number, "9223372036854775807", int64(9223372036854775807)},
		{openapi.Number, "9223372036854775808", nil},
		{openapi.Number, "1e21", 1e21},
		{openapi.Number, "1e400", nil},
		{openapi.Number, "1e-400", nil},
		{openapi.Number, "NaN", nil},
		{openapi.Number, json.Number("0.33333333333333333333333"), 1.0 / 3},
		{openapi.String, json.Number("9223372036854775808"), "9223372036854775808"},
		{openapi.IntOrString, "80", int64(80)},
		{openapi.IntOrString, "007", "007"},
		{openapi.Bool, "NO", false},
		{openapi.Bool, "on", true},
		{openapi.Bool, "maybe", nil},
	} {
		if actual, ok := openapi.ConvertScalar(c.kind, c.input); ok != (c.expected != nil) || ok && actual != c.expected {
			t.Errorf("ConvertScalar(%d, %#v) = %#v, %t; expected %#v", c.kind, c.input, actual, ok, c.expected)
		}
	}
}
