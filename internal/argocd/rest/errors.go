package rest

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc/codes"

	"github.com/tiphys-tf/tiphys/internal/argocd"
	"github.com/tiphys-tf/tiphys/internal/httptransport"
	"github.com/tiphys-tf/tiphys/internal/redact"
	"github.com/tiphys-tf/tiphys/internal/retry"
)

// APIError is an error response from Argo CD itself, and not from a proxy or gateway.
type APIError struct {
	Code    codes.Code
	Message string
	// unredactedMessage is Message before redaction. It is only for matching.
	unredactedMessage string
}

func (e *APIError) Error() string { return "Argo CD responded: " + e.Message }

func isAPIError(err error) bool { return errors.As(err, new(*APIError)) }

// isAPIResponse reports whether the request that returned err got any response from Argo CD.
func isAPIResponse(err error) bool { return err == nil || isAPIError(err) }

func hasCode(err error, expectedCodes ...codes.Code) bool {
	apiErr, ok := errors.AsType[*APIError](err)
	return ok && slices.Contains(expectedCodes, apiErr.Code)
}

// matchesAPIError reports whether err is an APIError with code whose message contains
// one of phrases. It is for errors that share a code and differ only in their text.
func matchesAPIError(err error, code codes.Code, phrases ...string) bool {
	apiErr, ok := errors.AsType[*APIError](err)
	return ok && apiErr.Code == code &&
		slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(apiErr.unredactedMessage, phrase) })
}

// isSessionError reports a rejected token. A repository or cluster that rejects
// Argo CD's credentials causes the same code.
func isSessionError(err error) bool {
	return matchesAPIError(err, codes.Unauthenticated, "invalid session", "no session")
}

// specDiffersMessage is in the error of a create if a different object of that name exists.
const specDiffersMessage = "spec is different"

// existenceCheckMessage is in the error of a create if the server cannot read the existing object of that name.
const existenceCheckMessage = "unable to check existing"

// translateNotFound is for the endpoints whose 404 proves absence.
func translateNotFound(err error) error {
	if hasCode(err, codes.NotFound) {
		return argocd.ErrNotFound
	}
	return err
}

const maxErrorBodySize = 1 << 20

// parseErrorResponse returns the error for a status other than 200.
func (c *Client) parseErrorResponse(ctx context.Context, response *http.Response, secrets []string) error {
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxErrorBodySize)) // A truncated body fails to parse below.
	var status struct {
		Code    uint32 `json:"code"`
		Message string `json:"message"`
	}
	// Other gateways use the same shape, with the bare status text, for a missing route.
	if json.Unmarshal(body, &status) != nil || status.Code == 0 || status.Code > uint32(codes.Unauthenticated) ||
		status.Message == "" || status.Message == http.StatusText(response.StatusCode) {
		return c.newUnexpectedResponseError(response, body)
	}
	apiErr := &APIError{Code: codes.Code(status.Code), Message: redact.NewMasker(secrets).Replace(status.Message), unredactedMessage: status.Message}
	return markRetryable(ctx, apiErr, response.Header)
}

func markRetryable(ctx context.Context, apiErr *APIError, header http.Header) error {
	switch {
	case hasCode(apiErr, codes.Unavailable, codes.ResourceExhausted, codes.DeadlineExceeded, codes.Canceled),
		// The server's request to Kubernetes got no response, or failed in etcd.
		matchesAPIError(apiErr, codes.Unknown, "/apis/argoproj.io/", "etcdserver: leader", "etcdserver: request timed out"):
		timeout := httptransport.GetRetryTimeout(ctx, time.Minute)
		return httptransport.MarkRetryable(timeout, false, httptransport.AttachRetryAfter(header, apiErr))
	case apiErr.Code == codes.Internal: // Both permanent errors and transient Kubernetes errors have this code.
		return retry.MarkRetryable(3*time.Second, apiErr)
	default:
		return apiErr
	}
}

// markConflict marks a resourceVersion conflict for retry.
func markConflict(err error) error {
	if hasCode(err, codes.Aborted) {
		return retry.MarkUncommitted(30*time.Second, err)
	}
	return err
}

// listSecrets returns the client's credentials, which no error may contain.
func (c *Client) listSecrets(token string) []string {
	secrets := []string{token, c.config.Password}
	for name, values := range c.config.Header {
		if name != "User-Agent" && name != "Host" {
			secrets = append(secrets, values...)
		}
	}
	return secrets
}
