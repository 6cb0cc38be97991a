package ssa

import (
	"context"
	"errors"
	"fmt"

	"github.com/tiphys-tf/tiphys/internal/jsonobject"
	"github.com/tiphys-tf/tiphys/internal/kube"
	"github.com/tiphys-tf/tiphys/internal/kube/document"
	"github.com/tiphys-tf/tiphys/internal/kube/lifecycle"
	"github.com/tiphys-tf/tiphys/internal/kube/readiness"
	"github.com/tiphys-tf/tiphys/internal/retry"
)

// Create creates the object of manifest. If the outcome is unknown, it returns an
// error and a Live whose Record lets a later Read or Delete determine the outcome.
func (c *Client) Create(ctx context.Context, manifest Manifest) (*Live, error) {
	t, err := c.resolveTarget(ctx, manifest, manifest.CRDWaitTimeout)
	if err != nil {
		return nil, err
	}
	r := request{body: document.ReplaceWithNil(t.coerced, document.Null{})}
	response, identity, err := lifecycle.CreateByApply(ctx, c.client, t.ref.Resource, r.body, t.buildWriteOptions())
	switch {
	case err == nil:
		return c.finishWrite(t, r, response), nil
	case identity.IsZero():
		return nil, fmt.Errorf("creating %s: %w", t.ref, addRemediation(err))
	default:
		return &Live{Ref: t.ref, Object: r.body, Schema: t.schema, Record: Record{SendsNulls: true, Identity: identity}}, err
	}
}

// Update applies the change from prior to manifest.
func (c *Client) Update(ctx context.Context, prior State, manifest Manifest) (*Live, error) {
	t, err := c.resolveTarget(ctx, manifest, manifest.CRDWaitTimeout)
	if err != nil {
		return nil, err
	}
	live, err := retry.Do(ctx, func(ctx context.Context) (*Live, error) { return c.attemptUpdate(ctx, prior, t) })
	if err != nil {
		return nil, fmt.Errorf("updating %s: %w", t.ref, addRemediation(err))
	}
	return live, nil
}

// attemptUpdate reads the object, writes the edits that buildRequest makes to it, and applies the request.
func (c *Client) attemptUpdate(ctx context.Context, prior State, t target) (*Live, error) {
	var r request
	writer := lifecycle.NewMergePatchWriter(kube.WriteOptions{FieldManager: t.FieldManager})
	prepared, err := lifecycle.Modify(ctx, c.client, t.ref, prior.Record.Identity, writer, func(live kube.Object) (err error) {
		r, err = buildRequest(prior, t, live)
		return err
	})
	if errors.Is(err, kube.ErrNotFound) {
		return nil, errors.New("it was deleted after the plan was created; create a new plan")
	} else if err != nil {
		return nil, err
	}
	jsonobject.EnsureObject(r.body, "metadata")["resourceVersion"] = getResourceVersion(prepared)
	response, err := c.client.Apply(ctx, t.ref.Resource, r.body, t.buildWriteOptions())
	if errors.Is(err, kube.ErrConflict) && !isOwnershipConflict(err) {
		return nil, retry.MarkTransient(err) // the object changed after it was read
	} else if err != nil {
		return nil, err
	}
	return c.finishWrite(t, r, response), nil
}

func (c *Client) finishWrite(t target, r request, response kube.Object) *Live {
	c.recordCRDWrite(response)
	live := &Live{Ref: t.ref, Schema: t.schema, Record: recordWrite(t, response, r.skipped), Warnings: r.warnings}
	live.setObject(response)
	return live
}

// WaitUntilReady waits until the written object meets criteria. It updates live
// to the last version that it observed, also if it returns an error.
func (c *Client) WaitUntilReady(ctx context.Context, live *Live, criteria readiness.Criteria) error {
	last, err := lifecycle.WaitUntilReady(ctx, c.client, live.Ref, live.Object, criteria.Evaluate)
	live.setObject(last)
	return err
}

// Delete deletes the object in state, and waits until it no longer exists.
func (c *Client) Delete(ctx context.Context, state State) error {
	resource, err := c.client.ResolveStoredKind(ctx, state.ID.APIVersion, state.ID.Kind)
	if errors.Is(err, kube.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	ref := state.ID.buildRef(resource)
	if err := lifecycle.Delete(ctx, c.client, ref, state.Record.Identity); err != nil {
		return fmt.Errorf("deleting %s: %w", ref, err)
	}
	return nil
}
