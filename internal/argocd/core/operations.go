package core

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"
	"uuid"

	"github.com/tiphys-tf/tiphys/internal/argocd"
	"github.com/tiphys-tf/tiphys/internal/argocd/core/validation"
	"github.com/tiphys-tf/tiphys/internal/jsonobject"
	"github.com/tiphys-tf/tiphys/internal/kube"
	"github.com/tiphys-tf/tiphys/internal/kube/lifecycle"
)

// The controller acts on these annotations, and removes them when it is done.
const (
	refreshAnnotation = "argocd.argoproj.io/refresh"
	hydrateAnnotation = "argocd.argoproj.io/hydrate"
	timestampSuffix   = "-timestamp"
)

var errOperationRunning = errors.New("another operation is running")

// operationBuilder completes operation for the idle application live, or
// returns an error to reject it.
type operationBuilder func(ctx context.Context, live, operation argocd.Object) error

func (a applications) Sync(ctx context.Context, ref argocd.Ref, options argocd.SyncOptions) (argocd.Object, error) {
	return a.startOperation(ctx, ref, options, func(ctx context.Context, live, operation argocd.Object) error {
		app, err := convertTo[validation.Application](live)
		if err != nil {
			return err
		}
		project, err := a.getEffectiveProject(ctx, app.Project())
		if err != nil {
			return err
		}
		if err := project.CheckSyncWindows(app, time.Now()); err != nil {
			return err
		}

		sync, sources := jsonobject.EnsureObject(operation, "sync"), app.Sources()
		if err := options.CheckSourceCount(ref.Name, len(sources)); err != nil {
			return err
		}
		switch targetRevision := cmp.Or(sources[0].TargetRevision, "HEAD"); {
		case options.Revision == "":
		case options.Revision != targetRevision && isAutoSyncEnabled(live) && !options.DryRun:
			return fmt.Errorf("cannot sync to %s: auto-sync would return application %q to %s", options.Revision, ref.Name, targetRevision)
		case len(app.Spec.Sources) == 1:
			sync["revisions"] = []any{options.Revision}
		default:
			sync["revision"] = options.Revision
		}
		if app.Spec.Hydrator == nil { // The sync uses the checked sources, even if spec changes.
			copyFields(sync, jsonobject.GetObject(live, "spec"), "source", "sources")
		}
		if len(options.Resources) > 0 {
			sync["resources"] = options.Resources
		}
		copyFields(operation, jsonobject.GetObject(live, "spec", "syncPolicy"), "retry")
		return nil
	})
}

func (a applications) Rollback(ctx context.Context, ref argocd.Ref, historyID int64, options argocd.SyncOptions) (argocd.Object, error) {
	return a.startOperation(ctx, ref, options, func(_ context.Context, live, operation argocd.Object) error {
		if isAutoSyncEnabled(live) {
			return fmt.Errorf("cannot roll back application %q while auto-sync is enabled, which would undo it", ref.Name)
		}
		history := jsonobject.GetObjects(live, "status", "history")
		i := slices.IndexFunc(history, func(entry argocd.Object) bool { return entry["id"] == historyID })
		if i < 0 {
			return fmt.Errorf("application %q has no deployment with id %d in its history", ref.Name, historyID)
		}
		sync := jsonobject.EnsureObject(operation, "sync")
		copyFields(sync, history[i], "revision", "revisions", "source", "sources")
		sync["syncStrategy"] = argocd.Object{"apply": argocd.Object{}} // A rollback runs no hooks.
		return nil
	})
}

