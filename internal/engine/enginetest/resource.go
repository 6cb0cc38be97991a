package enginetest

import (
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/tiphys-tf/tiphys/internal/engine"
)

// Resource is one resource instance and its state.
type Resource struct {
	// State is null until the resource is created, imported or loaded.
	State   cty.Value
	Private []byte
	// Identity is the last encoded identity that the provider returned.
	Identity *tfprotov6.ResourceIdentityData

	driver *Driver
	name   string
	schema *blockSchema
}

// NewResource returns an instance of the resource type name, with no state.
func (d *Driver) NewResource(name string) *Resource {
	d.t.Helper()
	block := d.getBlockSchema(d.schemas.ResourceSchemas[name], name)
	return &Resource{driver: d, name: name, schema: block, State: cty.NullVal(block.ty)}
}

// WithDriver returns a copy of r that uses d.
func (r *Resource) WithDriver(d *Driver) *Resource {
	clone := *r
	clone.driver = d
	return &clone
}

// Attr returns the scalar at a dotted path of the state, or "" for null.
func (r *Resource) Attr(path string) string { return Flatten(r.State)[path] }

// Exists reports whether the instance is in state.
func (r *Resource) Exists() bool { return !r.State.IsNull() }

// ParseConfig parses the body of the resource's block.
func (r *Resource) ParseConfig(body string) cty.Value {
	r.driver.t.Helper()
	return r.schema.parseBody(r.driver.t, body)
}

func (r *Resource) encodeValue(v cty.Value) *tfprotov6.DynamicValue {
	return r.driver.encodeValue(v, r.schema.ty)
}

// LoadState upgrades and loads stored attributes that have the schema version.
func (r *Resource) LoadState(version int64, attributes []byte) error {
	r.driver.t.Helper()
	resp := must(r.driver.newServer().UpgradeResourceState(r.driver.ctx, &tfprotov6.UpgradeResourceStateRequest{
		TypeName: r.name, Version: version, RawState: &tfprotov6.RawState{JSON: attributes},
	}))(r.driver.t)
	r.State = r.driver.decodeValue(resp.UpgradedState, r.schema.ty)
	return r.driver.collectDiagnostics(resp.Diagnostics)
}

// EncodeState returns the instance's attributes as they are in a state file.
func (r *Resource) EncodeState() []byte {
	r.driver.t.Helper()
	return must(ctyjson.Marshal(r.State, r.schema.ty))(r.driver.t)
}

// MoveTo returns the instance after a moved block that changes its type to name.
func (r *Resource) MoveTo(name string) (*Resource, error) {
	r.driver.t.Helper()
	moved := r.driver.NewResource(name)
	resp := must(r.driver.newServer().MoveResourceState(r.driver.ctx, &tfprotov6.MoveResourceStateRequest{
		SourceTypeName: r.name, TargetTypeName: name, SourcePrivate: r.Private,
		SourceSchemaVersion: r.driver.schemas.ResourceSchemas[r.name].Version, SourceState: &tfprotov6.RawState{JSON: r.EncodeState()},
	}))(r.driver.t)
	moved.State, moved.Private, moved.Identity = r.driver.decodeValue(resp.TargetState, moved.schema.ty), resp.TargetPrivate, resp.TargetIdentity
	return moved, r.driver.collectDiagnostics(resp.Diagnostics)
}

// Refresh reads the instance into State.
func (r *Resource) Refresh() error {
	r.driver.t.Helper()
	server, err := r.driver.startRun()
	if err != nil {
		return err
	}
	return r.refresh(server)
}

func (r *Resource) refresh(server engine.Server) error {
	r.driver.t.Helper()
	if !r.Exists() {
		return nil
	}
	must(0, r.LoadState(r.driver.schemas.ResourceSchemas[r.name].Version, r.EncodeState()))(r.driver.t)
	resp := must(server.ReadResource(r.driver.ctx, &tfprotov6.ReadResourceRequest{
		TypeName: r.name, CurrentState: r.encodeValue(r.State), Private: r.Private, CurrentIdentity: r.Identity,
	}))(r.driver.t)
	if err := r.driver.collectDiagnostics(resp.Diagnostics); err != nil {
		return err
	}
	r.saveState(resp.NewState, resp.Private, resp.NewIdentity)
	return nil
}

func (r *Resource) saveState(state *tfprotov6.DynamicValue, private []byte, identity *tfprotov6.ResourceIdentityData) {
	r.driver.t.Helper()
	r.State, r.Private, r.Identity = r.driver.decodeValue(state, r.schema.ty), private, identity
	if !r.State.IsWhollyKnown() {
		r.driver.t.Fatalf("the state of %s contains unknowns: %s", r.name, FormatValue(r.State))
	}
}

// Import replaces the state with the object of that ID. If there is none, Exists is false afterwards.
func (r *Resource) Import(id string) error {
	r.driver.t.Helper()
	return r.sendImport(&tfprotov6.ImportResourceStateRequest{TypeName: r.name, ID: id})
}

// ImportIdentity is Import by identity.
func (r *Resource) ImportIdentity(identity *tfprotov6.ResourceIdentityData) error {
	r.driver.t.Helper()
	return r.sendImport(&tfprotov6.ImportResourceStateRequest{TypeName: r.name, Identity: identity})
}

func (r *Resource) sendImport(req *tfprotov6.ImportResourceStateRequest) error {
	r.driver.t.Helper()
	server, err := r.driver.startRun()
	if err != nil {
		return err
	}
	resp := must(server.ImportResourceState(r.driver.ctx, req))(r.driver.t)
	if err := r.driver.collectDiagnostics(resp.Diagnostics); err != nil {
		return err
	}
	imported := resp.ImportedResources[0]
	r.saveState(imported.State, imported.Private, imported.Identity)
	return r.refresh(server)
}

// GenerateConfig returns the configuration that -generate-config-out would write for the state.
func (r *Resource) GenerateConfig() cty.Value {
	r.driver.t.Helper()
	resp := must(r.driver.newServer().GenerateResourceConfig(r.driver.ctx, &tfprotov6.GenerateResourceConfigRequest{TypeName: r.name, State: r.encodeValue(r.State)}))(r.driver.t)
	r.driver.requireNoError(resp.Diagnostics)
	return r.driver.decodeValue(resp.Config, r.schema.ty)
}
