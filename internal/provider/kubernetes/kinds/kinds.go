package kinds

import (
	"encoding/base64"
	"errors"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/tiphys-tf/tiphys/internal/provider/kubernetes/typed"
	"github.com/tiphys-tf/tiphys/internal/provider/objectmeta"
	"github.com/tiphys-tf/tiphys/internal/schema"
)

// List returns the definitions of all kinds.
func List() []*typed.Kind {
	return []*typed.Kind{
		newNamespace(), newConfigMap(), newSecret(), newService(), newServiceAccount(),
		newRole(), newRoleBinding(), newClusterRole(), newClusterRoleBinding(),
	}
}

// newDataField returns a map of element, with the keys that a ConfigMap or Secret may have.
func newDataField(element *schema.Field) *schema.Field {
	return element.Map().WithValidator(objectmeta.NewKeyValidator(validation.IsConfigMapKey, objectmeta.NonNullEntries))
}

// newBytesField returns a string that is base64 in both HCL and JSON, and may contain line breaks.
func newBytesField(name, doc string) *schema.Field {
	return schema.String(name, doc).WithCodec(schema.Codec{Encode: func(v schema.Value) (any, error) {
		decoded, err := base64.StdEncoding.DecodeString(v.AsString())
		if err != nil {
			return nil, errors.New("must be base64, as filebase64() and base64encode() return it")
		}
		return base64.StdEncoding.EncodeToString(decoded), nil
	}})
}

const immutableDoc = "Makes the data immutable. While true, a change of the data or of this setting replaces the object."

// validateDistinctKeys rejects a key that two of the maps in names contain.
func validateDistinctKeys(config schema.Value, names ...string) error {
	mapByKey := map[string]string{}
	for _, name := range names {
		for _, key := range slices.Sorted(maps.Keys(config.Get(name).AsStringMap())) {
			if otherName, isDuplicate := mapByKey[key]; isDuplicate {
				return schema.Attr(name).Errorf("cannot have the key %q, which %s has too", key, otherName)
			}
			mapByKey[key] = name
		}
	}
	return nil
}
