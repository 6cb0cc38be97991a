package manifest

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tiphys-tf/tiphys/internal/ctyconvert"
	"github.com/tiphys-tf/tiphys/internal/engine"
	"github.com/tiphys-tf/tiphys/internal/kube"
	"github.com/tiphys-tf/tiphys/internal/kube/document"
	"github.com/tiphys-tf/tiphys/internal/kube/ssa"
	"github.com/tiphys-tf/tiphys/internal/provider/kubernetes/connection"
	"github.com/tiphys-tf/tiphys/internal/schema"
)

// NewResource returns the definition of kubernetes_manifest.
func NewResource() *engine.Resource[*connection.Cluster] {
	const timeout = 10 * time.Minute
	fields := newResourceFields()
	return &engine.Resource[*connection.Cluster]{
		Name:     "kubernetes_manifest",
		Doc:      "One Kubernetes object of any kind, written by server-side apply. Only the declared fields are sent and checked for drift.",
		Version:  1,
		Fields:   fields,
		Timeouts: engine.Timeouts{Create: timeout, Update: timeout, Delete: timeout},
		Validate: validateConfig,
		Plan: func(ctx context.Context, plan *engine.Plan[*connection.Cluster]) error {
			return planner{Plan: plan, fields: fields}.run(ctx)
		},
		ObjectKey:           getObjectKey,
		GenerateConfig:      generateConfig,
		Create:              writeObject,
		Read:                readObject,
		Update:              writeObject,
		Delete:              deleteObject,
		NormalizeState:      maskStoredState,
		UpgradePrivateState: upgradePrivateState,
		Import:              importObject,
		Identity:            newIdentity(),
		List:                newList(),
		// hashicorp/kubernetes decodes one msgpack value, {IsImported: false}, and ignores the rest.
		PrivateHeader: "\x81\xaaIsImported\xc2",
	}
}

func getClient(cluster *connection.Cluster) *ssa.Client { return cluster.GetSharedState(ssa.NewClient) }

func validateConfig(config schema.Value) error {
	value, err := config.Get("manifest").AsCty()
	if err != nil {
		return err
	}
	source := ctyconvert.ToJSON(value)
	if err := ssa.ValidateSource(source); err != nil {
		return schema.Attr("manifest").Errorf("is invalid: %w", err)
	}
	kind, _ := document.GetMember(source, "kind").(string)
	_, err = parseCriteria(config, kind)
	return err
}

func getObjectKey(_ context.Context, _ *connection.Cluster, resource schema.Value) (string, error) {
	id, err := parseID(resource)
	return id.ObjectKey(), err
}

// writeObject creates or updates the object, and waits for it. It saves a write that may be committed also after an error.
func writeObject(ctx context.Context, cluster *connection.Cluster, op *engine.Operation) error {
	c, err := parseChange(op.Prior, &op.PrivateState, op.Planned)
	if err != nil {
		return err
	}
	op.Redact(c.listSecrets()...)
	client := getClient(cluster)
	var live *ssa.Live
	if op.Prior.IsNull() {
		live, err = client.Create(ctx, c.desired)
		if errors.Is(err, kube.ErrExists) {
			return &engine.ExistsError{Object: c.desired.ID.String(), ImportID: c.desired.ID.ImportID()}
		}
	} else {
		live, err = client.Update(ctx, c.prior.State, c.desired)
	}
	if live == nil {
		return err
	}
	if err == nil {
		err = client.WaitUntilReady(ctx, live, c.criteria)
	}
	return errors.Join(err, c.saveWrite(op, live))
}

// saveWrite saves the plan with its unknowns resolved from live. Terraform accepts no other difference from the plan.
func (c change) saveWrite(op *engine.Operation, live *ssa.Live) error {
	result, err := parseAttributes(op.Planned)
	if err != nil {
		return err
	}
	liveObject := convertObject(live.Schema, live.Object)
	if !result.isWhollyKnown() {
		result = result.resolveUnknowns(c.maskLive(live, liveObject))
	}
	for name, value := range result.indexByName() {
		op.SetAttribute(newDynamicValue(value), name)
	}
	savePrivateState(&op.PrivateState, live)
	for _, warning := range live.Warnings {
		op.Warn("A field of "+live.Ref.String()+" stays in the cluster", warning)
	}
	savedObject, _ := splitStatus(result.unmask())
	if hasObjectArgument(op.Config) || savedObject.RawEquals(liveObject) {
		return nil
	}
	if outdated := document.FindChangedPaths(ctyconvert.ToJSON(savedObject), ctyconvert.ToJSON(liveObject), nil); len(outdated) > 0 {
		op.Warn("The attribute object is outdated until the next refresh", fmt.Sprintf(
			"In %s, the server or another client set %s to another value than was planned, and Terraform accepts only the planned one. "+
				"If this recurs for a declared field, add it to computed_fields.", live.Ref, outdated))
	}
	return nil
}

func readObject(ctx context.Context, cluster *connection.Cluster, op *engine.Operation) error {
	prior, err := parseState(op.Prior, &op.PrivateState)
	if err != nil {
		return err
	}
	live, err := getClient(cluster).Read(ctx, prior.State)
	if errors.Is(err, kube.ErrNotFound) {
		return engine.ErrNotFound
	} else if err != nil {
		return err
	}
	savePrivateState(&op.PrivateState, live)
	if live.Object == nil {
		return nil
	}
	// A configured manifest is never rewritten, because the CLI would lose its sensitivity marks.
	if prior.Document == nil {
		manifest, omitted := buildImportedManifest(live.Schema, live.Object)
		op.SetAttribute(manifest, "manifest")
		if len(omitted) > 0 {
			op.Warn("Masked fields were not imported into manifest", fmt.Sprintf(
				"The imported manifest of %s omits %s, which may contain secrets. They stay in the cluster, and are in sensitive_object.", live.Ref, omitted))
		}
	}
	stored := prior.indexByName()
	for name, current := range newEmptyChange(prior).maskLive(live, convertObject(live.Schema, live.Object)).indexByName() {
		if preserved, isUnchanged := ctyconvert.PreservePriorTypes(stored[name], current); !isUnchanged {
			op.SetAttribute(newDynamicValue(preserved), name)
		}
	}
	return nil
}

func deleteObject(ctx context.Context, cluster *connection.Cluster, op *engine.Operation) error {
	prior, err := parseState(op.Prior, &op.PrivateState)
	if err != nil {
		return err
	}
	op.Redact(change{prior: prior}.listSecrets()...)
	return getClient(cluster).Delete(ctx, prior.State)
}
