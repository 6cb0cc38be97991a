package engine_test

import (
	"context"
	"encoding/base64"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"

	"github.com/tiphys-tf/tiphys/internal/engine"
	"github.com/tiphys-tf/tiphys/internal/engine/enginetest"
	"github.com/tiphys-tf/tiphys/internal/schema"
)

func newObject(name, text string) schema.Value {
	return schema.Value{}.With(schema.StringValue(text), name)
}

func encodeValue(t *testing.T, fields schema.Fields, v schema.Value) *tfprotov6.DynamicValue {
	t.Helper()
	encoded, err := fields.Marshal(v)
	if err != nil {
		t.Fatal(err)
	}
	return &tfprotov6.DynamicValue{MsgPack: encoded}
}

func configureServer(t *testing.T, provider *engine.Provider[*fakeServer], config schema.Value) engine.Server {
	t.Helper()
	server := engine.NewServer(provider)
	resp, err := server.ConfigureProvider(t.Context(), &tfprotov6.ConfigureProviderRequest{Config: encodeValue(t, provider.Fields, config)})
	if err != nil || resp.Diagnostics != nil {
		t.Fatalf("configuring the provider: %v, %v", resp, err)
	}
	return server
}

func joinErrors(diagnostics []*tfprotov6.Diagnostic) (err error) {
	for _, diagnostic := range diagnostics {
		if diagnostic.Severity == tfprotov6.DiagnosticSeverityError {
			err = errors.Join(err, errors.New(diagnostic.Detail))
		}
	}
	return err
}

// requireError requires an error that contains expected, or no error if expected is "".
func requireError(t *testing.T, err error, expected string) {
	t.Helper()
	if (err == nil) != (expected == "") || err != nil && !strings.Contains(err.Error(), expected) {
		t.Fatalf("expected the error %q, got %v", expected, err)
	}
}

// newImportableProvider returns a provider whose resource is identified by its text.
func newImportableProvider(f *fakeServer) *engine.Provider[*fakeServer] {
	provider := f.newProvider()
	resource := provider.Resources[0]
	resource.Import = func(id string) (schema.Value, error) {
		if id == "" {
			return schema.Value{}, errors.New("the ID is empty")
		}
		return newObject("text", id), nil
	}
	resource.Identity = &engine.Identity{
		Fields:     schema.NewFields(schema.String("name", "").Required()),
		FromState:  func(state schema.Value) schema.Value { return newObject("name", state.Get("text").AsString()) },
		ToImportID: func(identity schema.Value) string { return identity.Get("name").AsString() },
	}
	return provider
}

func TestUnknownProviderBlockDefersIfAllowed(t *testing.T) {
	t.Parallel()
	provider := newImportableProvider(&fakeServer{})
	resource := provider.Resources[0]
	provider.DataSources = func() []*engine.DataSource[*fakeServer] {
		return []*engine.DataSource[*fakeServer]{{Name: "thing", Fields: resource.Fields, Read: resource.Read}}
	}
	provider.Ephemerals = []*engine.Ephemeral[*fakeServer]{{Name: "thing", Fields: resource.Fields, Open: resource.Read}}
	server := configureServer(t, provider, schema.Value{}.With(schema.Unknown(), "token"))
	ctx, value := t.Context(), encodeValue(t, resource.Fields, newObject("text", "a"))
	const unknownError = "not known until apply"
	for name, c := range map[string]struct {
		call                 func(isAllowed bool) (*tfprotov6.Deferred, []*tfprotov6.Diagnostic)
		errorWithoutDeferral string
	}{
		"read": {call: func(isAllowed bool) (*tfprotov6.Deferred, []*tfprotov6.Diagnostic) {
			resp, _ := server.ReadResource(ctx, &tfprotov6.ReadResourceRequest{
				TypeName: "thing", CurrentState: value, ClientCapabilities: &tfprotov6.ReadResourceClientCapabilities{DeferralAllowed: isAllowed},
			})
			return resp.Deferred, resp.Diagnostics
		}},
		"import": {errorWithoutDeferral: unknownError, call: func(isAllowed bool) (*tfprotov6.Deferred, []*tfprotov6.Diagnostic) {
			resp, _ := server.ImportResourceState(ctx, &tfprotov6.ImportResourceStateRequest{
				TypeName: "thing", ID: "a", ClientCapabilities: &tfprotov6.ImportResourceStateClientCapabilities{DeferralAllowed: isAllowed},
			})
			return resp.Deferred, resp.Diagnostics
		}},
		"data source": {errorWithoutDeferral: unknownError, call: func(isAllowed bool) (*tfprotov6.Deferred, []*tfprotov6.Diagnostic) {
			resp, _ := server.ReadDataSource(ctx, &tfprotov6.ReadDataSourceRequest{
				TypeName: "thing", Config: value, ClientCapabilities: &tfprotov6.ReadDataSourceClientCapabilities{DeferralAllowed: isAllowed},
			})
			return resp.Deferred, resp.Diagnostics
		}},
		"ephemeral resource": {call: func(isAllowed bool) (*tfprotov6.Deferred, []*tfprotov6.Diagnostic) {
			resp, _ := server.OpenEphemeralResource(ctx, &tfprotov6.OpenEphemeralResourceRequest{
				TypeName: "thing", Config: value, ClientCapabilities: &tfprotov6.OpenEphemeralResourceClientCapabilities{DeferralAllowed: isAllowed},
			})
			return resp.Deferred, resp.Diagnostics
		}},
	} {
		t.Run(name, func(t *testing.T) {
			deferred, diagnostics := c.call(true)
			requireError(t, joinErrors(diagnostics), "")
			if deferred == nil || deferred.Reason != tfprotov6.DeferredReasonProviderConfigUnknown {
				t.Errorf("expected a deferral, got %v", deferred)
			}
			deferred, diagnostics = c.call(false)
			requireError(t, joinErrors(diagnostics), c.errorWithoutDeferral)
			if deferred != nil {
				t.Errorf("expected no deferral, got %v", deferred)
			}
		})
	}
}

