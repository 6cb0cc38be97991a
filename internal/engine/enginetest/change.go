package enginetest

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/zclconf/go-cty/cty"

	"github.com/tiphys-tf/tiphys/internal/engine"
)

// Plan is a planned change of one instance.
type Plan struct {
	Before, After cty.Value
	// Replace is set when the instance would be destroyed and created again.
	Replace bool

	resp *tfprotov6.PlanResourceChangeResponse
}

// IsEmpty reports whether the plan has no changes.
func (p Plan) IsEmpty() bool {
	return !p.Replace && p.After.IsWhollyKnown() && checkConsistency("", p.Before, p.After) == nil
}

// String lists the changes, one `path: "before" -> "after"` per line.
func (p Plan) String() string { return strings.Join(listDifferences(p.Before, p.After), "\n") }

// Plan refreshes and plans.
func (r *Resource) Plan(body string) (Plan, error) {
	r.driver.t.Helper()
	return r.PlanValue(r.ParseConfig(body))
}

// PlanValue is Plan for a parsed configuration. A null one plans a destroy.
func (r *Resource) PlanValue(config cty.Value) (Plan, error) {
	r.driver.t.Helper()
	server, err := r.driver.startRun()
	if err != nil {
		return Plan{}, err
	}
	if err := r.refresh(server); err != nil {
		return Plan{}, err
	}
	return r.plan(server, config)
}

// PlanWithoutRefresh plans with no refresh.
func (r *Resource) PlanWithoutRefresh(body string) (Plan, error) {
	r.driver.t.Helper()
	server, err := r.driver.startRun()
	if err != nil {
		return Plan{}, err
	}
	return r.plan(server, r.ParseConfig(body))
}

func (r *Resource) plan(server engine.Server, config cty.Value) (Plan, error) {
	r.driver.t.Helper()
	if !config.IsNull() {
		resp := must(server.ValidateResourceConfig(r.driver.ctx, &tfprotov6.ValidateResourceConfigRequest{
			TypeName: r.name, Config: r.encodeValue(config),
			ClientCapabilities: &tfprotov6.ValidateResourceConfigClientCapabilities{WriteOnlyAttributesAllowed: true},
		}))(r.driver.t)
		if err := r.driver.collectDiagnostics(resp.Diagnostics); err != nil {
			return Plan{}, err
		}
	}
	plan, err := r.planFrom(server, r.State, config)
	if err != nil || !plan.Replace {
		return plan, err
	}
	plan, err = r.planFrom(server, cty.NullVal(r.schema.ty), config)
	plan.Before, plan.Replace = r.State, true
	return plan, err
}

func (r *Resource) planFrom(server engine.Server, prior, config cty.Value) (Plan, error) {
	r.driver.t.Helper()
	req := &tfprotov6.PlanResourceChangeRequest{TypeName: r.name, PriorState: r.encodeValue(prior), Config: r.encodeValue(config)}
	req.ProposedNewState = req.Config // The engine ignores the proposed state.
	if !prior.IsNull() {
		req.PriorPrivate, req.PriorIdentity = r.Private, r.Identity
	}
	resp := must(server.PlanResourceChange(r.driver.ctx, req))(r.driver.t)
	if err := r.driver.collectDiagnostics(resp.Diagnostics); err != nil {
		return Plan{}, err
	}
	plan := Plan{Before: prior, After: r.driver.decodeValue(resp.PlannedState, r.schema.ty), resp: resp}
	plan.Replace = len(resp.RequiresReplace) > 0 && !prior.IsNull() && !plan.IsEmpty()
	legacy := resp.UnsafeToUseLegacyTypeSystem //nolint:staticcheck // The contract depends on it.
	if err := r.schema.validatePlan(r.name, prior, config, plan.After); err != nil && (!legacy || !plan.IsEmpty()) {
		r.driver.t.Fatalf("invalid plan: %v", err)
	}
	return plan, nil
}

// Apply refreshes, plans and applies. State contains the result even after an error.
func (r *Resource) Apply(body string) error {
	r.driver.t.Helper()
	return r.ApplyValue(r.ParseConfig(body))
}

// ApplyValue is Apply for a parsed configuration. A null one destroys.
func (r *Resource) ApplyValue(config cty.Value) error {
	r.driver.t.Helper()
	plan, err := r.PlanValue(config)
	if err != nil {
		return err
	}
	return r.ApplyPlan(plan, config)
}

