package httptransport

import (
	"context"
	"math"
	"time"

	"github.com/tiphys-tf/tiphys/internal/concurrent"
)

// probeCooldownFactor scales a failed probe's duration to the time in which an
// open breaker sends no other. Probes that time out then cost a run at most a
// third of its time, and those that fail at once precede every request.
const probeCooldownFactor = 2

// probeWhileOpen is the half-open state. It reports whether the breaker closed.
func (b *Breaker) probeWhileOpen(ctx context.Context) bool {
	start := time.Now()
	unlock, err := b.probeLock.Lock(ctx, "")
	if err != nil {
		return false
	}
	defer unlock()
	b.mu.Lock()
	isClosed, isCoolingDown := b.outage.err == nil, start.Before(b.outage.nextProbe)
	b.mu.Unlock()
	return isClosed || !isCoolingDown && b.probe(ctx)
}

// probe reports whether the server is Available. Concurrent callers share a request.
func (b *Breaker) probe(ctx context.Context) bool {
	isAvailable, _ := b.probes.GetFresh(ctx, struct{}{}, func(ctx context.Context) (bool, error) { // Only the end of ctx is an error.
		start := time.Now()
		probeCtx, cancel := context.WithTimeout(ctx, b.config.Timeouts.Probe)
		defer cancel()
		if b.config.Classify(b.config.Probe(probeCtx)) == Available {
			b.recordResponse(ctx)
			return true, nil
		}
		b.mu.Lock()
		defer b.mu.Unlock()
		b.outage.lastFailure = time.Now()
		if next := time.Now().Add(probeCooldownFactor * time.Since(start)); next.After(b.outage.nextProbe) {
			b.outage.nextProbe = next
		}
		return false, nil
	})
	return isAvailable
}

// runMonitored runs attempt, and cancels it when the server stops responding.
// A slow attempt continues while probes succeed: a validation or an admission
// webhook may take long.
func (b *Breaker) runMonitored(ctx context.Context, attempt func(context.Context) error) error {
	if b.config.UnresponsiveErr == nil {
		return attempt(ctx)
	}
	attemptCtx, cancel := context.WithTimeoutCause(ctx, b.config.Timeouts.Attempt, b.config.UnresponsiveErr)
	defer cancel()
	attemptCtx, cancelWithCause := context.WithCancelCause(attemptCtx)
	defer cancelWithCause(nil)
	monitor := time.AfterFunc(math.MaxInt64, func() {
		cancelWithCause(concurrent.CatchPanic(func() error { return b.waitUntilUnresponsive(attemptCtx) }))
	})
	defer monitor.Stop()

	closeCount := b.closeCount.Load()
	err := attempt(OnConnect(attemptCtx, func() { monitor.Reset(b.config.Timeouts.Probe) }))
	switch {
	case err == nil || ctx.Err() != nil:
		return err
	case attemptCtx.Err() != nil:
		return context.Cause(attemptCtx)
	case b.closeCount.Load() > closeCount && b.config.Classify(err) == Unavailable:
		return b.config.UnresponsiveErr // "use of closed network connection" would hide the cause.
	}
	return err
}

// waitUntilUnresponsive returns when neither a probe nor any other request got
// a response for twice Timeouts.Probe, or when ctx ends.
func (b *Breaker) waitUntilUnresponsive(ctx context.Context) error {
	for {
		since := time.Now().Add(-b.config.Timeouts.Probe)
		roundCtx, cancel := context.WithTimeout(ctx, b.config.Timeouts.Probe)
		if !b.hasRespondedSince(since) {
			b.probe(roundCtx)
		}
		<-roundCtx.Done()
		cancel()
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if !b.hasRespondedSince(since) {
			b.closeCount.Add(1)
			b.config.CloseConnections()
			return b.config.UnresponsiveErr
		}
	}
}
