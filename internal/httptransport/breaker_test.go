package httptransport_test

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptrace"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tiphys-tf/tiphys/internal/concurrent"
	"github.com/tiphys-tf/tiphys/internal/httptransport"
	"github.com/tiphys-tf/tiphys/internal/retry"
)

var (
	errRefused      = errors.New("connection refused")
	errProxyPage    = errors.New("502 from a proxy")
	errUnresponsive = errors.New("no response")
)

// fixture is a Breaker on a fake clock, in front of a scripted server.
type fixture struct {
	*httptransport.Breaker
	// respond handles a request, or a probe.
	respond    func(ctx context.Context, isProbe bool) error
	closeCount int
}

func runWithFixture(t *testing.T, name string, test func(*testing.T, *fixture)) {
	t.Helper()
	t.Run(name, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			f := &fixture{respond: func(context.Context, bool) error { return nil }}
			f.Breaker = httptransport.NewBreaker(httptransport.BreakerConfig{
				Timeouts: httptransport.DefaultTimeouts(),
				Classify: func(err error) httptransport.Outcome {
					if err == nil {
						return httptransport.Available
					}
					return httptransport.Unavailable
				},
				Probe:            func(ctx context.Context) error { return f.respond(ctx, true) },
				UnresponsiveErr:  errUnresponsive,
				CloseConnections: func() { f.closeCount++ },
			})
			test(t, f)
		})
	})
}

func (f *fixture) attempt(ctx context.Context) (struct{}, error) {
	return struct{}{}, f.Do(ctx, func(ctx context.Context) error {
		trace := httptrace.ContextClientTrace(ctx)
		trace.GetConn("server.test")
		err := f.respond(ctx, false)
		if !errors.Is(err, errRefused) {
			trace.GotConn(httptrace.GotConnInfo{})
		}
		return err
	})
}

func (f *fixture) refuseFor(duration time.Duration) {
	end := time.Now().Add(duration)
	f.respond = func(context.Context, bool) error {
		if time.Now().Before(end) {
			return errRefused
		}
		return nil
	}
}

func blockUntilCanceled(ctx context.Context, _ bool) error {
	<-ctx.Done()
	return ctx.Err()
}

// requireResult sends 20 requests in a row, which must all give expected
// and together take from minDuration to 3 seconds more.
func (f *fixture) requireResult(ctx context.Context, t *testing.T, expected error, minDuration time.Duration) {
	t.Helper()
	start := time.Now()
	for range 20 {
		if _, err := retry.Do(ctx, f.attempt); !errors.Is(err, expected) || retry.IsTransient(err) {
			t.Fatalf("got %v, expected %v", err, expected)
		}
	}
	if duration := time.Since(start); duration < minDuration || duration > minDuration+3*time.Second {
		t.Fatalf("took %s, expected %s", duration, minDuration)
	}
}

