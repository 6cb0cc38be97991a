package schema

import (
	"slices"
	"strings"

	"github.com/tiphys-tf/tiphys/internal/jsonobject"
)

// Required makes an attribute or block mandatory. It implies SendZeroValue and ReadZeroValue.
func (f *Field) Required() *Field {
	f = f.withFlags(required | sendZero).ReadZeroValue()
	if f.hasFlag(block) {
		f.minItems = max(f.minItems, 1)
	}
	return f
}

// Computed makes a field read-only. It is unknown until the object exists, and an update does not change it.
func (f *Field) Computed() *Field {
	return f.TransformRecursively(func(f *Field) *Field { return f.withFlags(computed) })
}

// ComputedOnUpdate is Computed for a value that any update may change.
func (f *Field) ComputedOnUpdate() *Field { return f.Computed().withFlags(computedOnUpdate) }

// OptionalComputed lets the server choose the value when the user sets none.
func (f *Field) OptionalComputed() *Field { return f.withFlags(optionalComputed) }

// Default sets the value that is planned and sent if the field is unset, and read if the server has none.
func (f *Field) Default(v Value) *Field { return f.with(func(f *Field) { f.defaultValue = v }) }

// DefaultFunc plans the result of getDefault, which may be null or unknown, if the field is
// omitted. Its arguments are the state and the configuration of the enclosing block.
func (f *Field) DefaultFunc(getDefault func(prior, config Value) Value) *Field {
	return f.with(func(f *Field) { f.defaultFunc = getDefault })
}

// LegacyDefault declares a default that the peer wrote and Tiphys does not. A migrated or imported
// object keeps v while the field is omitted.
func (f *Field) LegacyDefault(v Value) *Field { return f.with(func(f *Field) { f.legacyDefault = v }) }

// ForceNew replaces the resource when the field's normalized value changes.
func (f *Field) ForceNew() *Field { return f.withFlags(forceNew) }

// Sensitive hides the value in the CLI's output and in diagnostics.
func (f *Field) Sensitive() *Field { return f.withFlags(sensitive) }

// OmittedFromResponse is for a value that the server may not return. State keeps it, and every
// update sends it. A returned value counts as drift only if state already has one.
func (f *Field) OmittedFromResponse() *Field { return f.withFlags(omittedFromResponse) }

// Secret is Sensitive and OmittedFromResponse. It also adds the WriteOnly alternative NAME_wo and
// its version field NAME_wo_version.
func (f *Field) Secret() *Field {
	return f.withFlags(sensitive | omittedFromResponse | needsWriteOnlyVariant)
}

// WriteOnly keeps the value out of plan and state. It is sent when the sibling versionField
// changes, and whenever the live object lacks it.
func (f *Field) WriteOnly(versionField string) *Field {
	return f.withFlags(writeOnly | omittedFromResponse).with(func(f *Field) { f.versionField = versionField })
}

func (f *Field) expandWriteOnlyVariant() Fields {
	f = f.with(func(f *Field) { f.flags &^= needsWriteOnlyVariant })
	name, version := f.name+"_wo", f.name+"_wo_version"
	return Fields{
		f,
		f.WriteOnly(version).with(func(variant *Field) {
			variant.name, variant.alternative = name, f.name
			variant.doc = "Like `" + f.name + "`, but kept out of plan and state."
		}),
		Int(version, "Change this to send `"+name+"` again.").StateOnly().KeepZeroValue(),
	}
}

// StateOnly is for a field that is neither sent nor read, such as an option or an ID.
func (f *Field) StateOnly() *Field { return f.withFlags(stateOnly) }

// Key sets the field's dotted path in its parent's JSON.
func (f *Field) Key(path string) *Field {
	return f.with(func(f *Field) { f.key = strings.Split(path, ".") })
}

// Inline puts the fields of a Block directly into its parent's JSON.
func (f *Field) Inline() *Field { return f.with(func(f *Field) { f.key = nil }) }

// ReadZeroValue reads an absent computed value as zero instead of null, and an absent block or
// object as an empty one.
func (f *Field) ReadZeroValue() *Field {
	if f.hasFlag(singleton) {
		f = f.withObject(func(f *Field) { f.flags |= readZero })
	}
	return f.withFlags(readZero)
}

// SendZeroValue sends an unset field as zero whenever its parent is sent, for a field that the
// server requires.
func (f *Field) SendZeroValue() *Field { return f.withFlags(sendZero) }

// KeepZeroValue is for a field whose "", false, 0 or empty collection differs from its absence.
func (f *Field) KeepZeroValue() *Field { return f.withFlags(keepZero) }

