package enginetest

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/zclconf/go-cty/cty"
)

// validatePlan checks planned against the CLI's rules for providers without the legacy type system.
func (s *blockSchema) validatePlan(path string, prior, config, planned cty.Value) error {
	if !config.IsKnown() || config.IsNull() || !planned.IsKnown() || planned.IsNull() {
		if config.IsKnown() != planned.IsKnown() || config.IsNull() != planned.IsNull() {
			return fmt.Errorf("%s: planned %s for %s", path, FormatValue(planned), FormatValue(config))
		}
		return nil
	}
	for name, m := range s.members {
		before := cty.NullVal(m.ty)
		if !prior.IsNull() {
			before = prior.GetAttr(name)
		}
		if err := m.validatePlan(path+"."+name, before, config.GetAttr(name), planned.GetAttr(name)); err != nil {
			return err
		}
	}
	return nil
}

func (m *memberSchema) validatePlan(path string, prior, config, planned cty.Value) error {
	if a := m.attribute; a != nil {
		switch {
		case a.WriteOnly && planned.IsNull():
			return nil
		case a.WriteOnly:
			return fmt.Errorf("%s: a write-only value is in the plan", path)
		case planned.RawEquals(config), a.Computed && config.IsNull(), planned.RawEquals(prior) && !prior.IsNull() && !config.IsNull():
			return nil
		case m.nested == nil:
			return fmt.Errorf("%s: planned %s for %s", path, FormatValue(planned), FormatValue(config))
		}
	}
	if m.ty.IsObjectType() || !config.IsKnown() || !planned.IsKnown() || config.IsNull() || planned.IsNull() {
		return m.nested.validatePlan(path, prior, config, planned)
	}
	if m.ty.IsSetType() {
		return nil
	}
	if config.LengthInt() != planned.LengthInt() {
		return fmt.Errorf("%s: planned %d instances for %d", path, planned.LengthInt(), config.LengthInt())
	}
	for i, item := range config.AsValueSlice() {
		index, before := cty.NumberIntVal(int64(i)), cty.NullVal(m.nested.ty)
		if !prior.IsNull() && i < prior.LengthInt() {
			before = prior.Index(index)
		}
		if err := m.nested.validatePlan(path+"."+strconv.Itoa(i), before, item, planned.Index(index)); err != nil {
			return err
		}
	}
	return nil
}

// checkConsistency returns an error unless actual has every value that is known in planned.
func checkConsistency(path string, planned, actual cty.Value) error {
	newError := func() error {
		return fmt.Errorf("%s: was %s, but now %s", path, FormatValue(planned), FormatValue(actual))
	}
	ty := planned.Type()
	switch {
	case !planned.IsKnown(), planned.IsNull() && actual.IsNull() && (ty == cty.DynamicPseudoType || ty.Equals(actual.Type())):
		return nil
	case !actual.IsKnown(), planned.IsNull(), actual.IsNull(), ty.FriendlyName() != actual.Type().FriendlyName():
		return newError()
	case ty.IsPrimitiveType():
		if planned.Equals(actual).False() {
			return newError()
		}
		return nil
	case ty.IsSetType():
		if !isSetConsistent(planned.AsValueSlice(), actual.AsValueSlice()) {
			return newError()
		}
		return nil
	case planned.LengthInt() != actual.LengthInt():
		return newError()
	}
	for plannedItems, actualItems := planned.ElementIterator(), actual.ElementIterator(); plannedItems.Next() && actualItems.Next(); {
		key, plannedItem := plannedItems.Element()
		actualKey, actualItem := actualItems.Element()
		if !key.RawEquals(actualKey) {
			return newError()
		}
		if err := checkConsistency(path+"."+formatKey(key), plannedItem, actualItem); err != nil {
			return err
		}
	}
	return nil
}

func isSetConsistent(planned, actual []cty.Value) bool {
	for _, plannedItem := range planned {
		if !slices.ContainsFunc(actual, func(actualItem cty.Value) bool { return checkConsistency("", plannedItem, actualItem) == nil }) {
			return false
		}
	}
	for _, actualItem := range actual {
		if !slices.ContainsFunc(planned, func(plannedItem cty.Value) bool { return checkConsistency("", plannedItem, actualItem) == nil }) {
			return false
		}
	}
	return len(actual) <= len(planned)
}
