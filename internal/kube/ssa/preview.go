package ssa

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tiphys-tf/tiphys/internal/kube"
	"github.com/tiphys-tf/tiphys/internal/kube/document"
	"github.com/tiphys-tf/tiphys/internal/kube/openapi"
)

// Preview is the result of checking a manifest against the cluster before an apply.
type Preview struct {
	// Schema is nil if it is not available yet. Otherwise Coerced is the manifest's document, coerced to it.
	Schema  *openapi.Schema
	Coerced kube.Object
	// ExpectedError will fail the apply unless something removes its cause first, such
	// as an earlier step of the same apply or a replacement. So it is only a warning.
	ExpectedError error
}

// Preview checks manifest against its schema, and returns an error if it can never be applied.
// Unless prior is nil, it also sends a dry run, which finds conflicts and changes to immutable fields.
func (c *Client) Preview(ctx context.Context, prior *State, manifest Manifest) (Preview, error) {
	id := manifest.ID
	if id.APIVersion == "" || id.Kind == "" {
		return Preview{}, nil
	}
	t, err := c.resolveTarget(ctx, manifest, c.getReadWaitTimeout(id))
	preview := Preview{Schema: t.schema, Coerced: t.coerced}
	mismatch, isMismatch := errors.AsType[*schemaMismatchError](err)
	_, isUnreachable := errors.AsType[*kube.ConnectionError](err)
	switch {
	case isKindNotServed(err) && id.mayBeCustomKind():
	case isUnreachable || isMismatch && mismatch.dependsOnCRD: // the same apply may create the cluster or change the CRD
		preview.ExpectedError = err
	case err != nil:
		return Preview{}, err
	case prior != nil && !document.ContainsUnknown(t.coerced):
		if err := c.sendDryRun(ctx, *prior, t); err != nil {
			preview.ExpectedError = fmt.Errorf("%s: %w", t.ref, addRemediation(err))
		}
	}
	return preview, nil
}

// sendDryRun returns the error that the update is expected to return. It ignores other
// errors, because some webhooks reject dry runs, and a plan may have fewer permissions.
func (c *Client) sendDryRun(ctx context.Context, prior State, t target) error {
	const timeout = 10 * time.Second // an unavailable webhook must not delay the plan
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	live, err := c.client.Get(ctx, t.ref)
	if err != nil {
		return nil // a failed read does not predict the result of the update
	}
	r, err := buildRequest(prior, t, live)
	if err != nil {
		return err
	}
	options := t.buildWriteOptions()
	options.DryRun = true
	if r.needsPreparation {
		// A dry run cannot edit managedFields first. A forced apply by a new manager has no
		// conflicts and removes nothing, so only an immutable field error is meaningful.
		options.FieldManager, options.Force = "tiphys-dry-run", true
	}
	_, err = c.client.Apply(ctx, t.ref.Resource, r.body, options)
	if hasCause(err, isImmutable) || !r.needsPreparation && (isOwnershipConflict(err) || errors.Is(err, kube.ErrInvalid)) {
		return err
	}
	return nil
}
