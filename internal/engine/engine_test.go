package engine_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"

	"github.com/tiphys-tf/tiphys/internal/engine"
	"github.com/tiphys-tf/tiphys/internal/engine/enginetest"
	"github.com/tiphys-tf/tiphys/internal/schema"
)

// fakeServer is a server of one object, whose calls can be made to fail.
type fakeServer struct {
	object        map[string]any
	connectCount  int
	before, after func(context.Context) error
}

func (f *fakeServer) write(ctx context.Context, op *engine.Operation, change func()) error {
	if f.before != nil {
		return f.before(ctx)
	}
	change()
	op.SaveState(f.object)
	if f.after != nil {
		return f.after(ctx)
	}
	return nil
}

func (f *fakeServer) newProvider() *engine.Provider[*fakeServer] {
	return &engine.Provider[*fakeServer]{
		Name:   "test",
		Fields: schema.NewFields(schema.String("token", "").Sensitive()),
		Connect: func(context.Context, schema.Value) (*fakeServer, error) {
			f.connectCount++
			return f, nil
		},
		Resources: []*engine.Resource[*fakeServer]{{
			Name: "thing", Version: 1,
			Fields: schema.NewFields(
				schema.String("text", ""), schema.Bool("flag", ""), schema.String("password", "").Secret(),
				schema.String("serial", "").ComputedOnUpdate(), schema.Block("options", "", schema.Bool("fast", "")),
				engine.NewTimeoutsBlock("create"),
			),
			Create: func(ctx context.Context, f *fakeServer, op *engine.Operation) error {
				return f.write(ctx, op, func() { f.object = op.EncodePlanned() })
			},
			Read: func(_ context.Context, f *fakeServer, op *engine.Operation) error {
				if op.SaveState(f.object); f.object == nil {
					return engine.ErrNotFound
				}
				return nil
			},
			Update: func(ctx context.Context, f *fakeServer, op *engine.Operation) error {
				return f.write(ctx, op, func() { _, _ = op.MergePlannedInto(f.object) })
			},
			Delete: func(ctx context.Context, f *fakeServer, op *engine.Operation) error {
				return f.write(ctx, op, func() { f.object = nil })
			},
		}},
	}
}

func newTestResource(t *testing.T, providerBlock string) (*fakeServer, *enginetest.Resource) {
	t.Helper()
	f := &fakeServer{}
	return f, enginetest.New(t, f.newProvider(), providerBlock).NewResource("thing")
}

func newFailingHook(text string) func(context.Context) error {
	return func(context.Context) error { return errors.New(text) }
}

func TestStateFollowsTheServer(t *testing.T) {
	t.Parallel()
	f, r := newTestResource(t, "")
	requireStateAfterError := func(behavior, body, expected string) {
		t.Helper()
		if r.RequireError(body, "boom"); r.Attr("text") != expected {
			t.Errorf("%s: the state has %q, expected %q", behavior, r.Attr("text"), expected)
		}
	}
	f.before = newFailingHook("boom")
	requireStateAfterError("a create that failed", `text = "a"`, "")
	f.before, f.after = nil, newFailingHook("boom")
	requireStateAfterError("a create whose wait failed", `text = "a"`, "a")
	requireStateAfterError("an update whose wait failed", `text = "b"`, "b")
	f.before = newFailingHook("boom")
	requireStateAfterError("an update that failed", `text = "c"`, "b")
	if err := r.Destroy(); err == nil || !r.Exists() {
		t.Errorf("a delete that failed returned %v, and left the state: %t", err, r.Exists())
	}
	f.object = nil
	if err := r.Refresh(); err != nil || r.Exists() {
		t.Errorf("a deleted object returned %v, and stayed in state: %t", err, r.Exists())
	}
}

// The CLI compares every resource in depth if a refresh changes a byte of any.
func TestRefreshWithoutDriftChangesNoByte(t *testing.T) {
	t.Parallel()
	_, r := newTestResource(t, "")
	if err := r.Apply(`text = "a"`); err != nil {
		t.Fatal(err)
	}
	stored := string(r.EncodeState()) + string(r.Private)
	if err := r.Refresh(); err != nil || string(r.EncodeState())+string(r.Private) != stored {
		t.Errorf("%s became %s%s, with the error %v", stored, r.EncodeState(), r.Private, err)
	}
}

