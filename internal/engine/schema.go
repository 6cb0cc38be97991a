package engine

import (
	"context"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
)

func newCapabilities() *tfprotov6.ServerCapabilities {
	return &tfprotov6.ServerCapabilities{
		GetProviderSchemaOptional: true, MoveResourceState: true, PlanDestroy: true, GenerateResourceConfig: true,
	}
}

func (s *server[C]) GetProviderSchema(ctx context.Context, _ *tfprotov6.GetProviderSchemaRequest) (*tfprotov6.GetProviderSchemaResponse, error) {
	resp := &tfprotov6.GetProviderSchemaResponse{
		ServerCapabilities:       newCapabilities(),
		ResourceSchemas:          map[string]*tfprotov6.Schema{},
		DataSourceSchemas:        map[string]*tfprotov6.Schema{},
		EphemeralResourceSchemas: map[string]*tfprotov6.Schema{},
		ListResourceSchemas:      map[string]*tfprotov6.Schema{},
		ActionSchemas:            map[string]*tfprotov6.ActionSchema{},
	}
	resp.Diagnostics = s.handleRPC(ctx, "load the schema of", "the provider", func(context.Context, *diagnostics) error {
		p := s.provider
		resp.Provider, resp.Functions = p.Fields.ToProtocolSchema(0, p.Doc), s.describeFunctions()
		for _, resource := range p.Resources {
			resp.ResourceSchemas[resource.Name] = resource.Fields.ToProtocolSchema(resource.Version, resource.Doc)
			if resource.List != nil {
				resp.ListResourceSchemas[resource.Name] = resource.List.Fields.ToProtocolSchema(0, resource.List.Doc)
			}
		}
		for _, data := range s.getDataSources() {
			resp.DataSourceSchemas[data.Name] = data.Fields.ToProtocolSchema(data.Version, data.Doc)
		}
		for _, ephemeral := range p.Ephemerals {
			resp.EphemeralResourceSchemas[ephemeral.Name] = ephemeral.Fields.ToProtocolSchema(0, ephemeral.Doc)
		}
		for _, action := range p.Actions {
			resp.ActionSchemas[action.Name] = &tfprotov6.ActionSchema{Schema: action.Fields.ToProtocolSchema(0, action.Doc)}
		}
		return nil
	})
	return resp, nil
}

func (s *server[C]) GetMetadata(context.Context, *tfprotov6.GetMetadataRequest) (*tfprotov6.GetMetadataResponse, error) {
	resp := &tfprotov6.GetMetadataResponse{ServerCapabilities: newCapabilities()}
	for _, resource := range s.provider.Resources {
		resp.Resources = append(resp.Resources, tfprotov6.ResourceMetadata{TypeName: resource.Name})
		if resource.List != nil {
			resp.ListResources = append(resp.ListResources, tfprotov6.ListResourceMetadata{TypeName: resource.Name})
		}
	}
	for _, data := range s.getDataSources() {
		resp.DataSources = append(resp.DataSources, tfprotov6.DataSourceMetadata{TypeName: data.Name})
	}
	for _, ephemeral := range s.provider.Ephemerals {
		resp.EphemeralResources = append(resp.EphemeralResources, tfprotov6.EphemeralResourceMetadata{TypeName: ephemeral.Name})
	}
	for _, action := range s.provider.Actions {
		resp.Actions = append(resp.Actions, tfprotov6.ActionMetadata{TypeName: action.Name})
	}
	for _, function := range s.provider.Functions {
		resp.Functions = append(resp.Functions, tfprotov6.FunctionMetadata{Name: function.Name})
	}
	return resp, nil
}
