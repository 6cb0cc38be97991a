package schema_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/tiphys-tf/tiphys/internal/jsonobject"
	"github.com/tiphys-tf/tiphys/internal/schema"
)

// newModifierFields returns fields by the name of the modifier that they use.
func newModifierFields() map[string]schema.Fields {
	text, number, list := schema.String("a", ""), schema.Int("a", ""), schema.String("a", "").List()
	sibling := schema.String("b", "")
	isPrivate := func(key string) bool { return strings.HasPrefix(key, "_") }
	isArray := func(live any) bool {
		_, ok := live.([]any)
		return ok
	}
	renameKey := func(from, to string) func(jsonobject.Object) {
		return func(object jsonobject.Object) {
			if value, ok := object[from]; ok {
				object[to] = value
				delete(object, from)
			}
		}
	}
	return map[string]schema.Fields{
		"none":                 {text},
		"Required":             {text.Required()},
		"Computed":             {text.Computed()},
		"ComputedOnUpdate":     {text.ComputedOnUpdate()},
		"OptionalComputed":     {text.OptionalComputed()},
		"StateOnly":            {text.StateOnly()},
		"Default":              {number.Default(schema.IntValue(5))},
		"DefaultFunc":          {text.DefaultFunc(func(_, config schema.Value) schema.Value { return config.Get("b") }), sibling},
		"LegacyDefault":        {text.LegacyDefault(schema.StringValue("old"))},
		"ForceNew":             {text.WithNormalizer(strings.ToLower).ForceNew(), schema.Blocks("c", "", text.ForceNew())},
		"SendZeroValue":        {list.SendZeroValue()},
		"ReadZeroValue":        {number.Computed().ReadZeroValue(), schema.Block("c", "", sibling).ReadZeroValue()},
		"KeepZeroValue":        {number.KeepZeroValue(), sibling.List().KeepZeroValue()},
		"KeepEmptyBlock":       {schema.Block("c", "", text).KeepEmptyBlock()},
		"KeepBlockIfZero":      {schema.Block("c", "", schema.IntString("a", "").KeepBlockIfZero())},
		"OmitEmptyItems":       {text.OmitEmptyItems().List()},
		"IgnoreUndeclaredKeys": {text.Map().IgnoreUndeclaredKeys(isPrivate)},
		"MergeKey":             {schema.Blocks("c", "", text.MergeKey(), sibling.OptionalComputed())},
		"Unordered":            {list.Unordered()},
		"WithNormalizer":       {text.WithNormalizer(strings.ToLower)},
		"WithCodec":            {schema.Base64("a", ""), schema.IntOrString("b", "")},
		"WithView":             {schema.Block("c", "", text).WithView(schema.View{ToFields: renameKey("z", "a"), ToServer: renameKey("a", "z")})},
		"Key":                  {text.Key("p.q")},
		"Inline":               {schema.Block("c", "", text).Inline()},
		"WithName":             {text.WithName("b")},
		"AlternativeTo":        schema.NewFields(text, schema.JSON("b", "").Key("a").AlternativeTo("a", isArray)),
		"OmittedFromResponse":  {text.OmittedFromResponse()},
		"WriteOnly":            {text.WriteOnly("b"), sibling.StateOnly()},
		"Secret":               schema.NewFields(text.Secret()),
		"AsObjectType":         {schema.Block("c", "", text).AsObjectType().Computed()},
	}
}

// runWithModifier runs test with the fields that use modifier.
func runWithModifier(t *testing.T, modifier string, test func(*testing.T, schema.Fields)) {
	t.Helper()
	t.Run(modifier, func(t *testing.T) {
		fields := newModifierFields()[modifier]
		if err := fields.Lint(); err != nil || fields == nil {
			t.Fatalf("the fields are missing or invalid: %v", err)
		}
		test(t, fields)
	})
}

