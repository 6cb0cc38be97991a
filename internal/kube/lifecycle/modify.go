package lifecycle

import (
	"context"
	"errors"
	"reflect"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/tiphys-tf/tiphys/internal/jsonobject"
	"github.com/tiphys-tf/tiphys/internal/kube"
	"github.com/tiphys-tf/tiphys/internal/retry"
)

// Writer stores modified in place of live. It fails with kube.ErrConflict if the
// resourceVersion of live is no longer current.
type Writer func(ctx context.Context, client *kube.Client, ref kube.Ref, live, modified kube.Object) (kube.Object, error)

// NewMergePatchWriter returns a Writer that sends only the difference. A merge patch
// cannot store a null outside a list.
func NewMergePatchWriter(options kube.WriteOptions) Writer {
	return func(ctx context.Context, client *kube.Client, ref kube.Ref, live, modified kube.Object) (kube.Object, error) {
		patch := buildMergePatch(live, modified)
		if len(patch) == 0 {
			return live, nil
		}
		jsonobject.EnsureObject(patch, "metadata")["resourceVersion"] = getResourceVersion(live)
		return client.Patch(ctx, ref, patch, options)
	}
}

// NewReplaceWriter returns a Writer that sends the whole object.
func NewReplaceWriter(options kube.WriteOptions) Writer {
	return func(ctx context.Context, client *kube.Client, ref kube.Ref, _, modified kube.Object) (kube.Object, error) {
		return client.Update(ctx, ref.Resource, modified, options)
	}
}

// Modify reads the object, passes a copy to change, and writes the copy if it
// differs. After a conflict it starts again from a new read, so change must be
// repeatable, also on its own result when a response was lost.
func Modify(ctx context.Context, client *kube.Client, ref kube.Ref, identity Identity, write Writer, change func(live kube.Object) error) (kube.Object, error) {
	unlock, err := client.LockObject(ctx, ref)
	if err != nil {
		return nil, err
	}
	defer unlock()
	return retry.Do(ctx, func(ctx context.Context) (kube.Object, error) {
		live, err := getExact(ctx, client, ref, identity)
		if err != nil {
			return nil, err
		}
		modified := runtime.DeepCopyJSON(live)
		if err := change(modified); err != nil {
			return nil, err
		}
		if reflect.DeepEqual(live, modified) {
			return live, nil
		}
		written, err := write(ctx, client, ref, live, modified)
		return written, markConflictTransient(err)
	})
}

func markConflictTransient(err error) error {
	if errors.Is(err, kube.ErrConflict) {
		return retry.MarkTransient(err)
	}
	return err
}

// buildMergePatch returns the JSON merge patch that turns from into to.
func buildMergePatch(from, to kube.Object) kube.Object {
	patch := kube.Object{}
	for key := range from {
		if after, exists := to[key]; !exists || after == nil && from[key] != nil {
			patch[key] = nil
		}
	}
	for key, after := range to {
		if after == nil || reflect.DeepEqual(from[key], after) {
			continue
		}
		patch[key] = after
		if before, after := jsonobject.GetObject(from, key), jsonobject.GetObject(to, key); before != nil && after != nil {
			patch[key] = buildMergePatch(before, after)
		}
	}
	return patch
}
