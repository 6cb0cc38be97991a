package engine

import (
	"context"
	"errors"
	"time"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"

	"github.com/tiphys-tf/tiphys/internal/schema"
)

// readStateless calls the handler of a data source or ephemeral resource. The result is in the returned operation.
func (s *server[C]) readStateless(ctx context.Context, diags *diagnostics, fields schema.Fields, handler Handler[C], encodedConfig *tfprotov6.DynamicValue) (*Operation, error) {
	config, err := diags.decodeValue(fields, encodedConfig)
	if err != nil {
		return nil, err
	}
	planned := fields.ApplyDefaults(config)
	op := &Operation{diagnostics: diags, fields: fields, Config: config, Planned: planned, state: planned}
	err = runWithTimeout(ctx, config.Get("timeouts", "read"), 0, s.bindHandler(handler, op))
	if err == nil {
		op.state = op.state.WithoutUnknowns()
	}
	return op, err
}

func (s *server[C]) ReadDataSource(ctx context.Context, req *tfprotov6.ReadDataSourceRequest) (*tfprotov6.ReadDataSourceResponse, error) {
	resp := &tfprotov6.ReadDataSourceResponse{}
	resp.Diagnostics = s.handleTypeRPC(ctx, s.getDataSources(), "read", req.TypeName, func(ctx context.Context, diags *diagnostics, data *DataSource[C]) error {
		op, err := s.readStateless(ctx, diags, data.Fields, data.Read, req.Config)
		resp.Deferred = getDeferral(err, req.ClientCapabilities != nil && req.ClientCapabilities.DeferralAllowed)
		if err == nil || resp.Deferred != nil {
			resp.State, err = encodeValue(data.Fields, op.state)
		}
		return err
	})
	return resp, nil
}

const closeTimeout = time.Minute

func (s *server[C]) OpenEphemeralResource(ctx context.Context, req *tfprotov6.OpenEphemeralResourceRequest) (*tfprotov6.OpenEphemeralResourceResponse, error) {
	resp := &tfprotov6.OpenEphemeralResourceResponse{}
	resp.Diagnostics = s.handleTypeRPC(ctx, s.provider.Ephemerals, "open", req.TypeName, func(ctx context.Context, diags *diagnostics, ephemeral *Ephemeral[C]) error {
		op, err := s.readStateless(ctx, diags, ephemeral.Fields, ephemeral.Open, req.Config)
		resp.Deferred = getDeferral(err, req.ClientCapabilities != nil && req.ClientCapabilities.DeferralAllowed)
		switch {
		case err == nil, resp.Deferred != nil:
			resp.Private = privateData{}.encode("", op.PrivateState)
		case errors.Is(err, ErrUnknownConfig), errors.Is(err, ErrUnknownUntilApply):
			// The CLI opens it again in the apply, and until then its results may be unknown.
			// OpenTofu rejects an unknown result (shared.OpenEphemeralResourceInstance), but the protocol does not identify the CLI.
			diags.Warn("The "+req.TypeName+" is unknown until apply", err.Error()+". OpenTofu fails here without depends_on.")
			op.state = op.Planned
		default:
			return err
		}
		resp.Result, err = encodeValue(ephemeral.Fields, op.state)
		return err
	})
	return resp, nil
}

// RenewEphemeralResource is never called, because OpenEphemeralResource does not set RenewAt.
func (s *server[C]) RenewEphemeralResource(_ context.Context, req *tfprotov6.RenewEphemeralResourceRequest) (*tfprotov6.RenewEphemeralResourceResponse, error) {
	return &tfprotov6.RenewEphemeralResourceResponse{Private: req.Private}, nil
}

func (s *server[C]) CloseEphemeralResource(ctx context.Context, req *tfprotov6.CloseEphemeralResourceRequest) (*tfprotov6.CloseEphemeralResourceResponse, error) {
	return &tfprotov6.CloseEphemeralResourceResponse{Diagnostics: s.handleTypeRPC(ctx, s.provider.Ephemerals, "close", req.TypeName, func(ctx context.Context, _ *diagnostics, ephemeral *Ephemeral[C]) error {
		if ephemeral.Close == nil || len(req.Private) == 0 {
			return nil
		}
		// An interrupt must not prevent the revocation of a credential.
		return runWithTimeout(context.WithoutCancel(ctx), schema.Value{}, closeTimeout, s.withConnection(func(ctx context.Context, conn C) error {
			return ephemeral.Close(ctx, conn, &PrivateState{decodePrivateData("", req.Private).Entries})
		}))
	})}, nil
}
