package engine

import (
	"context"
	"errors"
	"strings"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
)

// ImportResourceState only parses the ID or identity: the CLI reads the resource next.
func (s *server[C]) ImportResourceState(ctx context.Context, req *tfprotov6.ImportResourceStateRequest) (*tfprotov6.ImportResourceStateResponse, error) {
	resp := &tfprotov6.ImportResourceStateResponse{}
	resp.Diagnostics = s.handleTypeRPC(ctx, s.provider.Resources, "import", req.TypeName, func(_ context.Context, diags *diagnostics, resource *Resource[C]) error {
		if resource.Import == nil {
			return errors.New("this resource type cannot be imported")
		}
		if !s.getConfig().IsWhollyKnown() {
			resp.Deferred = getDeferral(ErrUnknownConfig, req.ClientCapabilities != nil && req.ClientCapabilities.DeferralAllowed)
			if resp.Deferred == nil {
				return ErrUnknownConfig
			}
		}
		id := strings.TrimSpace(req.ID)
		if id == "" && req.Identity != nil && resource.Identity != nil {
			identity, err := diags.decodeValue(resource.Identity.Fields, req.Identity.IdentityData)
			if err != nil {
				return err
			}
			id = resource.Identity.ToImportID(identity)
		}
		state, err := resource.Import(id)
		if err != nil {
			return err
		}
		imported := &tfprotov6.ImportedResource{TypeName: resource.Name}
		if imported.State, imported.Identity, err = resource.encodeStateAndIdentity(state); err != nil {
			return err
		}
		resp.ImportedResources = []*tfprotov6.ImportedResource{imported}
		return nil
	})
	return resp, nil
}

func (s *server[C]) GenerateResourceConfig(ctx context.Context, req *tfprotov6.GenerateResourceConfigRequest) (*tfprotov6.GenerateResourceConfigResponse, error) {
	resp := &tfprotov6.GenerateResourceConfigResponse{}
	resp.Diagnostics = s.handleTypeRPC(ctx, s.provider.Resources, "generate configuration for", req.TypeName, func(_ context.Context, diags *diagnostics, resource *Resource[C]) error {
		state, err := diags.decodeValue(resource.Fields, req.State)
		if err != nil {
			return err
		}
		config := resource.Fields.ToConfig(state)
		if resource.GenerateConfig != nil {
			if config, err = resource.GenerateConfig(state, config); err != nil {
				return err
			}
		}
		resp.Config, err = encodeValue(resource.Fields, config)
		return err
	})
	return resp, nil
}
