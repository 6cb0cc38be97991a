package argocd

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tiphys-tf/tiphys/internal/argocd"
	"github.com/tiphys-tf/tiphys/internal/engine"
	"github.com/tiphys-tf/tiphys/internal/jsonobject"
	"github.com/tiphys-tf/tiphys/internal/kube"
	"github.com/tiphys-tf/tiphys/internal/kube/lifecycle"
	"github.com/tiphys-tf/tiphys/internal/retry"
	"github.com/tiphys-tf/tiphys/internal/schema"
)

// An application, ApplicationSet or project resource owns the one object that it
// created or last read, and never changes another object of the same name.

// creationIDKey is the private state key of the creation ID of a create whose outcome is unknown.
const creationIDKey = "creation_id"

func addIdentity(ref argocd.Ref, op *engine.Operation) argocd.Ref {
	ref.CreationID = op.PrivateState.Get[string](creationIDKey)
	ref.UID = op.Prior.Get("metadata", "uid").AsString()
	ref.ResourceVersion = op.Prior.Get("metadata", "resource_version").AsString()
	return ref
}

func newObjectKey(kind string) func(context.Context, argocd.Backend, schema.Value) (string, error) {
	return func(ctx context.Context, backend argocd.Backend, state schema.Value) (string, error) {
		name := state.Get("metadata", "name").AsString()
		if name == "" {
			return "", nil
		}
		namespace, err := backend.ResolveNamespace(ctx, state.Get("metadata", "namespace").AsString())
		return lifecycle.BuildObjectKey(kube.Resource{APIVersion: argocd.APIVersion, Kind: kind, Namespaced: true}.NewRef(namespace, name)), err
	}
}

// unboundedRetryWindow is long enough that only the context's deadline ends a retry.
const unboundedRetryWindow = 24 * time.Hour

// createOwned creates desired, after the deletion of any terminating object of
// that name. It returns the object to save even with an error, and desired
// itself if the outcome is unknown.
func createOwned(
	ctx context.Context, op *engine.Operation, label string, desired argocd.Object,
	create func(context.Context, argocd.Object) (argocd.Object, error),
	get func(context.Context, argocd.Ref) (argocd.Object, error),
) (argocd.Object, error) {
	const cacheLag = 3 * time.Second
	creationID := argocd.NewCreationID()
	created, err := retry.Do(ctx, func(ctx context.Context) (argocd.Object, error) {
		created, err := create(ctx, argocd.MarkCreation(desired, creationID))
		if argocd.IsUnconfirmedWrite(err) || !errors.Is(err, argocd.ErrExists) {
			return created, err
		}
		live, readErr := get(ctx, argocd.GetRef(desired))
		switch {
		case errors.Is(readErr, argocd.ErrNotFound):
			return nil, retry.MarkRetryable(cacheLag, err)
		case readErr != nil && ctx.Err() != nil:
			return nil, readErr
		case argocd.GetCreationID(live) == creationID: // An attempt whose response was lost created it.
			return live, nil
		case argocd.IsTerminating(live):
			return nil, retry.MarkRetryable(unboundedRetryWindow, fmt.Errorf("an earlier %s is still being deleted, blocked by the finalizers %q",
				label, jsonobject.GetStrings(live, "metadata", "finalizers")))
		}
		return nil, err
	})
	if argocd.IsUnconfirmedWrite(err) {
		op.PrivateState.Set(creationIDKey, creationID)
		// err is not wrapped, so that a cause such as ErrExists is not reported as the outcome.
		return desired, fmt.Errorf("%s may have been created, so it is recorded in state until the next refresh determines that: %s", label, err.Error())
	}
	if errors.Is(err, argocd.ErrNotReconciled) {
		op.Warn("Argo CD has not reconciled "+label, err.Error())
		return created, nil
	}
	return created, err
}

// saveRefresh completes a Read whose request returned live and err. A refresh follows
// the name, except that an unconfirmed create never adopts another client's object.
func saveRefresh(op *engine.Operation, live argocd.Object, err error) error {
	if err != nil {
		return translateReadError(err)
	}
	if ref := addIdentity(argocd.Ref{}, op); ref.UID == "" && !ref.Identifies(live) {
		return engine.ErrNotFound
	}
	op.PrivateState.Set(creationIDKey, "")
	op.SaveState(live)
	return nil
}

// mergeFunc applies the planned change to live, as engine.Operation.MergePlannedInto does.
type mergeFunc func(live argocd.Object) (changed bool, err error)

// updateOwned calls update with an edit that applies merge to the owned object
// alone. It returns no object if the planned change was not written.
func updateOwned(op *engine.Operation, merge mergeFunc, update func(argocd.Edit) (argocd.Object, error)) (argocd.Object, error) {
	ref := addIdentity(argocd.Ref{}, op)
	var editErr error
	updated, err := update(func(live argocd.Object) (changed bool) {
		if !ref.Identifies(live) {
			editErr = fmt.Errorf("%q was deleted and created again by another client (UID %q in state, %q on the server), so it was not modified; create a new plan",
				argocd.GetName(live), ref.UID, argocd.GetRef(live).UID)
			return false
		}
		changed, editErr = merge(live)
		return changed && editErr == nil
	})
	if err != nil || editErr != nil {
		return nil, errors.Join(translateUpdateError(err), editErr)
	}
	return updated, nil
}
