package engine

import (
	"cmp"
	"fmt"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"

	"github.com/tiphys-tf/tiphys/internal/schema"
)

// maxValueBytes leaves room for the rest of a gRPC message of 256 MiB (tf6server.grpcMaxMessageSize).
const maxValueBytes = 255 << 20

func encodeValue(fields schema.Fields, v schema.Value) (*tfprotov6.DynamicValue, error) {
	encoded, err := fields.Marshal(v)
	if err != nil {
		return nil, err
	}
	if len(encoded) > maxValueBytes {
		return nil, fmt.Errorf("the result has %d MiB, and the plugin protocol allows 256; narrow the selectors or set limit", len(encoded)>>20)
	}
	return &tfprotov6.DynamicValue{MsgPack: encoded}, nil
}

// decodeValue decodes a value from the CLI, and registers its secrets for masking.
func (d *diagnostics) decodeValue(fields schema.Fields, encoded *tfprotov6.DynamicValue) (schema.Value, error) {
	if encoded == nil {
		return schema.Value{}, nil
	}
	v, err := fields.Unmarshal(encoded.MsgPack)
	d.redactValue(fields, v)
	return v, err
}

func (r *Resource[C]) encodeIdentity(state schema.Value) (*tfprotov6.ResourceIdentityData, error) {
	if r.Identity == nil || state.IsNull() {
		return nil, nil
	}
	encoded, err := encodeValue(r.Identity.Fields, r.Identity.FromState(state))
	if err != nil {
		return nil, err
	}
	return &tfprotov6.ResourceIdentityData{IdentityData: encoded}, nil
}

func (r *Resource[C]) encodeStateAndIdentity(state schema.Value) (*tfprotov6.DynamicValue, *tfprotov6.ResourceIdentityData, error) {
	encoded, stateErr := encodeValue(r.Fields, state)
	identity, identityErr := r.encodeIdentity(state)
	return encoded, identity, cmp.Or(stateErr, identityErr)
}