func TestModifiersInEncode(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ modifier, config, expected string }{
		{"none", `a: ""`, ``},
		{"Required", ``, `a: ""`},
		{"Computed", `a: x`, ``},
		{"ComputedOnUpdate", `a: x`, ``},
		{"OptionalComputed", `a: x`, `a: x`},
		{"StateOnly", `a: x`, ``},
		{"Default", ``, `a: 5`},
		{"Default", `a: 0`, `a: 0`},
		{"LegacyDefault", ``, ``},
		{"SendZeroValue", ``, `a: []`},
		{"ReadZeroValue", ``, ``},
		{"KeepZeroValue", `a: 0, b: []`, `a: 0, b: []`},
		{"KeepZeroValue", ``, ``},
		{"KeepEmptyBlock", `c: [{}]`, `c: {}`},
		{"KeepBlockIfZero", `c: [{a: "0"}]`, `c: {}`},
		{"KeepBlockIfZero", `c: [{}]`, ``},
		{"OmitEmptyItems", `a: ["", x]`, `a: [x]`},
		{"WithNormalizer", `a: X`, `a: X`},
		{"WithCodec", `a: x, b: "80"`, `a: eA==, b: 80`},
		{"WithCodec", `b: http`, `b: http`},
		{"WithView", `c: [{a: x}]`, `c: {z: x}`},
		{"Key", `a: x`, `p: {q: x}`},
		{"Inline", `c: [{a: x}]`, `a: x`},
		{"WithName", `b: x`, `a: x`},
		{"AlternativeTo", `b: "[1]"`, `a: [1]`},
		{"Secret", `a_wo: x, a_wo_version: 1`, `a: x`},
	} {
		runWithModifier(t, c.modifier, func(t *testing.T, fields schema.Fields) {
			requireJSON(t, fields.Encode(parseValue(t, fields, c.config)), c.expected)
		})
	}
}

func TestModifiersInRefresh(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ modifier, prior, live, expected string }{
		{"none", `a: x`, ``, ``},
		{"none", `a: ""`, ``, `a: ""`},
		{"Required", `a: x`, ``, `a: ""`},
		{"Computed", ``, `a: ""`, `a: ""`},
		{"Computed", `a: ""`, ``, ``},
		{"StateOnly", `a: x`, `a: z`, `a: x`},
		{"Default", `a: 3`, ``, `a: 5`},
		{"LegacyDefault", ``, `a: old`, `a: old`},
		{"SendZeroValue", ``, `a: []`, ``},
		{"ReadZeroValue", ``, ``, `a: 0, c: [{}]`},
		{"KeepZeroValue", ``, `a: 0, b: []`, `a: 0, b: []`},
		{"KeepZeroValue", `a: 0, b: []`, ``, ``},
		{"KeepEmptyBlock", ``, `c: {}`, `c: [{}]`},
		{"KeepEmptyBlock", `c: [{}]`, ``, ``},
		{"KeepBlockIfZero", ``, `c: {}`, `c: [{a: "0"}]`},
		{"KeepBlockIfZero", `c: [{a: "0"}]`, ``, ``},
		{"OmitEmptyItems", `a: ["", x]`, `a: [x]`, `a: ["", x]`},
		{"IgnoreUndeclaredKeys", `a: {_a: x}`, `a: {_a: z, _b: z, c: z}`, `a: {_a: z, c: z}`},
		{"MergeKey", `c: [{a: p, b: ""}, {a: q}]`, `c: [{a: q, b: z}, {a: p}]`, `c: [{a: q, b: z}, {a: p, b: ""}]`},
		{"WithNormalizer", `a: X`, `a: x`, `a: X`},
		{"WithCodec", `b: "080"`, `a: eA==, b: 80`, `a: x, b: "080"`},
		{"WithView", ``, `c: {z: x}`, `c: [{a: x}]`},
		{"Key", ``, `p: {q: x}`, `a: x`},
		{"Inline", ``, `a: x`, `c: [{a: x}]`},
		{"AlternativeTo", ``, `a: x`, `a: x`},
		{"AlternativeTo", ``, `a: [1]`, `b: "[1]"`},
		{"AlternativeTo", `b: "[1]"`, `a: x`, `b: '"x"'`},
		{"OmittedFromResponse", `a: x`, ``, `a: x`},
		{"OmittedFromResponse", `a: x`, `a: z`, `a: z`},
		{"OmittedFromResponse", ``, `a: z`, ``},
		{"WriteOnly", `b: v1`, `a: z`, `b: v1`},
		{"AsObjectType", ``, ``, `c: []`},
	} {
		runWithModifier(t, c.modifier, func(t *testing.T, fields schema.Fields) {
			requireValue(t, fields, fields.Refresh(parseValue(t, fields, c.prior), parseObject(t, c.live)), c.expected)
		})
	}
}

