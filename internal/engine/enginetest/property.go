package enginetest

import (
	"flag"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/zclconf/go-cty/cty"
	"pgregory.net/rapid"
)

// SetDefaultSeed makes the package's property tests repeatable and quick, unless the
// command line chooses otherwise. Call it from TestMain.
func SetDefaultSeed(checks int) {
	flag.Parse()
	defaults := map[string]string{"rapid.seed": "1", "rapid.checks": fmt.Sprint(checks), "rapid.nofailfile": "true", "rapid.shrinktime": "5s"}
	flag.Visit(func(set *flag.Flag) { delete(defaults, set.Name) })
	for name, value := range defaults {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
}

// SecretMarker is part of every value that is generated for a sensitive field.
const SecretMarker = "s3cr3t-marker"

// ForeignMarker is part of every name that Subject.EditLive adds.
const ForeignMarker = "theirs"

// Subject describes a resource type to CheckProperties.
type Subject struct {
	Type string
	// NewOptions is called for each object, to give it a unique name.
	NewOptions func() GeneratorOptions
	// ReadLive reads the object of a state with a plain client, in the structure of the
	// fields' JSON keys. It returns nil if the object does not exist. Under "uid" it
	// adds a value that distinguishes the object from an earlier one of the same name.
	ReadLive func(state map[string]string) map[string]any
	// EditLive changes the object of a state as another client would. Optional.
	EditLive func(state map[string]string)
	// StateOnly names the top-level attributes that the live object does not store. Optional.
	StateOnly []string
	// ServerFieldPattern matches the "path = value" of what only the server sets or changes. Optional.
	ServerValues string
	// Rejections matches the validation errors that a generated configuration may get. Optional.
	Rejections string
}

// CheckProperties takes a resource through creation, updates, an import, a
// replacement and a destroy, with generated configurations that contain nulls,
// empty values and unknowns at every depth, and with edits by another client
// between plan and apply. The oracle is the live object: it has each configured
// value, and changes by exactly what the plan showed. No output contains a secret.
func CheckProperties(t *testing.T, d *Driver, subject Subject) {
	t.Helper()
	template := d.NewResource(subject.Type)
	var applied, rejected int
	rapid.Check(t, func(t *rapid.T) {
		driver := *d
		driver.t = t
		run := &propertyRun{Subject: subject, Resource: template.WithDriver(&driver), t: t, applied: &applied, rejected: &rejected}
		defer run.destroy()
		options := subject.NewOptions()
		config := run.DrawConfig(t, options)
		run.apply(config, false)
		for range 2 {
			switch step := rapid.SampledFrom([]string{"update", "concurrent edit", "import", "replace", "repeat"}).Draw(t, "step"); step {
			case "repeat": // Its unknowns resolve to the prior values.
				run.apply(config, false)
			case "import":
				run.importAgain()
				fallthrough
			default:
				if step == "replace" {
					options = subject.NewOptions()
				}
				config = run.DrawConfig(t, options)
				run.apply(config, step == "concurrent edit")
			}
		}
	})
	t.Logf("%d configurations were applied and %d rejected", applied, rejected)
	if applied < rejected {
		t.Errorf("only %d of %d configurations were applied", applied, applied+rejected)
	}
}

type propertyRun struct {
	Subject
	*Resource
	t                 *rapid.T
	applied, rejected *int
}

func matchesPattern(pattern, text string) bool {
	return pattern != "" && regexp.MustCompile(pattern).MatchString(text)
}

func (run *propertyRun) readLive(state cty.Value) map[string]any {
	if state.IsNull() {
		return nil
	}
	return run.ReadLive(Flatten(state))
}

func (run *propertyRun) importAgain() {
	if run.Exists() {
		must(0, run.ImportIdentity(run.Identity))(run.t)
		run.requireNoSecret(run.State, nil)
	}
}

// apply plans config with some values unknown, applies it, and checks the outcome.
func (run *propertyRun) apply(config cty.Value, editConcurrently bool) {
	plan, err := run.PlanValue((&configGenerator{t: run.t}).insertUnknowns(config))
	isEdited := editConcurrently && run.EditLive != nil && err == nil && run.Exists() && !plan.Replace
	if isEdited {
		run.EditLive(Flatten(run.State))
	}
	prior, before := run.State, run.readLive(run.State)
	if err == nil {
		run.requireNoSecret(plan.After, nil)
		err = run.ApplyPlan(plan, config)
	}
	run.requireNoSecret(run.State, err)
	after := run.readLive(run.State)
	if err != nil {
		if !matchesPattern(run.Rejections, err.Error()) && (!isEdited || !strings.Contains(err.Error(), "another client changed")) {
			run.t.Fatalf("unexpected error: %v\nfor %s", err, FormatValue(config))
		}
		if *run.rejected++; !plan.Replace {
			run.requireChanges(nil, before, after)
		}
		return
	}
	*run.applied++
	fields := run.driver.resourceFields[run.name].Without(run.StateOnly...)
	if err := findMissingValue(run.name, buildExpectedObject(fields, config), after); err != nil {
		run.t.Fatalf("%v", err)
	}
	// The state is the plan with its unknowns resolved, which ApplyPlan has checked.
	var plannedBefore map[string]any
	plannedAfter := buildExpectedObject(fields, run.State)
	switch {
	case plan.Replace:
		// The replacement may have the same name.
		if replaced := run.readLive(prior); replaced != nil && (replaced["uid"] == before["uid"] || replaced["uid"] != after["uid"]) {
			run.t.Fatalf("the replaced object still exists: %v", replaced)
		}
		before = nil
	case !prior.IsNull():
		plannedBefore = buildExpectedObject(fields, prior)
		copyOmittedValues(fields, plannedBefore, plannedAfter, before)
	}
	// A computed attribute may show what the other client added, which is not the plan's change.
	run.requireChanges(slices.DeleteFunc(listChanges(plannedBefore, plannedAfter, run.isServerValue), func(change string) bool {
		return isEdited && strings.HasPrefix(change, "+") && strings.Contains(change, ForeignMarker)
	}), before, after)
	if !isEdited {
		run.RequireEmptyPlanForValue(config)
	}
}

func (run *propertyRun) isServerValue(leaf string) bool {
	return strings.HasPrefix(leaf, "uid = ") || matchesPattern(run.ServerValues, leaf)
}

func (run *propertyRun) requireChanges(planned []string, before, after map[string]any) {
	if diff := cmp.Diff(planned, listChanges(before, after, run.isServerValue), cmpopts.EquateEmpty()); diff != "" {
		run.t.Fatalf("the live object did not change as planned (-plan +live):\n%s", diff)
	}
}

func (run *propertyRun) destroy() {
	state := run.State
	run.MustDestroy()
	if live := run.readLive(state); live != nil {
		run.t.Fatalf("the destroyed object still exists: %v", live)
	}
}

// requireNoSecret searches all that the CLI would print.
func (run *propertyRun) requireNoSecret(v cty.Value, err error) {
	output := fmt.Sprint(err, run.driver.Warnings, FormatValue(run.schema.hideSensitive(run.t, v)))
	if run.Identity != nil {
		output += string(run.Identity.IdentityData.MsgPack)
	}
	if strings.Contains(output, SecretMarker) {
		run.t.Fatalf("a secret is in the output: %s", output)
	}
}
