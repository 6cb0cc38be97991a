package kube

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tiphys-tf/tiphys/internal/httptransport"
)

// These errors are matched with errors.Is. Each represents a response of
// the API server itself, never that of a proxy.
var (
	// ErrNotFound reports an object that is proved not to exist.
	ErrNotFound = errors.New("not found")
	// ErrExists reports a create of an object that already exists.
	ErrExists = errors.New("already exists")
	// ErrConflict reports a stale resourceVersion, a failed precondition, or a
	// field that another manager owns.
	ErrConflict = errors.New("conflict")
	// ErrForbidden reports a rejection by RBAC or by admission control.
	ErrForbidden = errors.New("forbidden")
	// ErrInvalid reports an object that fails validation.
	ErrInvalid = errors.New("invalid")

	errResponseTooLarge = errors.New("the response is too large")
	errNoResponse       = errors.New("the server does not respond")
)

// StatusError is an error response of the API server. Details.Causes names the fields.
type StatusError struct {
	metav1.Status
}

func (e *StatusError) Error() string {
	if e.Code == http.StatusUnauthorized {
		return "the cluster rejected the credentials (401 Unauthorized): check the token, client certificate or exec command, and that it has not expired"
	}
	if e.Message == "" {
		return fmt.Sprintf("the cluster responded with %d %s", e.Code, e.Reason)
	}
	return e.Message
}

// Is maps the status to this package's errors.
func (e *StatusError) Is(target error) bool {
	if e.Reason == metav1.StatusReasonNotFound {
		// Without a name, it is the route that is missing and not the object.
		return target == ErrNotFound && e.Details != nil && e.Details.Name != ""
	}
	return target == map[metav1.StatusReason]error{
		metav1.StatusReasonAlreadyExists: ErrExists,
		metav1.StatusReasonConflict:      ErrConflict,
		metav1.StatusReasonForbidden:     ErrForbidden,
		metav1.StatusReasonInvalid:       ErrInvalid,
	}[e.Reason]
}

// Causes returns the fields that the server rejected.
func (e *StatusError) Causes() []metav1.StatusCause {
	if e.Details == nil {
		return nil
	}
	return e.Details.Causes
}

// ResponseError is a response that is not a Kubernetes object or Status.
type ResponseError struct {
	Code int
	Path string
	// isFromAPIServer marks one of the API server's own plain-text responses.
	isFromAPIServer bool
}

func (e *ResponseError) Error() string {
	if e.Code == http.StatusTooManyRequests { // The API server sheds load in plain text.
		return "the cluster is overloaded (429 Too Many Requests): try again later, or with a lower -parallelism"
	}
	if e.isFromAPIServer {
		return fmt.Sprintf("the API server responded to %s with %d %s", e.Path, e.Code, http.StatusText(e.Code))
	}
	return fmt.Sprintf("the response to %s (%d %s) is not a Kubernetes API response: check host and any proxy in front of the cluster",
		e.Path, e.Code, http.StatusText(e.Code))
}

// groupUnavailableError is the API server's 503 for one API version.
type groupUnavailableError struct {
	apiVersion string
	err        error
}

func (e *groupUnavailableError) Error() string {
	group, version, _ := strings.Cut(e.apiVersion, "/")
	return fmt.Sprintf("the API %s is unavailable (%v): check the APIService %s.%s and the service behind it", e.apiVersion, e.err, version, group)
}

func (e *groupUnavailableError) Unwrap() error { return e.err }

// ConnectionError is a request that got no complete response.
type ConnectionError struct {
	Host string
	Err  error
}

func (e *ConnectionError) Error() string {
	remedy := map[httptransport.Cause]string{
		httptransport.CauseHostnameMismatch:          "; check host, or set tls_server_name",
		httptransport.CauseUntrustedCertificate:      "; set cluster_ca_certificate to the cluster's CA",
		httptransport.CauseClientCertificateRejected: "; check client_certificate and client_key",
		httptransport.CauseServerWithoutTLS:          "; the server does not use TLS, so check host",
		httptransport.CauseServerRequiresTLS:         "; the server requires TLS, so start host with https://",
		httptransport.CauseProxyAuthentication:       "; check the user and password in proxy_url or HTTPS_PROXY",
	}[httptransport.ClassifyNetworkError(e.Err)]
	return fmt.Sprintf("cannot reach the cluster at %s: %v%s", e.Host, e.Err, remedy)
}

func (e *ConnectionError) Unwrap() error { return e.Err }

// GetStatusCode returns the HTTP status code in err, from the API server or a proxy, or 0.
func GetStatusCode(err error) int {
	if status, ok := errors.AsType[*StatusError](err); ok {
		return int(status.Code)
	}
	if response, ok := errors.AsType[*ResponseError](err); ok {
		return response.Code
	}
	return 0
}

// IsOutcomeUnknown reports whether a write that failed with err may have been committed.
func IsOutcomeUnknown(err error) bool {
	return !isErrorType[*StatusError](err) || GetStatusCode(err) >= http.StatusInternalServerError
}

// parseErrorResponse returns the error for a response with a status of 300 or above.
func parseErrorResponse(response *http.Response, path string) error {
	// The API server sets Audit-Id on every response: see apiserver's endpoints/filters/audit_init.go.
	isFromAPIServer := response.Header.Get("Audit-Id") != ""
	var err error = &ResponseError{Code: response.StatusCode, Path: path, isFromAPIServer: isFromAPIServer}
	var status metav1.Status
	if json.NewDecoder(io.LimitReader(response.Body, maxResponseBytes)).Decode(&status) == nil && status.Kind == "Status" {
		err = &StatusError{Status: status}
	}
	if apiVersion := parseGroupVersion(path); apiVersion != "" && isFromAPIServer && response.StatusCode == http.StatusServiceUnavailable {
		err = &groupUnavailableError{apiVersion: apiVersion, err: err}
	}
	return httptransport.AttachRetryAfter(response.Header, err)
}

func isErrorType[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}
