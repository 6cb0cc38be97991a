package engine

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"

	"github.com/tiphys-tf/tiphys/internal/schema"
)

// markIdentityPublic keeps the name of the object readable in diagnostics, even if a secret has the same value.
func (r *Resource[C]) markIdentityPublic(diags *diagnostics, state schema.Value) {
	if r.Identity != nil && !state.IsNull() {
		diags.listPublic = func() []string { return slices.Collect(maps.Values(r.Identity.FromState(state).AsStringMap())) }
	}
}

func (s *server[C]) GetResourceIdentitySchemas(context.Context, *tfprotov6.GetResourceIdentitySchemasRequest) (*tfprotov6.GetResourceIdentitySchemasResponse, error) {
	schemas := map[string]*tfprotov6.ResourceIdentitySchema{}
	for _, resource := range s.provider.Resources {
		if resource.Identity == nil {
			continue
		}
		identity := &tfprotov6.ResourceIdentitySchema{Version: resource.Identity.Version}
		for _, f := range resource.Identity.Fields {
			info := f.Info()
			identity.IdentityAttributes = append(identity.IdentityAttributes, &tfprotov6.ResourceIdentitySchemaAttribute{
				Name: info.Name, Description: info.Doc, Type: f.Type(), RequiredForImport: info.Required, OptionalForImport: !info.Required,
			})
		}
		schemas[resource.Name] = identity
	}
	return &tfprotov6.GetResourceIdentitySchemasResponse{IdentitySchemas: schemas}, nil
}

// UpgradeResourceIdentity keeps the attributes that still exist. The next read returns the complete identity.
func (s *server[C]) UpgradeResourceIdentity(ctx context.Context, req *tfprotov6.UpgradeResourceIdentityRequest) (*tfprotov6.UpgradeResourceIdentityResponse, error) {
	resp := &tfprotov6.UpgradeResourceIdentityResponse{}
	resp.Diagnostics = s.handleTypeRPC(ctx, s.provider.Resources, "upgrade the identity of", req.TypeName, func(_ context.Context, _ *diagnostics, resource *Resource[C]) error {
		if resource.Identity == nil {
			return errors.New("this resource type has no identity")
		}
		if req.RawIdentity == nil || len(req.RawIdentity.JSON) == 0 {
			return nil
		}
		stored, err := schema.ParseState(req.RawIdentity.JSON)
		if err != nil {
			return err
		}
		identity, err := resource.Identity.Fields.DecodeState(stored)
		if err != nil {
			return err
		}
		encoded, err := encodeValue(resource.Identity.Fields, identity)
		resp.UpgradedIdentity = &tfprotov6.ResourceIdentityData{IdentityData: encoded}
		return err
	})
	return resp, nil
}
