package enginetest

import (
	"context"
	"errors"
	"strings"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/msgpack"

	"github.com/tiphys-tf/tiphys/internal/engine"
	"github.com/tiphys-tf/tiphys/internal/schema"
)

// T is the subset of *testing.T and *rapid.T that Driver uses.
type T interface {
	Helper()
	Context() context.Context
	Fatalf(format string, args ...any)
}

// Driver simulates the CLI. Use one for each goroutine.
type Driver struct {
	// Warnings contains "summary: detail" of each warning so far.
	Warnings []string

	t              T
	ctx            context.Context
	newServer      func() engine.Server
	config         cty.Value
	schemas        *tfprotov6.GetProviderSchemaResponse
	resourceFields map[string]schema.Fields
}

// New returns a Driver for provider, configured by the HCL body providerBlock.
func New[C any](t T, provider *engine.Provider[C], providerBlock string) *Driver {
	t.Helper()
	d := &Driver{
		t: t, ctx: context.WithoutCancel(t.Context()), resourceFields: map[string]schema.Fields{},
		newServer: func() engine.Server { return engine.NewServer(provider) },
	}
	for _, resource := range provider.Resources {
		d.resourceFields[resource.Name] = resource.Fields
	}
	d.schemas = must(d.newServer().GetProviderSchema(d.ctx, nil))(t)
	d.requireNoError(d.schemas.Diagnostics)
	d.config = d.getBlockSchema(d.schemas.Provider, "the provider").parseBody(t, providerBlock)
	return d
}

func must[V any](value V, err error) func(T) V {
	return func(t T) V {
		if err != nil {
			t.Helper()
			t.Fatalf("%v", err)
		}
		return value
	}
}

// startRun returns a configured server, as at the start of a CLI command.
func (d *Driver) startRun() (engine.Server, error) {
	server, config := d.newServer(), d.encodeValue(d.config, d.config.Type())
	validated := must(server.ValidateProviderConfig(d.ctx, &tfprotov6.ValidateProviderConfigRequest{Config: config}))(d.t)
	if err := d.collectDiagnostics(validated.Diagnostics); err != nil {
		return nil, err
	}
	return server, d.collectDiagnostics(must(server.ConfigureProvider(d.ctx, &tfprotov6.ConfigureProviderRequest{Config: config}))(d.t).Diagnostics)
}

// collectDiagnostics records the warnings, and returns the errors as "summary: detail" lines.
func (d *Driver) collectDiagnostics(diagnostics []*tfprotov6.Diagnostic) error {
	d.t.Helper()
	var errs []error
	for _, diagnostic := range diagnostics {
		text := diagnostic.Summary + ": " + diagnostic.Detail
		switch {
		case strings.Contains(strings.ToLower(text), "internal error"):
			d.t.Fatalf("%s", text)
		case diagnostic.Severity == tfprotov6.DiagnosticSeverityError:
			errs = append(errs, errors.New(text))
		default:
			d.Warnings = append(d.Warnings, text)
		}
	}
	return errors.Join(errs...)
}

func (d *Driver) requireNoError(diagnostics []*tfprotov6.Diagnostic) {
	d.t.Helper()
	must(0, d.collectDiagnostics(diagnostics))(d.t)
}

func (d *Driver) encodeValue(v cty.Value, ty cty.Type) *tfprotov6.DynamicValue {
	d.t.Helper()
	return &tfprotov6.DynamicValue{MsgPack: must(msgpack.Marshal(v, ty))(d.t)}
}

func (d *Driver) decodeValue(encoded *tfprotov6.DynamicValue, ty cty.Type) cty.Value {
	d.t.Helper()
	if encoded == nil {
		return cty.NullVal(ty)
	}
	return must(msgpack.Unmarshal(encoded.MsgPack, ty))(d.t)
}
