package httptransport

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/tiphys-tf/tiphys/internal/concurrent"
	"github.com/tiphys-tf/tiphys/internal/retry"
)

// Cause is the reason why a request got no HTTP response.
type Cause int

// Every cause but CauseTransient is permanent: no retry corrects it.
const (
	// CauseTransient covers DNS failures, refused and reset connections, and timeouts.
	CauseTransient Cause = iota
	CauseHostnameMismatch
	CauseUntrustedCertificate
	CauseClientCertificateRejected
	CauseServerWithoutTLS
	CauseServerRequiresTLS
	CauseServerRequiresHTTP2
	CauseProxyAuthentication
	CauseCredentialPlugin
	// CausePanic is an error from concurrent.CatchPanic.
	CausePanic
)

// ClassifyNetworkError returns the Cause of an error from an http.RoundTripper.
func ClassifyNetworkError(err error) Cause {
	if errors.Is(err, concurrent.ErrPanic) {
		return CausePanic
	}
	if _, ok := errors.AsType[x509.HostnameError](err); ok {
		return CauseHostnameMismatch
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return CauseUntrustedCertificate
	}
	if _, ok := errors.AsType[tls.RecordHeaderError](err); ok || errors.Is(err, http.ErrSchemeMismatch) {
		return CauseServerWithoutTLS
	}
	// crypto/tls, net/http and client-go report the remaining causes as text only.
	text := StripURL(err).Error()
	operation, _ := errors.AsType[*net.OpError](err)
	switch {
	case strings.Contains(text, `malformed HTTP response "\x15\x03`): // a TLS alert record
		return CauseServerRequiresTLS
	case strings.Contains(text, `malformed HTTP response "\x00\x00`), strings.Contains(text, "no application protocol"):
		return CauseServerRequiresHTTP2
	case operation != nil && operation.Op == "remote error" && strings.Contains(text, "certificate"):
		return CauseClientCertificateRejected
	case text == http.StatusText(http.StatusProxyAuthRequired):
		return CauseProxyAuthentication
	case strings.HasPrefix(text, "getting credentials:"):
		return CauseCredentialPlugin
	}
	return CauseTransient
}

// StripURL removes the request URL that net/http adds to its errors, because
// a path or a query may contain a password.
func StripURL(err error) error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		return wrapped.Err
	}
	return err
}

type retryAfterError struct {
	error
	delay time.Duration
}

func (e *retryAfterError) Unwrap() error { return e.error }

// AttachRetryAfter records in err the delay that header's Retry-After asks for, if any.
func AttachRetryAfter(header http.Header, err error) error {
	value := header.Get("Retry-After")
	seconds, _ := strconv.ParseUint(value, 10, 16) // Any other text means no delay.
	delay := time.Duration(seconds) * time.Second
	if date, dateErr := http.ParseTime(value); dateErr == nil {
		delay = time.Until(date)
	}
	if delay <= 0 {
		return err
	}
	return &retryAfterError{error: err, delay: delay}
}

// GetRetryAfter returns the delay that AttachRetryAfter recorded in err, or 0.
func GetRetryAfter(err error) time.Duration {
	if delayed, ok := errors.AsType[*retryAfterError](err); ok {
		return delayed.delay
	}
	return 0
}

// MarkRetryable marks err for package retry, with its Retry-After delay.
// isUncommitted is true if the server certainly did not act on the request.
func MarkRetryable(timeout time.Duration, isUncommitted bool, err error) error {
	mark := retry.MarkRetryable
	if isUncommitted {
		mark = retry.MarkUncommitted
	}
	return retry.MarkRetryAfter(GetRetryAfter(err), mark(timeout, err))
}
