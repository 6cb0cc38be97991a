package schema_test

import (
	"testing"

	"github.com/vmihailenco/msgpack/v5"
	"github.com/zclconf/go-cty/cty"
	ctymsgpack "github.com/zclconf/go-cty/cty/msgpack"

	"github.com/tiphys-tf/tiphys/internal/schema"
)

func TestDynamicValuesRoundTrip(t *testing.T) {
	t.Parallel()
	text := cty.StringVal("a")
	values := []cty.Value{
		text, cty.NumberFloatVal(1.5), cty.True,
		cty.NullVal(cty.DynamicPseudoType), cty.DynamicVal,
		cty.NullVal(cty.List(cty.Number)), cty.UnknownVal(cty.Map(cty.Bool)),
		cty.EmptyObjectVal, cty.EmptyTupleVal, cty.NullVal(cty.Tuple(nil)),
		cty.SetVal([]cty.Value{text}), cty.ListValEmpty(cty.DynamicPseudoType),
	}
	for _, v := range values {
		values = append(values, cty.ObjectVal(map[string]cty.Value{
			"<é>": cty.TupleVal([]cty.Value{v, text}), "list": cty.ListVal([]cty.Value{v}), "map": cty.MapVal(map[string]cty.Value{"k": v}),
		}))
	}
	for _, expected := range values {
		encoded, err := ctymsgpack.Marshal(expected, cty.DynamicPseudoType)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := schema.EncodedDynamicValue(encoded).AsCty(); err != nil || !got.RawEquals(expected) {
			t.Errorf("%#v was decoded as %#v, %v", expected, got, err)
		}
	}
}

func TestMalformedTypesAreErrors(t *testing.T) {
	t.Parallel()
	for _, typeJSON := range []string{
		``, `null`, `"text"`, `{}`, `[]`, `["list"]`, `[{},"bool"]`, `["heap","bool"]`, `["list",[]]`,
		`["object",[]]`, `["object",{"a":1}]`, `["tuple",{}]`, `["tuple",[null]]`,
	} {
		encoded, err := msgpack.Marshal([]any{[]byte(typeJSON), nil})
		if err != nil {
			t.Fatal(err)
		}
		if got, err := schema.EncodedDynamicValue(encoded).AsCty(); err == nil {
			t.Errorf("the type %s returned %#v", typeJSON, got)
		}
	}
}
