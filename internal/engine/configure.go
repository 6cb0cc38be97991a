package engine

import (
	"context"
	"errors"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"

	"github.com/tiphys-tf/tiphys/internal/concurrent"
	"github.com/tiphys-tf/tiphys/internal/schema"
)

func (s *server[C]) ConfigureProvider(ctx context.Context, req *tfprotov6.ConfigureProviderRequest) (*tfprotov6.ConfigureProviderResponse, error) {
	return &tfprotov6.ConfigureProviderResponse{Diagnostics: s.handleRPC(ctx, "configure", "the provider", func(_ context.Context, diags *diagnostics) error {
		config, err := diags.decodeValue(s.provider.Fields, req.Config)
		if err != nil {
			return err
		}
		config = s.provider.Fields.ApplyDefaults(config)
		s.config.Store(&config)
		// With -debug, one process serves several runs.
		s.objects.Store(&objectRegistry{})
		s.reportedWarnings.Clear()
		return nil
	})}, nil
}

// getConfig returns the provider block, which is unknown before ConfigureProvider.
func (s *server[C]) getConfig() schema.Value {
	if config := s.config.Load(); config != nil {
		return *config
	}
	return schema.Unknown()
}

// connect returns the provider's connection, and creates it on first use.
func (s *server[C]) connect(ctx context.Context) (C, error) {
	return s.connection.Get(ctx, struct{}{}, func(ctx context.Context) (conn C, err error) {
		config := s.getConfig()
		if !config.IsWhollyKnown() {
			return conn, ErrUnknownConfig
		}
		return s.provider.Connect(ctx, config)
	})
}

// withConnection binds call to the connection. It catches a panic of call, so that
// the RPC can still return the state that a handler has saved.
func (s *server[C]) withConnection(call func(context.Context, C) error) func(context.Context) error {
	return func(ctx context.Context) error {
		conn, err := s.connect(ctx)
		if err != nil {
			return err
		}
		return concurrent.CatchPanic(func() error { return call(ctx, conn) })
	}
}

func (s *server[C]) bindHandler(handler Handler[C], op *Operation) func(context.Context) error {
	return s.withConnection(func(ctx context.Context, conn C) error { return handler(ctx, conn, op) })
}

// getDeferral defers an RPC that failed with ErrUnknownConfig, if the CLI allows it. Otherwise it returns nil.
func getDeferral(err error, isAllowed bool) *tfprotov6.Deferred {
	if isAllowed && errors.Is(err, ErrUnknownConfig) {
		return &tfprotov6.Deferred{Reason: tfprotov6.DeferredReasonProviderConfigUnknown}
	}
	return nil
}