func TestBreaker(t *testing.T) {
	const applyTimeout = 20 * time.Minute
	apply := func(t *testing.T, isConfigured bool) context.Context {
		return httptransport.WithApplyTimeout(t.Context(), applyTimeout, isConfigured)
	}
	runWithFixture(t, "a plan waits once for a wrong address, and the breaker closes again", func(t *testing.T, f *fixture) {
		f.refuseFor(25 * time.Second)
		f.requireResult(t.Context(), t, errRefused, 20*time.Second)
		time.Sleep(5 * time.Second)
		f.requireResult(t.Context(), t, nil, 0)
	})
	runWithFixture(t, "an apply waits for a server that a plan timed out on", func(t *testing.T, f *fixture) {
		f.refuseFor(45 * time.Second)
		available := time.Now().Add(45 * time.Second)
		f.requireResult(t.Context(), t, errRefused, 20*time.Second)
		f.requireResult(apply(t, false), t, nil, time.Until(available))
	})
	runWithFixture(t, "an apply waits once for a wrong address", func(t *testing.T, f *fixture) {
		f.refuseFor(time.Hour)
		f.requireResult(apply(t, false), t, errRefused, 50*time.Second)
	})
	runWithFixture(t, "a configured timeout extends the wait for a new server", func(t *testing.T, f *fixture) {
		f.refuseFor(10 * time.Minute)
		f.requireResult(apply(t, true), t, nil, 10*time.Minute)
	})
	runWithFixture(t, "a restart gets two minutes in a plan, and the timeout in an apply", func(t *testing.T, f *fixture) {
		f.requireResult(t.Context(), t, nil, 0)
		f.refuseFor(time.Hour)
		f.requireResult(t.Context(), t, errRefused, 2*time.Minute)
		f.refuseFor(0)
		f.requireResult(t.Context(), t, nil, 0)
		f.refuseFor(10 * time.Minute)
		f.requireResult(apply(t, false), t, nil, 10*time.Minute)
		f.refuseFor(time.Hour)
		f.requireResult(apply(t, false), t, errRefused, applyTimeout)
	})
	runWithFixture(t, "a later outage gets its own timeout", func(t *testing.T, f *fixture) {
		f.refuseFor(time.Hour)
		f.requireResult(t.Context(), t, errRefused, 20*time.Second)
		time.Sleep(time.Minute)
		f.refuseFor(10 * time.Second)
		f.requireResult(t.Context(), t, nil, 10*time.Second)
	})
	runWithFixture(t, "an unresponsive server is waited for once, on new connections", func(t *testing.T, f *fixture) {
		f.respond = blockUntilCanceled
		f.requireResult(t.Context(), t, errUnresponsive, 36*time.Second)
		if f.closeCount != 2 {
			t.Errorf("connections were closed %d times, expected once for each attempt", f.closeCount)
		}
	})
	runWithFixture(t, "a slow request continues while probes succeed", func(t *testing.T, f *fixture) {
		f.respond = func(ctx context.Context, isProbe bool) error {
			if !isProbe {
				time.Sleep(100 * time.Second)
			}
			return ctx.Err()
		}
		f.requireResult(t.Context(), t, nil, 20*100*time.Second)
	})
	runWithFixture(t, "a request that alone fails does not use the whole apply timeout", func(t *testing.T, f *fixture) {
		f.requireResult(t.Context(), t, nil, 0)
		f.respond = func(_ context.Context, isProbe bool) error {
			if isProbe {
				return nil
			}
			return errProxyPage
		}
		start := time.Now()
		if _, err := retry.Do(apply(t, false), f.attempt); !errors.Is(err, errProxyPage) || time.Since(start) != 2*time.Minute {
			t.Errorf("got %v after %s", err, time.Since(start))
		}
	})
	runWithFixture(t, "only a write that got a connection is unconfirmed", func(t *testing.T, f *fixture) {
		for failure, expected := range map[error]bool{errRefused: false, errProxyPage: true} {
			f.respond = func(context.Context, bool) error { return failure }
			_, err := retry.Write(t.Context(), f.attempt, func(ctx context.Context) (struct{}, bool, error) {
				result, err := f.attempt(ctx)
				return result, false, err
			})
			if _, isUnconfirmed := errors.AsType[*retry.UnconfirmedError](err); isUnconfirmed != expected {
				t.Errorf("%v gave %v", failure, err)
			}
			time.Sleep(time.Minute)
		}
	})
	runWithFixture(t, "Retry-After is obeyed", func(t *testing.T, f *fixture) {
		f.respond = func(context.Context, bool) error {
			f.refuseFor(0)
			return httptransport.AttachRetryAfter(http.Header{"Retry-After": {"30"}}, errProxyPage)
		}
		f.requireResult(t.Context(), t, nil, 30*time.Second)
	})
	runWithFixture(t, "a panic in a probe fails the request", func(t *testing.T, f *fixture) {
		f.respond = func(ctx context.Context, isProbe bool) error {
			if isProbe {
				panic("marker")
			}
			return blockUntilCanceled(ctx, false)
		}
		if _, err := f.attempt(t.Context()); !errors.Is(err, concurrent.ErrPanic) || !strings.Contains(err.Error(), "marker") {
			t.Errorf("got %v", err)
		}
	})
}
