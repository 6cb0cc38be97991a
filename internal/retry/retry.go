package retry

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/cenkalti/backoff/v7"
)

// gracePeriod is how long a write, and then the read that confirms it, may continue after an
// interrupt or a deadline.
const gracePeriod = 3 * time.Second

// Do calls operation until it succeeds, returns a permanent error or ctx ends, and returns its
// last result. The error is never transient.
func Do[T any](ctx context.Context, operation func(context.Context) (T, error)) (T, error) {
	delays := backoff.ExponentialBackOff{
		InitialInterval:     40 * time.Millisecond,
		RandomizationFactor: 0.5,
		Multiplier:          1.8,
		MaxInterval:         2 * time.Second,
	}
	// Each timeout has its own start time, so that an outage does not consume the short timeout of a
	// later error, such as a stale cache.
	firstFailures := map[time.Duration]time.Time{}
	var lastErr error
	newContextError := func() error { return markPermanent(fmt.Errorf("%w; the last error was: %w", ctx.Err(), lastErr)) }
	for attempt := 1; ; attempt++ {
		result, err := operation(ctx)
		mark := getMark(err)
		if mark.timeout == 0 {
			if lastErr != nil && ctx.Err() != nil && errors.Is(err, ctx.Err()) && !errors.As(err, new(*UnconfirmedError)) {
				return result, newContextError() // The previous error explains more than the canceled attempt.
			}
			return result, err
		}
		lastErr = err
		if firstFailures[mark.timeout].IsZero() {
			firstFailures[mark.timeout] = time.Now()
		}
		remaining := mark.timeout - time.Since(firstFailures[mark.timeout])
		if remaining <= 0 {
			return result, markPermanent(err)
		}
		delay := min(remaining, max(mark.delay, delays.NextBackOff()))
		// The log omits err, which may quote a response body that only the caller can mask.
		slog.DebugContext(ctx, "Retrying after a transient error", "attempt", attempt, "delay", delay, "remaining_timeout", remaining)
		select {
		case <-time.After(delay):
		case <-ctx.Done():
			return result, newContextError()
		}
	}
}

// Write calls write until it succeeds or returns a permanent error. After a
// transient error it repeats write only if isCommitted returns false. Otherwise
// the first result of isCommitted replaces the lost response.
//
// A write that is in progress when ctx ends has gracePeriod to finish or be
// confirmed, so that the caller can record it.
func Write[T any](
	ctx context.Context,
	write func(context.Context) (T, error),
	isCommitted func(context.Context) (T, bool, error),
) (T, error) {
	// isUnconfirmed is never reset: an attempt that timed out may be committed later, and make the next one fail.
	isUnconfirmed := false
	return Do(ctx, func(ctx context.Context) (T, error) {
		var zero T
		if err := ctx.Err(); err != nil {
			return zero, err
		}
		writeCtx, stop := withGracePeriod(ctx)
		defer stop()
		result, err := write(writeCtx)
		isUnconfirmed = isUnconfirmed || IsTransient(err) && !getMark(err).isUncommitted || writeCtx.Err() != nil
		if err == nil || !isUnconfirmed {
			return result, err
		}

		readCtx, stop := withGracePeriod(ctx)
		defer stop()
		var committed bool
		result, readErr := Do(readCtx, func(ctx context.Context) (result T, err error) {
			result, committed, err = isCommitted(ctx)
			return result, err
		})
		switch {
		case committed:
			return result, readErr
		case readErr != nil:
			return zero, &UnconfirmedError{Write: markPermanent(err), Read: readErr}
		}
		return zero, err
	})
}

// UnconfirmedError reports a write that may or may not have been committed.
type UnconfirmedError struct{ Write, Read error }

func (e *UnconfirmedError) Error() string {
	if errors.Is(e.Write, e.Read) {
		return fmt.Sprintf("%v; whether the change was made is not known", e.Write)
	}
	return fmt.Sprintf("%v; whether the change was made is not known: %v", e.Write, e.Read)
}

// Unwrap returns the write's error.
func (e *UnconfirmedError) Unwrap() error { return e.Write }

// withGracePeriod returns a context that ends gracePeriod after ctx does.
func withGracePeriod(ctx context.Context) (context.Context, func()) {
	extended, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(gracePeriod, cancel) })
	return extended, func() {
		stop()
		cancel()
	}
}