func TestErrors(t *testing.T) {
	t.Parallel()
	t.Run("a timeout is named", func(t *testing.T) {
		t.Parallel()
		f, r := newTestResource(t, "")
		f.after = func(ctx context.Context) error {
			<-ctx.Done()
			return ctx.Err()
		}
		r.RequireError(`timeouts { create = "1ms" }`, "Cannot create thing: timed out after 1ms")
	})
	t.Run("secrets are masked, in any usual encoding", func(t *testing.T) {
		t.Parallel()
		f, r := newTestResource(t, `token = "provider-secret"`)
		f.before = newFailingHook("provider-secret, p@ss word, p%40ss+word, cEBzcyB3b3Jk")
		r.RequireError(`password_wo = "p@ss word"`, `thing: (\(sensitive\)(, |$)){4}`)
	})
	t.Run("an existing object gets an import block that is valid HCL", func(t *testing.T) {
		t.Parallel()
		f, r := newTestResource(t, "")
		f.before = func(context.Context) error { return &engine.ExistsError{Object: "thing", ImportID: `a"${b}`} }
		r.RequireError("", `The thing already exists.*to = thing.NAME\n +id = "a\\"\$\$\{b\}"`)
	})
	t.Run("newer state is rejected", func(t *testing.T) {
		t.Parallel()
		if _, r := newTestResource(t, ""); r.LoadState(2, []byte("{}")) == nil {
			t.Error("expected an error for schema version 2")
		}
	})
}

func TestPanicBecomesADiagnostic(t *testing.T) {
	t.Parallel()
	f := &fakeServer{after: func(context.Context) error { panic("boom") }}
	provider := f.newProvider()
	server, fields := configureServer(t, provider, schema.MapValue(nil)), provider.Resources[0].Fields
	planned := encodeValue(t, fields, newObject("text", "a"))
	resp, err := server.ApplyResourceChange(t.Context(), &tfprotov6.ApplyResourceChangeRequest{TypeName: "thing", PlannedState: planned, Config: planned})
	if err != nil || len(resp.Diagnostics) != 1 || !strings.HasPrefix(resp.Diagnostics[0].Summary, "Internal error") {
		t.Fatalf("got %v, %v", resp, err)
	}
	if state, _ := fields.Unmarshal(resp.NewState.MsgPack); state.Get("text").AsString() != "a" {
		t.Error("the write before the panic is not in state")
	}
}

func TestUnknownProviderBlock(t *testing.T) {
	t.Parallel()
	f, r := newTestResource(t, "")
	r.MustApply(`text = "a"`)
	f.connectCount = 0
	unconfigured := enginetest.New(t, f.newProvider(), "token = unknown()")
	r.WithDriver(unconfigured).RequireNonEmptyPlan(`text = "b"`, "text")
	if f.connectCount > 0 || len(unconfigured.Warnings) != 1 {
		t.Errorf("it connected %d times, with the warnings %q", f.connectCount, unconfigured.Warnings)
	}
}

func TestPeerRepresentation(t *testing.T) {
	t.Parallel()
	const config = "text = \"a\"\noptions {}"
	loadPeerState := func(t *testing.T) *enginetest.Resource {
		f, r := newTestResource(t, "")
		f.object = map[string]any{"text": "a"}
		if err := r.LoadState(0, []byte(`{"text": "a", "flag": "false", "password": "", "dropped": 1}`)); err != nil {
			t.Fatal(err)
		}
		return r
	}
	t.Run("it is no change, with or without a refresh", func(t *testing.T) {
		t.Parallel()
		r := loadPeerState(t)
		if plan, err := r.PlanWithoutRefresh(config); err != nil || !plan.IsEmpty() {
			t.Errorf("without a refresh: %v, %v", plan, err)
		}
		r.RequireEmptyPlan(config)
	})
	t.Run("an unknown that resolves to the prior value gives a consistent final plan", func(t *testing.T) {
		t.Parallel()
		r := loadPeerState(t)
		if err := r.ApplyPlan(r.RequireNonEmptyPlan("text = unknown()\noptions {}"), r.ParseConfig(config)); err != nil {
			t.Fatal(err)
		}
		r.RequireEmptyPlan(config)
	})
}
