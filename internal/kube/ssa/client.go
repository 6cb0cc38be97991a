package ssa

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/tiphys-tf/tiphys/internal/jsonobject"
	"github.com/tiphys-tf/tiphys/internal/kube"
	"github.com/tiphys-tf/tiphys/internal/kube/lifecycle"
	"github.com/tiphys-tf/tiphys/internal/kube/openapi"
	"github.com/tiphys-tf/tiphys/internal/retry"
)

// Client reads and applies objects of any kind. It is safe for concurrent use.
type Client struct {
	client  *kube.Client
	schemas *openapi.Cache
	// definedGroups is the set of API groups for which this client has written a CRD.
	definedGroups sync.Map
}

// NewClient returns a Client with an empty schema cache. It sends no request.
func NewClient(client *kube.Client) *Client {
	return &Client{client: client, schemas: openapi.NewCache(client)}
}

// target is a manifest that has been resolved against the cluster.
type target struct {
	Manifest
	ref     kube.Ref
	schema  *openapi.Schema
	coerced kube.Object
}

// resolveTarget discovers the kind of manifest, and coerces it to its schema. Unless
// crdWaitTimeout is 0, it waits for a CRD that is being created or changed.
func (c *Client) resolveTarget(ctx context.Context, manifest Manifest, crdWaitTimeout time.Duration) (target, error) {
	resource, err := c.resolveKind(ctx, manifest.ID, crdWaitTimeout)
	if err != nil {
		return target{}, err
	}
	t := target{Manifest: manifest, ref: resource.NewRef(manifest.ID.Namespace, manifest.ID.Name)}
	var coerceErr error
	t.schema, err = c.schemas.WaitForSchema(ctx, resource, func(s *openapi.Schema) bool {
		t.coerced, coerceErr = s.Coerce(manifest.Document)
		return coerceErr == nil || crdWaitTimeout <= 0
	})
	if err != nil {
		return target{}, err
	}
	if err := checkScope(resource, manifest.Document); err != nil {
		return t, &schemaMismatchError{id: manifest.ID, err: err}
	}
	if coerceErr != nil {
		return t, &schemaMismatchError{id: manifest.ID, err: coerceErr, dependsOnCRD: !t.schema.IsBuiltIn()}
	}
	return t, nil
}

// resolveKind discovers the kind of id, and waits up to timeout for its CRD.
func (c *Client) resolveKind(ctx context.Context, id ID, timeout time.Duration) (kube.Resource, error) {
	resource, err := retry.Do(ctx, func(ctx context.Context) (kube.Resource, error) {
		resource, err := c.client.DiscoverResource(ctx, id.APIVersion, id.Kind)
		if id.mayBeCustomKind() && isKindNotServed(err) {
			err = retry.MarkRetryable(timeout, err)
		}
		return resource, err
	})
	if err != nil && !isKindNotServed(err) {
		err = fmt.Errorf("discovering the kind %s: %w", id.Kind, err)
	}
	return resource, err
}

// recordCRDWrite invalidates the schemas that written defines, if it is a CRD.
func (c *Client) recordCRDWrite(written kube.Object) {
	if id := GetID(written); id.Kind != "CustomResourceDefinition" || id.Group() != "apiextensions.k8s.io" {
		return
	}
	group := jsonobject.GetString(written, "spec", "group")
	c.definedGroups.Store(group, true)
	for _, version := range jsonobject.GetObjects(written, "spec", "versions") {
		c.schemas.Invalidate(group + "/" + jsonobject.GetString(version, "name"))
	}
}

// getReadWaitTimeout returns how long a read or a preview waits for the CRD of id:
// 0, unless this client may have written that CRD.
func (c *Client) getReadWaitTimeout(id ID) time.Duration {
	if _, isDefined := c.definedGroups.Load(id.Group()); isDefined {
		return kube.CRDPublishTimeout
	}
	return 0
}

// Read refreshes the object in state, and records its drift. The error matches
// kube.ErrNotFound only if the object is proved not to exist. The result has no
// Object if the kind is served only in other API versions, whose fields differ.
func (c *Client) Read(ctx context.Context, state State) (*Live, error) {
	resource, err := c.client.ResolveStoredKind(ctx, state.ID.APIVersion, state.ID.Kind)
	if err != nil {
		return nil, err
	}
	object, root, err := c.getObject(ctx, state.ID.buildRef(resource), state.Record.Identity)
	if err != nil {
		return nil, err
	}
	live := &Live{Ref: state.ID.buildRef(resource), Schema: root, Record: state.Record}
	switch {
	case state.Document == nil:
		live.Record = Record{Imported: true}
	case resource.APIVersion != state.ID.APIVersion:
		live.Record.Identity = lifecycle.GetIdentity(object)
		return live, nil
	default:
		live.Record = recordDrift(state, root, object)
	}
	live.setObject(object)
	return live, nil
}

// Get returns the object with id, and the schema of its kind.
func (c *Client) Get(ctx context.Context, id ID) (kube.Object, *openapi.Schema, error) {
	resource, err := c.resolveKind(ctx, id, c.getReadWaitTimeout(id))
	if err != nil {
		return nil, nil, err
	}
	return c.getObject(ctx, id.buildRef(resource), lifecycle.Identity{})
}

func (c *Client) getObject(ctx context.Context, ref kube.Ref, identity lifecycle.Identity) (kube.Object, *openapi.Schema, error) {
	object, err := lifecycle.Get(ctx, c.client, ref, identity)
	if err != nil {
		return nil, nil, fmt.Errorf("reading %s: %w", ref, err)
	}
	root, err := c.schemas.GetSchema(ctx, ref.Resource)
	return object, root, err
}

// List returns the objects of the kind of id that options selects and, if there are any, their schema.
func (c *Client) List(ctx context.Context, id ID, options kube.ListOptions) ([]kube.Object, *openapi.Schema, error) {
	resource, err := c.resolveKind(ctx, id, c.getReadWaitTimeout(id))
	if err != nil {
		return nil, nil, err
	}
	objects, err := c.client.List(ctx, resource, options)
	if err != nil {
		return nil, nil, fmt.Errorf("listing %s: %w", resource.Plural, err)
	}
	if len(objects) == 0 {
		return nil, nil, nil
	}
	root, err := c.schemas.GetSchema(ctx, resource)
	return objects, root, err
}
