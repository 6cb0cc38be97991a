package manifest

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"github.com/tiphys-tf/tiphys/internal/ctyconvert"
	"github.com/tiphys-tf/tiphys/internal/engine"
	"github.com/tiphys-tf/tiphys/internal/fieldpath"
	"github.com/tiphys-tf/tiphys/internal/jsonobject"
	"github.com/tiphys-tf/tiphys/internal/kube/document"
	"github.com/tiphys-tf/tiphys/internal/kube/ssa"
	"github.com/tiphys-tf/tiphys/internal/provider/kubernetes/connection"
	"github.com/tiphys-tf/tiphys/internal/provider/kubernetes/manifest/predict"
	"github.com/tiphys-tf/tiphys/internal/schema"
)

type planner struct {
	*engine.Plan[*connection.Cluster]
	fields schema.Fields
}

func (p planner) run(ctx context.Context) error {
	switch {
	case p.Config.IsNull():
		return nil
	case p.Prior.IsNull():
		return p.planCreate(ctx)
	default:
		return p.planUpdate(ctx)
	}
}

func (p planner) planCreate(ctx context.Context) error {
	c, err := parseChange(p.Prior, &p.PrivateState, p.Config)
	if err != nil {
		return err
	}
	p.Redact(c.listSecrets()...)
	p.warnOfUnmatchedPaths(c)
	preview, err := p.requestPreview(ctx, nil, c.desired)
	planned := newUnknownAttributes()
	if preview.Schema != nil {
		planned.object, _, _ = c.maskPlan(predict.Create(preview.Schema, preview.Coerced, c.desired.Computed))
	}
	p.setAttributes(planned)
	return err
}

func (p planner) planUpdate(ctx context.Context) error {
	if err := p.keepEqualManifest(); err != nil {
		return err
	}
	// These are in the configuration too, if it has ignore_changes or was generated.
	for _, name := range []string{"object", "status", "sensitive_object"} {
		p.Planned = p.Planned.With(p.Prior.Get(name), name)
	}
	isUnchanged := p.fields.StrictEqual(p.Prior, p.Planned)
	if isUnchanged && (len(p.PrivateState.Get[ssa.Record](recordKey).Drift) == 0 || p.ignoresObject()) {
		return nil
	}
	c, err := parseChange(p.Prior, &p.PrivateState, p.Config)
	if err != nil || isUnchanged && len(c.listDriftToRevert()) == 0 {
		return err
	}
	p.Redact(c.listSecrets()...)
	switch prior, desired := c.prior.ID, c.desired.ID; {
	case c.prior.IsImported() && c.changesID():
		return fmt.Errorf("the manifest names %s of %s, but %s of %s was imported\n"+
			"an import never replaces an object: correct the manifest or the import ID, or declare the new object in another resource",
			desired, desired.APIVersion, prior, prior.APIVersion)
	case !c.prior.IsImported() && (c.changesID() || c.hasUnknownID()):
		p.RequireReplace(schema.Attr("manifest"))
		return nil
	}
	waits := !p.Config.Get("wait").Index(0).IsNull() || !p.Config.Get("wait_for").IsNull()
	p.setAttributes(c.predictAttributes(waits))
	if p.IsApplying || !p.areKnown("field_manager", "ignore_fields", "computed_fields") {
		return nil
	}
	p.warnOfUnmatchedPaths(c)
	p.warnOfHiddenEffects(c)
	_, err = p.requestPreview(ctx, &c.prior.State, c.desired)
	return err
}

// changesID reports whether a known part of the desired ID names another object. A new API version does not.
func (c change) changesID() bool {
	prior, desired := c.prior.ID, c.desired.ID
	return desired.APIVersion != "" && desired.Group() != prior.Group() ||
		desired.Kind != "" && desired.Kind != prior.Kind ||
		desired.Name != "" && desired.Name != prior.Name ||
		desired.Namespace != "" && prior.Namespace != "" && desired.Namespace != prior.Namespace
}

// hasUnknownID is false for a manifest or metadata that is unknown as a whole, which is assumed to name the same object.
func (c change) hasUnknownID() bool {
	metadata := jsonobject.GetObject(c.desired.Document, "metadata")
	return document.IsUnknown(c.desired.Document["kind"]) || document.IsUnknown(metadata["name"]) || document.IsUnknown(metadata["namespace"])
}

// predictAttributes returns the planned attributes of an update. If readsStatus is set, status is read after the apply.
func (c change) predictAttributes(readsStatus bool) attributes {
	planned := newUnknownAttributes()
	stored, status := splitStatus(c.prior.unmask())
	// An unknown status also forces an update when reverting drift changes nothing else in the plan.
	if readsStatus || predict.ChangesStatus(c.prior.State, c.desired) || c.unmasksFields() || len(c.listDriftToRevert()) > 0 {
		status = cty.DynamicVal
	} else {
		planned.status = c.prior.status
	}
	if c.desired.Document == nil || !ctyconvert.IsKnownObject(stored) {
		return planned
	}
	if !c.prior.Record.Applied {
		stored = ctyconvert.CompactTypes(stored)
	}
	predicted := predict.Update(c.prior.State, c.desired, stored, c.prior.layout)
	masked, paths, isUncertain := c.maskPlan(predicted, stored)
	planned.object = masked
	if !c.prior.sensitiveObject.IsNull() { // the second plan may return the prior state itself
		planned.object, _ = ctyconvert.PreservePriorTypes(c.prior.object, masked)
	}
	switch {
	case len(paths) > 0:
		planned.sensitiveObject = joinStatus(predicted, status)
	case !isUncertain && !readsStatus && c.prior.sensitiveObject.IsNull():
		planned.sensitiveObject = newNull()
	}
	return planned
}

