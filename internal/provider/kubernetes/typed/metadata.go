package typed

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/tiphys-tf/tiphys/internal/engine"
	"github.com/tiphys-tf/tiphys/internal/jsonobject"
	"github.com/tiphys-tf/tiphys/internal/kube"
	"github.com/tiphys-tf/tiphys/internal/provider/objectmeta"
	"github.com/tiphys-tf/tiphys/internal/redact"
	"github.com/tiphys-tf/tiphys/internal/schema"
)

// undeclaredKey is the key in private state of the labels and annotations that
// entered the state through a refresh, as "labels:KEY" or "annotations:KEY".
const undeclaredKey = "undeclared"

func (k *Kind) newMetadataFields() schema.Fields {
	validateName := k.ValidateName
	if validateName == nil {
		validateName = validation.IsDNS1123Subdomain
	}
	fields := schema.NewFields(
		objectmeta.NewNameField("Name of the object. Set this or `generate_name`.", validateName).OptionalComputed(),
		schema.String("generate_name", "Prefix of a name with a random suffix. A change replaces the object."),
		objectmeta.NewLabelsField("Labels. System labels and those matching `ignore_labels` are ignored unless declared.", objectmeta.NonNullEntries),
		objectmeta.NewAnnotationsField("annotations",
			"Annotations. System annotations and those matching `ignore_annotations` are ignored unless declared.", objectmeta.NonNullEntries),
	).Append(objectmeta.NewComputedFields()...)
	if k.Namespaced {
		fields = fields.Append(objectmeta.NewNamespaceField().RejectDroppedValues().ForceNew())
	}
	return fields
}

// removeIgnoredKeys removes from live the labels and annotations that other clients
// manage, and records in private the remaining ones that were never declared.
func (op *Operation) removeIgnoredKeys(state schema.Value, private *engine.PrivateState, live kube.Object) {
	var undeclared []string
	previouslyUndeclared, secretKeys := private.Get[[]string](undeclaredKey), listAnnotationsWithSecrets(live)
	for _, section := range []string{"annotations", "labels"} {
		entries := jsonobject.GetObject(live, "metadata", section)
		for key := range entries {
			qualifiedKey := section + ":" + key
			switch {
			case !state.Get("metadata", section, key).IsNull() && !slices.Contains(previouslyUndeclared, qualifiedKey):
			case isSystemKey(key), section == "annotations" && slices.Contains(secretKeys, key), op.cluster.IsIgnoredKey(section, key):
				delete(entries, key)
			default:
				undeclared = append(undeclared, qualifiedKey)
			}
		}
	}
	slices.Sort(undeclared)
	private.Set(undeclaredKey, undeclared)
}

// markChangedKeysDeclared runs after an update. An unchanged key stays
// undeclared, because ignore_changes copies it into the configuration.
func (op *Operation) markChangedKeysDeclared() {
	op.PrivateState.Set(undeclaredKey, slices.DeleteFunc(op.PrivateState.Get[[]string](undeclaredKey), func(qualifiedKey string) bool {
		section, key, _ := strings.Cut(qualifiedKey, ":")
		return op.Prior.Get("metadata", section, key).AsString() != op.Planned.Get("metadata", section, key).AsString()
	}))
}

// listAnnotationsWithSecrets returns the annotations that must not be read into
// state unless declared: the attribute is not sensitive, so plans would print them.
func listAnnotationsWithSecrets(live kube.Object) []string {
	keys := kube.ListSecretAnnotations(live)
	for key := range jsonobject.GetObject(live, "metadata", "annotations") {
		// The key is not passed: annotations named "…/secret" usually refer to a Secret by name.
		if redact.IsSecret("", jsonobject.GetString(live, "metadata", "annotations", key)) {
			keys = append(keys, key)
		}
	}
	return keys
}

// isSystemKey reports whether Kubernetes or its tools write the label or annotation key.
func isSystemKey(key string) bool {
	switch prefix, _, _ := strings.Cut(key, "/"); prefix {
	case "app.kubernetes.io", "service.beta.kubernetes.io":
		return false // Users set these.
	case "deprecated.daemonset.template.generation":
		return true
	}
	return objectmeta.HasKubernetesPrefix(key)
}
