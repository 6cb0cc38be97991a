package engine

import (
	"context"
	"sync"
	"time"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
)

// stopTimeout is how long StopProvider waits for the running actions to report their interruption.
const stopTimeout = 15 * time.Second

// PlanAction does nothing: an action changes no state, and its target may not exist yet.
func (s *server[C]) PlanAction(context.Context, *tfprotov6.PlanActionRequest) (*tfprotov6.PlanActionResponse, error) {
	return &tfprotov6.PlanActionResponse{}, nil
}

func (s *server[C]) InvokeAction(ctx context.Context, req *tfprotov6.InvokeActionRequest) (*tfprotov6.InvokeActionServerStream, error) {
	return &tfprotov6.InvokeActionServerStream{Events: func(yield func(tfprotov6.InvokeActionEvent) bool) {
		ctx, finish := s.actions.start(ctx)
		defer finish()
		isListening := true
		send := func(event tfprotov6.InvokeActionEventType) {
			isListening = isListening && yield(tfprotov6.InvokeActionEvent{Type: event})
		}
		reported := s.handleTypeRPC(ctx, s.provider.Actions, "run", req.ActionType, func(ctx context.Context, diags *diagnostics, action *Action[C]) error {
			config, err := diags.validateConfig(action.Fields, action.Validate, req.Config)
			if err != nil {
				return err
			}
			config = action.Fields.ApplyDefaults(config)
			return runWrite(ctx, config.Get("timeout"), 0, s.withConnection(func(ctx context.Context, conn C) error {
				return action.Invoke(ctx, conn, config, func(message string) {
					send(tfprotov6.ProgressInvokeActionEventType{Message: diags.newMasker()(message)})
				})
			}))
		})
		send(tfprotov6.CompletedInvokeActionEventType{Diagnostics: reported})
	}}, nil
}

// StopProvider interrupts the running actions and waits for their diagnostics.
// Once it returns, tf6server cancels every call and discards further events
// (server.InvokeAction), which the CLI would treat as success.
func (s *server[C]) StopProvider(ctx context.Context, _ *tfprotov6.StopProviderRequest) (*tfprotov6.StopProviderResponse, error) {
	ctx, cancel := context.WithTimeout(ctx, stopTimeout)
	defer cancel()
	s.actions.interrupt(ctx)
	return &tfprotov6.StopProviderResponse{}, nil
}

// runningActions are the actions that have not sent their last event.
type runningActions struct {
	mu sync.Mutex
	// cancels maps a channel that is closed when an action has finished to the function that interrupts it.
	cancels map[chan struct{}]context.CancelFunc
}

func (a *runningActions) start(ctx context.Context) (_ context.Context, finish func()) {
	ctx, cancel := context.WithCancel(ctx)
	finished := make(chan struct{})
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.cancels == nil {
		a.cancels = map[chan struct{}]context.CancelFunc{}
	}
	a.cancels[finished] = cancel
	return ctx, func() {
		cancel()
		close(finished)
		a.mu.Lock()
		defer a.mu.Unlock()
		delete(a.cancels, finished)
	}
}

func (a *runningActions) interrupt(ctx context.Context) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, cancel := range a.cancels {
		cancel()
	}
	for finished := range a.cancels {
		select {
		case <-finished:
		case <-ctx.Done():
		}
	}
}
