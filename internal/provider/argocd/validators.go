package argocd

import (
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/tiphys-tf/tiphys/internal/argocd/credential"
	"github.com/tiphys-tf/tiphys/internal/schema"
)

func validateNonNegative(v schema.Value) error {
	if v.AsInt() < 0 {
		return fmt.Errorf("must not be negative, got %d", v.AsInt())
	}
	return nil
}

func newNonBlankValidator(name string) func(schema.Value) error {
	return func(config schema.Value) error {
		if v := config.Get(name); !v.IsUnknown() && credential.CleanToken(v.AsString()) == "" {
			return schema.Attr(name).Errorf("must not be empty")
		}
		return nil
	}
}

func validateNamespace(v schema.Value) error {
	return schema.JoinViolations("the name of a namespace", validation.IsDNS1123Label(v.AsString()))
}

func validateJSONObject(v schema.Value) error {
	return validateJSON[map[string]any](v, "a JSON object, such as jsonencode({ replicas = 2 })")
}

func validateJSONArray(v schema.Value) error {
	return validateJSON[[]any](v, "a JSON array, such as jsonencode([{ replicas = 2 }])")
}

func validateJSON[T any](v schema.Value, expectedType string) error {
	parsed, err := schema.ParseJSON(v.AsString())
	if _, ok := parsed.(T); err == nil && !ok {
		return errors.New("must be " + expectedType)
	}
	return err
}
