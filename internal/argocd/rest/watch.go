package rest

import (
	"context"
	"encoding/json/jsontext"
	"errors"
	"log/slog"
	"net/url"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/resourceversion"

	"github.com/tiphys-tf/tiphys/internal/argocd"
	"github.com/tiphys-tf/tiphys/internal/concurrent"
	"github.com/tiphys-tf/tiphys/internal/httptransport"
	"github.com/tiphys-tf/tiphys/internal/jsonobject"
)

const (
	// maxPollInterval bounds the delay of a change that the stream omits: the
	// server drops events between its list and its subscription (Watch in
	// server/application/application.go), and some proxies buffer streams.
	maxPollInterval = 3 * time.Second
	// deletionPollInterval is the first interval for a terminating
	// application, which is usually deleted without delay.
	deletionPollInterval = 200 * time.Millisecond
)

// event is one message of a stream of applications or ApplicationSets.
type event struct {
	Type           string        `json:"type"`
	Application    argocd.Object `json:"application"`
	ApplicationSet argocd.Object `json:"applicationSet"`
}

func (e event) getObject() argocd.Object {
	if e.Application != nil {
		return e.Application
	}
	return e.ApplicationSet
}

// getLiveApplication returns nil for a deletion.
func (e event) getLiveApplication() argocd.Object {
	if e.Type == "DELETED" {
		return nil
	}
	return e.Application
}

// buildApplicationQuery selects one application in a list or a stream.
func buildApplicationQuery(ref argocd.Ref) url.Values {
	return buildQuery(map[string]string{"name": ref.Name, "appNamespace": ref.Namespace})
}

func (a applications) Watch(ctx context.Context, ref argocd.Ref, isDone func(argocd.Object) (bool, error)) error {
	ctx, cancel := context.WithCancel(ctx)
	var streaming sync.WaitGroup
	defer streaming.Wait()
	defer cancel()

	poll, interval := a.newReader(ref), maxPollInterval
	changes, streamErr := make(chan argocd.Object), make(chan error, 1)
	startStream := sync.OnceFunc(func() {
		streaming.Go(func() {
			streamErr <- concurrent.CatchPanic(func() error { return a.streamChanges(ctx, ref, changes) })
		})
	})

	var previous argocd.Object
	app, err := poll(ctx)
	if argocd.IsTerminating(app) {
		interval = deletionPollInterval
	}
	for isFirst := true; ; isFirst = false {
		if err = argocd.IgnoreNotFound(err); err != nil {
			return err
		}
		if isFirst || isNewVersion(previous, app) {
			previous = app
			if done, err := isDone(app); done || err != nil {
				return err
			}
		}
		startStream()
		select {
		case app = <-changes:
			if app == nil { // The event may be for an earlier object of the same name.
				app, err = poll(ctx)
			}
		case <-time.After(interval):
			interval = min(2*interval, maxPollInterval)
			app, err = poll(ctx)
		case err := <-streamErr:
			return err
		}
	}
}

// isNewVersion reports whether app is newer than previous. The stream comes from a cache, and can be
// older than a poll.
func isNewVersion(previous, app argocd.Object) bool {
	if previous == nil || app == nil {
		return (previous == nil) != (app == nil)
	}
	order, err := resourceversion.CompareResourceVersion(getResourceVersion(app), getResourceVersion(previous))
	return err != nil || order > 0
}

// streamChanges sends each version of an application, and nil for its deletion, until
// ctx ends. It ignores stream errors, because the poll returns the same errors.
func (a applications) streamChanges(ctx context.Context, ref argocd.Ref, changes chan<- argocd.Object) error {
	for delay := time.Duration(0); ; delay = time.Second {
		select {
		case <-time.After(delay):
		case <-ctx.Done():
			return ctx.Err()
		}
		_ = a.readStream(ctx, "applications", buildApplicationQuery(ref), changes, event.getLiveApplication)
		if ctx.Err() == nil {
			slog.DebugContext(ctx, "the watch stream ended; polling until it reconnects", "application", ref.Name)
		}
	}
}

// readStream sends getObject of each event to output until the stream or ctx ends. It bypasses the
// circuit breaker, because a healthy stream can be idle for a long time.
func (c *Client) readStream(ctx context.Context, collection string, query url.Values, output chan<- argocd.Object, getObject func(event) argocd.Object) error {
	token, err := c.getToken(ctx)
	if err != nil {
		return err
	}
	req, err := c.newRequest(ctx, newGet(buildAPIPath("stream", collection), query), token)
	if err != nil {
		return err
	}
	response, err := c.http.Do(req)
	if err != nil {
		return httptransport.StripURL(err)
	}
	defer response.Body.Close()
	for decoder := jsontext.NewDecoder(response.Body); ; {
		var message struct {
			Result *event `json:"result"`
		}
		if err := jsonobject.UnmarshalDecode(decoder, &message); err != nil {
			return err
		}
		if message.Result == nil {
			return errors.New("the server ended the stream")
		}
		select {
		case output <- getObject(*message.Result):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
