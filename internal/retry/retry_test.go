package retry_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tiphys-tf/tiphys/internal/retry"
)

var (
	errReset    = errors.New("connection reset")
	errRejected = errors.New("rejected")
)

// runWithFakeClock runs a subtest on a fake clock.
func runWithFakeClock(t *testing.T, name string, test func(t *testing.T)) {
	t.Helper()
	t.Run(name, func(t *testing.T) { synctest.Test(t, test) })
}

// scriptedOperation fails with each error in turn, and then succeeds.
type scriptedOperation struct {
	errs  []error
	calls int
}

func (s *scriptedOperation) run(context.Context) (string, error) {
	if s.calls++; s.calls <= len(s.errs) {
		return "", s.errs[s.calls-1]
	}
	return "response", nil
}

func newFailingOperation(err error) func(context.Context) (string, error) {
	return func(context.Context) (string, error) { return "", err }
}

func TestDo(t *testing.T) {
	runWithFakeClock(t, "repeats marked errors, wrapped or not, and stops at another error", func(t *testing.T) {
		op := scriptedOperation{errs: []error{retry.MarkTransient(errReset), fmt.Errorf("reading: %w", retry.MarkTransient(errReset)), errRejected}}
		if _, err := retry.Do(t.Context(), op.run); !errors.Is(err, errRejected) || op.calls != 3 {
			t.Errorf("got %v after %d calls", err, op.calls)
		}
	})
	runWithFakeClock(t, "nested loops stop once, at the error's timeout", func(t *testing.T) {
		start := time.Now()
		_, err := retry.Do(t.Context(), func(ctx context.Context) (string, error) {
			return retry.Do(ctx, newFailingOperation(retry.MarkRetryable(time.Minute, errReset)))
		})
		if !errors.Is(err, errReset) || retry.IsTransient(err) || time.Since(start) != time.Minute {
			t.Errorf("got %v after %s", err, time.Since(start))
		}
	})
	runWithFakeClock(t, "obeys a delay, and then still retries an error with a short timeout", func(t *testing.T) {
		start := time.Now()
		op := scriptedOperation{errs: []error{retry.MarkRetryAfter(time.Minute, errReset), retry.MarkRetryable(time.Second, errReset)}}
		if _, err := retry.Do(t.Context(), op.run); err != nil || time.Since(start) < time.Minute {
			t.Errorf("got %v after %s", err, time.Since(start))
		}
	})
	runWithFakeClock(t, "a long delay does not extend the error's timeout", func(t *testing.T) {
		start := time.Now()
		if _, err := retry.Do(t.Context(), newFailingOperation(retry.MarkRetryAfter(time.Hour, retry.MarkRetryable(time.Second, errReset)))); err == nil || time.Since(start) != time.Second {
			t.Errorf("got %v after %s", err, time.Since(start))
		}
	})
	runWithFakeClock(t, "reports the last error even when the deadline falls inside an attempt", func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
		defer cancel()
		_, err := retry.Do(ctx, func(ctx context.Context) (string, error) {
			if time.Sleep(3 * time.Second); ctx.Err() != nil {
				return "", ctx.Err()
			}
			return "", retry.MarkTransient(errReset)
		})
		if !errors.Is(err, errReset) || !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v", err)
		}
	})
	runWithFakeClock(t, "reports both the deadline and the last error", func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
		defer cancel()
		if _, err := retry.Do(ctx, newFailingOperation(retry.MarkTransient(errReset))); !errors.Is(err, errReset) || !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v", err)
		}
	})
}

func TestWrite(t *testing.T) {
	for name, c := range map[string]struct {
		errs            []error
		committedAtRead int // 0 for never
		expected        string
		expectedErr     error
		writes, reads   int
	}{
		"a successful write needs no read":         {expected: "response", writes: 1},
		"a rejection needs no read":                {errs: []error{errRejected}, expectedErr: errRejected, writes: 1},
		"a conflict is repeated without a read":    {errs: []error{retry.MarkUncommitted(time.Second, errRejected)}, expected: "response", writes: 2},
		"a committed write is not repeated":        {errs: []error{retry.MarkTransient(errReset)}, committedAtRead: 1, expected: "read", writes: 1, reads: 1},
		"an uncommitted write is repeated":         {errs: []error{retry.MarkTransient(errReset)}, expected: "response", writes: 2, reads: 1},
		"a late commit overrides a rejected retry": {errs: []error{retry.MarkTransient(errReset), errRejected}, committedAtRead: 2, expected: "read", writes: 2, reads: 2},
	} {
		runWithFakeClock(t, name, func(t *testing.T) {
			write, reads := scriptedOperation{errs: c.errs}, 0
			got, err := retry.Write(t.Context(), write.run, func(context.Context) (string, bool, error) {
				reads++
				return "read", reads == c.committedAtRead, nil
			})
			if got != c.expected || !errors.Is(err, c.expectedErr) || write.calls != c.writes || reads != c.reads {
				t.Errorf("got %q, %v after %d writes and %d reads", got, err, write.calls, reads)
			}
		})
	}
	runWithFakeClock(t, "a write that cannot be confirmed is not repeated", func(t *testing.T) {
		write := scriptedOperation{errs: []error{retry.MarkTransient(errReset)}}
		_, err := retry.Write(t.Context(), write.run, func(context.Context) (string, bool, error) { return "", false, errRejected })
		if _, ok := errors.AsType[*retry.UnconfirmedError](err); !ok || write.calls != 1 {
			t.Errorf("got %v after %d writes", err, write.calls)
		}
	})
	runWithFakeClock(t, "an interrupted write is confirmed within seconds", func(t *testing.T) {
		ctx, interrupt := context.WithCancel(t.Context())
		start := time.Now()
		got, err := retry.Write(ctx, func(ctx context.Context) (string, error) {
			interrupt()
			<-ctx.Done()
			return "", ctx.Err()
		}, func(ctx context.Context) (string, bool, error) { return "read", ctx.Err() == nil, ctx.Err() })
		if got != "read" || err != nil || time.Since(start) > 5*time.Second {
			t.Errorf("got %q, %v after %s", got, err, time.Since(start))
		}
	})
	runWithFakeClock(t, "no write begins after an interrupt", func(t *testing.T) {
		ctx, interrupt := context.WithCancel(t.Context())
		interrupt()
		var write scriptedOperation
		if _, err := retry.Write(ctx, write.run, nil); !errors.Is(err, context.Canceled) || write.calls != 0 {
			t.Errorf("got %v after %d writes", err, write.calls)
		}
	})
}
