package openapi

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/tiphys-tf/tiphys/internal/concurrent"
	"github.com/tiphys-tf/tiphys/internal/kube"
)

// Cache fetches the OpenAPI document of each API version on first use. It is safe for concurrent use.
type Cache struct {
	client    *kube.Client
	documents concurrent.Cache[string, fetchedDocument]
	// firstMisses maps a kube.Resource to the time at which it was first absent from its document,
	// so that a run waits only once for a kind that has no schema.
	firstMisses sync.Map
}

type fetchedDocument struct {
	*Document
	requestTime time.Time
}

// NewCache returns an empty cache. It sends no request.
func NewCache(client *kube.Client) *Cache {
	return &Cache{client: client}
}

// GetSchema returns the schema of resource, or nil if the cluster publishes none.
func (c *Cache) GetSchema(ctx context.Context, resource kube.Resource) (*Schema, error) {
	return c.WaitForSchema(ctx, resource, func(*Schema) bool { return true })
}

// WaitForSchema is GetSchema, but waits up to kube.CRDPublishTimeout for a custom kind's
// schema that isCurrent accepts. It returns the last schema that it passed to isCurrent.
func (c *Cache) WaitForSchema(ctx context.Context, resource kube.Resource, isCurrent func(*Schema) bool) (*Schema, error) {
	const minDelay = 100 * time.Millisecond
	var notBefore time.Time
	var s *Schema
	for start := time.Now(); ; {
		fetched, err := c.documents.GetIf(ctx, resource.APIVersion,
			func(cached fetchedDocument) bool { return cached.requestTime.After(notBefore) },
			func(ctx context.Context) (fetchedDocument, error) { return c.fetchDocument(ctx, resource.APIVersion) })
		if err != nil && s != nil && ctx.Err() != nil {
			return s, nil //nolint:nilerr // The caller reports why it rejected s, and not the interrupted request.
		} else if err != nil {
			return nil, fmt.Errorf("fetching the schema of %s: %w", resource.APIVersion, err)
		}
		s = fetched.FindSchema(resource.APIVersion, resource.Kind)
		if s == nil {
			firstMiss, _ := c.firstMisses.LoadOrStore(resource, time.Now())
			start, _ = firstMiss.(time.Time)
		}
		isAccepted := isCurrent(s)
		if s.IsBuiltIn() || s != nil && isAccepted || time.Since(start) > kube.CRDPublishTimeout {
			return s, nil
		}
		if notBefore.IsZero() {
			slog.DebugContext(ctx, "waiting for a schema to be published", "api_version", resource.APIVersion, "kind", resource.Kind)
		}
		notBefore = time.Now()
		select {
		case <-ctx.Done():
			return s, nil
		case <-time.After(minDelay + time.Since(start)/2):
		}
	}
}

// Invalidate discards the document of apiVersion, after a change to one of its CRDs.
func (c *Cache) Invalidate(apiVersion string) { c.documents.Invalidate(apiVersion) }

// fetchDocument returns an empty document if the real one is missing or forbidden.
func (c *Cache) fetchDocument(ctx context.Context, apiVersion string) (fetchedDocument, error) {
	requestTime := time.Now()
	text, err := c.client.GetRaw(ctx, "/openapi/v3"+kube.BuildVersionPath(apiVersion))
	if code := kube.GetStatusCode(err); code == http.StatusNotFound || code == http.StatusForbidden {
		text = []byte("{}")
	} else if err != nil {
		return fetchedDocument{}, err
	}
	parsed, err := Parse(text)
	return fetchedDocument{Document: parsed, requestTime: requestTime}, err
}
