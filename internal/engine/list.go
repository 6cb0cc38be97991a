package engine

import (
	"cmp"
	"context"
	"errors"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"

	"github.com/tiphys-tf/tiphys/internal/schema"
)

var errNotListable = errors.New("this resource type cannot be listed")

func (s *server[C]) ListResource(ctx context.Context, req *tfprotov6.ListResourceRequest) (*tfprotov6.ListResourceServerStream, error) {
	return &tfprotov6.ListResourceServerStream{Results: func(yield func(tfprotov6.ListResourceResult) bool) {
		isListening := true
		reported := s.handleTypeRPC(ctx, s.provider.Resources, "list", req.TypeName, func(ctx context.Context, diags *diagnostics, resource *Resource[C]) error {
			return s.listResources(ctx, diags, resource, req, func(result tfprotov6.ListResourceResult) bool {
				isListening = isListening && yield(result)
				return isListening
			})
		})
		if isListening && len(reported) > 0 {
			yield(tfprotov6.ListResourceResult{Diagnostics: reported})
		}
	}}, nil
}

func (s *server[C]) listResources(ctx context.Context, diags *diagnostics, resource *Resource[C], req *tfprotov6.ListResourceRequest, yield func(tfprotov6.ListResourceResult) bool) error {
	if resource.List == nil {
		return errNotListable
	}
	config, err := diags.decodeValue(resource.List.Fields, req.Config)
	if err != nil {
		return err
	}
	config = resource.List.Fields.ApplyDefaults(config.Or(schema.MapValue(nil)))
	return runWithTimeout(ctx, schema.Value{}, resource.Timeouts.Read, s.withConnection(func(ctx context.Context, conn C) error {
		var resultCount int64
		var encodeErr error
		err := resource.List.Find(ctx, conn, config, func(name string, state schema.Value) bool {
			result := tfprotov6.ListResourceResult{DisplayName: name}
			result.Resource, result.Identity, encodeErr = resource.encodeStateAndIdentity(state)
			if encodeErr != nil {
				return false
			}
			if !req.IncludeResource {
				result.Resource = nil
			}
			resultCount++
			return yield(result) && resultCount != req.Limit
		})
		return cmp.Or(encodeErr, err)
	}))
}
