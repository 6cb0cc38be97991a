package enginetest

import (
	"errors"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/zclconf/go-cty/cty"
)

// ReadDataSource reads a data source.
func (d *Driver) ReadDataSource(name, body string) (cty.Value, error) {
	d.t.Helper()
	block := d.getBlockSchema(d.schemas.DataSourceSchemas[name], name)
	config := d.encodeValue(block.parseBody(d.t, body), block.ty)
	server, err := d.startRun()
	if err == nil {
		err = d.collectDiagnostics(must(server.ValidateDataResourceConfig(d.ctx, &tfprotov6.ValidateDataResourceConfigRequest{TypeName: name, Config: config}))(d.t).Diagnostics)
	}
	if err != nil {
		return cty.NilVal, err
	}
	resp := must(server.ReadDataSource(d.ctx, &tfprotov6.ReadDataSourceRequest{TypeName: name, Config: config}))(d.t)
	return d.decodeValue(resp.State, block.ty), d.collectDiagnostics(resp.Diagnostics)
}

// MustReadDataSource reads a data source and flattens the result.
func (d *Driver) MustReadDataSource(name, body string) map[string]string {
	d.t.Helper()
	return Flatten(must(d.ReadDataSource(name, body))(d.t))
}

// OpenEphemeral opens an ephemeral resource, and returns its result and the call that closes it.
func (d *Driver) OpenEphemeral(name, body string) (result cty.Value, closeResource func() error, err error) {
	d.t.Helper()
	block := d.getBlockSchema(d.schemas.EphemeralResourceSchemas[name], name)
	config := d.encodeValue(block.parseBody(d.t, body), block.ty)
	server, err := d.startRun()
	if err == nil {
		err = d.collectDiagnostics(must(server.ValidateEphemeralResourceConfig(d.ctx, &tfprotov6.ValidateEphemeralResourceConfigRequest{TypeName: name, Config: config}))(d.t).Diagnostics)
	}
	if err != nil {
		return cty.NilVal, nil, err
	}
	resp := must(server.OpenEphemeralResource(d.ctx, &tfprotov6.OpenEphemeralResourceRequest{TypeName: name, Config: config}))(d.t)
	return d.decodeValue(resp.Result, block.ty), func() error {
		return d.collectDiagnostics(must(server.CloseEphemeralResource(d.ctx, &tfprotov6.CloseEphemeralResourceRequest{TypeName: name, Private: resp.Private}))(d.t).Diagnostics)
	}, d.collectDiagnostics(resp.Diagnostics)
}

// ListResources runs a list block, given the body of its config block. It returns the instances by display name.
func (d *Driver) ListResources(name, body string) (map[string]*Resource, error) {
	d.t.Helper()
	block := d.getBlockSchema(d.schemas.ListResourceSchemas[name], name)
	config := d.encodeValue(block.parseBody(d.t, body), block.ty)
	server, err := d.startRun()
	if err == nil {
		err = d.collectDiagnostics(must(server.ValidateListResourceConfig(d.ctx, &tfprotov6.ValidateListResourceConfigRequest{TypeName: name, Config: config}))(d.t).Diagnostics)
	}
	if err != nil {
		return nil, err
	}
	found, template := map[string]*Resource{}, d.NewResource(name)
	for result := range must(server.ListResource(d.ctx, &tfprotov6.ListResourceRequest{TypeName: name, Config: config, IncludeResource: true}))(d.t).Results {
		if err = errors.Join(err, d.collectDiagnostics(result.Diagnostics)); result.Resource != nil {
			found[result.DisplayName] = template.WithDriver(d)
			found[result.DisplayName].saveState(result.Resource, nil, result.Identity)
		}
	}
	return found, err
}

// InvokeAction runs an action and returns its progress messages.
func (d *Driver) InvokeAction(name, body string) (progress []string, err error) {
	d.t.Helper()
	var served *tfprotov6.Schema
	if action := d.schemas.ActionSchemas[name]; action != nil {
		served = action.Schema
	}
	block := d.getBlockSchema(served, name)
	server, err := d.startRun()
	if err != nil {
		return nil, err
	}
	req := &tfprotov6.InvokeActionRequest{ActionType: name, Config: d.encodeValue(block.parseBody(d.t, body), block.ty)}
	for event := range must(server.InvokeAction(d.ctx, req))(d.t).Events {
		switch event := event.Type.(type) {
		case tfprotov6.ProgressInvokeActionEventType:
			progress = append(progress, event.Message)
		case tfprotov6.CompletedInvokeActionEventType:
			err = d.collectDiagnostics(event.Diagnostics)
		}
	}
	return progress, err
}

// CallFunction calls a provider function.
func (d *Driver) CallFunction(name string, args ...cty.Value) (cty.Value, error) {
	d.t.Helper()
	function := d.schemas.Functions[name]
	if function == nil || len(function.Parameters) != len(args) {
		d.t.Fatalf("the provider has no function %s of %d arguments", name, len(args))
		return cty.NilVal, nil
	}
	req := &tfprotov6.CallFunctionRequest{Name: name}
	for i, arg := range args {
		req.Arguments = append(req.Arguments, d.encodeValue(arg, toCtyType(d.t, function.Parameters[i].Type)))
	}
	resp := must(d.newServer().CallFunction(d.ctx, req))(d.t)
	if resp.Error != nil {
		return cty.NilVal, d.collectDiagnostics([]*tfprotov6.Diagnostic{{Severity: tfprotov6.DiagnosticSeverityError, Summary: name, Detail: resp.Error.Text}})
	}
	return d.decodeValue(resp.Result, toCtyType(d.t, function.Return.Type)), nil
}
