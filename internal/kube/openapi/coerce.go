package openapi

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/tiphys-tf/tiphys/internal/fieldpath"
	"github.com/tiphys-tf/tiphys/internal/jsonobject"
	"github.com/tiphys-tf/tiphys/internal/kube/document"
)

// Coerce returns a copy of doc with each scalar converted to its field's type:
// "3" to a number, 8 to a string. A document.Null is dropped, except in free-form data.
// An invalid value is kept and named in the error, which never quotes it.
func (s *Schema) Coerce(doc map[string]any) (map[string]any, error) {
	c := coercer{kind: jsonobject.GetString(doc, "kind")}
	// Without a schema, or in a CRD's own, a field that looks free-form has a type on the server.
	c.isSchemaDefinition = s.IsBuiltIn() && c.kind == "CustomResourceDefinition"
	coerced := c.coerceMembers(s, doc, "", nil, s != nil && !c.isSchemaDefinition)
	return coerced, errors.Join(c.errs...)
}

type coercer struct {
	kind               string
	isSchemaDefinition bool
	errs               []error
}

// coerce converts the value of the field name. If keepsNulls is set, nulls in its free-form data are kept.
func (c *coercer) coerce(s *Schema, v any, name string, path fieldpath.Path, keepsNulls bool) any {
	kind := s.Kind()
	switch v := v.(type) {
	case document.Unknown, document.Null:
		return v
	case map[string]any:
		if kind == Map || kind == Struct || kind == FreeForm {
			return c.coerceMembers(s, v, name, path, keepsNulls)
		}
	case []any:
		if kind == List || kind == FreeForm {
			return c.coerceItems(s, v, name, path, keepsNulls)
		}
	default:
		target := kind
		if _, isInexact := v.(json.Number); kind == FreeForm && isInexact {
			target = Number
		} else if kind == FreeForm {
			return v
		}
		if converted, ok := ConvertScalar(target, v); ok {
			return converted
		}
		if text, _ := document.FormatScalar(v); target == Number && isNumeric(text) {
			c.errs = append(c.errs, fmt.Errorf("%s is a number that Kubernetes cannot store exactly, as a 64-bit integer or float; write it as a string if the field accepts one", path))
			return v
		}
	}
	c.errs = append(c.errs, fmt.Errorf("%s must be %s", path, kindDescriptions[kind]))
	return v
}

func (c *coercer) coerceMembers(s *Schema, doc map[string]any, name string, path fieldpath.Path, keepsNulls bool) map[string]any {
	members := make(map[string]any, len(doc))
	for _, key := range document.ListKeys(doc) {
		isInSchema := s.HasField(key)
		isFreeForm := s.Kind() == FreeForm || s.Kind() == Struct && s.AllowsUnknownFields && !isInSchema
		switch {
		case document.IsNull(doc[key]) && (!isFreeForm || !keepsNulls):
			if isSelectorEntry(s, name, key) {
				c.errs = append(c.errs, fmt.Errorf("%s is null, and omitting it would make the selector match more objects; set a value or remove the key", path.AppendKey(key)))
			}
			continue
		case s.Kind() == Struct && !isInSchema && !isFreeForm:
			c.errs = append(c.errs, fmt.Errorf("%s is not a field of this kind", path.AppendKey(key)))
		}
		isLiteral := c.isSchemaDefinition && name != "properties" && (key == "default" || key == "example" || key == "enum")
		members[key] = c.coerce(s.Member(key), doc[key], key, path.AppendKey(key), keepsNulls || isLiteral)
	}
	return members
}

func (c *coercer) coerceItems(s *Schema, doc []any, name string, path fieldpath.Path, keepsNulls bool) []any {
	items := make([]any, 0, len(doc))
	for index, item := range doc {
		if !document.IsNull(item) || s.Kind() == FreeForm && keepsNulls {
			items = append(items, c.coerce(s.Item(), item, "", path.AppendIndex(index), keepsNulls))
		}
	}
	if len(items) < len(doc) && (isConjunction(name) || len(items) == 0 && matchesAllIfEmpty(c.kind, name)) {
		c.errs = append(c.errs, fmt.Errorf("%s contains a null, and omitting it would widen what the list selects or allows; set a value or remove the item", path))
	}
	return items
}

