package engine

import (
	"context"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"

	"github.com/tiphys-tf/tiphys/internal/schema"
)

// validateConfig decodes a configuration, and validates it with fields and then with hook, which may be nil.
func (d *diagnostics) validateConfig(fields schema.Fields, hook func(schema.Value) error, encoded *tfprotov6.DynamicValue) (schema.Value, error) {
	config, err := d.decodeValue(fields, encoded)
	if err != nil {
		return config, err
	}
	if errs := fields.Validate(config); len(errs) > 0 {
		return config, multiError(errs)
	}
	if hook != nil && !config.IsNull() {
		err = hook(config)
	}
	return config, err
}

func (s *server[C]) ValidateProviderConfig(ctx context.Context, req *tfprotov6.ValidateProviderConfigRequest) (*tfprotov6.ValidateProviderConfigResponse, error) {
	return &tfprotov6.ValidateProviderConfigResponse{PreparedConfig: req.Config, Diagnostics: s.handleRPC(ctx, "configure", "the provider", func(_ context.Context, diags *diagnostics) error {
		_, err := diags.validateConfig(s.provider.Fields, s.provider.Validate, req.Config)
		return err
	})}, nil
}

func (s *server[C]) ValidateResourceConfig(ctx context.Context, req *tfprotov6.ValidateResourceConfigRequest) (*tfprotov6.ValidateResourceConfigResponse, error) {
	return &tfprotov6.ValidateResourceConfigResponse{Diagnostics: s.handleTypeRPC(ctx, s.provider.Resources, "use", req.TypeName, func(_ context.Context, diags *diagnostics, resource *Resource[C]) error {
		config, err := diags.validateConfig(resource.Fields, resource.Validate, req.Config)
		if err != nil || req.ClientCapabilities != nil && req.ClientCapabilities.WriteOnlyAttributesAllowed {
			return err
		}
		if paths := resource.Fields.ListWriteOnlyPaths(config); len(paths) > 0 {
			return paths[0].Errorf("is write-only, which needs Terraform or OpenTofu 1.11 or later")
		}
		return nil
	})}, nil
}

func (s *server[C]) ValidateDataResourceConfig(ctx context.Context, req *tfprotov6.ValidateDataResourceConfigRequest) (*tfprotov6.ValidateDataResourceConfigResponse, error) {
	return &tfprotov6.ValidateDataResourceConfigResponse{Diagnostics: s.handleTypeRPC(ctx, s.getDataSources(), "use", req.TypeName, func(_ context.Context, diags *diagnostics, data *DataSource[C]) error {
		_, err := diags.validateConfig(data.Fields, data.Validate, req.Config)
		return err
	})}, nil
}

func (s *server[C]) ValidateEphemeralResourceConfig(ctx context.Context, req *tfprotov6.ValidateEphemeralResourceConfigRequest) (*tfprotov6.ValidateEphemeralResourceConfigResponse, error) {
	return &tfprotov6.ValidateEphemeralResourceConfigResponse{Diagnostics: s.handleTypeRPC(ctx, s.provider.Ephemerals, "use", req.TypeName, func(_ context.Context, diags *diagnostics, ephemeral *Ephemeral[C]) error {
		_, err := diags.validateConfig(ephemeral.Fields, ephemeral.Validate, req.Config)
		return err
	})}, nil
}

func (s *server[C]) ValidateActionConfig(ctx context.Context, req *tfprotov6.ValidateActionConfigRequest) (*tfprotov6.ValidateActionConfigResponse, error) {
	return &tfprotov6.ValidateActionConfigResponse{Diagnostics: s.handleTypeRPC(ctx, s.provider.Actions, "use", req.ActionType, func(_ context.Context, diags *diagnostics, action *Action[C]) error {
		_, err := diags.validateConfig(action.Fields, action.Validate, req.Config)
		return err
	})}, nil
}

func (s *server[C]) ValidateListResourceConfig(ctx context.Context, req *tfprotov6.ValidateListResourceConfigRequest) (*tfprotov6.ValidateListResourceConfigResponse, error) {
	return &tfprotov6.ValidateListResourceConfigResponse{Diagnostics: s.handleTypeRPC(ctx, s.provider.Resources, "list", req.TypeName, func(_ context.Context, diags *diagnostics, resource *Resource[C]) error {
		if resource.List == nil {
			return errNotListable
		}
		_, err := diags.validateConfig(resource.List.Fields, nil, req.Config)
		return err
	})}, nil
}
