package schema

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// OneOf restricts a string to choices.
func (f *Field) OneOf(choices ...string) *Field {
	return f.with(func(f *Field) { f.choices = choices }).WithValidator(func(v Value) error {
		if slices.Contains(choices, v.AsString()) {
			return nil
		}
		return fmt.Errorf("must be one of %q, got %q", choices, v.AsString())
	})
}

// Duration declares a string such as "90s" or "1h30m".
func Duration(name, doc string) *Field {
	return String(name, doc).WithValidator(func(v Value) error {
		if duration, err := time.ParseDuration(strings.TrimSpace(v.AsString())); err != nil || duration < 0 {
			return fmt.Errorf(`must be a duration such as "90s" or "1h30m", got %q`, v.AsString())
		}
		return nil
	})
}

// AsDuration returns the value of a Duration field, or 0 if it is unset.
func (v Value) AsDuration() time.Duration {
	duration, _ := time.ParseDuration(strings.TrimSpace(v.AsString())) // Validation has rejected any other text.
	return duration
}

// ID declares the "id" attribute, which the resource's handlers set. The peers serve it as
// optional, but reject a configured value.
func ID(doc string) *Field {
	return String("id", doc).StateOnly().OptionalComputed().WithValidator(func(Value) error {
		return errors.New("cannot be set; to manage an existing object, use an import block")
	})
}

// JoinViolations converts the messages of a library's validator to the error "must be <expected>:
// <violations>". It returns nil if there are none.
func JoinViolations(expected string, violations []string) error {
	if len(violations) == 0 {
		return nil
	}
	return fmt.Errorf("must be %s: %s", expected, strings.Join(violations, "; "))
}

// Validate returns the errors in the known parts of config.
func (fs Fields) Validate(config Value) (errs []error) {
	fs.asObject().walk(nil, config, func(path Path, f *Field, v Value) {
		if v.IsUnknown() {
			return
		}
		isKnownAndSet := func(name string) bool { return f.fields.IsSet(v, name) && v.Get(name).IsWhollyKnown() }
		for _, child := range f.fields {
			// Comparing the names reports each pair once.
			if child.alternative > child.name && isKnownAndSet(child.name) && isKnownAndSet(child.alternative) {
				errs = append(errs, path.Attr(child.name).Errorf("cannot be set together with %s", child.alternative))
			}
		}
		if err := f.validateValue(v); err != nil {
			errs = append(errs, &AttributeError{Path: path, Err: err})
		}
	})
	return errs
}

func (f *Field) validateValue(v Value) error {
	if f.hasFlag(rejectDropped) {
		if err := f.checkDroppedValues(v); err != nil {
			return fmt.Errorf("%w, because dropping it would remove the restriction; set a value, or omit it if that is intended", err)
		}
	}
	if f.codec != nil || f.kind == numberKind {
		if _, err := f.encodeScalar(v); err != nil {
			return err
		}
	}
	if len(f.validators) == 0 || !f.hasFlag(required) && !f.isSet(v) {
		return nil
	}
	for _, validate := range f.validators {
		if err := validate(v); err != nil {
			return err
		}
	}
	return nil
}

// checkDroppedValues implements RejectDroppedValues.
func (f *Field) checkDroppedValues(v Value) error {
	switch {
	case f.kind == stringKind && strings.TrimSpace(v.text) == "":
		return errors.New("must not be empty")
	case f.kind == mapKind:
		for _, key := range slices.Sorted(maps.Keys(v.attrs)) {
			if !f.elem.isSet(v.attrs[key]) {
				return fmt.Errorf("must not have a null value for the key %q", key)
			}
		}
	case len(v.items) > 0 && !slices.ContainsFunc(v.items, f.elem.isSet):
		return errors.New("must not contain only null or empty items")
	}
	return nil
}