// ApplyPlan applies a saved plan. config is the configuration with its unknowns resolved.
func (r *Resource) ApplyPlan(plan Plan, config cty.Value) error {
	r.driver.t.Helper()
	if plan.IsEmpty() {
		return nil
	}
	server, err := r.driver.startRun()
	if err != nil {
		return err
	}
	if null := cty.NullVal(r.schema.ty); plan.Replace || config.IsNull() {
		destroy := Plan{After: null, resp: &tfprotov6.PlanResourceChangeResponse{PlannedPrivate: r.Private}}
		if err := r.apply(server, destroy, null); err != nil || config.IsNull() {
			return err
		}
	}
	final, err := r.plan(server, config)
	if err != nil {
		return err
	}
	if err := checkConsistency(r.name, plan.After, final.After); err != nil || final.Replace {
		r.driver.t.Fatalf("inconsistent final plan (replace: %t): %v", final.Replace, err)
	}
	if final.IsEmpty() {
		return nil
	}
	return r.apply(server, final, config)
}

func (r *Resource) apply(server engine.Server, plan Plan, config cty.Value) error {
	r.driver.t.Helper()
	resp := must(server.ApplyResourceChange(r.driver.ctx, &tfprotov6.ApplyResourceChangeRequest{
		TypeName: r.name, PriorState: r.encodeValue(r.State), PlannedState: r.encodeValue(plan.After), Config: r.encodeValue(config),
		PlannedPrivate: plan.resp.PlannedPrivate, PlannedIdentity: plan.resp.PlannedIdentity,
	}))(r.driver.t)
	r.saveState(resp.NewState, resp.Private, resp.NewIdentity)
	if err := r.driver.collectDiagnostics(resp.Diagnostics); err != nil {
		return err
	}
	if err := checkConsistency(r.name, plan.After, r.State); err != nil {
		r.driver.t.Fatalf("inconsistent result after apply: %v", err)
	}
	return nil
}

// Destroy refreshes and destroys.
func (r *Resource) Destroy() error {
	r.driver.t.Helper()
	return r.ApplyValue(cty.NullVal(r.schema.ty))
}

// MustApply applies, and then requires an empty plan.
func (r *Resource) MustApply(body string) {
	r.driver.t.Helper()
	must(0, r.Apply(body))(r.driver.t)
	r.RequireEmptyPlan(body)
}

// MustDestroy fails the test if Destroy fails.
func (r *Resource) MustDestroy() {
	r.driver.t.Helper()
	must(0, r.Destroy())(r.driver.t)
}

// MustImport fails the test unless the object with id is imported.
func (r *Resource) MustImport(id string) {
	r.driver.t.Helper()
	if err := r.Import(id); err != nil || !r.Exists() {
		r.driver.t.Fatalf("importing %s %q: nothing was imported: %v", r.name, id, err)
	}
}

// RequireEmptyPlan fails the test if body has planned changes.
func (r *Resource) RequireEmptyPlan(body string) {
	r.driver.t.Helper()
	r.RequireEmptyPlanForValue(r.ParseConfig(body))
}

// RequireEmptyPlanForValue is RequireEmptyPlan for a parsed configuration.
func (r *Resource) RequireEmptyPlanForValue(config cty.Value) {
	r.driver.t.Helper()
	if plan := must(r.PlanValue(config))(r.driver.t); !plan.IsEmpty() {
		r.driver.t.Fatalf("the plan for %s is not empty:\n%s", r.name, plan)
	}
}

// RequireNonEmptyPlan requires a plan that is not empty and contains each of substrings.
func (r *Resource) RequireNonEmptyPlan(body string, substrings ...string) Plan {
	r.driver.t.Helper()
	plan := must(r.Plan(body))(r.driver.t)
	if plan.IsEmpty() || slices.ContainsFunc(substrings, func(text string) bool { return !strings.Contains(plan.String(), text) }) {
		r.driver.t.Fatalf("expected a change of %q, got this plan:\n%s", substrings, plan)
	}
	return plan
}

// RequireError requires the apply to fail with a message that matches pattern.
func (r *Resource) RequireError(body, pattern string) {
	r.driver.t.Helper()
	if err := r.Apply(body); err == nil || !regexp.MustCompile("(?s)"+pattern).MatchString(fmt.Sprint(err)) {
		r.driver.t.Fatalf("expected an error that matches %q, got: %v", pattern, err)
	}
}
