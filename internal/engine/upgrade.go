package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"

	"github.com/tiphys-tf/tiphys/internal/schema"
)

func (s *server[C]) UpgradeResourceState(ctx context.Context, req *tfprotov6.UpgradeResourceStateRequest) (*tfprotov6.UpgradeResourceStateResponse, error) {
	resp := &tfprotov6.UpgradeResourceStateResponse{}
	resp.Diagnostics = s.handleTypeRPC(ctx, s.provider.Resources, "upgrade the state of", req.TypeName, func(_ context.Context, _ *diagnostics, resource *Resource[C]) error {
		state, err := resource.upgradeState(req.Version, req.RawState)
		if err != nil {
			return err
		}
		resp.UpgradedState, err = encodeValue(resource.Fields, state)
		return err
	})
	return resp, nil
}

func (s *server[C]) MoveResourceState(ctx context.Context, req *tfprotov6.MoveResourceStateRequest) (*tfprotov6.MoveResourceStateResponse, error) {
	resp := &tfprotov6.MoveResourceStateResponse{TargetPrivate: req.SourcePrivate}
	resp.Diagnostics = s.handleTypeRPC(ctx, s.provider.Resources, "move a resource to", req.TargetTypeName, func(_ context.Context, _ *diagnostics, resource *Resource[C]) error {
		if req.SourceTypeName != resource.Name && !slices.Contains(resource.MovesFrom, req.SourceTypeName) {
			return fmt.Errorf("its schema differs from that of %s; use a removed block and an import block instead", req.SourceTypeName)
		}
		state, err := resource.upgradeState(req.SourceSchemaVersion, req.SourceState)
		if err != nil {
			return err
		}
		resp.TargetState, resp.TargetIdentity, err = resource.encodeStateAndIdentity(state)
		return err
	})
	return resp, nil
}

func (r *Resource[C]) upgradeState(version int64, raw *tfprotov6.RawState) (schema.Value, error) {
	switch {
	case version > r.Version:
		return schema.Value{}, fmt.Errorf("the state has schema version %d, and this release supports up to %d; use a later release", version, r.Version)
	case raw == nil || raw.JSON == nil:
		return schema.Value{}, errors.New("the state is in the flatmap format of Terraform 0.11; run one apply with the provider that wrote it first")
	}
	stored, err := schema.ParseState(raw.JSON)
	if err != nil || stored == nil {
		return schema.Value{}, err
	}
	if version < r.Version && r.UpgradeState != nil {
		if err := r.UpgradeState(version, stored); err != nil {
			return schema.Value{}, err
		}
	}
	state, err := r.Fields.DecodeState(stored)
	if err != nil || r.NormalizeState == nil {
		return state, err
	}
	return r.NormalizeState(state)
}
