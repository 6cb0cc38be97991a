package patch

import (
	"errors"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/tiphys-tf/tiphys/internal/jsonobject"
	"github.com/tiphys-tf/tiphys/internal/kube"
	"github.com/tiphys-tf/tiphys/internal/provider/objectmeta"
	"github.com/tiphys-tf/tiphys/internal/schema"
)

// definition describes one key resource.
type definition struct {
	name, doc string
	// resource is zero if the attributes api_version and kind select it.
	resource kube.Resource
	maps     []keyMap
	validate func(config schema.Value) error
}

// keyMap relates an attribute to a map in the object.
type keyMap struct {
	field *schema.Field
	path  []string
}

func listDefinitions() []*definition {
	const scope = objectmeta.NonNullEntries
	validateDataKeys := objectmeta.NewKeyValidator(validation.IsConfigMapKey, scope)
	return []*definition{
		{
			name: "kubernetes_labels",
			doc:  "Labels on an object that another client manages.",
			maps: []keyMap{{objectmeta.NewLabelsField("The labels to set.", scope).Required(), []string{"metadata", "labels"}}},
		},
		{
			name: "kubernetes_annotations",
			doc:  "Annotations on an object that another client manages.",
			maps: []keyMap{
				{objectmeta.NewAnnotationsField("annotations", "The annotations to set on the object.", scope), []string{"metadata", "annotations"}},
				{
					objectmeta.NewAnnotationsField("template_annotations", "The annotations to set on its pod template.", scope),
					[]string{"spec", "template", "metadata", "annotations"},
				},
			},
			validate: func(config schema.Value) error {
				if config.Get("annotations").IsNull() && config.Get("template_annotations").IsNull() {
					return errors.New("set annotations, template_annotations or both")
				}
				return nil
			},
		},
		{
			name:     "kubernetes_config_map_v1_data",
			doc:      "Keys in a ConfigMap that another client manages.",
			resource: kube.NewCoreResource("ConfigMap", "configmaps"),
			maps:     []keyMap{{schema.String("data", "The values to set, by key.").Map().WithValidator(validateDataKeys).Required(), []string{"data"}}},
		},
		{
			name:     "kubernetes_secret_v1_data",
			doc:      "Keys in a Secret that another client manages.",
			resource: kube.NewCoreResource("Secret", "secrets"),
			maps:     []keyMap{{schema.Base64("data", "The values to set, by key.").Map().WithValidator(validateDataKeys).Required().Sensitive(), []string{"data"}}},
		},
	}
}

func (d *definition) acceptsAnyKind() bool { return d.resource.Kind == "" }

func (d *definition) buildFields() schema.Fields {
	fields := schema.NewFields(
		schema.ID("Identifies the object."),
		schema.Bool("force", "Overwrites keys for which another field manager has set a different value."),
		schema.String("field_manager", "Name of the field manager that owns the keys.").Default(schema.StringValue(defaultFieldManager)),
	)
	namespace := objectmeta.NewNamespaceField().RejectDroppedValues()
	if d.acceptsAnyKind() {
		namespace = schema.String("namespace", "Namespace of the object, if its kind has one; `default` when omitted.")
		fields = fields.Append(
			schema.String("api_version", "API version of the object.").Required().ForceNew(),
			schema.String("kind", "Kind of the object.").Required().ForceNew(),
		)
	}
	for _, m := range d.maps {
		fields = append(fields, m.field)
	}
	return fields.Append(schema.Block("metadata", "Identifies the object, which must exist.",
		schema.String("name", "Name of the object.").Required().ForceNew(),
		namespace.ForceNew(),
	).Required())
}

// getPath returns the path of the map in an object of kind. A CronJob nests its pod template in a Job template.
func (m keyMap) getPath(kind string) []string {
	if kind == "CronJob" && m.path[0] == "spec" {
		return append([]string{"spec", "jobTemplate"}, m.path...)
	}
	return m.path
}

// buildFields maps the attribute to the JSON key "keys", and ignores every key that state lacks.
func (m keyMap) buildFields() schema.Fields {
	return schema.NewFields(m.field.Key("keys").IgnoreUndeclaredKeys(func(string) bool { return true }))
}

func (m keyMap) encode(state schema.Value) kube.Object {
	return jsonobject.GetObject(m.buildFields().Encode(state), "keys")
}
