package argocd

import (
	"time"

	"github.com/tiphys-tf/tiphys/internal/schema"
)

// newStatusFields returns the fields of an application's status. newNumberField declares the
// numeric ones, which are strings in the resource and numbers in the data sources.
func newStatusFields(newNumberField func(name, doc string) *schema.Field) schema.Fields {
	newStringField := func(name, doc string) *schema.Field { return schema.String(name, doc).ReadZeroValue() }
	newListField := func(name, doc string) *schema.Field { return schema.String(name, doc).List().ReadZeroValue() }
	health := schema.Block("health", "Health status.",
		newStringField("status", "`Healthy`, `Progressing`, `Degraded`, `Suspended`, `Missing` or `Unknown`."),
		newStringField("message", "Reason for the status."),
	)
	return schema.NewFields(
		health.ReadZeroValue(),
		schema.Block("sync", "Result of comparing the cluster with the source.",
			newStringField("status", "`Synced`, `OutOfSync` or `Unknown`."),
			newStringField("revision", "Revision that was compared."),
			newListField("revisions", "Revision of each source, for an application with several."),
		).ReadZeroValue(),
		schema.Blocks("conditions", "Errors and warnings.",
			newStringField("type", "Type of the condition."),
			newStringField("message", "Message of the condition."),
			newTimeField("last_transition_time", "Time at which the condition was last set."),
		).ReadZeroValue(),
		schema.Block("operation_state", "The running or last sync.",
			newStringField("phase", "`Running`, `Terminating`, `Succeeded`, `Failed` or `Error`."),
			newStringField("message", "Message of the sync."),
			newNumberField("retry_count", "Number of retries."),
			newTimeField("started_at", "Start time."),
			newTimeField("finished_at", "Finish time."),
		),
		newTimeField("reconciled_at", "Time at which the controller last compared the application."),
		schema.Blocks("resources", "The application's objects.",
			newStringField("group", "API group of the object."),
			newStringField("version", "API version of the object."),
			newStringField("kind", "Kind of the object."),
			newStringField("namespace", "Namespace of the object."),
			newStringField("name", "Name of the object."),
			newStringField("status", "Sync status of the object."),
			health,
			schema.Bool("hook", "Whether the object is a hook.").ReadZeroValue(),
			schema.Bool("requires_pruning", "Whether the object is no longer in the source.").ReadZeroValue(),
			newNumberField("sync_wave", "Sync wave of the object."),
		).ReadZeroValue(),
		schema.Block("summary", "Summary of the application's objects.",
			newListField("external_urls", "URLs of the ingresses.").Key("externalURLs"),
			newListField("images", "Container images."),
			schema.Bool("is_app_of_apps", "Whether the application deploys other applications. Always `false` before Argo CD 3.5.").ReadZeroValue(),
		).ReadZeroValue(),
		schema.Block("source_hydrator", "State of the source hydrator.",
			newStringField("last_compared_dry_revision", "Revision of `dry_source` that was last compared. Empty before Argo CD 3.5."),
		),
	)
}

func newResourceStatusBlock() *schema.Field {
	newNumberField := func(name, doc string) *schema.Field {
		return schema.IntString(name, doc).Default(schema.StringValue("0")).ReadZeroValue()
	}
	return schema.Block("status", "Status that Argo CD reports.", newStatusFields(newNumberField)...).ReadZeroValue().AsObjectType().ComputedOnUpdate()
}

func newTimeField(name, doc string) *schema.Field {
	return newNullableTimeField(name, doc).ReadZeroValue()
}

// newNullableTimeField formats a timestamp with time.Time.String, as argoproj-labs/argocd does.
func newNullableTimeField(name, doc string) *schema.Field {
	return schema.String(name, doc).WithCodec(schema.Codec{
		Encode: func(v schema.Value) (any, error) { return v.AsString(), nil },
		Decode: func(live any) schema.Value {
			text, _ := live.(string)
			if parsed, err := time.Parse(time.RFC3339, text); err == nil {
				text = parsed.UTC().String()
			}
			return schema.StringValue(text)
		},
	})
}
