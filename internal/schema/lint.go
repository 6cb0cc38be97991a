package schema

import (
	"errors"
	"slices"

	"golang.org/x/mod/semver"
)

// Lint returns an error for each invalid combination of modifiers in fs. It is for tests.
func (fs Fields) Lint() error {
	return errors.Join(fs.asObject().withFlags(block).lintChildren(nil)...)
}

func (f *Field) lintChildren(path Path) (errs []error) {
	object := f.getObject()
	if object == nil {
		return nil
	}
	for _, child := range object.fields {
		childPath := path.Attr(child.name)
		for _, message := range child.listViolations(f, len(path) == 0) {
			errs = append(errs, childPath.Errorf("%s", message))
		}
		errs = append(errs, child.lintChildren(childPath)...)
	}
	return errs
}

func (f *Field) listViolations(parent *Field, isTopLevel bool) (messages []string) {
	siblings, alternative := parent.getObject().fields, parent.getObject().fields.Find(f.alternative)
	constant := f.defaultValue.Or(f.legacyDefault)
	hasDefault, isScalar := !constant.IsNull() || f.defaultFunc != nil, f.kind <= boolKind
	reject := func(message string, isViolated bool) {
		if isViolated {
			messages = append(messages, message)
		}
	}
	reject("is declared twice", siblings.Find(f.name) != f)
	reject("is Required, and cannot be computed or have a default",
		f.hasFlag(required) && !parent.hasFlag(objectTyped) && (f.hasFlag(computed|optionalComputed) || hasDefault))
	reject("is a block, and cannot be computed, Sensitive, WriteOnly or have a default",
		f.hasFlag(block) && (f.hasFlag(computed|optionalComputed|sensitive|writeOnly) || hasDefault))
	reject("is a block, and cannot be inside an attribute", f.hasFlag(block) && !parent.hasFlag(block))
	reject("is OptionalComputed or WriteOnly, and cannot have a default", f.hasFlag(optionalComputed|writeOnly) && hasDefault)
	reject("has both Default and LegacyDefault", !f.defaultValue.IsNull() && !f.legacyDefault.IsNull())
	reject("has a default of another type, or on its items",
		!constant.IsNull() && constant.kind != f.getZeroValue().kind || f.elem != nil && !f.elem.defaultValue.IsNull())
	reject("is WriteOnly, and cannot be computed or inside a set",
		f.hasFlag(writeOnly) && (f.hasFlag(computed|optionalComputed) || parent.kind == setKind))
	reject("is WriteOnly, but its version field does not exist", f.hasFlag(writeOnly) && siblings.Find(f.versionField) == nil)
	reject("has an alternative that does not exist or has another Key",
		f.alternative != "" && (alternative == nil || !slices.Equal(alternative.key, f.key)))
	reject("needs OmitEmptyItems before List or Set", f.hasFlag(omitEmptyItems))
	reject("needs WithCodec and WithNormalizer on a scalar, before List, Set or Map", !isScalar && (f.codec != nil || f.normalizer != nil))
	reject("needs IgnoreUndeclaredKeys and Unordered after List, Set or Map",
		f.elem == nil && (f.isIgnoredKey != nil || f.isList()) || f.elem != nil && f.elem.isIgnoredKey != nil)
	reject("needs a string or a collection for RejectDroppedValues", f.hasFlag(rejectDropped) && f.kind != stringKind && f.elem == nil)
	reject("needs a block or object for KeepEmptyBlock, WithView and Inline",
		f.getObject() == nil && (f.hasFlag(keepEmptyBlock) || f.view != nil || f.key == nil))
	reject("needs a number for KeepBlockIfZero", f.hasFlag(keepBlockIfZero) && f.kind != numberKind && f.codec == nil)
	reject("is a MergeKey outside a repeated block", f.hasFlag(mergeKey) && !f.hasFlag(computed) && (!parent.isList() || parent.hasFlag(singleton)))
	reject("has a minimum number of items above its maximum", f.maxItems > 0 && f.minItems > f.maxItems)
	reject("is Dynamic, and cannot be nested", f.kind == dynamicKind && !isTopLevel)
	reject(`needs a version such as "3.1" for Since`, f.since != "" && !semver.IsValid("v"+f.since))
	return messages
}
