package rest

import (
	"context"
	"errors"
	"net/url"
	"time"

	"k8s.io/apimachinery/pkg/util/resourceversion"

	"github.com/tiphys-tf/tiphys/internal/argocd"
	"github.com/tiphys-tf/tiphys/internal/concurrent"
	"github.com/tiphys-tf/tiphys/internal/retry"
)

const (
	// staleCacheTimeout bounds the wait for argocd-server's cache to synchronize with Kubernetes.
	staleCacheTimeout = 20 * time.Second
	// streamEventTimeout bounds the wait for an event that a proxy or a stale cache can delay.
	streamEventTimeout = 2 * time.Second
)

// newStaleCacheError returns a retryable error for a read that only a stale cache could serve.
func newStaleCacheError() error {
	return retry.MarkRetryable(staleCacheTimeout, errors.New("argocd-server's cache is behind Kubernetes, and its API has no other way to read this object: "+
		"run again, restart the argocd-server replica if its watch is stuck, or set core = true"))
}

// isOlder reports whether both resourceVersions are valid, and version precedes other.
func isOlder(version, other string) bool {
	order, err := resourceversion.CompareResourceVersion(version, other)
	return err == nil && order < 0
}

func getResourceVersion(object argocd.Object) string { return argocd.GetRef(object).ResourceVersion }

// checkCacheVersion fails if a cache at cacheVersion has not seen knownVersion yet.
func (c *Client) checkCacheVersion(ctx context.Context, cacheVersion, knownVersion string) error {
	if !isOlder(cacheVersion, knownVersion) {
		return nil
	}
	// The list of projects comes from Kubernetes. If that is older too, knownVersion is of an earlier cluster.
	if projects, err := c.get[argocd.Object](ctx, buildAPIPath("projects"), nil); err != nil || isOlder(getResourceVersion(projects), knownVersion) {
		return err
	}
	return newStaleCacheError()
}

// versionLog records the versions of one object that a stream reports.
type versionLog struct {
	incoming <-chan argocd.Object // closed when the stream ends
	versions []argocd.Object      // received from incoming
	stop     func() error         // ends the stream, and returns an error only for a panic
}

// versionBufferSize exceeds the number of versions that an object gets during one update.
const versionBufferSize = 1024

// startVersionLog returns once the stream has reported the current version, or has failed to.
func (c *Client) startVersionLog(ctx context.Context, collection string, query url.Values) *versionLog {
	ctx, cancel := context.WithCancel(ctx)
	incoming, panicErr := make(chan argocd.Object, versionBufferSize), make(chan error, 1)
	go func() {
		defer close(incoming)
		panicErr <- concurrent.CatchPanic(func() error {
			// An error leaves the log incomplete. Argo CD before 3.4 has no stream of ApplicationSets.
			_ = c.readStream(ctx, collection, query, incoming, event.getObject)
			return nil
		})
	}()
	log := &versionLog{incoming: incoming, stop: func() error {
		cancel()
		return <-panicErr
	}}
	if !log.waitUntil(func(versions []argocd.Object) bool { return len(versions) > 0 }) {
		cancel()
	}
	return log
}

func (l *versionLog) waitUntil(condition func(versions []argocd.Object) bool) bool {
	for timeout := time.After(streamEventTimeout); !condition(l.versions); {
		select {
		case version, isOpen := <-l.incoming:
			if !isOpen {
				return false
			}
			l.versions = append(l.versions, version)
		case <-timeout:
			return false
		}
	}
	return true
}

// findPredecessor returns the latest recorded version before written, or nil.
func (l *versionLog) findPredecessor(written argocd.Object) (predecessor argocd.Object) {
	ref := argocd.GetRef(written)
	l.waitUntil(func(versions []argocd.Object) bool {
		for _, version := range versions {
			switch {
			case !ref.Identifies(version):
			case isOlder(getResourceVersion(version), ref.ResourceVersion):
				predecessor = version
			default:
				return true
			}
		}
		return false
	})
	return predecessor
}
