package patch

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/tiphys-tf/tiphys/internal/engine"
	"github.com/tiphys-tf/tiphys/internal/jsonobject"
	"github.com/tiphys-tf/tiphys/internal/kube"
	"github.com/tiphys-tf/tiphys/internal/kube/lifecycle"
	"github.com/tiphys-tf/tiphys/internal/provider/kubernetes/connection"
	"github.com/tiphys-tf/tiphys/internal/provider/objectmeta"
	"github.com/tiphys-tf/tiphys/internal/retry"
	"github.com/tiphys-tf/tiphys/internal/schema"
)

// Keys in private state.
const (
	// uidKey stores the UID of the object at the last read or write.
	uidKey = "uid"
	// previousManagersKey stores earlier values of field_manager, which may still own keys.
	previousManagersKey = "managers"
)

// NewResources returns all key resources.
func NewResources() (resources []*engine.Resource[*connection.Cluster]) {
	for _, d := range listDefinitions() {
		resources = append(resources, &engine.Resource[*connection.Cluster]{
			Name:     d.name,
			Doc:      d.doc + " Other keys are not modified, and destroying the resource removes only its own.",
			Fields:   d.buildFields(),
			Validate: d.validate,
			Plan:     d.checkPlan,
			Create:   d.write,
			Read:     d.read,
			Update:   d.write,
			Delete:   d.write,
			UpgradePrivateState: func(stored []byte, private *engine.PrivateState) {
				private.Set(previousManagersKey, strings.Split(string(stored), "\n"))
			},
		})
	}
	return resources
}

func (d *definition) formatID(state schema.Value) string {
	metadata := state.Get("metadata")
	if !d.acceptsAnyKind() {
		return objectmeta.FormatID(objectmeta.BuildRef(d.resource, metadata))
	}
	id := fmt.Sprintf("apiVersion=%s,kind=%s,name=%s", state.Get("api_version").AsString(), state.Get("kind").AsString(), metadata.Get("name").AsString())
	if namespace := metadata.Get("namespace").AsString(); namespace != "" {
		id += ",namespace=" + namespace
	}
	return id
}

func (d *definition) resolveRef(ctx context.Context, cluster *connection.Cluster, op *engine.Operation) (ref kube.Ref, err error) {
	state, resource := op.State(), d.resource
	if d.acceptsAnyKind() {
		resolve := cluster.Client.ResolveStoredKind
		if op.Prior.IsNull() {
			resolve = cluster.Client.DiscoverResource
		}
		resource, err = resolve(ctx, state.Get("api_version").AsString(), state.Get("kind").AsString())
	}
	return objectmeta.BuildRef(resource, state.Get("metadata")), err
}

func (d *definition) read(ctx context.Context, cluster *connection.Cluster, op *engine.Operation) error {
	var live kube.Object
	ref, err := d.resolveRef(ctx, cluster, op)
	if err == nil {
		live, err = cluster.Client.Get(ctx, ref)
	}
	if errors.Is(err, kube.ErrNotFound) {
		return engine.ErrNotFound
	}
	if err != nil {
		return err
	}
	for _, m := range d.maps {
		name := m.field.Info().Name
		op.SetAttribute(m.buildFields().Refresh(op.Prior, kube.Object{"keys": jsonobject.GetObject(live, m.getPath(ref.Kind)...)}).Get(name), name)
	}
	op.PrivateState.Set(uidKey, lifecycle.GetIdentity(live).UID)
	return nil
}

