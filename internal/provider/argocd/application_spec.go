package argocd

import (
	"errors"

	"github.com/tiphys-tf/tiphys/internal/argocd"
	"github.com/tiphys-tf/tiphys/internal/jsonobject"
	"github.com/tiphys-tf/tiphys/internal/schema"
)

const defaultHistoryLimit = 10

// newApplicationSpecFields returns the fields of an application's spec. The templates
// of an ApplicationSet, and the data sources, are derived from them.
func newApplicationSpecFields() schema.Fields {
	return schema.NewFields(
		schema.String("project", "Project that the application belongs to.").Default(schema.StringValue(argocd.DefaultProject)),
		schema.Block("destination", "Cluster and namespace to deploy to.",
			schema.String("server", "API address of the cluster. Set either this or `name`."),
			schema.String("name", "Name of the cluster."),
			schema.String("namespace", "Namespace for objects that specify none."),
		).Unordered().Required(),
		schema.Blocks("source", "Source of the manifests. Repeat the block for several sources.", newSourceFields()...).Key("sources"),
		schema.Bool("multiple_sources", "Store a single `source` as a list of one in `spec.sources`, not in `spec.source`.").OmittedFromResponse().Since("2.6"),
		newSourceHydratorBlock(),
		newSyncPolicyBlock(),
		schema.Blocks("ignore_difference", "Fields to ignore when live objects are compared with the source.",
			schema.String("group", "API group of the objects."),
			schema.String("kind", "Kind of the objects.").SendZeroValue(),
			schema.String("name", "Name of the objects."),
			schema.String("namespace", "Namespace of the objects."),
			newJSONPointersField(), newJQPathsField(),
			newStringSetField("managed_fields_managers", "Field managers whose fields are ignored."),
		).Key("ignoreDifferences"),
		schema.Blocks("info", "A note to show with the application.",
			schema.String("name", "Title of the note.").SendZeroValue(),
			schema.String("value", "Text or URL of the note.").SendZeroValue(),
		).Unordered(),
		schema.Int("revision_history_limit", "Number of past syncs to keep for rollbacks.").KeepZeroValue().Default(schema.IntValue(defaultHistoryLimit)),
	)
}

func newJSONPointersField() *schema.Field {
	return newStringSetField("json_pointers", "Fields to ignore, as JSON pointers.")
}

func newJQPathsField() *schema.Field {
	return newStringSetField("jq_path_expressions", "Fields to ignore, as jq paths.")
}

func newSpecBlock(fields schema.Fields) *schema.Field {
	return schema.Block("spec", "Sources, destination and sync policy of the application.", fields...).WithView(newSourcesView())
}

// newCompleteSpecBlock returns a required spec, as opposed to a generator's partial one.
func newCompleteSpecBlock() *schema.Field {
	return newSpecBlock(newApplicationSpecFields()).Required().WithValidator(func(spec schema.Value) error {
		if spec.Get("source").IsNull() && spec.Get("source_hydrator").IsNull() {
			return errors.New("requires a source block or a source_hydrator block")
		}
		return nil
	})
}

// newSourcesView maps Argo CD's "source" and "sources" to one list.
func newSourcesView() schema.View {
	return schema.View{
		ToFields: func(spec map[string]any) {
			switch sources := jsonobject.Get[[]any](spec, "sources"); {
			case len(sources) == 1:
				spec["multipleSources"] = true
			case len(sources) == 0 && spec["source"] != nil:
				spec["sources"] = []any{spec["source"]}
				delete(spec, "source")
			}
		},
		ToServer: func(spec map[string]any) {
			if sources := jsonobject.Get[[]any](spec, "sources"); len(sources) == 1 && spec["multipleSources"] == nil {
				spec["source"] = sources[0]
				delete(spec, "sources")
			}
			delete(spec, "multipleSources")
		},
	}
}

func newSourceHydratorBlock() *schema.Field {
	drySource := schema.NewFields(
		schema.String("repo_url", "URL of the Git repository.").Key("repoURL").Required(),
		schema.String("path", "Directory to render.").Required(),
		schema.String("target_revision", "Branch, tag or commit to render.").Required(),
	)
	for _, tool := range newToolFields() {
		drySource = drySource.Append(tool.Since("3.3").OmitDescriptions())
	}
	return schema.Block("source_hydrator", "Renders a source, commits the result to Git, and syncs from there. Use it instead of `source`.",
		schema.Block("dry_source", "Source to render.", drySource...).Required(),
		schema.Block("sync_source", "Location from which the rendered manifests are synced.",
			schema.String("repo_url", "URL of the repository. Defaults to that of `dry_source`.").Key("repoURL").Since("3.5"),
			schema.String("target_branch", "Name of the branch.").Required(),
			schema.String("path", "Directory in the repository.").Required(),
		).Required(),
		schema.Block("hydrate_to", "Location to commit the manifests to, if another process promotes them to `sync_source`.",
			schema.String("target_branch", "Name of the branch.").Required(),
		),
	).Since("2.14")
}

func newSyncPolicyBlock() *schema.Field {
	return schema.Block("sync_policy", "Policy for automatic and manual syncs.",
		schema.Block("automated", "Sync whenever the source changes. An empty block enables it.",
			schema.Bool("enabled", "Set it to `false` to pause automatic sync and keep its options.").KeepZeroValue().Since("3.1"),
			schema.Bool("prune", "Delete objects that are no longer in the source."),
			schema.Bool("self_heal", "Revert changes made in the cluster."),
			schema.Bool("allow_empty", "Prune even when that deletes every object."),
		).Unordered().KeepEmptyBlock(),
		newStringListField("sync_options", "Options such as `CreateNamespace=true`."),
		schema.Block("retry", "Retry policy for a failed sync.",
			schema.IntString("limit", "Maximum number of retries. A negative number sets no limit. Without a `retry` block, an automatic sync is retried five times.").KeepBlockIfZero(),
			schema.Bool("refresh", "Retry with the latest revision, not the one that failed.").Since("3.2"),
			schema.Block("backoff", "Delays between attempts.",
				schema.String("duration", "Initial delay, such as `5s`."),
				schema.IntString("factor", "Multiplier for each subsequent delay.").KeepZeroValue(),
				schema.String("max_duration", "Maximum delay."),
			).Unordered(),
		),
		schema.Block("managed_namespace_metadata", "Metadata for the namespace that `CreateNamespace=true` creates.",
			schema.String("labels", "Labels of the namespace.").Map(),
			schema.String("annotations", "Annotations of the namespace.").Map(),
		).Since("2.6"),
	)
}

// getSources returns the sources of parent, which is a spec or a part of the status that copies them.
func getSources(parent argocd.Object) []argocd.Object {
	sources := jsonobject.GetObjects(parent, "sources")
	if source := jsonobject.GetObject(parent, "source"); len(sources) == 0 && source != nil {
		return []argocd.Object{source}
	}
	return sources
}
