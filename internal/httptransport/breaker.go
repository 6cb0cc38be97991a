package httptransport

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http/httptrace"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tiphys-tf/tiphys/internal/concurrent"
	"github.com/tiphys-tf/tiphys/internal/retry"
)

// Outcome is what one attempt shows about the server.
type Outcome int

const (
	// Inconclusive is an error that no retry corrects and that the API did not send.
	Inconclusive Outcome = iota
	// Available is any response from the API itself, an error included.
	Available
	// Unavailable is a transient network error or a proxy's error page.
	Unavailable
)

// Timeouts sets how long a Breaker retries an outage. An apply uses its own
// timeout instead: see WithApplyTimeout.
type Timeouts struct {
	// FirstContact applies until the first response, while a wrong address is
	// the most likely cause.
	FirstContact time.Duration
	// FirstContactInApply replaces FirstContact in an apply that has no
	// configured timeout, where the server may just have been created.
	FirstContactInApply time.Duration
	// Outage applies after the first response, and covers a restart.
	Outage time.Duration
	// Unresponsive replaces Outage while the server sends nothing at all.
	Unresponsive time.Duration
	// Probe bounds one probe. It is also the delay before a pending attempt starts one.
	Probe time.Duration
	// Attempt ends an attempt that is still pending although probes succeed.
	Attempt time.Duration
}

// DefaultTimeouts returns the Timeouts that the user documentation states.
func DefaultTimeouts() Timeouts {
	return Timeouts{
		FirstContact:        20 * time.Second,
		FirstContactInApply: 50 * time.Second,
		Outage:              2 * time.Minute,
		Unresponsive:        36 * time.Second,
		Probe:               9 * time.Second,
		Attempt:             150 * time.Second, // above the time that argocd-server allows for rendering an application
	}
}

// BreakerConfig describes the server behind a Breaker.
type BreakerConfig struct {
	Timeouts Timeouts
	// Classify receives the result of each attempt and probe, nil included.
	Classify func(error) Outcome
	// Probe sends one cheap request, without the Breaker.
	Probe func(context.Context) error
	// UnresponsiveErr is returned for an attempt that got no response in time.
	// If it is nil, pending attempts are not monitored.
	UnresponsiveErr error
	// CloseConnections is called when the server is unresponsive. HTTP/2 would
	// otherwise send the retry over the same dead connection.
	CloseConnections func()
}

// Breaker is a circuit breaker for one server. All requests share the start time of
// an outage, so a run waits for it once and not once for each resource. When the
// outage exceeds a request's timeout, the breaker is open for that request: it
// is sent only if a probe succeeds, which closes the breaker.
type Breaker struct {
	config BreakerConfig
	// probeLock admits one request at a time to the half-open state.
	probeLock concurrent.Locks
	probes    concurrent.Cache[struct{}, bool]
	// closeCount counts the calls of CloseConnections.
	closeCount atomic.Int64

	mu           sync.Mutex
	lastResponse time.Time
	outage       outage
}

// outage is a series of failed attempts with no response between them.
type outage struct {
	start, lastFailure, nextProbe time.Time
	err                           error
}

// NewBreaker returns a closed Breaker.
func NewBreaker(config BreakerConfig) *Breaker { return &Breaker{config: config} }

// HasResponded reports whether the server has ever been Available.
func (b *Breaker) HasResponded() bool { return b.hasRespondedSince(time.Time{}) }

// Do runs attempt once, unless the breaker is open. It marks an Unavailable
// error for package retry; the error of an open breaker is final.
func (b *Breaker) Do(ctx context.Context, attempt func(context.Context) error) error {
	if err := b.checkOpen(ctx); err != nil && !b.probeWhileOpen(ctx) {
		return cmp.Or(ctx.Err(), err)
	}
	start := time.Now()
	var hasConnected atomic.Bool
	trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { hasConnected.Store(true) }}
	err := b.runMonitored(ctx, func(ctx context.Context) error { return attempt(httptrace.WithClientTrace(ctx, trace)) })
	if err != nil && ctx.Err() != nil || errors.Is(err, concurrent.ErrPanic) {
		return err
	}
	outcome := Unavailable
	if !b.isUnresponsive(err) {
		outcome = b.config.Classify(err)
	}
	if outcome == Available {
		b.recordResponse(ctx)
	}
	if outcome != Unavailable {
		return err
	}
	timeout := b.recordFailure(ctx, start, err)
	// If only this request fails, as when a proxy rejects its path, that is no outage to wait for.
	if requestTimeout := GetRetryTimeout(ctx, b.config.Timeouts.Outage); timeout > requestTimeout && hasConnected.Load() && b.probe(ctx) {
		timeout = requestTimeout
	}
	return MarkRetryable(timeout, !hasConnected.Load(), err)
}

func (b *Breaker) isUnresponsive(err error) bool {
	return err != nil && errors.Is(err, b.config.UnresponsiveErr)
}

// checkOpen returns the outage's error if it has lasted longer than ctx retries.
func (b *Breaker) checkOpen(ctx context.Context) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if time.Since(b.outage.lastFailure) > b.config.Timeouts.FirstContact+GetRetryAfter(b.outage.err) && time.Now().After(b.outage.nextProbe) {
		b.outage = outage{} // Nothing was sent for a while, so the outage may have ended unobserved.
	}
	if duration := time.Since(b.outage.start); b.outage.err != nil && duration >= b.getTimeout(ctx) {
		slog.DebugContext(ctx, "Circuit breaker open: a request is sent only after a successful probe", "outage_duration", duration)
		return retry.MarkRetryable(0, fmt.Errorf("%w (unavailable for %s)", b.outage.err, duration.Round(time.Second)))
	}
	return nil
}

// getTimeout returns how long ctx retries the current outage. The caller has locked mu.
func (b *Breaker) getTimeout(ctx context.Context) time.Duration {
	apply, isApply := getApplyTimeout(ctx)
	isFirstContact := b.lastResponse.IsZero() && GetRetryAfter(b.outage.err) == 0
	switch {
	case isApply && isFirstContact && !apply.isConfigured:
		return b.config.Timeouts.FirstContactInApply
	case isApply:
		return apply.duration
	case isFirstContact:
		return b.config.Timeouts.FirstContact
	case b.isUnresponsive(b.outage.err):
		return b.config.Timeouts.Unresponsive
	}
	return b.config.Timeouts.Outage
}

// recordFailure returns how long ctx retries err.
func (b *Breaker) recordFailure(ctx context.Context, start time.Time, err error) time.Duration {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.outage.err == nil {
		slog.DebugContext(ctx, "Circuit breaker detected an outage")
		b.outage.start = start
		if b.lastResponse.After(start) {
			b.outage.start = b.lastResponse
		}
	}
	b.outage.err, b.outage.lastFailure = err, time.Now()
	return b.getTimeout(ctx)
}

func (b *Breaker) recordResponse(ctx context.Context) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.outage.err != nil {
		slog.DebugContext(ctx, "Circuit breaker closed: the server is available", "outage_duration", time.Since(b.outage.start))
	}
	b.lastResponse, b.outage = time.Now(), outage{}
}

func (b *Breaker) hasRespondedSince(since time.Time) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.lastResponse.After(since)
}
