package engine

import (
	"context"
	"time"

	"github.com/tiphys-tf/tiphys/internal/schema"
)

// Provider declares everything that one binary serves.
type Provider[C any] struct {
	Name, Doc string
	Fields    schema.Fields
	// Validate checks the provider block, which may contain unknowns. Optional.
	Validate func(config schema.Value) error
	// Connect is called on first use, with a wholly known provider block. After an error it is called
	// again, because the same run may still create a file that it reads.
	Connect func(ctx context.Context, config schema.Value) (C, error)
	// Server names the server in errors. ServerVersion returns its version, or "" if that is
	// unavailable. Both are needed only if a field uses Since.
	Server        string
	ServerVersion func(ctx context.Context, conn C) (string, error)

	Resources  []*Resource[C]
	Ephemerals []*Ephemeral[C]
	Actions    []*Action[C]
	Functions  []*Function
	// DataSources is called on first use, because deriving their fields would slow each start of the
	// plugin. Optional.
	DataSources func() []*DataSource[C]
}

// Handler performs one operation on the server. ctx ends at the timeout, or on an interrupt.
type Handler[C any] func(ctx context.Context, conn C, op *Operation) error

// Resource declares a managed resource.
type Resource[C any] struct {
	Name, Doc string
	Version   int64
	Fields    schema.Fields
	// Timeouts are the defaults of the timeouts block; see NewTimeoutsBlock.
	Timeouts Timeouts

	// Create and Update call Operation.SaveState as soon as their write is committed.
	Create, Update Handler[C]
	// Read calls Operation.SaveState, or returns ErrNotFound.
	Read   Handler[C]
	Delete Handler[C]

	// The rest is optional.

	// Validate checks constraints between fields. config may contain unknowns.
	Validate func(config schema.Value) error
	// Plan modifies the plan that the engine has computed. It is also called for a destroy.
	Plan func(ctx context.Context, plan *Plan[C]) error
	// ObjectKey names the server object of a state or a plan, alike for all resource
	// types, or returns "" if the name is not known. It is shown in errors. With it, a
	// delete never removes an object that another instance of the same run declares.
	ObjectKey func(ctx context.Context, conn C, state schema.Value) (string, error)
	// Import converts an import ID to the partial state that Read needs.
	Import   func(id string) (schema.Value, error)
	Identity *Identity
	List     *List[C]
	// UpgradeState edits, in place, the stored JSON of a version older than Version.
	UpgradeState func(version int64, state map[string]any) error
	// NormalizeState modifies stored state of any version. It has no connection.
	NormalizeState func(state schema.Value) (schema.Value, error)
	// UpgradePrivateState converts the bytes that a resource stored in format version 1, if it stored any.
	UpgradePrivateState func(stored []byte, private *PrivateState)
	// PrivateHeader is a prefix of the private state, for a peer that cannot parse JSON there.
	PrivateHeader string
	// MovesFrom lists the other types that a moved block may convert to this one.
	MovesFrom []string
	// GenerateConfig adjusts the configuration that -generate-config-out writes for state.
	GenerateConfig func(state, config schema.Value) (schema.Value, error)
}

// Timeouts bound the handlers. A zero value means 20 minutes.
type Timeouts struct{ Create, Read, Update, Delete time.Duration }

// Identity defines the resource identity, by which the CLI names an object independently of its state.
type Identity struct {
	Version int64
	// Fields are scalars. An import needs the Required ones.
	Fields schema.Fields
	// FromState returns the identity of state, which may be a result of Import.
	FromState func(state schema.Value) schema.Value
	// ToImportID returns the ID that Import accepts.
	ToImportID func(identity schema.Value) string
}

// List finds a resource's objects for `terraform query`. It needs Identity.
type List[C any] struct {
	Doc    string
	Fields schema.Fields
	// Find calls yield with the display name and the imported state of each object, until yield returns false.
	Find func(ctx context.Context, conn C, config schema.Value, yield func(name string, state schema.Value) bool) error
}

// DataSource declares a data source. Its result starts as the configuration with defaults, and
// Read completes it with Operation.SaveState and Operation.SetAttribute.
type DataSource[C any] struct {
	Name, Doc string
	Version   int64
	Fields    schema.Fields
	Validate  func(config schema.Value) error
	Read      Handler[C]
}

// Ephemeral declares an ephemeral resource. Open works as a data source's Read.
type Ephemeral[C any] struct {
	Name, Doc string
	Fields    schema.Fields
	Validate  func(config schema.Value) error
	Open      Handler[C]
	// Close receives the PrivateState that Open set. It is not called if that is empty.
	Close func(ctx context.Context, conn C, private *PrivateState) error
}

// Action declares an action. A Duration field named "timeout" bounds it.
type Action[C any] struct {
	Name, Doc string
	Fields    schema.Fields
	Validate  func(config schema.Value) error
	// Invoke calls progress with messages for the user, and only from the calling goroutine.
	Invoke func(ctx context.Context, conn C, config schema.Value, progress func(string)) error
}

// Function declares a provider function. Its arguments are known and not null.
type Function struct {
	Name, Summary, Doc string
	Parameters         schema.Fields
	Returns            *schema.Field
	Call               func(args []schema.Value) (schema.Value, error)
}