var kindDescriptions = [...]string{
	FreeForm: "any value", String: "a string", IntOrString: "an integer or a string", Quantity: "a quantity",
	Number: "a number", Bool: "true or false", List: "a list", Map: "a map", Struct: "an object",
}

// ConvertScalar returns the scalar v in the representation that a field of kind requires.
func ConvertScalar(kind Kind, v any) (any, bool) {
	text, ok := document.FormatScalar(v)
	if !ok {
		return nil, false
	}
	switch kind {
	case String, Quantity:
		return text, true
	case IntOrString:
		if integer, err := strconv.ParseInt(text, 10, 64); err == nil && strconv.FormatInt(integer, 10) == text {
			return integer, true
		}
		return text, true
	case Number:
		if integer, err := strconv.ParseInt(text, 10, 64); err == nil {
			return integer, true
		}
		return parseFloat(text)
	case Bool:
		if boolean, err := strconv.ParseBool(text); err == nil {
			return boolean, true
		}
		// manifest_decode keeps these YAML 1.1 booleans as strings where a built-in kind has a string.
		index := slices.Index([]string{"n", "y", "no", "yes", "off", "on"}, strings.ToLower(text))
		return index%2 == 1, index >= 0
	default:
		return nil, false
	}
}

// ParseQuantity parses text as a resource quantity. It rejects a long exponent,
// as in a commit hash, which resource.ParseQuantity would be slow to expand.
func ParseQuantity(text string) (resource.Quantity, bool) {
	const maxLength, maxExponentLength = 40, len("e-99")
	if index := strings.IndexAny(text, "eE"); len(text) > maxLength || index >= 0 && len(text)-index > maxExponentLength {
		return resource.Quantity{}, false
	}
	quantity, err := resource.ParseQuantity(text)
	return quantity, err == nil
}

func isNumeric(text string) bool {
	_, err := strconv.ParseFloat(text, 64)
	return err == nil || errors.Is(err, strconv.ErrRange)
}

// parseFloat rounds a fraction, but rejects an overflow, an underflow and an integer whose digits would change.
func parseFloat(text string) (float64, bool) {
	const precision = 2048 // exceeds the 1,024 bits of the largest float64
	number, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsInf(number, 0) || math.IsNaN(number) {
		return 0, false
	}
	exact, _, err := big.ParseFloat(text, 10, precision, big.ToNearestEven)
	if err != nil || !exact.IsInt() {
		return number, err == nil && number != 0
	}
	return number, exact.Text('f', 0) == strconv.FormatFloat(number, 'f', -1, 64)
}

// An OpenAPI schema does not mark the fields that are restrictions, so these
// functions decide by field name whether dropping a null would widen a selector or a grant.

// isSelectorEntry reports whether key is one requirement of a selector, given the schema s and the name of its field.
func isSelectorEntry(s *Schema, name, key string) bool {
	if s.Kind() == Struct || key == "matchLabels" || key == "matchExpressions" {
		return false
	}
	return name == "matchLabels" || strings.HasSuffix(strings.ToLower(name), "selector")
}

// isConjunction reports whether each item of the list name is a restriction of its own.
func isConjunction(name string) bool {
	return slices.Contains([]string{"matchExpressions", "matchFields", "except"}, name) || strings.HasSuffix(name, "Blacklist")
}

// matchesAllIfEmpty reports whether the list name of a kind restricts nothing when it is empty.
func matchesAllIfEmpty(kind, name string) bool {
	if strings.HasSuffix(kind, "Policy") {
		return !slices.Contains([]string{"ingress", "egress", "finalizers", "ownerReferences"}, name)
	}
	return slices.Contains([]string{
		"resourceNames", "namespaces", "loadBalancerSourceRanges", "sourceRange", "hostnames", "namespaceResourceWhitelist", "signatureKeys", "scopes",
	}, name)
}
