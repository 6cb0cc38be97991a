package httptransport

import (
	"context"
	"time"
)

type applyTimeoutKey struct{}

type applyTimeout struct {
	duration     time.Duration
	isConfigured bool
}

// WithApplyTimeout marks the requests of ctx as part of a create, update, delete
// or action, which retries an outage for timeout. isConfigured is true if the
// user set timeout. Other requests have shorter timeouts, so that a plan fails early.
func WithApplyTimeout(ctx context.Context, timeout time.Duration, isConfigured bool) context.Context {
	return context.WithValue(ctx, applyTimeoutKey{}, applyTimeout{duration: timeout, isConfigured: isConfigured})
}

func getApplyTimeout(ctx context.Context) (applyTimeout, bool) {
	timeout, isApply := ctx.Value(applyTimeoutKey{}).(applyTimeout)
	return timeout, isApply
}

// GetRetryTimeout returns how long to retry an error that may also be
// permanent: the apply timeout if the user configured a longer one, else fallback.
func GetRetryTimeout(ctx context.Context, fallback time.Duration) time.Duration {
	if timeout, _ := getApplyTimeout(ctx); timeout.isConfigured {
		return max(timeout.duration, fallback)
	}
	return fallback
}
