package manifest

import (
	"cmp"
	"fmt"

	"github.com/tiphys-tf/tiphys/internal/engine"
	"github.com/tiphys-tf/tiphys/internal/fieldpath"
	"github.com/tiphys-tf/tiphys/internal/kube"
	"github.com/tiphys-tf/tiphys/internal/kube/ssa"
	"github.com/tiphys-tf/tiphys/internal/schema"
)

func newResourceFields() schema.Fields {
	waitFields := schema.String("fields", "For each field path, a regular expression that its value must match, or `*` for any value.").Map()
	return schema.NewFields(
		schema.Dynamic("manifest", "The object, with `apiVersion`, `kind` and `metadata.name`. `status` and server-set metadata are not sent, and a null is sent only inside free-form data.").Required(),
		schema.Dynamic("object", "The live object, without its status. A field that is not set is null. A masked field is omitted, so that a reference to it fails: read it from `sensitive_object`. Do not set it.").OptionalComputed(),
		schema.Dynamic("sensitive_object", "`object` with its masked fields and with `status`, or null if no field is masked.").Computed().Sensitive(),
		schema.Dynamic("status", "The object's status as last read, without masked fields, or null. A change in it never causes a diff. Set `wait` to have it read after an update.").Computed(),
		newPathsField("computed_fields", "Paths of fields that the server or a controller may change. Their live value is not drift, and is overwritten only when their declaration changes."),
		newPathsField("ignore_fields", "Paths of fields that are sent on creation and then managed by a controller, such as `spec.replicas`."),
		newSensitivePathsField(),
		schema.Object("wait_for", "Fields to wait for.", waitFields).AsObjectType().StateOnly().Deprecated("Use the wait block."),
		schema.Block("wait", "Criteria that the object must meet, all at the same time, before a create or an update is complete.",
			waitFields,
			schema.Bool("rollout", "Wait for a Deployment, DaemonSet or StatefulSet to finish rolling out."),
			schema.Blocks("condition", "An entry of `status.conditions` that describes the current generation.",
				schema.String("type", "The condition's type, such as `Ready`."),
				schema.String("status", "The status to wait for. The default is `True`."),
			),
		).StateOnly(),
		schema.Block("field_manager", "How server-side apply records field ownership and resolves conflicts.",
			schema.String("name", "The name of the field manager. The default is `Terraform`."),
			schema.Bool("force_conflicts", "Take over declared fields that another manager owns."),
		).StateOnly(),
		schema.Block("timeouts", "Timeouts, which include retries and waits. Each is 10 minutes by default.",
			engine.NewTimeoutFields("create", "update", "delete")...).StateOnly(),
	)
}

func newPathsField(name, doc string) *schema.Field {
	return schema.String(name, doc).WithValidator(validateFieldPath).List().StateOnly()
}

func newSensitivePathsField() *schema.Field {
	return newPathsField("sensitive_fields", "Paths of more fields to mask, such as `spec.users[*].pin`. "+
		"A Secret's values, and values with the name or the format of a credential, are always masked.")
}

func validateFieldPath(v schema.Value) error {
	if _, err := fieldpath.Parse(v.AsString()); err != nil {
		return fmt.Errorf("is invalid: %w", err)
	}
	return nil
}

func newKindFields() schema.Fields {
	return schema.NewFields(
		schema.String("api_version", "The API group and version, such as `apps/v1`.").Required(),
		schema.String("kind", "The kind, such as `Deployment`.").Required(),
	)
}

// buildID returns the ID with the kind fields of config, and the name and namespace of metadata.
func buildID(config, metadata schema.Value) ssa.ID {
	return ssa.ID{
		APIVersion: config.Get("api_version").AsString(),
		Kind:       config.Get("kind").AsString(),
		Namespace:  metadata.Get("namespace").AsString(),
		Name:       metadata.Get("name").AsString(),
	}
}

func newQueryFields() schema.Fields {
	return newKindFields().Append(
		schema.String("namespace", "The namespace to list. The default is `default`."),
		schema.Bool("all_namespaces", "List the objects of every namespace."),
		schema.String("label_selector", "Only objects whose labels match, such as `tier in (web, db)`."),
		schema.String("field_selector", "Only objects whose fields match, such as `metadata.name!=default`."),
	)
}

func parseListOptions(config schema.Value) (kube.ListOptions, error) {
	options := kube.ListOptions{
		Namespace:     config.Get("namespace").AsString(),
		LabelSelector: config.Get("label_selector").AsString(),
		FieldSelector: config.Get("field_selector").AsString(),
		Limit:         int(config.Get("limit").AsInt()),
	}
	if !config.Get("all_namespaces").AsBool() {
		options.Namespace = cmp.Or(options.Namespace, "default")
	} else if options.Namespace != "" {
		return options, schema.Attr("all_namespaces").Errorf("cannot be combined with namespace, got %q", options.Namespace)
	}
	return options, nil
}
