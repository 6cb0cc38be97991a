package schema

import (
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

// ToProtocolSchema returns the schema that is served to the CLI.
func (fs Fields) ToProtocolSchema(version int64, doc string) *tfprotov6.Schema {
	return &tfprotov6.Schema{Version: version, Block: fs.toProtocolBlock(doc, true)}
}

func (fs Fields) toProtocolBlock(doc string, withDescriptions bool) *tfprotov6.SchemaBlock {
	result := &tfprotov6.SchemaBlock{Description: doc}
	for _, f := range fs {
		if !f.hasFlag(block) {
			result.Attributes = append(result.Attributes, f.toProtocolAttribute(withDescriptions))
			continue
		}
		nested := &tfprotov6.SchemaNestedBlock{
			TypeName: f.name,
			Block:    f.getObject().fields.toProtocolBlock(f.getServedDescription(withDescriptions), withDescriptions && !f.hasFlag(omitDescriptions)),
			Nesting:  tfprotov6.SchemaNestedBlockNestingModeSingle,
		}
		nested.Block.Deprecated, nested.Block.DeprecationMessage = f.deprecated != "", f.deprecated
		if f.isList() {
			nested.Nesting = tfprotov6.SchemaNestedBlockNestingModeList
			nested.MinItems, nested.MaxItems = int64(f.minItems), int64(f.maxItems)
		}
		if f.kind == setKind {
			nested.Nesting = tfprotov6.SchemaNestedBlockNestingModeSet
		}
		result.BlockTypes = append(result.BlockTypes, nested)
	}
	return result
}

func (f *Field) getServedDescription(withDescriptions bool) string {
	if withDescriptions {
		return f.doc
	}
	return ""
}

func (f *Field) toProtocolAttribute(withDescriptions bool) *tfprotov6.SchemaAttribute {
	attribute := &tfprotov6.SchemaAttribute{
		Name:               f.name,
		Description:        f.getServedDescription(withDescriptions),
		Required:           f.hasFlag(required),
		Optional:           !f.hasFlag(required | computed),
		Computed:           f.hasFlag(computed|optionalComputed) || !f.defaultValue.IsNull() || !f.legacyDefault.IsNull() || f.defaultFunc != nil,
		Sensitive:          f.hasFlag(sensitive),
		WriteOnly:          f.hasFlag(writeOnly),
		Deprecated:         f.deprecated != "",
		DeprecationMessage: f.deprecated,
	}
	if f.getObject() == nil || f.hasFlag(objectTyped) {
		attribute.Type = f.Type()
		return attribute
	}
	attribute.NestedType = &tfprotov6.SchemaObject{
		Attributes: f.getObject().fields.toProtocolBlock("", withDescriptions && !f.hasFlag(omitDescriptions)).Attributes,
		Nesting: map[kind]tfprotov6.SchemaObjectNestingMode{
			objectKind: tfprotov6.SchemaObjectNestingModeSingle,
			listKind:   tfprotov6.SchemaObjectNestingModeList,
			setKind:    tfprotov6.SchemaObjectNestingModeSet,
			mapKind:    tfprotov6.SchemaObjectNestingModeMap,
		}[f.kind],
	}
	return attribute
}

// Type returns the field's Terraform type.
func (f *Field) Type() tftypes.Type {
	switch f.kind {
	case stringKind:
		return tftypes.String
	case numberKind:
		return tftypes.Number
	case boolKind:
		return tftypes.Bool
	case listKind:
		return tftypes.List{ElementType: f.elem.Type()}
	case setKind:
		return tftypes.Set{ElementType: f.elem.Type()}
	case mapKind:
		return tftypes.Map{ElementType: f.elem.Type()}
	case objectKind:
		types := make(map[string]tftypes.Type, len(f.fields))
		for _, child := range f.fields {
			types[child.name] = child.Type()
		}
		return tftypes.Object{AttributeTypes: types}
	default:
		return tftypes.DynamicPseudoType
	}
}
