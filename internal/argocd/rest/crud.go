package rest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/url"
	"reflect"

	"google.golang.org/grpc/codes"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/tiphys-tf/tiphys/internal/argocd"
	"github.com/tiphys-tf/tiphys/internal/jsonobject"
	"github.com/tiphys-tf/tiphys/internal/retry"
)

type (
	readFunc  func(context.Context) (argocd.Object, error)
	writeFunc func(context.Context, argocd.Object) (argocd.Object, error)
)

// createObject creates an Application, ApplicationSet or AppProject. If an equal object exists, the
// server returns that, and it lacks the creation ID: see argocd.MarkCreation.
func createObject(ctx context.Context, object argocd.Object, post writeFunc, read readFunc) (argocd.Object, error) {
	creationID := cmp.Or(argocd.GetCreationID(object), argocd.NewCreationID())
	object = argocd.MarkCreation(object, creationID)
	return retry.Write(ctx, func(ctx context.Context) (argocd.Object, error) {
		created, err := post(ctx, object)
		if err == nil && !argocd.IsCreatedBy(created, creationID) ||
			matchesAPIError(err, codes.InvalidArgument, specDiffersMessage) || matchesAPIError(err, codes.Internal, existenceCheckMessage) {
			return nil, argocd.ErrExists
		}
		return created, err
	}, func(ctx context.Context) (argocd.Object, bool, error) {
		live, err := read(ctx)
		return live, err == nil && argocd.IsCreatedBy(live, creationID), argocd.IgnoreNotFound(err)
	})
}

// deleteObject deletes the object that ref identifies. The API takes no UID
// precondition, so each attempt starts with a read.
func deleteObject(ctx context.Context, ref argocd.Ref, read readFunc, send func(ctx context.Context, live argocd.Object) error) error {
	isSent := false
	_, err := retry.Do(ctx, func(ctx context.Context) (struct{}, error) {
		live, err := read(ctx)
		if err != nil || !ref.Identifies(live) || isSent && argocd.IsTerminating(live) {
			return struct{}{}, err
		}
		ref.UID, isSent = argocd.GetRef(live).UID, true
		return struct{}{}, translateNotFound(send(ctx, live))
	})
	return argocd.IgnoreNotFound(err)
}

// selectWritableFields returns the fields of live that the server accepts in a request. An upsert is
// first attempted as a create, which fails on the others (Create in
// server/applicationset/applicationset.go).
func selectWritableFields(live argocd.Object) argocd.Object {
	metadata := jsonobject.OmitKeys(jsonobject.GetObject(live, "metadata"),
		"resourceVersion", "uid", "generation", "creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds", "managedFields")
	return argocd.Object{"metadata": metadata, "spec": live["spec"]}
}

// findListed returns the object of ref in objects, or nil. A list request without a namespace returns
// every namespace.
func (c *Client) findListed(ctx context.Context, objects []argocd.Object, ref argocd.Ref) (argocd.Object, error) {
	for _, object := range objects {
		if found := argocd.GetRef(object); found.Name == ref.Name {
			if namespace, err := c.ResolveNamespace(ctx, ref.Namespace); err != nil {
				return nil, err
			} else if found.Namespace == namespace {
				return object, nil
			}
		}
	}
	return nil, nil
}

// maxRestoreCount bounds the writes that restore the changes of a client that keeps writing.
const maxRestoreCount = 5

// updateObject reads, edits and writes. Each attempt starts from a new read,
// which must not come from a cache. The caller holds the object's lock.
func updateObject(ctx context.Context, read readFunc, edit argocd.Edit, write writeFunc) (argocd.Object, error) {
	return retry.Write(ctx, func(ctx context.Context) (argocd.Object, error) {
		live, err := read(ctx)
		if err != nil || !edit(live) {
			return live, err
		}
		return write(ctx, live)
	}, func(ctx context.Context) (argocd.Object, bool, error) {
		live, err := read(ctx)
		return live, err == nil && !edit(live), err
	})
}

// unconditionalUpdate is an update of an application or an ApplicationSet.
// argocd-server ignores their resourceVersion, and replaces the spec even after
// a conflict (updateApp in server/application/application.go, and updateAppSet
// in server/applicationset/applicationset.go).
type unconditionalUpdate struct {
	collection  string
	streamQuery url.Values
	read        readFunc
	write       writeFunc
}

// updateUnconditionally is updateObject, and then restores any change that
// another client made between the read and the write.
func (c *Client) updateUnconditionally(ctx context.Context, ref argocd.Ref, update unconditionalUpdate, edit argocd.Edit) (_ argocd.Object, err error) {
	unlock, err := c.locks.Lock(ctx, update.collection+"/"+ref.Name)
	if err != nil {
		return nil, err
	}
	defer unlock()
	log := c.startVersionLog(ctx, update.collection, update.streamQuery)
	defer func() { err = cmp.Or(log.stop(), err) }()

	var unedited argocd.Object
	hasResponse := false
	written, err := updateObject(ctx, update.read, func(live argocd.Object) bool {
		unedited = runtime.DeepCopyJSON(live)
		return edit(live)
	}, func(ctx context.Context, edited argocd.Object) (argocd.Object, error) {
		written, err := update.write(ctx, edited)
		hasResponse = err == nil
		return written, err
	})
	if !hasResponse {
		return written, err
	}

	expected := unedited // the version that the last write was expected to replace
	for range maxRestoreCount {
		replaced := log.findPredecessor(written)
		if !isOlder(getResourceVersion(expected), getResourceVersion(replaced)) || reflect.DeepEqual(selectWritableFields(expected), selectWritableFields(replaced)) {
			return written, nil
		}
		slog.DebugContext(ctx, "restoring a concurrent change that the update overwrote", "collection", update.collection, "name", ref.Name)
		unedited = mergeChanges(expected, replaced, unedited)
		restored := runtime.DeepCopyJSON(unedited)
		edit(restored)
		expected = written
		if written, err = retry.Do(ctx, func(ctx context.Context) (argocd.Object, error) { return update.write(ctx, restored) }); err != nil {
			return expected, fmt.Errorf("the update overwrote another client's concurrent change, and restoring that change failed: %w", err)
		}
	}
	return written, errors.New("another client keeps changing this object, and the update may have overwritten its last change: check it, and set core = true for atomic updates")
}

// mergeChanges returns target with the changes from before to after. Lists are replaced whole.
func mergeChanges(before, after, target argocd.Object) argocd.Object {
	merged := argocd.Object{}
	maps.Copy(merged, target)
	for _, side := range []argocd.Object{before, after} {
		for key := range side {
			value, isPresent := after[key]
			old, wasPresent := before[key]
			child, isObject := value.(argocd.Object)
			switch {
			case isPresent == wasPresent && reflect.DeepEqual(old, value):
			case !isPresent:
				delete(merged, key)
			case isObject:
				merged[key] = mergeChanges(jsonobject.GetObject(before, key), child, jsonobject.GetObject(target, key))
			default:
				merged[key] = value
			}
		}
	}
	return merged
}