func TestUpgradeResourceIdentity(t *testing.T) {
	t.Parallel()
	provider := newImportableProvider(&fakeServer{})
	provider.Resources = append(provider.Resources, &engine.Resource[*fakeServer]{Name: "anonymous"})
	for behavior, c := range map[string]struct{ typeName, stored, expectedName, expectedError string }{
		"an undefined attribute is dropped": {typeName: "thing", stored: `{"name": "a", "kind": "b"}`, expectedName: "a"},
		"no identity stays absent":          {typeName: "thing"},
		"invalid JSON":                      {typeName: "thing", stored: `{`, expectedError: "not a JSON object"},
		"an attribute of another type":      {typeName: "thing", stored: `{"name": []}`, expectedError: "name is not of type string"},
		"a type without identity":           {typeName: "anonymous", stored: `{}`, expectedError: "has no identity"},
		"an undefined type":                 {typeName: "other", expectedError: "does not support other"},
	} {
		t.Run(behavior, func(t *testing.T) {
			resp, _ := engine.NewServer(provider).UpgradeResourceIdentity(t.Context(), &tfprotov6.UpgradeResourceIdentityRequest{
				TypeName: c.typeName, RawIdentity: &tfprotov6.RawState{JSON: []byte(c.stored)},
			})
			requireError(t, joinErrors(resp.Diagnostics), c.expectedError)
			var identity schema.Value
			if resp.UpgradedIdentity != nil {
				identity, _ = provider.Resources[0].Identity.Fields.Unmarshal(resp.UpgradedIdentity.IdentityData.MsgPack)
			}
			if got := identity.Get("name").AsString(); got != c.expectedName {
				t.Errorf("expected the name %q, got %q", c.expectedName, got)
			}
		})
	}
}

func TestImport(t *testing.T) {
	t.Parallel()
	provider := newImportableProvider(&fakeServer{})
	fields, identityFields := provider.Resources[0].Fields, provider.Resources[0].Identity.Fields
	provider.Resources = append(provider.Resources, &engine.Resource[*fakeServer]{Name: "anonymous"})
	identity := &tfprotov6.ResourceIdentityData{IdentityData: encodeValue(t, identityFields, newObject("name", "a"))}
	for behavior, c := range map[string]struct {
		request       tfprotov6.ImportResourceStateRequest
		expectedError string
	}{
		"an ID is trimmed":      {request: tfprotov6.ImportResourceStateRequest{TypeName: "thing", ID: " a\n"}},
		"an identity":           {request: tfprotov6.ImportResourceStateRequest{TypeName: "thing", Identity: identity}},
		"an invalid ID":         {request: tfprotov6.ImportResourceStateRequest{TypeName: "thing"}, expectedError: "the ID is empty"},
		"a type without Import": {request: tfprotov6.ImportResourceStateRequest{TypeName: "anonymous", ID: "a"}, expectedError: "cannot be imported"},
	} {
		t.Run(behavior, func(t *testing.T) {
			resp, _ := configureServer(t, provider, schema.MapValue(nil)).ImportResourceState(t.Context(), &c.request)
			requireError(t, joinErrors(resp.Diagnostics), c.expectedError)
			if c.expectedError != "" {
				return
			}
			imported := resp.ImportedResources[0]
			state, _ := fields.Unmarshal(imported.State.MsgPack)
			if state.Get("text").AsString() != "a" || string(imported.Identity.IdentityData.MsgPack) != string(identity.IdentityData.MsgPack) {
				t.Errorf("expected the state and identity of a, got %v and %q", state, imported.Identity.IdentityData.MsgPack)
			}
		})
	}
}

