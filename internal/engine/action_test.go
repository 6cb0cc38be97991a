package engine_test

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"

	"github.com/tiphys-tf/tiphys/internal/engine"
	"github.com/tiphys-tf/tiphys/internal/schema"
)

func TestInterruptedActionReportsItsErrorBeforeStopReturns(t *testing.T) {
	t.Parallel()
	provider := new(fakeServer).newProvider()
	provider.Actions = []*engine.Action[*fakeServer]{{
		Name: "wait",
		Invoke: func(ctx context.Context, _ *fakeServer, _ schema.Value, progress func(string)) error {
			progress("cloning https://ci:hunter2@example.com")
			<-ctx.Done()
			return ctx.Err()
		},
	}}
	server := configureServer(t, provider, schema.MapValue(nil))
	stream, err := server.InvokeAction(t.Context(), &tfprotov6.InvokeActionRequest{ActionType: "wait"})
	if err != nil {
		t.Fatal(err)
	}
	progress := make(chan string)
	var summary atomic.Value
	go stream.Events(func(event tfprotov6.InvokeActionEvent) bool {
		switch event := event.Type.(type) {
		case tfprotov6.ProgressInvokeActionEventType:
			progress <- event.Message
		case tfprotov6.CompletedInvokeActionEventType:
			summary.Store(event.Diagnostics[0].Summary)
		}
		return true
	})
	if message := <-progress; strings.Contains(message, "hunter2") {
		t.Errorf("a password is in the progress message %q", message)
	}
	if _, err := server.StopProvider(t.Context(), nil); err != nil || summary.Load() != "Interrupted: cannot run wait" {
		t.Errorf("StopProvider returned %v after the diagnostic %v", err, summary.Load())
	}
}