func TestModifiersInMerge(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ modifier, prior, planned, live, expected string }{
		{"none", `a: x`, ``, `a: x`, ``},
		{"Required", `a: x`, `a: ""`, `a: x`, `a: ""`},
		{"Computed", `a: x`, `a: z`, `a: x`, `a: x`},
		{"StateOnly", ``, `a: x`, ``, ``},
		{"Default", `a: 3`, ``, `a: 3`, `a: 5`},
		{"LegacyDefault", `a: old`, ``, `a: old`, ``},
		{"SendZeroValue", `a: [x]`, ``, `a: [x]`, `a: []`},
		{"KeepZeroValue", `a: 1, b: [x]`, `a: 0, b: []`, `a: 1, b: [x]`, `a: 0, b: []`},
		{"KeepZeroValue", `a: 0, b: []`, ``, `a: 0, b: []`, ``},
		{"KeepEmptyBlock", `c: [{a: x}]`, `c: [{}]`, `c: {a: x}`, `c: {}`},
		{"KeepBlockIfZero", `c: [{a: "2"}]`, `c: [{a: "0"}]`, `c: {a: 2}`, `c: {}`},
		{"OmitEmptyItems", `a: [x]`, `a: [""]`, `a: [x]`, ``},
		{"IgnoreUndeclaredKeys", `a: {c: x}`, ``, `a: {_b: z, c: x}`, `a: {_b: z}`},
		{"MergeKey", `c: [{a: p}]`, `c: [{a: q}]`, `c: [{a: p, token: 1}]`, `c: [{a: q}]`},
		{"Unordered", `a: [p, q]`, `a: [q, p]`, `a: [p, q]`, `a: [p, q]`},
		{"WithNormalizer", `a: x`, `a: X`, `a: x`, `a: x`},
		{"WithCodec", `b: http`, `b: "80"`, `b: http`, `b: 80`},
		{"WithView", `c: [{a: p}]`, `c: [{a: q}]`, `c: {z: p, other: 1}`, `c: {z: q, other: 1}`},
		{"Key", `a: x`, ``, `p: {q: x, other: 1}`, `p: {other: 1}`},
		{"Inline", ``, `c: [{a: x}]`, `other: 1`, `a: x, other: 1`},
		{"AlternativeTo", `a: x`, `b: "[1]"`, `a: x`, `a: [1]`},
		{"AlternativeTo", `b: "[1]"`, `a: x`, `a: [1]`, `a: x`},
		{"OmittedFromResponse", `a: x`, `a: x`, ``, `a: x`},
		{"WriteOnly", `b: v1`, `a: new, b: v1`, `a: old`, `a: old`},
		{"WriteOnly", `b: v1`, `a: new, b: v1`, ``, `a: new`},
		{"WriteOnly", `b: v1`, `a: new, b: v2`, `a: old`, `a: new`},
	} {
		runWithModifier(t, c.modifier, func(t *testing.T, fields schema.Fields) {
			live := parseObject(t, c.live)
			if _, err := fields.Merge(live, parseValue(t, fields, c.prior), parseValue(t, fields, c.planned)); err != nil {
				t.Fatal(err)
			}
			requireJSON(t, live, c.expected)
		})
	}
}

