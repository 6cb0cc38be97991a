package kube

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tiphys-tf/tiphys/internal/httptransport"
	"github.com/tiphys-tf/tiphys/internal/retry"
)

// clientTimeouts contains every timeout of a Client.
type clientTimeouts struct {
	breaker httptransport.Timeouts
	// readIdle and writeIdle bound the time without data within one request. A
	// write may wait 30 seconds for an admission webhook.
	readIdle, writeIdle time.Duration
	// serverError is how long the API server's own transient errors are retried,
	// and ambiguousError those that may be permanent.
	serverError, ambiguousError time.Duration
}

func newDefaultTimeouts() clientTimeouts {
	return clientTimeouts{
		breaker:  httptransport.DefaultTimeouts(),
		readIdle: 20 * time.Second, writeIdle: 36 * time.Second,
		serverError: 35 * time.Second, ambiguousError: 5 * time.Second,
	}
}

// sendWithBreakers sends one request through the circuit breakers, and marks a transient
// error for package retry.
func (c *Client) sendWithBreakers(ctx context.Context, r request) (result bufferedResponse, err error) {
	send := func(ctx context.Context) error {
		return c.breaker.Do(ctx, func(ctx context.Context) (err error) {
			result, err = c.sendOnce(ctx, r)
			if GetStatusCode(err) == http.StatusUnauthorized && c.config.ExecProvider != nil {
				result, err = c.sendOnce(ctx, r) // client-go has run the credential plugin again.
			}
			return c.markServerError(ctx, r, err)
		})
	}
	if apiVersion := parseGroupVersion(r.path); apiVersion != "" {
		err = c.getGroupBreaker(apiVersion).Do(ctx, send)
	} else {
		err = send(ctx)
	}
	return result, err
}

// parseGroupVersion returns "apps/v1" for a path under /apis/apps/v1, and otherwise "".
func parseGroupVersion(path string) string {
	segments := strings.SplitN(path, "/", 5)
	if len(segments) < 4 || segments[1] != "apis" {
		return ""
	}
	return segments[2] + "/" + segments[3]
}

func (c *Client) newProbe(path string) func(context.Context) error {
	return func(ctx context.Context) error {
		_, err := c.sendOnce(ctx, request{method: http.MethodGet, path: path})
		return err
	}
}

func (c *Client) newServerBreaker(closeConnections func()) *httptransport.Breaker {
	return httptransport.NewBreaker(httptransport.BreakerConfig{
		Timeouts:         c.timeouts.breaker,
		Classify:         classifyForServer,
		Probe:            c.newProbe("/version"),
		UnresponsiveErr:  &ConnectionError{Host: c.host, Err: errNoResponse},
		CloseConnections: closeConnections,
	})
}

// getGroupBreaker returns the breaker of one API version. An aggregated API has
// its own server, whose outage must not fail the requests for other kinds.
func (c *Client) getGroupBreaker(apiVersion string) *httptransport.Breaker {
	c.groupBreakersMu.Lock()
	defer c.groupBreakersMu.Unlock()
	if breaker := c.groupBreakers[apiVersion]; breaker != nil {
		return breaker
	}
	timeouts := c.timeouts.breaker
	timeouts.Outage = c.timeouts.serverError
	c.groupBreakers[apiVersion] = httptransport.NewBreaker(httptransport.BreakerConfig{
		Timeouts: timeouts,
		Classify: classifyForGroup,
		Probe:    c.newProbe("/apis/" + apiVersion),
	})
	return c.groupBreakers[apiVersion]
}

func classifyForServer(err error) httptransport.Outcome {
	if connection, ok := errors.AsType[*ConnectionError](err); ok {
		if httptransport.ClassifyNetworkError(connection.Err) == httptransport.CauseTransient {
			return httptransport.Unavailable
		}
		return httptransport.Inconclusive
	}
	response, isResponseError := errors.AsType[*ResponseError](err)
	switch {
	case err == nil, isErrorType[*StatusError](err), isErrorType[*groupUnavailableError](err), isResponseError && response.isFromAPIServer:
		return httptransport.Available
	case isResponseError && isTransientStatus(response.Code):
		return httptransport.Unavailable
	}
	return httptransport.Inconclusive
}

func classifyForGroup(err error) httptransport.Outcome {
	switch {
	case isErrorType[*groupUnavailableError](err):
		return httptransport.Unavailable
	case classifyForServer(err) == httptransport.Available:
		return httptransport.Available
	}
	return httptransport.Inconclusive
}

func isTransientStatus(code int) bool {
	return code == http.StatusRequestTimeout || code >= http.StatusInternalServerError && code != http.StatusNotImplemented
}

// markServerError marks the transient errors that are not an outage of the server.
func (c *Client) markServerError(ctx context.Context, r request, err error) error {
	code, timeout, isUncommitted := GetStatusCode(err), c.timeouts.serverError, false
	status, isStatus := errors.AsType[*StatusError](err)
	switch {
	case code == http.StatusTooManyRequests, isStatus && isQuotaRace(r, status):
		isUncommitted = true
	case !isTransientStatus(code), isStatus && isRejectedBody(status):
		return err
	case isStatus && status.Reason == metav1.StatusReasonUnknown && !strings.HasPrefix(status.Message, "etcdserver:"):
		// Any Go error becomes a 500 without a reason: see apiserver's responsewriters/status.go.
		timeout = c.timeouts.ambiguousError
	}
	return httptransport.MarkRetryable(httptransport.GetRetryTimeout(ctx, timeout), isUncommitted, err)
}

// isQuotaRace reports a write that admission rejected because a ResourceQuota's
// status was stale: see apiserver's admission/plugin/resourcequota/controller.go.
func isQuotaRace(r request, status *StatusError) bool {
	if status.Reason == metav1.StatusReasonForbidden {
		return strings.Contains(status.Message, "status unknown for quota")
	}
	return status.Reason == metav1.StatusReasonConflict && status.Details != nil &&
		strings.HasSuffix(status.Details.Kind, "resourcequotas") && !strings.Contains(r.path, "/"+status.Details.Kind+"/")
}

// isRejectedBody reports a 500 that the same request body always causes.
func isRejectedBody(status *StatusError) bool {
	return status.Reason == metav1.StatusReasonUnknown && slices.ContainsFunc(
		[]string{"failed to create typed", "too large", "larger than max"},
		func(phrase string) bool { return strings.Contains(status.Message, phrase) })
}

// newMalformedResponseError reports a 200 that contains no Kubernetes document. It is retried only
// briefly, but a write that gets it may be committed.
func (c *Client) newMalformedResponseError(path string) error {
	return retry.MarkRetryable(c.timeouts.ambiguousError, &ResponseError{Code: http.StatusOK, Path: path})
}
