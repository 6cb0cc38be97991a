package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tiphys-tf/tiphys/internal/jsonobject"
	"github.com/tiphys-tf/tiphys/internal/kube"
	"github.com/tiphys-tf/tiphys/internal/retry"
)

// Delete deletes the object with identity, and waits until it no longer exists.
func Delete(ctx context.Context, client *kube.Client, ref kube.Ref, identity Identity) error {
	terminating, err := RequestDeletion(ctx, client, ref, identity)
	if err != nil {
		return err
	}
	return waitForDeletion(ctx, client, ref, terminating)
}

// RequestDeletion deletes the object with identity, and returns it if it is still
// terminating. It succeeds without a deletion if the name is unused or belongs
// to another object. Dependents are deleted unless a finalizer says otherwise.
func RequestDeletion(ctx context.Context, client *kube.Client, ref kube.Ref, identity Identity) (terminating kube.Object, err error) {
	if identity.UID != "" && !orphansByDefault(ref) {
		terminating, err := sendDelete(ctx, client, ref, kube.DeleteOptions{Preconditions: kube.Preconditions{UID: identity.UID}})
		if !errors.Is(err, kube.ErrConflict) {
			return terminating, err
		}
	}
	return retry.Do(ctx, func(ctx context.Context) (kube.Object, error) {
		live, err := getExact(ctx, client, ref, identity)
		if errors.Is(err, kube.ErrNotFound) || errors.Is(err, ErrReplaced) {
			return nil, nil
		}
		if err != nil {
			return nil, err
		}
		identity = GetIdentity(live)
		terminating, err := sendDelete(ctx, client, ref, buildDeleteOptions(ref, live))
		return terminating, markConflictTransient(err)
	})
}

// sendDelete returns the object if it is still terminating, and otherwise nil.
func sendDelete(ctx context.Context, client *kube.Client, ref kube.Ref, options kube.DeleteOptions) (kube.Object, error) {
	isDeleted := func(live kube.Object) bool { return live == nil || getUID(live) != options.Preconditions.UID }
	response, err := client.Delete(ctx, ref, options, func(live kube.Object, _ time.Time) bool { return isDeleted(live) || isTerminating(live) })
	if errors.Is(err, kube.ErrNotFound) || err == nil && (isDeleted(response) || !isTerminating(response)) {
		return nil, nil
	}
	return response, err
}

func isTerminating(object kube.Object) bool {
	return jsonobject.GetString(object, "metadata", "deletionTimestamp") != ""
}

// orphansByDefault reports the kinds whose deletion orphans their pods. See
// DefaultGarbageCollectionPolicy in k8s.io/kubernetes/pkg/registry.
func orphansByDefault(ref kube.Ref) bool {
	return slices.Contains([]string{"Job.batch", "ReplicationController"}, getGroupKind(ref))
}

// buildDeleteOptions sets a propagation policy only where it is needed, because a
// policy removes the finalizers orphan and foregroundDeletion.
func buildDeleteOptions(ref kube.Ref, live kube.Object) kube.DeleteOptions {
	options := kube.DeleteOptions{Preconditions: kube.Preconditions{UID: getUID(live)}}
	hasPolicy := slices.ContainsFunc(jsonobject.GetStrings(live, "metadata", "finalizers"), func(name string) bool {
		return name == metav1.FinalizerOrphanDependents || name == metav1.FinalizerDeleteDependents
	})
	if orphansByDefault(ref) && !hasPolicy {
		options.Propagation = string(metav1.DeletePropagationBackground)
		options.Preconditions.ResourceVersion = getResourceVersion(live)
	}
	return options
}

// waitForDeletion waits until terminating no longer exists. It returns at once for nil.
func waitForDeletion(ctx context.Context, client *kube.Client, ref kube.Ref, terminating kube.Object) error {
	if terminating == nil {
		return nil
	}
	// The response to a completed deletion can also be the object, so the wait starts from a read.
	last, err := WaitUntil(ctx, client, ref, nil, func(live kube.Object) (bool, error) {
		return live == nil || getUID(live) != getUID(terminating), nil
	})
	if err == nil {
		return nil
	}
	if last == nil {
		last = terminating
	}
	finalizers := jsonobject.GetStrings(last, "metadata", "finalizers")
	if getGroupKind(ref) == "Namespace" {
		finalizers = append(finalizers, jsonobject.GetStrings(last, "spec", "finalizers")...)
		// The conditions name the finalizers of the objects in the namespace.
		for _, condition := range jsonobject.GetObjects(last, "status", "conditions") {
			if condition["status"] == "True" {
				err = fmt.Errorf("%w\n  %s", err, jsonobject.GetString(condition, "message"))
			}
		}
	}
	if len(finalizers) == 0 {
		return fmt.Errorf("%s is still terminating: %w", ref, err)
	}
	return fmt.Errorf("%s still has the finalizers %q; check the controllers that remove them, or increase the timeout: %w", ref, finalizers, err)
}
