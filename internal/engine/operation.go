package engine

import "github.com/tiphys-tf/tiphys/internal/schema"

// Operation is one call of a Handler.
type Operation struct {
	*diagnostics
	// Prior is the state before the call, and null in Create.
	Prior schema.Value
	// Planned is the desired state in Create and Update. In a data source it is the configuration with defaults.
	Planned schema.Value
	// Config is the configuration, with write-only values. Read and Delete have none.
	Config schema.Value
	// PrivateState is stored with the state, for the resource's own use.
	PrivateState PrivateState

	fields  schema.Fields
	state   schema.Value
	isSaved bool
}

// State returns the current result. It starts as Planned, or as Prior in Read and Delete.
func (op *Operation) State() schema.Value { return op.state }

// EncodePlanned returns the JSON of the planned object, for Create.
func (op *Operation) EncodePlanned() map[string]any {
	return op.fields.Encode(op.fields.WithWriteOnly(op.Planned, op.Config))
}

// MergePlannedInto applies the planned change to live, and reports whether live changed. Its error
// is a *schema.ConflictError.
func (op *Operation) MergePlannedInto(live map[string]any) (changed bool, err error) {
	return op.fields.Merge(live, op.Prior, op.fields.WithWriteOnly(op.Planned, op.Config))
}

// HasChanged reports whether the plan changes the normalized value of the field at path.
func (op *Operation) HasChanged(path ...string) bool {
	return op.fields.HasChanged(op.Prior, op.Planned, path...)
}

// SaveState updates the result from live. The result is then stored even if the handler fails. A
// nil live is ignored, so a handler can save the result of a write before it checks the error.
func (op *Operation) SaveState(live map[string]any) {
	if live == nil {
		return
	}
	op.isSaved = true
	if op.Planned.IsNull() {
		op.state = op.fields.Refresh(op.state, live)
	} else {
		op.state = op.fields.ResolveUnknowns(op.Planned, op.state, live)
	}
}

// SetAttribute is SaveState for one attribute. In Create and Update it may only set a value that
// is unknown in the plan.
func (op *Operation) SetAttribute(value schema.Value, path ...string) {
	op.isSaved = true
	op.state = op.state.With(value, path...)
}