func TestMoveResourceState(t *testing.T) {
	t.Parallel()
	provider := newImportableProvider(&fakeServer{})
	resource := provider.Resources[0]
	resource.MovesFrom = []string{"old_thing"}
	resource.UpgradeState = func(_ int64, state map[string]any) error {
		state["text"] = state["title"]
		return nil
	}
	resource.NormalizeState = func(state schema.Value) (schema.Value, error) {
		return newObject("text", strings.ToLower(state.Get("text").AsString())), nil
	}
	for behavior, c := range map[string]struct {
		source        string
		version       int64
		stored        []byte
		expectedError string
	}{
		"the same type":    {source: "thing", version: 1, stored: []byte(`{"text": "A"}`)},
		"an older version": {source: "old_thing", stored: []byte(`{"title": "A"}`)},
		"a newer version":  {source: "old_thing", version: 2, stored: []byte(`{}`), expectedError: "schema version 2"},
		"flatmap state":    {source: "old_thing", expectedError: "Terraform 0.11"},
		"an unlisted type": {source: "other", stored: []byte(`{}`), expectedError: "use a removed block"},
	} {
		t.Run(behavior, func(t *testing.T) {
			resp, _ := engine.NewServer(provider).MoveResourceState(t.Context(), &tfprotov6.MoveResourceStateRequest{
				TargetTypeName: "thing", SourceTypeName: c.source, SourceSchemaVersion: c.version,
				SourceState: &tfprotov6.RawState{JSON: c.stored}, SourcePrivate: []byte("private"),
			})
			requireError(t, joinErrors(resp.Diagnostics), c.expectedError)
			if c.expectedError != "" {
				return
			}
			state, _ := resource.Fields.Unmarshal(resp.TargetState.MsgPack)
			if state.Get("text").AsString() != "a" || resp.TargetIdentity == nil || string(resp.TargetPrivate) != "private" {
				t.Errorf("got the state %v, the identity %v and the private state %q", state, resp.TargetIdentity, resp.TargetPrivate)
			}
		})
	}
}

func TestPrivateStateFormats(t *testing.T) {
	t.Parallel()
	wrap := func(data string) string {
		return `{"tiphys":"` + base64.StdEncoding.EncodeToString([]byte(data)) + `"}`
	}
	current := wrap(`{"r":true,"k":{"owner":"me"}}`)
	for behavior, c := range map[string]struct{ header, stored, expectedOwner, expected string }{
		"the current format": {stored: current, expectedOwner: "me", expected: current},
		"format version 1":   {stored: wrap(`{"r":true,"x":true,"d":"bWU="}`), expectedOwner: "me", expected: wrap(`{"r":true,"x":true,"k":{"owner":"me"}}`)},
		"a header":           {header: "\x80", stored: "\x80" + wrap(`{"d":"bWU="}`), expectedOwner: "me", expected: "\x80" + current},
		"a peer's JSON":      {stored: `{"schema_version":"1"}`, expected: wrap(`{"r":true}`)},
		"a peer's msgpack":   {stored: "\x81\xa1a\xc3", expected: wrap(`{"r":true}`)},
	} {
		t.Run(behavior, func(t *testing.T) {
			provider := new(fakeServer).newProvider()
			resource := provider.Resources[0]
			resource.PrivateHeader = c.header
			resource.UpgradePrivateState = func(stored []byte, private *engine.PrivateState) { private.Set("owner", string(stored)) }
			var owner string
			resource.Read = func(_ context.Context, _ *fakeServer, op *engine.Operation) error {
				owner = op.PrivateState.Get[string]("owner")
				return nil
			}
			resp, _ := configureServer(t, provider, schema.MapValue(nil)).ReadResource(t.Context(), &tfprotov6.ReadResourceRequest{
				TypeName: "thing", CurrentState: encodeValue(t, resource.Fields, schema.MapValue(nil)), Private: []byte(c.stored),
			})
			if owner != c.expectedOwner || string(resp.Private) != c.expected {
				t.Errorf("expected the owner %q and %q, got %q and %q", c.expectedOwner, c.expected, owner, resp.Private)
			}
		})
	}
}

