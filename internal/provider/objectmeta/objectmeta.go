package objectmeta

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/validate/content"

	"github.com/tiphys-tf/tiphys/internal/kube"
	"github.com/tiphys-tf/tiphys/internal/schema"
)

// KeyScope selects the entries of a map whose keys are validated.
type KeyScope int

const (
	// AllEntries includes those with a null value.
	AllEntries KeyScope = iota
	// NonNullEntries are the ones that are sent.
	NonNullEntries
)

// NewNameField returns the field name. validate returns the rules that a name violates.
func NewNameField(doc string, validate func(name string) []string) *schema.Field {
	return schema.String("name", doc).ForceNew().WithValidator(func(v schema.Value) error {
		return schema.JoinViolations("a valid name", validate(v.AsString()))
	})
}

// NewLabelsField returns the map labels.
func NewLabelsField(doc string, scope KeyScope) *schema.Field {
	return schema.String("labels", doc).
		WithValidator(func(v schema.Value) error {
			return schema.JoinViolations("a valid label value", content.IsLabelValue(v.AsString()))
		}).
		Map().WithValidator(NewKeyValidator(content.IsLabelKey, scope))
}

// NewAnnotationsField returns a map of annotations with the attribute name name.
func NewAnnotationsField(name, doc string, scope KeyScope) *schema.Field {
	return schema.String(name, doc).Map().
		WithValidator(NewKeyValidator(func(key string) []string { return content.IsLabelKey(strings.ToLower(key)) }, scope))
}

// NewComputedFields returns the fields that only the API server sets.
func NewComputedFields() schema.Fields {
	return schema.NewFields(
		schema.String("uid", "Unique identifier, which distinguishes the object from an earlier one of the same name.").Computed(),
		schema.String("resource_version", "Opaque version that changes with each write.").ComputedOnUpdate(),
		schema.Int("generation", "Sequence number of the desired state, for kinds that have one.").ComputedOnUpdate().ReadZeroValue(),
	)
}

// NewKeyValidator returns a validator for a map. validate returns the rules that a key violates.
func NewKeyValidator(validate func(key string) []string, scope KeyScope) func(schema.Value) error {
	return func(v schema.Value) error {
		for _, key := range slices.Sorted(maps.Keys(v.Attrs())) {
			if violations := validate(key); len(violations) > 0 && (scope == AllEntries || !v.Get(key).IsNull()) {
				return fmt.Errorf("cannot have the key %q: %s", key, strings.Join(violations, "; "))
			}
		}
		return nil
	}
}

// ValidateNaming rejects a metadata block that sets neither name nor generate_name.
func ValidateNaming(metadata schema.Value) error {
	if IsKnownEmpty(metadata.Get("name")) && IsKnownEmpty(metadata.Get("generate_name")) {
		return errors.New("requires name or generate_name")
	}
	return nil
}

// IsKnownEmpty reports whether the string v is null or "", and not unknown.
func IsKnownEmpty(v schema.Value) bool { return v.IsWhollyKnown() && v.AsString() == "" }

// HasKubernetesPrefix reports whether the prefix of a label or annotation key ends in kubernetes.io.
func HasKubernetesPrefix(key string) bool {
	prefix, _, _ := strings.Cut(key, "/")
	return strings.HasSuffix(prefix, "kubernetes.io")
}

// DefaultNamespace is the namespace of an object whose metadata block omits it.
const DefaultNamespace = "default"

// NewNamespaceField returns the field namespace, with DefaultNamespace as its default.
func NewNamespaceField() *schema.Field {
	return schema.String("namespace", "Namespace of the object.").Default(schema.StringValue(DefaultNamespace))
}

// BuildRef returns the object of resource that the attributes name and namespace of metadata identify.
func BuildRef(resource kube.Resource, metadata schema.Value) kube.Ref {
	return resource.NewRef(cmp.Or(metadata.Get("namespace").AsString(), DefaultNamespace), metadata.Get("name").AsString())
}

// FormatID returns "namespace/name", or the name of a cluster-scoped object.
func FormatID(ref kube.Ref) string {
	if ref.Namespaced {
		return ref.Namespace + "/" + ref.Name
	}
	return ref.Name
}