// markUnknowns replaces each unknown in v with the string "?".
func markUnknowns(v schema.Value) schema.Value {
	if v.IsUnknown() {
		return schema.StringValue("?")
	}
	if items := slices.Clone(v.Items()); items != nil {
		for i := range items {
			items[i] = markUnknowns(items[i])
		}
		return schema.ListValue(items...)
	}
	for name, attr := range v.Attrs() {
		v = v.With(markUnknowns(attr), name)
	}
	return v
}

func TestModifiersInPlan(t *testing.T) {
	t.Parallel()
	const noState = "no state"
	for _, c := range []struct{ modifier, prior, config, expected, replacePaths string }{
		{"none", `a: x`, ``, ``, ""},
		{"Computed", noState, ``, `a: "?"`, ""},
		{"Computed", `a: x`, ``, `a: x`, ""},
		{"ComputedOnUpdate", `a: x`, ``, `a: "?"`, ""},
		{"OptionalComputed", noState, ``, `a: "?"`, ""},
		{"OptionalComputed", `a: x`, `a: ""`, `a: x`, ""},
		{"OptionalComputed", `a: x`, `a: z`, `a: z`, ""},
		{"Default", `a: 3`, ``, `a: 5`, ""},
		{"DefaultFunc", noState, `b: x`, `a: x, b: x`, ""},
		{"DefaultFunc", noState, `a: z, b: x`, `a: z, b: x`, ""},
		{"LegacyDefault", noState, ``, ``, ""},
		{"LegacyDefault", `a: old`, ``, `a: old`, ""},
		{"LegacyDefault", `a: other`, ``, ``, ""},
		{"ForceNew", `a: x`, `a: X`, `a: X`, ""},
		{"ForceNew", `a: x, c: [{a: p}]`, `a: z, c: [{a: q}]`, `a: z, c: [{a: q}]`, "a c[0].a"},
		{"ForceNew", `c: [{a: p}]`, ``, ``, "c"},
		{"MergeKey", `c: [{a: p, b: x}]`, `c: [{a: q}, {a: p}]`, `c: [{a: q, b: "?"}, {a: p, b: x}]`, ""},
		{"WriteOnly", noState, `a: x, b: v1`, `b: v1`, ""},
		{"Secret", `a: x`, `a_wo: z, a_wo_version: 1`, `a_wo_version: 1`, ""},
	} {
		runWithModifier(t, c.modifier, func(t *testing.T, fields schema.Fields) {
			var prior schema.Value
			if c.prior != noState {
				prior = parseValue(t, fields, c.prior)
			}
			planner := schema.Planner{KeepLegacyDefaults: true}
			planned := fields.MarkComputedUnknown(planner.Plan(fields, prior, parseValue(t, fields, c.config)))
			requireValue(t, fields, markUnknowns(planned), c.expected)
			if got := fmt.Sprint(fields.ListReplacePaths(prior, planned)); got != "["+c.replacePaths+"]" {
				t.Errorf("expected the replace paths [%s], got %s", c.replacePaths, got)
			}
		})
	}
}

