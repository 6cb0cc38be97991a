package argocd

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tiphys-tf/tiphys/internal/argocd"
	"github.com/tiphys-tf/tiphys/internal/jsonobject"
	"github.com/tiphys-tf/tiphys/internal/provider/objectmeta"
	"github.com/tiphys-tf/tiphys/internal/schema"
)

func newActionFields(extraFields ...*schema.Field) schema.Fields {
	return schema.NewFields(
		schema.String("name", "Name of the application.").Required(),
		schema.String("namespace", "Namespace of the object. Defaults to Argo CD's namespace."),
		schema.Duration("timeout", "Timeout of the action.").Default(schema.StringValue("10m")),
	).Append(extraFields...)
}

func newOperationFields(extraFields ...*schema.Field) schema.Fields {
	return newActionFields(
		schema.Bool("prune", "Delete objects that are not in the revision."),
		schema.Bool("dry_run", "Check the objects against the cluster, and change nothing."),
	).Append(extraFields...)
}

func parseSyncOptions(config schema.Value) argocd.SyncOptions {
	options := argocd.SyncOptions{Revision: config.Get("revision").AsString(), Prune: config.Get("prune").AsBool(), DryRun: config.Get("dry_run").AsBool()}
	for _, r := range config.Get("resources").Items() {
		options.Resources = append(options.Resources, argocd.ResourceRef{
			Group: r.Get("group").AsString(), Kind: r.Get("kind").AsString(), Name: r.Get("name").AsString(), Namespace: r.Get("namespace").AsString(),
		})
	}
	return options
}

func newSyncAction() *action {
	return &action{
		Name: "argocd_application_sync",
		Doc:  "Syncs an application and waits for the sync to finish.",
		Fields: newOperationFields(
			schema.String("revision", "Revision to sync to. The source's `target_revision` when omitted."),
			schema.Object("resources", "Objects to sync. All when omitted.",
				schema.String("group", "API group of the object."),
				schema.String("kind", "Kind of the object.").Required(),
				schema.String("name", "Name of the object.").Required(),
				schema.String("namespace", "Namespace of the object. Any when omitted.").RejectDroppedValues(),
			).List().RejectDroppedValues(),
		),
		Validate: func(config schema.Value) error {
			if resources := config.Get("resources"); !resources.IsNull() && resources.IsWhollyKnown() && len(resources.Items()) == 0 {
				return schema.Attr("resources").Errorf("is empty, which would sync everything; omit it if that is intended")
			}
			for i, resource := range config.Get("resources").Items() {
				for _, name := range []string{"kind", "name"} {
					if objectmeta.IsKnownEmpty(resource.Get(name)) {
						return schema.Attr("resources").Index(i).Errorf("requires a %s that is not null or empty", name)
					}
				}
			}
			return nil
		},
		Invoke: func(ctx context.Context, backend argocd.Backend, config schema.Value, progress func(string)) error {
			ref, options := parseNameAndNamespace(config), parseSyncOptions(config)
			app, err := backend.Applications().Sync(ctx, ref, options)
			if err != nil {
				return translateLookupError(err, "application", ref.Name)
			}
			app, err = followOperation(ctx, backend.Applications(), app, progress)
			if err != nil {
				return err
			}
			return checkResourcesMatched(app, options.Resources)
		},
	}
}

func newRollbackAction() *action {
	return &action{
		Name: "argocd_application_rollback",
		Doc:  "Syncs an application to an entry of its history, and waits for the sync to finish. Automatic sync must be disabled.",
		Fields: newOperationFields(
			schema.Int("history_id", "ID of the `status.history` entry to roll back to. Defaults to the second most recent.").KeepZeroValue(),
		),
		Invoke: func(ctx context.Context, backend argocd.Backend, config schema.Value, progress func(string)) error {
			apps, ref, id := backend.Applications(), parseNameAndNamespace(config), config.Get("history_id").AsInt()
			if config.Get("history_id").IsNull() {
				app, err := apps.Get(ctx, ref)
				if err != nil {
					return translateLookupError(err, "application", ref.Name)
				}
				history := jsonobject.GetObjects(app, "status", "history")
				if len(history) < 2 {
					return fmt.Errorf("application %q has no earlier sync to roll back to", ref.Name)
				}
				id = jsonobject.Get[int64](history[len(history)-2], "id")
			}
			progress(fmt.Sprintf("Rolling %s back to entry %d of its history", ref.Name, id))
			app, err := apps.Rollback(ctx, ref, id, parseSyncOptions(config))
			if err != nil {
				return translateLookupError(err, "application", ref.Name)
			}
			_, err = followOperation(ctx, apps, app, progress)
			return err
		},
	}
}

