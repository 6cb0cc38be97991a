package typed

import (
	"context"

	"github.com/tiphys-tf/tiphys/internal/engine"
	"github.com/tiphys-tf/tiphys/internal/kube"
	"github.com/tiphys-tf/tiphys/internal/schema"
)

// Kind defines the Terraform types of one Kubernetes kind. Only Name, Doc and
// Resource are required.
type Kind struct {
	// Name is the type name without "kubernetes_" and "_v1".
	Name, Doc string
	kube.Resource
	// Fields excludes id, metadata, timeouts and the attribute of Wait.
	Fields schema.Fields

	SchemaVersion int64
	Timeouts      engine.Timeouts
	// EmptyMaps are the dotted paths of the maps that are {} when omitted, besides labels and annotations.
	EmptyMaps []string
	// AtomicFields are the dotted paths of the blocks that an update replaces as a whole.
	AtomicFields []string
	// ImmutableFields force a replacement while the attribute immutable is true.
	ImmutableFields       []string
	Wait                  *Wait
	DataSource, Ephemeral *Lookup

	// ValidateName returns the rules that name violates. The default requires a DNS subdomain.
	ValidateName func(name string) []string
	Validate     func(config schema.Value) error
	// Plan is not called for a destroy.
	Plan func(context.Context, *Plan) error
	// ApplyImportOption applies the text after the last comma of an import ID to state.
	ApplyImportOption func(state schema.Value, option string) (schema.Value, error)
	// TransformLive converts live, in place, to the representation that Fields decodes.
	TransformLive func(state schema.Value, private *engine.PrivateState, live kube.Object)
	// Write replaces [Operation.MergeChange]. In a create, object is the encoded plan.
	Write func(op *Operation, object kube.Object) error
	// RecordUnconfirmedUpdate copies from attempted, the private state after Write,
	// what must be stored although the update failed with an unknown outcome.
	RecordUnconfirmedUpdate func(private, attempted *engine.PrivateState)
	UpgradePrivateState     func(stored []byte, private *engine.PrivateState)
}

// Wait defines what a create waits for. It sets GetPendingReason or GetDependent.
type Wait struct {
	// Attribute, Doc and Default define the bool that enables the wait.
	Attribute, Doc string
	Default        bool
	// GetPendingReason returns "" once the object is ready.
	GetPendingReason func(live kube.Object) (string, error)
	// GetDependent returns another object, which must come to exist.
	GetDependent func(created kube.Object) kube.Ref
	// DeletionCause is the likely cause of a deletion during the wait, if one is known.
	DeletionCause string
}

// Lookup defines a data source or an ephemeral resource that reads one object.
type Lookup struct {
	// Fields excludes id and metadata. See [NewOutputs].
	Fields schema.Fields
	// HasGenerateName adds generate_name to metadata.
	HasGenerateName bool
	// TransformLive, unless nil, converts live in place to the representation that Fields decodes.
	TransformLive func(config schema.Value, live kube.Object)
}
