package engine

import (
	"context"
	"errors"
	"strings"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"golang.org/x/mod/semver"

	"github.com/tiphys-tf/tiphys/internal/schema"
)

func (s *server[C]) ApplyResourceChange(ctx context.Context, req *tfprotov6.ApplyResourceChangeRequest) (*tfprotov6.ApplyResourceChangeResponse, error) {
	s.isApplying.Store(true)
	resp := &tfprotov6.ApplyResourceChangeResponse{NewState: req.PriorState, Private: req.PlannedPrivate}
	resp.Diagnostics = s.handleTypeRPC(ctx, s.provider.Resources, "apply", req.TypeName, func(ctx context.Context, diags *diagnostics, resource *Resource[C]) (err error) {
		private := resource.decodePrivate(req.PlannedPrivate)
		op := &Operation{diagnostics: diags, fields: resource.Fields, PrivateState: PrivateState{private.Entries}}
		if op.Prior, err = diags.decodeValue(resource.Fields, req.PriorState); err != nil {
			return err
		}
		if op.Planned, err = diags.decodeValue(resource.Fields, req.PlannedState); err != nil {
			return err
		}
		if op.Config, err = diags.decodeValue(resource.Fields, req.Config); err != nil {
			return err
		}
		op.state = op.Planned.Or(op.Prior)
		resource.markIdentityPublic(diags, op.state)

		operationName, err := s.applyChange(ctx, resource, op)
		result := op.state.WithoutUnknowns()
		if op.Planned.IsNull() && (err == nil || errors.Is(err, ErrNotFound)) {
			result = schema.Value{}
		} else if err != nil {
			diags.addError(operationName, err)
			if !op.isSaved {
				result = op.Prior
			}
		}
		state, err := encodeValue(resource.Fields, result)
		if err != nil {
			return err
		}
		// The private data equals that after a read, so that the next plan can skip its search for drift.
		private.IsRefreshed = !resource.Fields.HasDynamic()
		resp.NewState, resp.Private = state, private.encode(resource.PrivateHeader, op.PrivateState)
		resp.NewIdentity, err = resource.encodeIdentity(result)
		return err
	})
	return resp, nil
}

func (s *server[C]) applyChange(ctx context.Context, resource *Resource[C], op *Operation) (operationName string, err error) {
	operationName, handler, timeout := "update", resource.Update, resource.Timeouts.Update
	switch {
	case op.Planned.IsNull():
		operationName, handler, timeout = "delete", resource.Delete, resource.Timeouts.Delete
	case op.Prior.IsNull():
		operationName, handler, timeout = "create", resource.Create, resource.Timeouts.Create
	}
	if handler == nil {
		return operationName, nil // Only StateOnly fields can change in place.
	}
	return operationName, runWrite(ctx, op.state.Get("timeouts", operationName), timeout, func(ctx context.Context) error {
		if err := s.checkVersion(ctx, resource.Fields, op.Config); err != nil {
			return err
		}
		return s.callWrite(ctx, resource, handler, op)
	})
}

// checkVersion rejects a field that is newer than the server, which would silently drop it.
func (s *server[C]) checkVersion(ctx context.Context, fields schema.Fields, config schema.Value) error {
	path, minVersion := fields.FindMinServerVersion(config)
	if minVersion == "" {
		return nil
	}
	conn, err := s.connect(ctx)
	if err != nil {
		return err
	}
	version, err := s.provider.ServerVersion(ctx, conn)
	if err != nil {
		return err
	}
	// A release candidate has the fields of its release.
	release, _, _ := strings.Cut(semver.Canonical("v"+strings.TrimPrefix(version, "v")), "-")
	if release != "" && semver.Compare(release, "v"+minVersion) < 0 {
		return path.Errorf("needs %s %s or later, and the server is %s; upgrade it or remove the setting", s.provider.Server, minVersion, version)
	}
	return nil
}
