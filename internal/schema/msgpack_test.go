package schema_test

import (
	"bytes"
	"testing"

	"github.com/zclconf/go-cty/cty"
	ctymsgpack "github.com/zclconf/go-cty/cty/msgpack"

	"github.com/tiphys-tf/tiphys/internal/schema"
)

func TestMsgpackRoundTrip(t *testing.T) {
	t.Parallel()
	const text = `name: é, history: 9007199254740993, files: [null, a], groups: [], labels: {a: null}, role: [{}, {port: -1}]`
	encoded, err := testFields.Marshal(parseValue(t, testFields, text).With(schema.Unknown(), "zone"))
	if err != nil {
		t.Fatal(err)
	}
	decoded, err := testFields.Unmarshal(encoded)
	if err != nil || !decoded.Get("zone").IsUnknown() {
		t.Fatalf("got %v, %v", decoded, err)
	}
	requireValue(t, testFields, decoded.WithoutUnknowns(), text)
	for length := range encoded {
		if _, err := testFields.Unmarshal(encoded[:length]); err == nil {
			t.Fatalf("the first %d bytes were read as a whole value", length)
		}
	}
	if _, err := testFields.Marshal(parseValue(t, testFields, "").With(schema.BoolValue(true), "name")); err == nil {
		t.Error("a bool was written as a string")
	}
}

func TestRefinedUnknownsSurviveAPlan(t *testing.T) {
	t.Parallel()
	fields := schema.NewFields(schema.String("a", "").Required(), schema.Int("b", ""), schema.String("c", "").List())
	config := cty.ObjectVal(map[string]cty.Value{
		"a": cty.UnknownVal(cty.String).Refine().NotNull().StringPrefixFull("https://").NewValue(),
		"b": cty.UnknownVal(cty.Number).Refine().NumberRangeLowerBound(cty.NumberIntVal(1), true).NewValue(),
		"c": cty.UnknownVal(cty.List(cty.String)).Refine().CollectionLengthLowerBound(2).NewValue(),
	})
	encoded, err := ctymsgpack.Marshal(config, config.Type())
	if err != nil {
		t.Fatal(err)
	}
	decoded, err := fields.Unmarshal(encoded)
	if err != nil || !decoded.Get("a").IsUnknown() || decoded.Get("a").AsString() != "" || fields.Validate(decoded) != nil {
		t.Fatalf("expected valid unknowns, got %v, %v", decoded, err)
	}
	if encoded, err = fields.Marshal(fields.ApplyDefaults(decoded)); err != nil {
		t.Fatal(err)
	}
	if planned, err := ctymsgpack.Unmarshal(encoded, config.Type()); err != nil || !planned.RawEquals(config) {
		t.Errorf("expected %#v, got %#v, %v", config, planned, err)
	}
}

// FuzzUnmarshal requires that no input panics, and that a decoded value has a stable encoding.
func FuzzUnmarshal(f *testing.F) {
	labels := schema.StringMapValue(map[string]string{"a": "x"})
	for _, seed := range []schema.Value{
		{},
		schema.Unknown(),
		schema.MapValue(map[string]schema.Value{"name": schema.StringValue("é"), "history": schema.IntValue(-1), "zone": schema.Unknown()}),
		schema.MapValue(map[string]schema.Value{"labels": labels, "role": schema.ListValue(schema.MapValue(nil)), "wait": schema.BoolValue(true)}),
	} {
		encoded, err := testFields.Marshal(seed)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(encoded)
	}
	f.Add([]byte("\x81\xa5files\xdd\xff\xff\xff\xff"))                   // an array header of 2^32-1 items
	f.Add([]byte("\x81\xa7history\xcb\x3f\xf8\x00\x00\x00\x00\x00\x00")) // the float 1.5
	f.Add([]byte("\x81\xa9undefined\xc0"))
	f.Fuzz(func(t *testing.T, input []byte) {
		var encodings [3][]byte
		for i := range encodings {
			decoded, err := testFields.Unmarshal(input)
			if err != nil && i == 0 {
				return
			}
			if err == nil {
				input, err = testFields.Marshal(decoded)
			}
			if err != nil {
				t.Fatal(err)
			}
			encodings[i] = input
		}
		// The first encoding may still differ, because it replaces invalid UTF-8 in values.
		if !bytes.Equal(encodings[1], encodings[2]) {
			t.Errorf("%q was encoded again as %q", encodings[1], encodings[2])
		}
	})
}