// checkPlan records the keys that an instance removes, or keeps without an update.
func (d *definition) checkPlan(ctx context.Context, p *engine.Plan[*connection.Cluster]) error {
	if p.Prior.IsNull() || p.IsApplying {
		return nil
	}
	cluster, err := p.Connect(ctx)
	if errors.Is(err, engine.ErrUnknownConfig) {
		return nil
	} else if err != nil {
		return err
	}
	resource := d.resource
	if d.acceptsAnyKind() {
		resource = kube.Resource{APIVersion: p.Prior.Get("api_version").AsString(), Kind: p.Prior.Get("kind").AsString(), Namespaced: true}
	}
	object, isUnchanged := lifecycle.BuildObjectKey(objectmeta.BuildRef(resource, p.Prior.Get("metadata"))), !p.Config.IsNull() && !p.HasChanged()
	for _, m := range d.maps {
		name := m.field.Info().Name
		for key := range p.Prior.Get(name).AsStringMap() {
			isRemoval := p.RequiresReplace() || p.Planned.Get(name, key).IsNull()
			if !isRemoval && !isUnchanged {
				continue
			}
			address := keyAddress{object: object, mapPath: strings.Join(m.getPath(resource.Kind), "."), key: key}
			if err := cluster.GetSharedState(newRegistry).recordPlan(plannedKey{address, getFieldManager(p.Prior)}, isRemoval); err != nil {
				return err
			}
		}
	}
	return nil
}

// write is the handler for Create, Update and Delete: it changes the keys from Prior to Planned.
func (d *definition) write(ctx context.Context, cluster *connection.Cluster, op *engine.Operation) error {
	if op.Prior.IsNull() {
		op.PrivateState = engine.PrivateState{} // A replacement inherits nothing.
	}
	writer := newKeyWriter(cluster.GetSharedState(newRegistry), op)
	ref, err := d.resolveRef(ctx, cluster, op)
	var writtenUID string
	if err == nil {
		writtenUID, err = d.modifyObject(ctx, cluster, op, ref, lifecycle.Identity{UID: op.PrivateState.Get[string](uidKey)}, writer)
	}
	switch isNotFound := errors.Is(err, kube.ErrNotFound); {
	case writer.isDestroy && (isNotFound || errors.Is(err, lifecycle.ErrReplaced)):
		return nil
	case isNotFound && ref.Kind != "":
		return fmt.Errorf("%s does not exist, and this resource only sets keys on an object that does", ref)
	case writtenUID == "":
		return err
	}
	op.PrivateState.Set(uidKey, writtenUID)
	op.PrivateState.Set(previousManagersKey, writer.previousManagers)
	if op.Prior.IsNull() {
		op.SetAttribute(schema.StringValue(d.formatID(op.Planned)), "id")
	}
	if err == nil && len(writer.retainedKeys) > 0 {
		op.Warn("Keys with other owners were not removed", fmt.Sprintf(
			"This resource no longer manages them, but they remain in %s: %s.", ref, strings.Join(writer.retainedKeys, ", ")))
	}
	return err
}

// modifyObject returns the object's UID if the write was committed, or may have been.
func (d *definition) modifyObject(
	ctx context.Context, cluster *connection.Cluster, op *engine.Operation, ref kube.Ref, identity lifecycle.Identity, writer *keyWriter,
) (writtenUID string, err error) {
	// Another instance of this run may be about to remove a conflicting key.
	const conflictTimeout = 2 * time.Second
	write := lifecycle.NewMergePatchWriter(kube.WriteOptions{FieldManager: writer.manager})
	return retry.Do(ctx, func(ctx context.Context) (uid string, err error) {
		_, err = lifecycle.Modify(ctx, cluster.Client, ref, identity, write, func(live kube.Object) error {
			uid, writer.retainedKeys = "", nil
			for _, m := range d.maps {
				if err := writer.changeMap(ref, live, m.getPath(ref.Kind), m.encode(op.Prior), m.encode(op.Planned)); err != nil {
					writer.registry.removeDeclarations(writer) // Before the lock is released, so that the other instance does not keep the key.
					return fmt.Errorf("%s: %w", ref, err)
				}
			}
			uid = lifecycle.GetIdentity(live).UID
			return nil
		})
		if err != nil && !kube.IsOutcomeUnknown(err) {
			writer.registry.removeDeclarations(writer)
			return "", err
		}
		if errors.Is(err, errKeyConflict) {
			err = retry.MarkRetryable(conflictTimeout, err)
		}
		return uid, err
	})
}