// ignoresObject reports whether ignore_changes covers object. The CLI then
// configures it with its prior value, or with a null of that value's type.
func (p planner) ignoresObject() bool {
	configured, configErr := p.Config.Get("object").AsCty()
	prior, priorErr := p.Prior.Get("object").AsCty()
	return configErr == nil && priorErr == nil && !prior.IsNull() &&
		(configured.RawEquals(prior) || configured.IsNull() && configured.Type().Equals(prior.Type()))
}

// keepEqualManifest plans the prior manifest if only its encoding differs, as that of a number read from the state file can.
func (p planner) keepEqualManifest() error {
	if slices.Equal(p.Prior.Get("manifest").EncodeDynamic(), p.Planned.Get("manifest").EncodeDynamic()) {
		return nil
	}
	prior, priorErr := p.Prior.Get("manifest").AsCty()
	planned, plannedErr := p.Planned.Get("manifest").AsCty()
	if err := errors.Join(priorErr, plannedErr); err != nil {
		return err
	}
	if prior.RawEquals(planned) {
		p.Planned = p.Planned.With(p.Prior.Get("manifest"), "manifest")
	}
	return nil
}

func (p planner) setAttributes(planned attributes) {
	if !p.areKnown("computed_fields", "ignore_fields", "sensitive_fields") {
		planned = newUnknownAttributes()
	}
	p.Planned = withAttributes(p.Planned, planned)
	if hasObjectArgument(p.Config) {
		p.Planned = p.Planned.With(p.Prior.Get("object").Or(p.Config.Get("object")), "object")
	}
}

func (p planner) areKnown(arguments ...string) bool {
	return !slices.ContainsFunc(arguments, func(name string) bool { return !p.Config.Get(name).IsWhollyKnown() })
}

// requestPreview calls ssa.Client.Preview, and warns of an expected error. It returns
// the zero Preview if there is no connection, since the same apply may create the cluster.
func (p planner) requestPreview(ctx context.Context, prior *ssa.State, desired ssa.Manifest) (ssa.Preview, error) {
	cluster, err := p.Connect(ctx)
	if err != nil {
		if !errors.Is(err, engine.ErrUnknownConfig) {
			p.Warn("The manifest was not checked against a cluster", err.Error())
		}
		return ssa.Preview{}, nil
	}
	preview, err := getClient(cluster).Preview(ctx, prior, desired)
	if preview.ExpectedError != nil {
		p.Warn("Unless the cluster changes first, the apply will fail", preview.ExpectedError.Error())
	}
	return preview, err
}

func (p planner) warnOfUnmatchedPaths(c change) {
	if paths := slices.DeleteFunc(slices.Clone(c.sensitivePaths), c.mayHaveField); len(paths) > 0 {
		p.Warn("A path in sensitive_fields matches no field", fmt.Sprintf("%s has no field at %s. If the path is misspelled, the value is not masked.", c.desired.ID, paths))
	}
}

// mayHaveField reports whether path matches a field in the manifest or in state, or may match one later.
func (c change) mayHaveField(path fieldpath.Path) bool {
	declared := c.desired.Document
	for length := range path {
		if slices.ContainsFunc(path[:length].Find(declared), document.IsUnknown) {
			return true
		}
	}
	return declared == nil || path.HasPrefix(fieldpath.New("status")) || c.desired.ID.IsSecret() && path.HasPrefix(fieldpath.New("data")) ||
		len(path.Find(declared)) > 0 || len(path.Find(c.prior.getUnmaskedJSON())) > 0
}

// warnOfHiddenEffects reports where the result of an update differs from what its plan suggests.
func (p planner) warnOfHiddenEffects(c change) {
	if paths := c.listMaskedDrift(); len(paths) > 0 {
		p.Warn("Masked fields were changed outside Terraform", fmt.Sprintf("The update restores %s of %s.", paths, c.prior.ID))
	}
	if c.prior.Record.Imported && !document.IsSubset(c.prior.GetSentDocument(), c.desired.Document) {
		p.Warn("Imported fields that the manifest omits stay in the cluster", fmt.Sprintf(
			"A field that leaves manifest in this first update of %s is removed only if it also leaves object. "+
				"To remove such a field, declare it in one update and omit it in the next.", c.prior.ID))
	}
}

// listMaskedDrift returns the drift that the plan reverts but that object does not show.
func (c change) listMaskedDrift() fieldpath.Set {
	drift := c.listDriftToRevert()
	if len(drift) == 0 || c.prior.sensitiveObject.IsNull() {
		return nil
	}
	masked := slices.Concat(c.buildRules(nil).Find(c.desired.Document).Paths, c.prior.listMaskedPaths())
	return slices.DeleteFunc(drift, func(path fieldpath.Path) bool { return !masked.Covers(path) })
}
