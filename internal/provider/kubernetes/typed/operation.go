package typed

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/tiphys-tf/tiphys/internal/engine"
	"github.com/tiphys-tf/tiphys/internal/jsonobject"
	"github.com/tiphys-tf/tiphys/internal/kube"
	"github.com/tiphys-tf/tiphys/internal/kube/lifecycle"
	"github.com/tiphys-tf/tiphys/internal/provider/kubernetes/connection"
	"github.com/tiphys-tf/tiphys/internal/provider/objectmeta"
	"github.com/tiphys-tf/tiphys/internal/schema"
)

const (
	fieldManager = "Tiphys"
	// unconfirmedKey is the key in private state of a create with an unknown outcome, until the next refresh.
	unconfirmedKey = "unconfirmed"
)

// Operation is one create, read, update or delete.
type Operation struct {
	*engine.Operation
	kind    *Kind
	fields  schema.Fields
	cluster *connection.Cluster
}

func (op *Operation) getIdentity() lifecycle.Identity {
	return lifecycle.Identity{
		UID:         op.Prior.Get("metadata", "uid").AsString(),
		Unconfirmed: op.PrivateState.Get[*lifecycle.CreateAttempt](unconfirmedKey),
	}
}

func (op *Operation) create(ctx context.Context) error {
	op.PrivateState = engine.PrivateState{} // A replacement inherits nothing.
	object := lifecycle.WithGeneratedName(op.EncodePlanned())
	if err := op.writePlanned(object); err != nil {
		return err
	}
	ref := op.kind.GetRef(object)
	live, identity, err := lifecycle.CreateByPost(ctx, op.cluster.Client, op.kind.Resource, object, kube.NewStrictWriteOptions(fieldManager))
	switch {
	case errors.Is(err, kube.ErrExists) && op.Planned.Get("metadata", "name").AsString() == "":
		return fmt.Errorf("the name generated from metadata.generate_name is in use; apply again to generate another: %w", err)
	case errors.Is(err, kube.ErrExists):
		return &engine.ExistsError{Object: ref.String(), ImportID: objectmeta.FormatID(ref)}
	case err != nil && identity.IsZero():
		return err
	}
	op.SetAttribute(schema.StringValue(objectmeta.FormatID(ref)), "id")
	if err != nil {
		op.SetAttribute(schema.StringValue(ref.Name), "metadata", "name")
		op.PrivateState.Set(unconfirmedKey, identity.Unconfirmed)
		return err
	}
	op.saveObject(live)
	return op.waitAfterCreate(ctx, live)
}

func (op *Operation) refresh(ctx context.Context) error {
	live, err := lifecycle.Get(ctx, op.cluster.Client, op.kind.parseRef(op.Prior), op.getIdentity())
	if errors.Is(err, kube.ErrNotFound) {
		return engine.ErrNotFound
	}
	if err == nil {
		op.saveObject(live)
	}
	return err
}

func (op *Operation) update(ctx context.Context) error {
	priorPrivate := op.PrivateState.Clone()
	write := lifecycle.NewMergePatchWriter(kube.NewStrictWriteOptions(fieldManager))
	live, err := lifecycle.Modify(ctx, op.cluster.Client, op.kind.parseRef(op.Prior), op.getIdentity(), write, func(live kube.Object) error {
		op.PrivateState = priorPrivate.Clone()
		return op.writePlanned(live)
	})
	if err != nil {
		if op.kind.RecordUnconfirmedUpdate != nil && kube.IsOutcomeUnknown(err) {
			op.kind.RecordUnconfirmedUpdate(&priorPrivate, &op.PrivateState)
		}
		op.PrivateState = priorPrivate
		return err
	}
	op.markChangedKeysDeclared()
	op.saveObject(live)
	return nil
}

func (op *Operation) delete(ctx context.Context) error {
	return lifecycle.Delete(ctx, op.cluster.Client, op.kind.parseRef(op.Prior), op.getIdentity())
}

func (op *Operation) writePlanned(object kube.Object) error {
	if op.kind.Write != nil {
		return op.kind.Write(op, object)
	}
	return op.MergeChange(object)
}

// transformLive returns a copy of live in the representation that the field definitions decode.
func (op *Operation) transformLive(state schema.Value, private *engine.PrivateState, live kube.Object) kube.Object {
	live = runtime.DeepCopyJSON(live)
	op.removeIgnoredKeys(state, private, live)
	if op.kind.TransformLive != nil {
		op.kind.TransformLive(state, private, live)
	}
	return live
}

func (op *Operation) saveObject(live kube.Object) {
	op.PrivateState.Set[*lifecycle.CreateAttempt](unconfirmedKey, nil)
	op.SaveState(op.transformLive(op.State(), &op.PrivateState, live))
}

// waitAfterCreate runs the kind's Wait, and saves the last version of the object.
func (op *Operation) waitAfterCreate(ctx context.Context, created kube.Object) (err error) {
	wait, client, ref := op.kind.Wait, op.cluster.Client, op.kind.GetRef(created)
	if wait == nil || !op.Planned.Get(wait.Attribute).AsBool() {
		return nil
	}
	if wait.GetDependent != nil {
		dependent := wait.GetDependent(created)
		_, err = lifecycle.WaitUntil(ctx, client, dependent, nil, func(live kube.Object) (bool, error) { return live != nil, nil })
		if err != nil {
			err = fmt.Errorf("waiting for the creation of %s: %w", dependent, err)
		}
	} else {
		created, err = lifecycle.WaitUntilReady(ctx, client, ref, created, wait.GetPendingReason)
		op.saveObject(created)
	}
	if err == nil {
		return nil
	}
	if errors.Is(err, lifecycle.ErrDeleted) && wait.DeletionCause != "" {
		err = fmt.Errorf("%w, which happens when %s", err, wait.DeletionCause)
	}
	return fmt.Errorf("the %s was created, but its wait failed (%s = false skips this wait): %w%s",
		ref.Kind, wait.Attribute, err, formatWarningEvents(ctx, client, created))
}

// formatWarningEvents lists the last warning events of live, to explain a
// failed wait. It is best effort, and runs after the wait's deadline.
func formatWarningEvents(ctx context.Context, client *kube.Client, live kube.Object) (text string) {
	const maxEventCount, timeout = 3, 2 * time.Second
	if errors.Is(ctx.Err(), context.Canceled) {
		return ""
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), timeout)
	defer cancel()
	events, _ := client.List(ctx, kube.NewCoreResource("Event", "events"), kube.ListOptions{
		Namespace:     jsonobject.GetString(live, "metadata", "namespace"),
		FieldSelector: "type=Warning,involvedObject.uid=" + jsonobject.GetString(live, "metadata", "uid"),
	})
	for _, event := range events[max(len(events)-maxEventCount, 0):] {
		text += "\n  " + jsonobject.GetString(event, "reason") + ": " + jsonobject.GetString(event, "message")
	}
	return text
}
