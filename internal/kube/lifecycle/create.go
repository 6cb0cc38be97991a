package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"net/http/httptrace"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/tiphys-tf/tiphys/internal/jsonobject"
	"github.com/tiphys-tf/tiphys/internal/kube"
	"github.com/tiphys-tf/tiphys/internal/retry"
)

const (
	// The API server uses the same lengths: see k8s.io/apiserver/pkg/storage/names/generate.go.
	maxGeneratedPrefixLength = 58
	generatedSuffixLength    = 5

	// unusedResourceVersion is the revision of an empty etcd, which no object has.
	// The server ignores resourceVersion when an apply creates the object, and
	// otherwise requires it to match: Store.Update in
	// k8s.io/apiserver/pkg/registry/generic/registry/store.go.
	unusedResourceVersion = "1"

	// serverRequestTimeout is kube-apiserver's default --request-timeout, which
	// bounds how late a canceled request can be committed.
	serverRequestTimeout = time.Minute

	// retryAfterDeletionTimeout bounds the retries of a create that conflicts with an object that no longer exists.
	retryAfterDeletionTimeout = 5 * time.Second
)

// CreateByPost creates object, which must have a name, or fails with kube.ErrExists. While
// an object of that name is terminating, it waits for the deletion until ctx ends.
//
// An unknown outcome gives an *UnconfirmedCreateError, and an identity that is not
// zero. The caller then stores that identity, for Get and Delete to resolve.
func CreateByPost(ctx context.Context, client *kube.Client, resource kube.Resource, object kube.Object, options kube.WriteOptions) (kube.Object, Identity, error) {
	return createAfterDeletion(ctx, client, resource.GetRef(object), func(ctx context.Context) (kube.Object, error) {
		return TryCreateByPost(ctx, client, resource, object, options)
	})
}

// TryCreateByPost is CreateByPost for a caller that handles a terminating object itself: that is kube.ErrExists too.
func TryCreateByPost(ctx context.Context, client *kube.Client, resource kube.Resource, object kube.Object, options kube.WriteOptions) (kube.Object, error) {
	return sendCreate(ctx, client.Create, resource, object, options)
}

// CreateByApply is CreateByPost by server-side apply, so that options.FieldManager
// owns the fields as their applier. It never modifies an existing object.
func CreateByApply(ctx context.Context, client *kube.Client, resource kube.Resource, object kube.Object, options kube.WriteOptions) (kube.Object, Identity, error) {
	ref, object := resource.GetRef(object), withMetadata(object, "resourceVersion", unusedResourceVersion)
	return createAfterDeletion(ctx, client, ref, func(ctx context.Context) (kube.Object, error) {
		created, err := sendCreate(ctx, client.Apply, resource, object, options)
		if !errors.Is(err, kube.ErrConflict) {
			return created, err
		}
		_, readErr := client.Get(ctx, ref)
		switch {
		case readErr == nil:
			return nil, fmt.Errorf("%s %w", ref, kube.ErrExists)
		case errors.Is(readErr, kube.ErrNotFound):
			return nil, retry.MarkRetryable(retryAfterDeletionTimeout, err)
		}
		return nil, fmt.Errorf("reading %s after a conflict: %w", ref, readErr)
	})
}

// createAfterDeletion repeats create after a terminating object of the same name is deleted.
func createAfterDeletion(ctx context.Context, client *kube.Client, ref kube.Ref, create func(context.Context) (kube.Object, error)) (kube.Object, Identity, error) {
	created, err := retry.Do(ctx, func(ctx context.Context) (kube.Object, error) {
		for {
			created, err := create(ctx)
			if !errors.Is(err, kube.ErrExists) {
				return created, err
			}
			existing, readErr := client.Get(ctx, ref)
			if errors.Is(readErr, kube.ErrNotFound) {
				return nil, retry.MarkRetryable(retryAfterDeletionTimeout, err)
			}
			if !isTerminating(existing) {
				return nil, err
			}
			if err := waitForDeletion(ctx, client, ref, existing); err != nil {
				return nil, fmt.Errorf("an object of that name already exists and is being deleted: %w", err)
			}
		}
	})
	if unconfirmed, ok := errors.AsType[*UnconfirmedCreateError](err); ok {
		return nil, Identity{Unconfirmed: &unconfirmed.Attempt}, err
	}
	return created, GetIdentity(created), err
}

// clientWrite is the method Create or Apply of a kube.Client.
type clientWrite func(context.Context, kube.Resource, kube.Object, kube.WriteOptions) (kube.Object, error)

func sendCreate(ctx context.Context, write clientWrite, resource kube.Resource, object kube.Object, options kube.WriteOptions) (kube.Object, error) {
	attempt := CreateAttempt{Start: time.Now(), FieldManager: options.FieldManager, HasFields: hasManagedContent(object)}
	options.IsCommitted = func(live kube.Object, serverTime time.Time) bool {
		attempt.End = time.Now()
		return attempt.hasCreated(live, serverTime) && containsSentEntries(live, object)
	}
	var isSent atomic.Bool
	created, err := write(httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{WroteHeaders: func() { isSent.Store(true) }}), resource, object, options)
	if err == nil || options.DryRun || !isSent.Load() {
		return created, err
	}
	attempt.End = time.Now()
	if errors.Is(err, context.Canceled) && kube.GetStatusCode(err) == 0 {
		// A canceled request can be committed after the read that found nothing.
		attempt.End = attempt.End.Add(serverRequestTimeout)
	} else if _, isUnconfirmed := errors.AsType[*retry.UnconfirmedError](err); !isUnconfirmed {
		return nil, err
	}
	return nil, &UnconfirmedCreateError{Ref: resource.GetRef(object), Attempt: attempt, Err: err}
}

// WithGeneratedName returns object with a metadata.name built from its
// generateName, unless it has a name. The client chooses the name so that it
// can find the object after a lost response.
func WithGeneratedName(object kube.Object) kube.Object {
	prefix := jsonobject.GetString(object, "metadata", "generateName")
	if prefix == "" || jsonobject.GetString(object, "metadata", "name") != "" {
		return object
	}
	return withMetadata(object, "name", prefix[:min(len(prefix), maxGeneratedPrefixLength)]+rand.String(generatedSuffixLength))
}

func withMetadata(object kube.Object, key, value string) kube.Object {
	copied, metadata := jsonobject.Clone(object), jsonobject.Clone(jsonobject.GetObject(object, "metadata"))
	copied["metadata"], metadata[key] = metadata, value
	return copied
}