// startOperation waits until no operation runs, and starts one.
func (a applications) startOperation(ctx context.Context, ref argocd.Ref, options argocd.SyncOptions, build operationBuilder) (argocd.Object, error) {
	// The ID shows whether a write whose response was lost has started the operation.
	id := uuid.New().String()
	start := func(ctx context.Context, live argocd.Object) (bool, error) {
		switch {
		case hasOperation(live, id):
			return false, nil
		case !ref.Identifies(live):
			return false, argocd.ErrNotFound
		case argocd.IsTerminating(live):
			return false, fmt.Errorf("application %q is being deleted", ref.Name)
		case live["operation"] != nil:
			return false, errOperationRunning
		}
		sync := argocd.Object{"prune": options.Prune, "dryRun": options.DryRun}
		copyFields(sync, jsonobject.GetObject(live, "spec", "syncPolicy"), "syncOptions")
		operation := argocd.Object{
			"sync":        sync,
			"initiatedBy": argocd.Object{"username": fieldManager},
			"info":        []any{argocd.Object{"name": "Request", "value": id}},
		}
		if err := build(ctx, live, operation); err != nil {
			return false, err
		}
		// Otherwise the previous result could be read as this operation's (SetAppOperation in
		// util/argo/argo.go).
		delete(jsonobject.GetObject(live, "status"), "operationState")
		var err error
		live["operation"], err = convertTo[argocd.Object](operation)
		return true, err
	}
	for {
		app, err := a.apps.modify(ctx, a.apps.getKubeRef(ref), start)
		if !errors.Is(err, errOperationRunning) {
			return app, err
		}
		slog.DebugContext(ctx, "waiting for the running operation to end", "application", ref.Name)
		if err := a.Watch(ctx, ref, func(app argocd.Object) (bool, error) { return app["operation"] == nil, nil }); err != nil {
			return nil, fmt.Errorf("%w on application %q: %w", errOperationRunning, ref.Name, err)
		}
	}
}

func (a applications) TerminateRetries(ctx context.Context, app argocd.Object) error {
	if !argocd.IsRetrying(app) {
		return nil
	}
	ref := argocd.GetRef(app)
	_, err := a.apps.modify(ctx, a.apps.getKubeRef(ref), func(_ context.Context, live argocd.Object) (bool, error) {
		if !ref.Identifies(live) || !argocd.IsRetrying(live) {
			return false, nil
		}
		jsonobject.GetObject(live, "status", "operationState")["phase"] = "Terminating"
		return true, nil
	})
	if errors.Is(err, argocd.ErrNotFound) || errors.Is(err, kube.ErrForbidden) {
		return nil
	}
	return err
}

func hasOperation(app argocd.Object, id string) bool {
	infos := slices.Concat(jsonobject.GetObjects(app, "operation", "info"), jsonobject.GetObjects(app, "status", "operationState", "operation", "info"))
	return slices.ContainsFunc(infos, func(info argocd.Object) bool { return info["value"] == id })
}

func isAutoSyncEnabled(app argocd.Object) bool {
	policy := jsonobject.GetObject(app, "spec", "syncPolicy", "automated")
	return policy != nil && policy["enabled"] != false
}

func copyFields(to, from argocd.Object, keys ...string) {
	for _, key := range keys {
		if value := from[key]; value != nil {
			to[key] = value
		}
	}
}

func (a applications) Refresh(ctx context.Context, ref argocd.Ref, hard bool) (argocd.Object, error) {
	annotated, err := a.apps.modify(ctx, a.apps.getKubeRef(ref), func(_ context.Context, live argocd.Object) (bool, error) {
		annotations := jsonobject.EnsureObject(live, "metadata", "annotations")
		requests := []string{refreshAnnotation}
		if jsonobject.GetObject(live, "spec", "sourceHydrator") != nil {
			requests = append(requests, hydrateAnnotation)
		}
		for _, key := range requests {
			// A pending request gets a new timestamp: from 3.6 the controller then keeps the annotation and
			// refreshes again (handleRefreshAnnotation in controller/appcontroller.go).
			if annotations[key+timestampSuffix] != nil {
				annotations[key+timestampSuffix] = time.Now().Format(time.RFC3339Nano)
			}
			if hard {
				annotations[key] = "hard"
			} else if annotations[key] == nil { // Another client's hard refresh is not downgraded.
				annotations[key] = "normal"
			}
		}
		return true, nil
	})
	if err != nil {
		return nil, err
	}
	slog.DebugContext(ctx, "waiting for the controller to refresh the application", "application", ref.Name)
	return lifecycle.WaitUntil(ctx, a.kube, a.apps.getKubeRef(ref), annotated, func(app argocd.Object) (bool, error) {
		if app == nil {
			return false, translateError(a.apps.getKubeRef(ref), kube.ErrNotFound)
		}
		return jsonobject.GetString(app, "metadata", "annotations", refreshAnnotation) == "", nil
	})
}