func TestModifiersInServedSchema(t *testing.T) {
	t.Parallel()
	text := schema.String("a", "doc")
	for modifier, c := range map[string]struct {
		field    *schema.Field
		expected tfprotov6.SchemaAttribute
	}{
		"Required":         {text.Required(), tfprotov6.SchemaAttribute{Required: true}},
		"Computed":         {text.Computed(), tfprotov6.SchemaAttribute{Computed: true}},
		"OptionalComputed": {text.OptionalComputed(), tfprotov6.SchemaAttribute{Optional: true, Computed: true}},
		"Default":          {text.Default(schema.StringValue("x")), tfprotov6.SchemaAttribute{Optional: true, Computed: true}},
		"LegacyDefault":    {text.LegacyDefault(schema.StringValue("x")), tfprotov6.SchemaAttribute{Optional: true, Computed: true}},
		"Sensitive":        {text.Sensitive(), tfprotov6.SchemaAttribute{Optional: true, Sensitive: true}},
		"WriteOnly":        {text.WriteOnly("b"), tfprotov6.SchemaAttribute{Optional: true, WriteOnly: true}},
		"Deprecated":       {text.Deprecated("use b"), tfprotov6.SchemaAttribute{Optional: true, Deprecated: true, DeprecationMessage: "use b"}},
		"ResetToOptional":  {text.Required().ResetToOptional(), tfprotov6.SchemaAttribute{Optional: true}},
	} {
		c.expected.Name, c.expected.Description, c.expected.Type = "a", "doc", tftypes.String
		if diff := cmp.Diff(&c.expected, schema.NewFields(c.field).ToProtocolSchema(0, "").Block.Attributes[0]); diff != "" {
			t.Errorf("%s: %s", modifier, diff)
		}
	}
	block := schema.NewFields(schema.Blocks("c", "doc", text).WithItemLimits(1, 2).OmitDescriptions()).ToProtocolSchema(0, "").Block.BlockTypes[0]
	if block.MinItems != 1 || block.MaxItems != 2 || block.Block.Description != "doc" || block.Block.Attributes[0].Description != "" {
		t.Errorf("expected 1 to 2 blocks with undescribed attributes, got %+v", block)
	}
	if info := schema.NewFields(text.Secret()).Find("a_wo").Info(); !info.Sensitive || info.VariantOf != "a" || info.VersionField != "a_wo_version" {
		t.Errorf("expected a sensitive variant of a, got %+v", info)
	}
}

func TestLintRejectsInvalidCombinations(t *testing.T) {
	t.Parallel()
	text, block, x := schema.String("a", ""), schema.Block("c", "", schema.String("a", "")), schema.StringValue("x")
	for expected, fields := range map[string]schema.Fields{
		"a is declared twice":                   {text, schema.Int("a", "")},
		"a is Required":                         {text.Required().Default(x)},
		"c is a block, and cannot be computed":  {block.OptionalComputed()},
		"b.c is a block, and cannot be inside":  {schema.Object("b", "", block)},
		"a is OptionalComputed":                 {text.OptionalComputed().Default(x)},
		"a has both":                            {text.Default(x).LegacyDefault(x)},
		"a has a default of another type":       {schema.Int("a", "").Default(x)},
		"c.a is WriteOnly, and cannot be":       {schema.Blocks("c", "", text.WriteOnly("b"), schema.Int("b", "")).Unordered()},
		"a is WriteOnly, but its version field": {text.WriteOnly("b")},
		"a has an alternative":                  {text.AlternativeTo("b", nil), schema.String("b", "")},
		"a needs OmitEmptyItems before":         {text.List().OmitEmptyItems()},
		"a needs WithCodec and WithNormalizer":  {text.List().WithNormalizer(strings.ToLower)},
		"a needs IgnoreUndeclaredKeys":          {text.IgnoreUndeclaredKeys(func(string) bool { return true }).Map()},
		"a needs a string or a collection":      {schema.Bool("a", "").RejectDroppedValues()},
		"a needs a block":                       {text.KeepEmptyBlock()},
		"a needs a number":                      {text.KeepBlockIfZero()},
		"c.a is a MergeKey outside":             {schema.Block("c", "", text.MergeKey())},
		"c has a minimum":                       {block.WithItemLimits(2, 1)},
		"c.a is Dynamic":                        {schema.Block("c", "", schema.Dynamic("a", ""))},
		"a needs a version":                     {text.Since("v3")},
	} {
		err := fields.Lint()
		if invalid, ok := errors.AsType[*schema.AttributeError](err); !ok || !strings.HasPrefix(invalid.Error(), expected) {
			t.Errorf("expected %q, got %v", expected, err)
		}
	}
}