func newRefreshAction() *action {
	return &action{
		Name:   "argocd_application_refresh",
		Doc:    "Compares an application with the latest revision of its source.",
		Fields: newActionFields(schema.Bool("hard", "Also render the manifests again, instead of using the cache.")),
		Invoke: func(ctx context.Context, backend argocd.Backend, config schema.Value, progress func(string)) error {
			ref := parseNameAndNamespace(config)
			progress("Refreshing " + ref.Name)
			app, err := backend.Applications().Refresh(ctx, ref, config.Get("hard").AsBool())
			if err != nil {
				return translateLookupError(err, "application", ref.Name)
			}
			status := jsonobject.GetObject(app, "status")
			progress(fmt.Sprintf("%s is %s and %s at %s", ref.Name,
				jsonobject.GetString(status, "sync", "status"), jsonobject.GetString(status, "health", "status"), formatRevisions(jsonobject.GetObject(status, "sync"))))
			for _, condition := range formatConditions(maskStatus(app)) {
				progress(condition)
			}
			return nil
		},
	}
}

// followOperation passes each step of the operation in started to progress, until it finishes.
// It returns the last version of the application that had the operation's state.
func followOperation(ctx context.Context, apps argocd.Applications, started argocd.Object, progress func(string)) (argocd.Object, error) {
	readiness, last, isReported, mask := newApplicationReadiness(started), started, map[string]bool{}, newMessageMasker(started)
	reportOnce := func(line string) {
		if !isReported[line] {
			isReported[line] = true
			progress(mask(line))
		}
	}
	reportOnce("Sync of " + argocd.GetName(started) + " requested")
	err := watchApplication(ctx, apps, argocd.GetRef(started), "sync", func(app argocd.Object) (bool, error) {
		state := jsonobject.GetObject(app, "status", "operationState")
		if jsonobject.Get[int64](app, "metadata", "generation") < readiness.generation || state == nil {
			return false, nil
		}
		last = app
		for _, result := range jsonobject.GetObjects(state, "syncResult", "resources") {
			reportOnce(formatResourceName(result) + ": " + jsonobject.GetString(result, "message"))
		}
		reportOnce(jsonobject.GetString(state, "phase") + ": " + jsonobject.GetString(state, "message"))
		if isOperationRunning(app) {
			return false, nil
		}
		return true, getOperationError(app)
	})
	if err == nil || errors.Is(err, context.Canceled) {
		return last, err
	}
	return last, maskError(last, fmt.Errorf("application %q: %w%s", argocd.GetName(last), err, readiness.describeStatus(ctx, apps, last)))
}

// checkResourcesMatched fails if one of requested selects no object of the synced
// app, which Argo CD reports as a success. With ApplyOutOfSyncOnly=true, an
// object that needed no change is only in status.resources.
func checkResourcesMatched(app argocd.Object, requested []argocd.ResourceRef) error {
	objects := slices.Concat(jsonobject.GetObjects(app, "status", "operationState", "syncResult", "resources"), jsonobject.GetObjects(app, "status", "resources"))
	var unmatched []string
	for i, entry := range requested {
		if !slices.ContainsFunc(objects, func(object argocd.Object) bool {
			return jsonobject.GetString(object, "group") == entry.Group && jsonobject.GetString(object, "kind") == entry.Kind && jsonobject.GetString(object, "name") == entry.Name &&
				(entry.Namespace == "" || jsonobject.GetString(object, "namespace") == entry.Namespace)
		}) {
			unmatched = append(unmatched, fmt.Sprintf("resources[%d]: group %q, kind %q, name %q, namespace %q", i, entry.Group, entry.Kind, entry.Name, entry.Namespace))
		}
	}
	if len(unmatched) == 0 {
		return nil
	}
	return fmt.Errorf("these entries match no object of application %q, so nothing was synced for them; check the spelling, and set group for a kind outside the core group:%s",
		argocd.GetName(app), formatBulletList(unmatched))
}
