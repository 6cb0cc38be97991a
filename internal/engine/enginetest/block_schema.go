package enginetest

import (
	"encoding/base64"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"
	ctyjson "github.com/zclconf/go-cty/cty/json"
)

// blockSchema is a block or nested attribute as the CLI knows it. It is built from the served
// schema alone, so that the checks are independent of the field definitions.
type blockSchema struct {
	ty      cty.Type
	members map[string]*memberSchema
}

type memberSchema struct {
	ty        cty.Type
	attribute *tfprotov6.SchemaAttribute // nil for a block
	nested    *blockSchema
}

func (d *Driver) getBlockSchema(served *tfprotov6.Schema, name string) *blockSchema {
	d.t.Helper()
	if served == nil {
		d.t.Fatalf("the provider has no %s", name)
		return nil
	}
	return newBlockSchema(d.t, served.Block)
}

func newBlockSchema(t T, block *tfprotov6.SchemaBlock) *blockSchema {
	s := &blockSchema{members: map[string]*memberSchema{}}
	for _, attribute := range block.Attributes {
		m := &memberSchema{attribute: attribute}
		if nested := attribute.NestedType; nested != nil {
			m.nested = newBlockSchema(t, &tfprotov6.SchemaBlock{Attributes: nested.Attributes})
			m.ty = wrapType(m.nested.ty, nested.Nesting.String())
		} else {
			m.ty = toCtyType(t, attribute.Type)
		}
		s.members[attribute.Name] = m
	}
	for _, nested := range block.BlockTypes {
		inner := newBlockSchema(t, nested.Block)
		s.members[nested.TypeName] = &memberSchema{nested: inner, ty: wrapType(inner.ty, nested.Nesting.String())}
	}
	if len(s.members) != len(block.Attributes)+len(block.BlockTypes) {
		t.Fatalf("a name is declared twice in the block described as %q", block.Description)
	}
	types := map[string]cty.Type{}
	for name, m := range s.members {
		types[name] = m.ty
	}
	s.ty = cty.Object(types)
	return s
}

func toCtyType(t T, ty tftypes.Type) cty.Type {
	return must(ctyjson.UnmarshalType(must(ty.MarshalJSON())(t)))(t) //nolint:staticcheck // It is the protocol's encoding of a type.
}

func wrapType(ty cty.Type, mode string) cty.Type {
	switch mode {
	case "LIST":
		return cty.List(ty)
	case "SET":
		return cty.Set(ty)
	case "MAP":
		return cty.Map(ty)
	}
	return ty
}

// buildCollection returns a list or set of type ty. For any other type it returns the only item, or null.
func buildCollection(ty cty.Type, items []cty.Value) cty.Value {
	switch {
	case ty.IsListType() && len(items) == 0:
		return cty.ListValEmpty(ty.ElementType())
	case ty.IsSetType() && len(items) == 0:
		return cty.SetValEmpty(ty.ElementType())
	case ty.IsListType():
		return cty.ListVal(items)
	case ty.IsSetType():
		return cty.SetVal(items)
	case len(items) == 0:
		return cty.NullVal(ty)
	}
	return items[0]
}

// getConfigType returns the type that a user may write for m, in which nested attributes are optional.
func (m *memberSchema) getConfigType() cty.Type {
	if m.nested == nil {
		return m.ty
	}
	types, optional := map[string]cty.Type{}, []string{}
	for name, inner := range m.nested.members {
		types[name], optional = inner.getConfigType(), append(optional, name)
	}
	return wrapType(cty.ObjectWithOptionalAttrs(types, optional), m.attribute.NestedType.Nesting.String())
}

func (s *blockSchema) parseBody(t T, body string) cty.Value {
	t.Helper()
	file, diagnostics := hclsyntax.ParseConfig([]byte(body+"\n"), "test.tf", hcl.InitialPos)
	if diagnostics.HasErrors() {
		t.Fatalf("%v in:\n%s", diagnostics, body)
	}
	syntax, _ := file.Body.(*hclsyntax.Body)
	return s.decodeBody(t, syntax)
}

func (s *blockSchema) decodeBody(t T, body *hclsyntax.Body) cty.Value {
	t.Helper()
	configured := map[string][]cty.Value{}
	for name, attribute := range body.Attributes {
		m := s.members[name]
		if m == nil || m.attribute == nil || !m.attribute.Required && !m.attribute.Optional {
			t.Fatalf("%s: %s is not an argument", attribute.NameRange, name)
		}
		configured[name] = []cty.Value{must(convert.Convert(evaluateExpression(t, attribute.Expr), m.getConfigType()))(t)}
	}
	for _, block := range body.Blocks {
		m := s.members[block.Type]
		if m == nil || m.attribute != nil {
			t.Fatalf("%s: %s is not a block", block.TypeRange, block.Type)
		}
		configured[block.Type] = append(configured[block.Type], m.nested.decodeBody(t, block.Body))
	}
	attrs := map[string]cty.Value{}
	for name, m := range s.members {
		switch {
		case m.attribute == nil:
			attrs[name] = buildCollection(m.ty, configured[name])
		case len(configured[name]) > 0:
			attrs[name] = configured[name][0]
		case m.attribute.Required:
			t.Fatalf("%s: %s is required", body.SrcRange, name)
		default:
			attrs[name] = cty.NullVal(m.ty)
		}
	}
	return cty.ObjectVal(attrs)
}

func evaluateExpression(t T, expression hcl.Expression) cty.Value {
	t.Helper()
	value, diagnostics := expression.Value(&hcl.EvalContext{Functions: map[string]function.Function{
		"jsonencode": stdlib.JSONEncodeFunc,
		"unknown": function.New(&function.Spec{
			Type: function.StaticReturnType(cty.DynamicPseudoType),
			Impl: func([]cty.Value, cty.Type) (cty.Value, error) { return cty.DynamicVal, nil },
		}),
		"base64encode": function.New(&function.Spec{
			Params: []function.Parameter{{Type: cty.String}},
			Type:   function.StaticReturnType(cty.String),
			Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
				return cty.StringVal(base64.StdEncoding.EncodeToString([]byte(args[0].AsString()))), nil
			},
		}),
	}})
	if diagnostics.HasErrors() {
		t.Fatalf("%v", diagnostics)
	}
	return value
}

// hideSensitive replaces with null each attribute that the served schema marks sensitive.
func (s *blockSchema) hideSensitive(t T, v cty.Value) cty.Value {
	return must(cty.Transform(v, func(path cty.Path, v cty.Value) (cty.Value, error) {
		parent := s
		for _, step := range path {
			if attr, ok := step.(cty.GetAttrStep); ok && parent != nil {
				m := parent.members[attr.Name]
				if m.attribute != nil && m.attribute.Sensitive {
					return cty.NullVal(v.Type()), nil
				}
				parent = m.nested
			}
		}
		return v, nil
	}))(t)
}
