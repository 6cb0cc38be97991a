package argocd

import (
	"errors"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/tiphys-tf/tiphys/internal/provider/objectmeta"
	"github.com/tiphys-tf/tiphys/internal/schema"
)

func newMetadataBlock(name *schema.Field, extraFields ...*schema.Field) *schema.Field {
	return schema.Block("metadata", "Kubernetes metadata.", schema.NewFields(
		name,
		schema.String("namespace", "Namespace of the object. Defaults to Argo CD's namespace.").OptionalComputed().ForceNew().WithValidator(validateNamespace),
		objectmeta.NewLabelsField("Labels. Keys under `kubernetes.io` are ignored unless they are set here.", objectmeta.AllEntries).IgnoreUndeclaredKeys(isSystemKey),
		objectmeta.NewAnnotationsField("annotations", "Annotations. Keys under `kubernetes.io`, and those that Argo CD sets, are ignored unless they are set here.",
			objectmeta.AllEntries).IgnoreUndeclaredKeys(isSystemKey),
		schema.String("finalizers", "Finalizers of the object. Those that other clients add are ignored.").
			OmitEmptyItems().Set().IgnoreUndeclaredKeys(func(string) bool { return true }),
	).Append(objectmeta.NewComputedFields()...).Append(extraFields...)...)
}

func newGeneratedNameMetadataBlock() *schema.Field {
	return newMetadataBlock(
		objectmeta.NewNameField("Name of the object. Either this or `generate_name` is required.", validation.IsDNS1123Subdomain).OptionalComputed(),
		schema.String("generate_name", "Prefix of a name that ends in five random characters.").StateOnly(),
	).Required().WithValidator(objectmeta.ValidateNaming).WithValidator(func(metadata schema.Value) error {
		if name := metadata.Get("name"); !name.IsNull() && objectmeta.IsKnownEmpty(name) {
			return errors.New(`requires name to be null for generate_name to apply, got ""`)
		}
		return nil
	})
}

// isSystemKey reports whether Kubernetes tools or Argo CD set the label or annotation key automatically.
func isSystemKey(key string) bool {
	switch key {
	case "notified.notifications.argoproj.io", "argocd.argoproj.io/refresh", "argocd.argoproj.io/hydrate",
		"argocd.argoproj.io/refresh-timestamp", "argocd.argoproj.io/hydrate-timestamp",
		"argocd.argoproj.io/application-set-refresh", "argocd.argoproj.io/deletion-approved":
		return true
	}
	return objectmeta.HasKubernetesPrefix(key) || isObjectCopyKey(key)
}

// isObjectCopyKey matches annotations in which deployment tools store the whole object, secrets included.
func isObjectCopyKey(key string) bool {
	return strings.Contains(key, "last-applied") || slices.Contains([]string{"kapp.k14s.io/original", "objectset.rio.cattle.io/applied"}, key)
}