// OmitEmptyItems drops "" from a list, like null. It goes before List or Set.
func (f *Field) OmitEmptyItems() *Field { return f.withFlags(omitEmptyItems) }

// RejectDroppedValues is for a field whose absence grants or selects more than any value does.
// Validation rejects what normalization would drop: a blank string, a null value in a map, and a
// list of only null or omitted items.
func (f *Field) RejectDroppedValues() *Field { return f.withFlags(rejectDropped) }

// KeepEmptyBlock is for a block that has an effect even when it is empty.
func (f *Field) KeepEmptyBlock() *Field {
	return f.withObject(func(f *Field) { f.flags |= keepEmptyBlock })
}

// KeepBlockIfZero is for a number that the server omits when it is 0, although a block that
// contains only that 0 differs from no block.
func (f *Field) KeepBlockIfZero() *Field { return f.withFlags(keepBlockIfZero) }

// MergeKey marks a field that identifies the items of a repeated block, so that an update never
// moves server-side data from one item to another.
func (f *Field) MergeKey() *Field { return f.withFlags(mergeKey) }

// IgnoreUndeclaredKeys neither reads nor removes the map keys or list items that isIgnored
// accepts, unless they are configured.
func (f *Field) IgnoreUndeclaredKeys(isIgnored func(string) bool) *Field {
	return f.with(func(f *Field) { f.isIgnoredKey = isIgnored })
}

// AlternativeTo makes f a second representation of sibling, with the same Key. A live value is
// read into the field that is set in state; if neither is, into f if isPreferred accepts it.
func (f *Field) AlternativeTo(sibling string, isPreferred func(live any) bool) *Field {
	return f.with(func(f *Field) { f.alternative, f.isPreferred = sibling, isPreferred })
}

// WithNormalizer compares strings by the result of normalize.
func (f *Field) WithNormalizer(normalize func(string) string) *Field {
	return f.with(func(f *Field) { f.normalizer = normalize })
}

// WithCodec converts a scalar whose JSON form differs from its Terraform form.
func (f *Field) WithCodec(codec Codec) *Field { return f.with(func(f *Field) { f.codec = &codec }) }

// View adapts an object whose JSON structure differs from its field definitions. Both functions
// receive a shallow copy, and must not modify nested values.
type View struct {
	ToFields func(object jsonobject.Object) // from the server's structure to that of the fields
	ToServer func(object jsonobject.Object) // the inverse
}

// WithView reads and writes a block's JSON through view.
func (f *Field) WithView(view View) *Field { return f.withObject(func(f *Field) { f.view = &view }) }

// Unordered makes a block or a list a set.
func (f *Field) Unordered() *Field { return f.with(func(f *Field) { f.kind = setKind }) }

// WithItemLimits bounds the number of blocks. A maxItems of 0 means no upper bound.
func (f *Field) WithItemLimits(minItems, maxItems int) *Field {
	return f.with(func(f *Field) { f.minItems, f.maxItems = minItems, maxItems })
}

// AsObjectType serves a block or object as an attribute of an object type, as the peers do with
// computed blocks.
func (f *Field) AsObjectType() *Field {
	return f.TransformRecursively(func(f *Field) *Field {
		return f.with(func(f *Field) { f.flags = f.flags&^block | objectTyped })
	})
}

// OmitDescriptions serves the descendants of f without descriptions, which the CLI would decode at
// every command.
func (f *Field) OmitDescriptions() *Field { return f.withFlags(omitDescriptions) }

// Since sets the first server version that stores the field, such as "3.1".
func (f *Field) Since(version string) *Field { return f.with(func(f *Field) { f.since = version }) }

// Deprecated marks the field as deprecated. message names the replacement.
func (f *Field) Deprecated(message string) *Field {
	return f.with(func(f *Field) { f.deprecated = message })
}

// WithValidator adds validate, which receives only a value that is set, and a scalar only if it is
// known. On a block it receives each item, which may contain unknowns. Its error continues a
// sentence that names the field: "must be ...".
func (f *Field) WithValidator(validate func(Value) error) *Field {
	add := func(f *Field) { f.validators = append(slices.Clip(f.validators), validate) }
	if f.hasFlag(block) {
		return f.withObject(add)
	}
	return f.with(add)
}

// WithName changes the Terraform name and keeps the JSON key.
func (f *Field) WithName(name string) *Field { return f.with(func(f *Field) { f.name = name }) }

// WithDescription changes the description.
func (f *Field) WithDescription(doc string) *Field { return f.with(func(f *Field) { f.doc = doc }) }
