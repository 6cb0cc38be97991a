package rest

import (
	"context"
	"log/slog"
	"net/http"
	"reflect"

	"google.golang.org/grpc/codes"

	"github.com/tiphys-tf/tiphys/internal/argocd"
	"github.com/tiphys-tf/tiphys/internal/jsonobject"
	"github.com/tiphys-tf/tiphys/internal/retry"
)

// operationRequest is the body of a sync or a rollback.
type operationRequest struct {
	Name            string               `json:"name"`
	AppNamespace    string               `json:"appNamespace,omitempty"`
	DryRun          bool                 `json:"dryRun"`
	Prune           bool                 `json:"prune"`
	ID              *int64               `json:"id,omitempty"`
	Revision        string               `json:"revision,omitempty"`
	Revisions       []string             `json:"revisions,omitempty"`
	SourcePositions []int64              `json:"sourcePositions,omitempty"`
	Resources       []argocd.ResourceRef `json:"resources,omitempty"`
}

func (a applications) Sync(ctx context.Context, ref argocd.Ref, options argocd.SyncOptions) (argocd.Object, error) {
	return a.startOperation(ctx, ref, "sync", options, nil)
}

func (a applications) Rollback(ctx context.Context, ref argocd.Ref, historyID int64, options argocd.SyncOptions) (argocd.Object, error) {
	return a.startOperation(ctx, ref, "rollback", argocd.SyncOptions{DryRun: options.DryRun, Prune: options.Prune}, &historyID)
}

// startOperation waits until no operation is running, and starts one.
func (a applications) startOperation(ctx context.Context, ref argocd.Ref, endpoint string, options argocd.SyncOptions, historyID *int64) (argocd.Object, error) {
	path := buildAPIPath("applications", ref.Name, endpoint)
	body := operationRequest{
		Name: ref.Name, AppNamespace: ref.Namespace, ID: historyID,
		DryRun: options.DryRun, Prune: options.Prune, Revision: options.Revision, Resources: options.Resources,
	}
	return retry.Do(ctx, func(ctx context.Context) (argocd.Object, error) {
		idle, err := a.waitUntilIdle(ctx, ref)
		if err != nil {
			return nil, err
		}
		sourceCount := len(jsonobject.Get[[]any](idle, "spec", "sources"))
		if err := options.CheckSourceCount(ref.Name, sourceCount); err != nil {
			return nil, err
		}
		// With spec.sources the server ignores Revision (resolveSourceRevisions in server/application/application.go).
		if body.Revision != "" && sourceCount == 1 {
			body.Revisions, body.SourcePositions = []string{body.Revision}, []int64{1}
		}
		app, err := retry.Write(ctx, func(ctx context.Context) (argocd.Object, error) {
			return a.send[argocd.Object](ctx, request{method: http.MethodPost, path: path, body: body})
		}, func(ctx context.Context) (argocd.Object, bool, error) {
			live, err := a.read(ctx, ref)
			return live, err == nil && hasManualOperationSince(idle, live), err
		})
		if matchesAPIError(err, codes.FailedPrecondition, "another operation") { // It started after the wait.
			return nil, retry.MarkTransient(err)
		}
		return app, err
	})
}

func (a applications) waitUntilIdle(ctx context.Context, ref argocd.Ref) (idle argocd.Object, err error) {
	err = a.Watch(ctx, ref, func(app argocd.Object) (bool, error) {
		if app == nil || !ref.Identifies(app) {
			return false, argocd.ErrNotFound
		}
		if idle == nil && app["operation"] != nil {
			slog.DebugContext(ctx, "waiting for the running operation to end", "application", ref.Name)
		}
		idle = app
		return app["operation"] == nil, nil
	})
	return idle, err
}

// hasManualOperationSince reports whether live has a pending or
// completed manual operation that idle does not have.
func hasManualOperationSince(idle, live argocd.Object) bool {
	operation := jsonobject.GetObject(live, "operation")
	state := jsonobject.GetObject(live, "status", "operationState")
	if operation == nil && !reflect.DeepEqual(state, jsonobject.GetObject(idle, "status", "operationState")) {
		operation = jsonobject.GetObject(state, "operation")
	}
	return operation != nil && !jsonobject.Get[bool](operation, "initiatedBy", "automated")
}

func (a applications) TerminateRetries(ctx context.Context, app argocd.Object) error {
	if !argocd.IsRetrying(app) {
		return nil
	}
	ref := argocd.GetRef(app)
	path := buildAPIPath("applications", ref.Name, "operation")
	err := a.executeWithRetry(ctx, request{method: http.MethodDelete, path: path, query: buildNamespaceQuery(ref)})
	// The sync has ended, the application does not exist, or the account lacks the sync action.
	if hasCode(err, codes.InvalidArgument, codes.NotFound, codes.PermissionDenied) {
		return nil
	}
	return err
}

func (a applications) Refresh(ctx context.Context, ref argocd.Ref, hard bool) (argocd.Object, error) {
	path, err := buildObjectPath("applications", ref.Name)
	if err != nil {
		return nil, err
	}
	query := buildQuery(map[string]string{"appNamespace": ref.Namespace, "refresh": "normal"})
	if hard {
		query.Set("refresh", "hard")
	}
	slog.DebugContext(ctx, "waiting for the controller to refresh the application", "application", ref.Name)
	app, err := a.get[argocd.Object](ctx, path, query) // The server responds when the refresh has completed.
	return app, a.translateWriteError(ctx, ref, err)
}
