package rest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"syscall"
	"time"

	"github.com/tiphys-tf/tiphys/internal/concurrent"
	"github.com/tiphys-tf/tiphys/internal/httptransport"
)

// unreachableError is a transient network or proxy error, with no response from argocd-server.
type unreachableError struct{ error }

func (e *unreachableError) Unwrap() error { return e.error }

func classifyOutcome(err error) httptransport.Outcome {
	if _, ok := errors.AsType[*unreachableError](err); ok {
		return httptransport.Unavailable
	}
	if isAPIResponse(err) {
		return httptransport.Available
	}
	return httptransport.Inconclusive
}

const (
	adviceTLS       = "the server expects TLS: remove plain_text = true"
	advicePlainText = "the server does not speak TLS: set plain_text = true to connect without encryption"
	adviceGRPC      = "this address serves only gRPC, and the provider uses Argo CD's REST API: " +
		"set server_addr to the address of the web UI, or use port_forward or core"
	adviceRoute = "check server_addr, set grpc_web_root_path if Argo CD is served under a path, " +
		"and check that the ingress routes the REST API under /api, not only gRPC"
)

// translateNetworkError adds the cause and remedy to the error of a
// request without a complete response.
func (c *Client) translateNetworkError(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	err = httptransport.StripURL(err)
	if tunnel, ok := errors.AsType[*TunnelError](err); ok {
		err = fmt.Errorf("cannot open a tunnel to Argo CD: %w", err)
		if tunnel.IsPermanent {
			return err
		}
		return &unreachableError{error: err}
	}
	if errors.Is(err, concurrent.ErrPanic) {
		return err
	}
	if remedy := c.findRemedy(ctx, err); remedy != "" {
		return fmt.Errorf("cannot connect to Argo CD at %s: %w; %s", c.config.Label, err, remedy)
	}
	return &unreachableError{error: fmt.Errorf("cannot reach Argo CD at %s: %w", c.config.Label, err)}
}

// TunnelError is the error of Config.Dial. It does not unwrap, because a TLS error in Err is about the
// Kubernetes API server and not about Argo CD.
type TunnelError struct {
	Err error
	// IsPermanent is true if the error must not be retried.
	IsPermanent bool
}

func (e *TunnelError) Error() string { return e.Err.Error() }

// findRemedy names the setting that would correct err, or returns "" if err is transient.
func (c *Client) findRemedy(ctx context.Context, err error) string {
	switch cause := httptransport.ClassifyNetworkError(err); {
	case cause == httptransport.CauseHostnameMismatch:
		return "set server_addr to a name in the certificate, or insecure = true to skip the check"
	case cause == httptransport.CauseUntrustedCertificate:
		return "set cert_file to the certificate of the authority that signed the server's, or insecure = true to skip the check"
	case c.breaker.HasResponded(): // The settings have worked, so they are not the cause.
		return ""
	case cause == httptransport.CauseServerRequiresTLS:
		return adviceTLS
	case cause == httptransport.CauseServerRequiresHTTP2:
		return adviceGRPC
	case cause == httptransport.CauseClientCertificateRejected:
		return "the server requires a client certificate that it trusts: set client_cert_file and client_cert_key"
	case cause == httptransport.CauseProxyAuthentication:
		return "check the user and password in HTTPS_PROXY"
	case cause == httptransport.CauseServerWithoutTLS,
		(errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET)) && c.probeWithoutTLS(ctx):
		return advicePlainText
	}
	return ""
}

// probeWithoutTLS reports whether the server responds to plain HTTP. argocd-server without TLS closes
// the connection during a handshake. The request has neither the token nor the user's headers.
func (c *Client) probeWithoutTLS(ctx context.Context) bool {
	if c.config.URL.Scheme != "https" || c.config.URL.Port() == "" {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	probeURL := c.config.URL.JoinPath(versionPath)
	probeURL.Scheme = "http"
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, probeURL.String(), nil)
	if err != nil {
		return false
	}
	response, err := c.http.Do(req)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode == http.StatusOK
}

// statusIncompatibleProtocol is an AWS load balancer's response to REST on a gRPC target group.
const statusIncompatibleProtocol = 464

// newUnexpectedResponseError describes a response that is not from Argo CD's API. It never quotes
// body, which may echo the request.
func (c *Client) newUnexpectedResponseError(response *http.Response, body []byte) error {
	status := response.StatusCode
	newError := func(advice string) error {
		description := strings.TrimSpace(fmt.Sprintf("%d %s", status, http.StatusText(status)))
		if len(body) == 0 {
			description += " with no body"
		}
		return fmt.Errorf("%s returned %s, which is not a response of Argo CD's API; %s", c.config.Label, description, advice)
	}
	location, _ := response.Location() // nil when there is none
	isPlainText := c.config.URL.Scheme == "http"
	switch {
	case status == statusIncompatibleProtocol, status == http.StatusUnsupportedMediaType,
		status == http.StatusHTTPVersionNotSupported, strings.HasPrefix(response.Header.Get("Content-Type"), "application/grpc"):
		return newError(adviceGRPC)
	case isPlainText && status == http.StatusBadRequest && bytes.Contains(body, []byte("HTTPS")),
		isPlainText && location != nil && location.Scheme == "https" && location.Hostname() == c.config.URL.Hostname():
		return newError(adviceTLS)
	case location != nil:
		return newError(fmt.Sprintf("the redirect to %s://%s is not followed, so that no credential is sent there: set server_addr "+
			"to Argo CD's own address, or headers to the values that an authenticating proxy requires", location.Scheme, location.Host))
	case status == http.StatusUnauthorized, status == http.StatusForbidden, status == http.StatusProxyAuthRequired:
		return newError("a proxy rejected the request: set its credentials in headers or client_cert_file")
	case status == http.StatusTooManyRequests:
		return httptransport.AttachRetryAfter(response.Header, &unreachableError{newError("a proxy limits the request rate: lower -parallelism")})
	case status >= http.StatusInternalServerError, status == http.StatusRequestTimeout:
		return httptransport.AttachRetryAfter(response.Header,
			&unreachableError{newError("check that argocd-server is running, and that the ingress routes the REST API, not only gRPC")})
	case status == http.StatusNotFound, status < http.StatusMultipleChoices: // also seen while an ingress reloads
		return &unreachableError{error: newError(adviceRoute)}
	}
	return newError(adviceRoute)
}
