package engine

import (
	"context"
	"log/slog"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/tiphys-tf/tiphys/internal/schema"
)

// Plan is the argument of a resource's Plan hook. The CLI plans again during the apply, and the
// second plan must keep every value that was known in the first.
type Plan[C any] struct {
	*diagnostics
	// Prior is null for a new resource. Config and Planned are null for a destroy.
	Prior, Config schema.Value
	// Planned is Config with defaults, and with computed values from Prior, which the hook may change.
	// If the result differs from Prior, ComputedOnUpdate fields become unknown.
	Planned schema.Value
	// PrivateState is passed to the apply, which stores it with the state.
	PrivateState PrivateState
	// IsApplying is set after the first change of this run. The hook can then skip a request whose
	// only purpose is a warning.
	IsApplying bool
	// Connect returns ErrUnknownConfig while the provider block is not known.
	Connect func(ctx context.Context) (C, error)

	fields       schema.Fields
	replacePaths []schema.Path
}

// HasChanged reports whether the plan changes the normalized value of the field at path, or of any
// field if path is empty.
func (p *Plan[C]) HasChanged(path ...string) bool {
	if len(path) == 0 {
		return !p.fields.SemanticEqual(p.Prior, p.Planned)
	}
	return p.fields.HasChanged(p.Prior, p.Planned, path...)
}

// RequireReplace plans a replacement. The CLI ignores it unless the value at path changes.
func (p *Plan[C]) RequireReplace(path schema.Path) { p.replacePaths = append(p.replacePaths, path) }

// RequiresReplace reports whether a replacement is planned so far.
func (p *Plan[C]) RequiresReplace() bool { return len(p.replacePaths) > 0 }

func (s *server[C]) PlanResourceChange(ctx context.Context, req *tfprotov6.PlanResourceChangeRequest) (*tfprotov6.PlanResourceChangeResponse, error) {
	resp := &tfprotov6.PlanResourceChangeResponse{PlannedState: req.ProposedNewState, PlannedPrivate: req.PriorPrivate}
	resp.Diagnostics = s.handleTypeRPC(ctx, s.provider.Resources, "plan", req.TypeName, func(ctx context.Context, diags *diagnostics, resource *Resource[C]) (err error) {
		private := resource.decodePrivate(req.PriorPrivate)
		p := &Plan[C]{diagnostics: diags, fields: resource.Fields, PrivateState: PrivateState{private.Entries}, IsApplying: s.isApplying.Load(), Connect: s.connect}
		if p.Prior, err = diags.decodeValue(resource.Fields, req.PriorState); err != nil {
			return err
		}
		if p.Config, err = diags.decodeValue(resource.Fields, req.Config); err != nil {
			return err
		}
		planner := schema.Planner{KeepLegacyDefaults: !private.IgnoresLegacyDefaults}
		p.Planned = planner.Plan(resource.Fields, p.Prior, p.Config)
		isUpdate := !p.Prior.IsNull() && !p.Config.IsNull()
		if isUpdate {
			p.replacePaths = resource.Fields.ListReplacePaths(p.Prior, p.Planned)
			resp.PlannedIdentity = req.PriorIdentity
		}
		resource.markIdentityPublic(diags, p.Planned.Or(p.Prior))
		isModified, err := resource.callPlanHook(ctx, p)
		if err == nil {
			err = s.checkSharedObject(ctx, resource, p)
		}
		if err != nil || p.Config.IsNull() {
			return err
		}
		if isUpdate {
			if resource.Fields.StrictEqual(p.Prior, p.Planned) {
				resp.PlannedState = req.PriorState
				return nil
			}
			if !isModified && !p.RequiresReplace() && !resource.Fields.HasDynamic() && s.mayKeepRepresentation(private) && !p.HasChanged() {
				resp.PlannedState = req.PriorState
				resp.UnsafeToUseLegacyTypeSystem = true //nolint:staticcheck // The only way to an empty plan over a peer's representation.
				return nil
			}
			p.Planned = resource.Fields.MarkComputedUnknown(p.Planned)
		}
		private.IgnoresLegacyDefaults = private.IgnoresLegacyDefaults || planner.SawLegacyDefault && !planner.KeptLegacyDefaults
		resp.PlannedPrivate = private.encode(resource.PrivateHeader, p.PrivateState)
		for _, path := range p.replacePaths {
			slog.DebugContext(ctx, "Replacement planned, because an attribute cannot be updated in place", "attribute", path)
			resp.RequiresReplace = append(resp.RequiresReplace, tftypes.NewAttributePathWithSteps(path))
		}
		resp.PlannedState, err = encodeValue(resource.Fields, p.Planned)
		return err
	})
	return resp, nil
}

// callPlanHook calls r.Plan, and reports whether it modified p.Planned.
func (r *Resource[C]) callPlanHook(ctx context.Context, p *Plan[C]) (bool, error) {
	if r.Plan == nil {
		return false, nil
	}
	before := p.Planned
	err := runWithTimeout(ctx, schema.Value{}, r.Timeouts.Read, func(ctx context.Context) error { return r.Plan(ctx, p) })
	return !r.Fields.StrictEqual(before, p.Planned), err
}

// mayKeepRepresentation reports whether a plan may return the prior state when it is equivalent to
// the configuration. During an apply it may not: an update that was planned because of an unknown
// must keep the configuration's representation, even if the resolved value changes nothing. An
// apply is recognized by a refreshed state in a process that has not read any resource.
func (s *server[C]) mayKeepRepresentation(private privateData) bool {
	return s.hasRefreshed.Load() || !private.IsRefreshed
}