func TestPrivateStatePassesFromPlanToApplyToRead(t *testing.T) {
	t.Parallel()
	provider := new(fakeServer).newProvider()
	resource := provider.Resources[0]
	appendStep := func(private *engine.PrivateState, step string) error {
		private.Set("steps", private.Get[string]("steps")+step)
		return nil
	}
	var got string
	resource.Plan = func(_ context.Context, p *engine.Plan[*fakeServer]) error { return appendStep(&p.PrivateState, "plan") }
	resource.Create = func(_ context.Context, _ *fakeServer, op *engine.Operation) error {
		return appendStep(&op.PrivateState, " create")
	}
	resource.Read = func(_ context.Context, _ *fakeServer, op *engine.Operation) error {
		got = op.PrivateState.Get[string]("steps")
		return nil
	}
	r := enginetest.New(t, provider, "").NewResource("thing")
	if err := errors.Join(r.Apply(""), r.Refresh()); err != nil || got != "plan create" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestPrivateStateAccessors(t *testing.T) {
	t.Parallel()
	var private engine.PrivateState
	private.Set("a", "text")
	private.Set("b", 1)
	clone := private.Clone()
	private.Set("b", 0)
	if private.Get[string]("a") != "text" || private.Get[int]("a") != 0 || private.Get[*int]("b") != nil || clone.Get[int]("b") != 1 {
		t.Errorf("got %v and the clone %v", private, clone)
	}
}

func TestTimeoutSelection(t *testing.T) {
	t.Parallel()
	for behavior, c := range map[string]struct {
		config   string
		defaults engine.Timeouts
		expected time.Duration
	}{
		"the engine's default":   {defaults: engine.Timeouts{Update: time.Minute}, expected: 20 * time.Minute},
		"the resource's default": {defaults: engine.Timeouts{Create: time.Minute}, expected: time.Minute},
		"the configured value":   {config: `timeouts { create = "1h" }`, defaults: engine.Timeouts{Create: time.Minute}, expected: time.Hour},
		"zero is the default":    {config: `timeouts { create = "0s" }`, defaults: engine.Timeouts{Create: time.Minute}, expected: time.Minute},
	} {
		t.Run(behavior, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := &fakeServer{after: func(ctx context.Context) error {
					<-ctx.Done()
					return ctx.Err()
				}}
				provider, start := f.newProvider(), time.Now()
				provider.Resources[0].Timeouts = c.defaults
				requireError(t, enginetest.New(t, provider, "").NewResource("thing").Apply(c.config), "timed out after "+c.expected.String())
				if duration := time.Since(start); duration != c.expected {
					t.Errorf("expected %s, took %s", c.expected, duration)
				}
			})
		})
	}
}

func TestFieldNewerThanTheServerIsRejected(t *testing.T) {
	t.Parallel()
	for behavior, c := range map[string]struct{ config, version, expectedError string }{
		"an older server":     {config: "flag = true", version: "v3.9.5", expectedError: "flag needs Fake 3.10 or later, and the server is v3.9.5"},
		"an unset field":      {config: "flag = false", version: "v3.9.5"},
		"the same version":    {config: "flag = true", version: "3.10.0"},
		"a release candidate": {config: "flag = true", version: "v3.10.0-rc1"},
		"an unknown version":  {config: "flag = true"},
	} {
		t.Run(behavior, func(t *testing.T) {
			f := &fakeServer{}
			provider := f.newProvider()
			provider.Server = "Fake"
			provider.ServerVersion = func(context.Context, *fakeServer) (string, error) { return c.version, nil }
			resource := provider.Resources[0]
			resource.Fields = resource.Fields.ReplaceField("flag", func(f *schema.Field) *schema.Field { return f.Since("3.10") })
			requireError(t, enginetest.New(t, provider, "").NewResource("thing").Apply(c.config), c.expectedError)
			if isWritten := f.object != nil; isWritten != (c.expectedError == "") {
				t.Errorf("the object was written: %t", isWritten)
			}
		})
	}
}
