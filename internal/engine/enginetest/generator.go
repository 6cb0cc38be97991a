package enginetest

import (
	"slices"

	"github.com/zclconf/go-cty/cty"
	"pgregory.net/rapid"

	"github.com/tiphys-tf/tiphys/internal/schema"
)

// GeneratorOptions controls the generation of configurations from a resource's fields.
type GeneratorOptions struct {
	// Values limits a scalar, or the items of a collection, to choices that the server accepts. The
	// key is "parent.name" or "name", and a nil choice is null. With no choices the field or block is
	// omitted.
	Values map[string][]*string
	// Keys are the keys of generated maps. The default keys are valid labels.
	Keys []string
	// AlwaysSet names the optional fields and blocks, in the same way, that are always written.
	AlwaysSet []string
}

// NewChoices returns choices for GeneratorOptions.Values.
func NewChoices(texts ...string) []*string {
	choices := make([]*string, len(texts))
	for i := range texts {
		choices[i] = &texts[i]
	}
	return choices
}

// configGenerator limits the number of blocks, so that recursive fields give configurations of a useful size.
type configGenerator struct {
	GeneratorOptions
	t           *rapid.T
	blockBudget int
}

func (g *configGenerator) drawBool(percent int) bool {
	return rapid.SampledFrom(percentiles[:]).Draw(g.t, "chance") < percent
}

// percentiles are shuffled, because rapid is biased toward the first choices.
var percentiles = [...]int{95, 5, 55, 25, 75, 45, 15, 85, 35, 65}

func (g *configGenerator) drawObject(parent string, fields schema.Fields, block *blockSchema) cty.Value {
	attrs := map[string]cty.Value{}
	isAllNull := g.drawBool(15) // as when a module passes only null variables
	for _, f := range fields {
		info := f.Info()
		m := block.members[info.Name]
		choices, isLimited := g.Values[parent+"."+info.Name]
		if !isLimited {
			choices, isLimited = g.Values[info.Name]
		}
		if !isLimited && info.Sensitive {
			choices = NewChoices(SecretMarker+"-a", SecretMarker+"-b", "")
		}
		isRequired := info.Required || info.MinItems > 0 || slices.Contains(g.AlwaysSet, info.Name) || slices.Contains(g.AlwaysSet, parent+"."+info.Name)
		isOmitted := !isRequired && (!info.Optional || isLimited && len(choices) == 0 || isAllNull || g.drawBool(50))
		switch {
		case m.attribute != nil && (isOmitted || m.ty == cty.DynamicPseudoType):
			attrs[info.Name] = cty.NullVal(m.ty)
		case m.nested != nil:
			attrs[info.Name] = g.drawBlocks(info, m, isRequired, isOmitted)
		default:
			attrs[info.Name] = g.drawValue(f, m.ty, choices, isRequired)
		}
	}
	return cty.ObjectVal(attrs)
}

func (g *configGenerator) drawBlocks(info schema.Info, m *memberSchema, isRequired, isOmitted bool) cty.Value {
	count := info.MinItems
	if isRequired || !isOmitted && g.blockBudget > 0 {
		count = max(count, 1)
		if !info.Single && info.MaxItems != count && g.blockBudget > 0 && g.drawBool(30) {
			count++
		}
	}
	g.blockBudget -= count
	items := make([]cty.Value, count)
	for i := range items {
		items[i] = g.drawObject(info.Name, info.Fields, m.nested)
	}
	return buildCollection(m.ty, items)
}

func (g *configGenerator) drawValue(f *schema.Field, ty cty.Type, choices []*string, isRequired bool) cty.Value {
	if ty.IsPrimitiveType() {
		return g.drawScalar(f, ty, choices)
	}
	item := func() cty.Value {
		if !isRequired && g.drawBool(20) {
			return cty.NullVal(ty.ElementType())
		}
		return g.drawValue(f.Info().Elem, ty.ElementType(), choices, false)
	}
	minCount := 0
	if isRequired {
		minCount = 1
	}
	count := rapid.IntRange(minCount, 3).Draw(g.t, "count")
	if !ty.IsMapType() {
		items := make([]cty.Value, count)
		for i := range items {
			items[i] = item()
		}
		return buildCollection(ty, items)
	}
	keys := g.Keys
	if keys == nil {
		keys = []string{"a", "b", "example.com/c", "app.kubernetes.io/name"}
	}
	entries := map[string]cty.Value{}
	for range count {
		entries[rapid.SampledFrom(keys).Draw(g.t, "key")] = item()
	}
	if count == 0 {
		return cty.MapValEmpty(ty.ElementType())
	}
	return cty.MapVal(entries)
}

func (g *configGenerator) drawScalar(f *schema.Field, ty cty.Type, choices []*string) cty.Value {
	info := f.Info()
	if len(choices) == 0 {
		texts := map[cty.Type][]string{
			cty.Bool:   {"true", "false"},
			cty.Number: {"1", "0", "10", "80"},
			cty.String: {"a", "", "b", "0", "2", "5m", "default", ".", "{}", `{"b": 1, "a": [true]}`, "50% é\n"},
		}[ty]
		choices = NewChoices(slices.DeleteFunc(slices.Concat(info.Choices, texts), func(text string) bool {
			return len(schema.Fields{f}.Validate(schema.Value{}.With(schema.StringValue(text), f.Info().Name))) > 0
		})...)
	}
	if len(choices) == 0 {
		g.t.Fatalf("no default choice is valid for %s; add choices to GeneratorOptions.Values", info.Name)
	}
	choice := rapid.SampledFrom(choices).Draw(g.t, info.Name)
	switch {
	case choice == nil:
		return cty.NullVal(ty)
	case ty == cty.Bool:
		return cty.BoolVal(*choice == "true")
	case ty == cty.Number:
		return cty.MustParseNumberVal(*choice)
	}
	return cty.StringVal(*choice)
}

// insertUnknowns makes random parts of config unknown.
func (g *configGenerator) insertUnknowns(config cty.Value) cty.Value {
	return must(cty.Transform(config, func(path cty.Path, v cty.Value) (cty.Value, error) {
		isSet := !v.IsNull() && (!v.Type().IsCollectionType() || v.LengthInt() > 0)
		if isSet && !v.Type().IsObjectType() && len(path) > 0 && g.drawBool(10) {
			return cty.UnknownVal(v.Type()), nil
		}
		return v, nil
	}))(g.t)
}

// DrawConfig generates a configuration for the resource.
func (r *Resource) DrawConfig(t *rapid.T, options GeneratorOptions) cty.Value {
	const blockBudget = 25
	return (&configGenerator{GeneratorOptions: options, t: t, blockBudget: blockBudget}).drawObject("", r.driver.resourceFields[r.name], r.schema)
}
