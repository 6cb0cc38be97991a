package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"github.com/tiphys-tf/tiphys/internal/kube"
)

// pollInterval is the minimum time between two reads or watches of one wait.
const pollInterval = time.Second

// ErrDeleted reports an object that was deleted or replaced during WaitUntilReady.
var ErrDeleted = errors.New("it was deleted")

// WaitUntil passes each version of the object to isDone, or nil while there is none,
// until isDone returns true or an error. It starts from initial, such as the response
// to a write, or from a read if initial is nil. It returns the last version, also with an error.
//
// A watch that ends is resumed. If the server rejects the watch, WaitUntil polls.
func WaitUntil(ctx context.Context, client *kube.Client, ref kube.Ref, initial kube.Object, isDone func(kube.Object) (bool, error)) (kube.Object, error) {
	w := &waiter{client: client, ref: ref, isDone: isDone}
	if initial != nil {
		w.observe(ctx, initial)
	}
	for needsRead, canWatch := initial == nil, true; !w.isFinished; needsRead = true {
		nextPoll := time.After(pollInterval)
		if needsRead {
			live, err := client.Get(ctx, ref)
			if err != nil && !errors.Is(err, kube.ErrNotFound) {
				return w.last, err
			}
			w.observe(ctx, live)
		}
		if canWatch && !w.isFinished {
			code := kube.GetStatusCode(w.watch(ctx))
			canWatch = code != http.StatusForbidden && code != http.StatusMethodNotAllowed
		}
		if w.isFinished {
			break
		}
		select {
		case <-ctx.Done():
			return w.last, context.Cause(ctx)
		case <-nextPoll:
		}
	}
	return w.last, w.err
}

// waiter is the state of one WaitUntil.
type waiter struct {
	client *kube.Client
	ref    kube.Ref
	isDone func(kube.Object) (bool, error)

	last       kube.Object
	isFinished bool
	err        error
	// expiredVersion is a resourceVersion that the server no longer watches from.
	expiredVersion string
}

func (w *waiter) observe(ctx context.Context, live kube.Object) {
	isDone, err := w.isDone(live)
	if version := getResourceVersion(live); version != getResourceVersion(w.last) {
		slog.DebugContext(ctx, "awaited object changed", "object", w.ref.String(), "resource_version", version, "exists", live != nil, "done", isDone)
	}
	w.last, w.isFinished, w.err = live, isDone || err != nil, err
}

// watch observes each change after w.last, until the wait or the stream ends.
func (w *waiter) watch(ctx context.Context) (err error) {
	// An object that has not changed for long has a resourceVersion older than the
	// server's watch cache. A watch without one starts with the current object.
	version := getResourceVersion(w.last)
	isExpired := version != "" && version == w.expiredVersion
	defer func() {
		if kube.GetStatusCode(err) == http.StatusGone {
			w.expiredVersion = version
		}
	}()
	startVersion := version
	if isExpired {
		startVersion = ""
	}
	stream, err := w.client.Watch(ctx, w.ref, startVersion)
	if err != nil {
		return err
	}
	defer func() { _ = stream.Close() }()
	if isExpired { // The watch has no event for a deletion that preceded it.
		if _, err := w.client.Get(ctx, w.ref); errors.Is(err, kube.ErrNotFound) {
			w.observe(ctx, nil)
			return nil
		}
	}
	for !w.isFinished {
		live, err := stream.Next()
		if err != nil {
			return err
		}
		w.observe(ctx, live)
	}
	return nil
}

// WaitUntilReady waits until getPendingReason returns "" for the object written.
// It returns the last version of that object, which is never nil.
func WaitUntilReady(
	ctx context.Context, client *kube.Client, ref kube.Ref, written kube.Object, getPendingReason func(kube.Object) (string, error),
) (kube.Object, error) {
	last, lastReason := written, ""
	_, err := WaitUntil(ctx, client, ref, written, func(live kube.Object) (bool, error) {
		if live == nil || getUID(live) != getUID(written) {
			return false, ErrDeleted
		}
		reason, err := getPendingReason(live)
		if reason != lastReason {
			slog.DebugContext(ctx, "readiness changed", "object", ref.String(), "pending_reason", reason)
		}
		last, lastReason = live, reason
		return reason == "", err
	})
	switch {
	case err == nil:
		return last, nil
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return last, fmt.Errorf("%s is not ready: %s; check its controller or increase the timeout", ref, lastReason)
	default:
		return last, fmt.Errorf("waiting for %s: %w", ref, err)
	}
}
