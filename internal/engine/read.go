package engine

import (
	"context"
	"errors"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"

	"github.com/tiphys-tf/tiphys/internal/schema"
)

func (s *server[C]) ReadResource(ctx context.Context, req *tfprotov6.ReadResourceRequest) (*tfprotov6.ReadResourceResponse, error) {
	s.hasRefreshed.Store(true)
	resp := &tfprotov6.ReadResourceResponse{NewState: req.CurrentState, Private: req.Private, NewIdentity: req.CurrentIdentity}
	resp.Diagnostics = s.handleTypeRPC(ctx, s.provider.Resources, "read", req.TypeName, func(ctx context.Context, diags *diagnostics, resource *Resource[C]) error {
		prior, err := diags.decodeValue(resource.Fields, req.CurrentState)
		if err != nil || prior.IsNull() {
			return err
		}
		resource.markIdentityPublic(diags, prior)
		private := resource.decodePrivate(req.Private)
		op := &Operation{diagnostics: diags, fields: resource.Fields, Prior: prior, state: prior, PrivateState: PrivateState{private.Entries}}
		err = runWithTimeout(ctx, prior.Get("timeouts", "read"), resource.Timeouts.Read, s.bindHandler(resource.Read, op))
		switch {
		case errors.Is(err, ErrNotFound):
			resp.NewState, err = encodeValue(resource.Fields, schema.Value{})
			return err
		case errors.Is(err, ErrUnknownConfig):
			resp.Deferred = getDeferral(err, req.ClientCapabilities != nil && req.ClientCapabilities.DeferralAllowed)
			s.unknownConfigWarning.Do(func() {
				diags.Warn("Resources were not refreshed", "The provider block is not known until apply, so this plan relies on the stored state.")
			})
		case err != nil:
			return err
		}
		private.IsRefreshed = !resource.Fields.HasDynamic()
		resp.Private = private.encode(resource.PrivateHeader, op.PrivateState)
		if resp.NewIdentity, err = resource.encodeIdentity(op.state); err != nil || resource.Fields.StrictEqual(prior, op.state) {
			return err
		}
		resp.NewState, err = encodeValue(resource.Fields, op.state)
		return err
	})
	return resp, nil
}
