package manifest

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/tiphys-tf/tiphys/internal/ctyconvert"
	"github.com/tiphys-tf/tiphys/internal/engine"
	"github.com/tiphys-tf/tiphys/internal/fieldpath"
	"github.com/tiphys-tf/tiphys/internal/kube"
	"github.com/tiphys-tf/tiphys/internal/kube/readiness"
	"github.com/tiphys-tf/tiphys/internal/kube/ssa"
	"github.com/tiphys-tf/tiphys/internal/schema"
)

// defaultCRDWaitTimeout is how long a write waits for its CRD if timeouts.create is
// not set. It is short, because a misspelled kind cannot be told from a missing CRD.
const defaultCRDWaitTimeout = time.Minute

// change is the input of one RPC, parsed once.
type change struct {
	prior *state
	// The remaining fields describe the configuration or plan. They omit unknown settings.
	desired        ssa.Manifest
	sensitivePaths fieldpath.Set
	criteria       readiness.Criteria
}

// parseChange parses the prior state with its private state, and resource, which is the configuration or plan.
func parseChange(prior schema.Value, private *engine.PrivateState, resource schema.Value) (c change, err error) {
	if c.prior, err = parseState(prior, private); err != nil {
		return c, err
	}
	if c.desired, c.sensitivePaths, err = parseArguments(resource); err != nil {
		return c, err
	}
	c.criteria, err = parseCriteria(resource, c.desired.ID.Kind)
	return c, err
}

// newEmptyChange returns the change that keeps the arguments of prior.
func newEmptyChange(prior *state) change {
	return change{prior: prior, desired: prior.Manifest, sensitivePaths: prior.sensitivePaths}
}

func (c change) listDriftToRevert() fieldpath.Set {
	return c.prior.Record.ListDriftToRevert(c.desired.Options)
}

// parseArguments parses the arguments of a configuration, plan or state, except for the wait criteria.
func parseArguments(resource schema.Value) (manifest ssa.Manifest, sensitivePaths fieldpath.Set, err error) {
	value, err := resource.Get("manifest").AsCty()
	if err != nil {
		return manifest, nil, err
	}
	source, _ := ctyconvert.ToJSONWithNulls(value).(kube.Object)
	computed, computedErr := parsePaths(resource, "computed_fields")
	ignored, ignoredErr := parsePaths(resource, "ignore_fields")
	sensitivePaths, sensitiveErr := parsePaths(resource, "sensitive_fields")
	manifest = ssa.NewManifest(source, ssa.Options{
		Computed:       computed,
		Ignored:        ignored,
		FieldManager:   cmp.Or(resource.Get("field_manager", "name").AsString(), "Terraform"),
		Force:          resource.Get("field_manager", "force_conflicts").AsBool(),
		CRDWaitTimeout: cmp.Or(resource.Get("timeouts", "create").AsDuration(), defaultCRDWaitTimeout),
	})
	return manifest, ssa.ResolvePaths(source, sensitivePaths), cmp.Or(computedErr, ignoredErr, sensitiveErr)
}

func parsePaths(resource schema.Value, name string) (fieldpath.Set, error) {
	return fieldpath.ParseSet(resource.Get(name).AsStrings())
}

// parseCriteria parses wait or wait_for. kind is "" if it is unknown.
func parseCriteria(resource schema.Value, kind string) (readiness.Criteria, error) {
	name := "wait"
	if !resource.Get("wait_for", "fields").IsNull() {
		name = "wait_for"
	}
	wait, waitPath := resource.Get(name), schema.Attr(name)
	criteria := readiness.Criteria{Rollout: wait.Get("rollout").AsBool()}
	if err := readiness.CheckRollout(kind); err != nil && criteria.Rollout && kind != "" {
		return criteria, waitPath.Errorf("is invalid: %w", err)
	}
	patterns := wait.Get("fields").AsStringMap()
	for _, path := range slices.Sorted(maps.Keys(patterns)) {
		field, err := readiness.NewField(path, patterns[path])
		if err != nil {
			return criteria, waitPath.Errorf("is invalid: %w", err)
		}
		criteria.Fields = append(criteria.Fields, field)
	}
	for _, condition := range wait.Get("condition").Items() {
		switch conditionType, status := condition.Get("type"), condition.Get("status").AsString(); {
		case conditionType.AsString() != "":
			criteria.Conditions = append(criteria.Conditions, readiness.Condition{Type: conditionType.AsString(), Status: cmp.Or(status, "True")})
		case status != "" && !conditionType.IsUnknown():
			return criteria, waitPath.Errorf("has a condition with the status %q but no type", status)
		}
	}
	return criteria, nil
}
