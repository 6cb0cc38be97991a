package httptransport

import (
	"context"
	"log/slog"
	"maps"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/client-go/util/connrotation"
)

// NewClient returns a client that sends through transport, logs each request,
// passes Warning headers to CollectWarnings, and follows no redirect.
func NewClient(transport http.RoundTripper) *http.Client {
	// A redirect would send credentials to a host that the user did not configure.
	rejectRedirect := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &http.Client{Transport: observedTransport{next: transport}, CheckRedirect: rejectRedirect}
}

type observedTransport struct{ next http.RoundTripper }

func (t observedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, start := request.Context(), time.Now()
	response, err := t.next.RoundTrip(request)
	if err == nil {
		recordWarnings(ctx, response.Header)
	}
	if slog.Default().Enabled(ctx, slog.LevelDebug) {
		outcome := slog.Any("error", StripURL(err))
		if err == nil {
			outcome = slog.Int("status", response.StatusCode)
		}
		slog.DebugContext(ctx, "HTTP request", "method", request.Method, "path", formatPath(request.URL), outcome, "duration", time.Since(start))
	}
	return response, err
}

// CloseIdleConnections is called by the method of http.Client with that name.
func (t observedTransport) CloseIdleConnections() {
	(&http.Client{Transport: t.next}).CloseIdleConnections()
}

// formatPath returns the path and the query keys of address. Argo CD addresses a
// repository or cluster by a URL in one path segment, whose credentials and query are removed.
func formatPath(address *url.URL) string {
	segments := strings.Split(address.EscapedPath(), "/")
	for i, escaped := range segments {
		segment, _ := url.PathUnescape(escaped) // EscapedPath returns only valid escapes.
		if userInfo, rest, found := strings.CutLast(segment, "@"); found && strings.Contains(userInfo, ":") {
			segment = rest
		}
		segments[i], _, _ = strings.Cut(segment, "?")
	}
	queryKeys := slices.Sorted(maps.Keys(address.Query()))
	return strings.TrimSuffix(strings.Join(segments, "/")+"?"+strings.Join(queryKeys, "&"), "?")
}

// NewDialer returns a dialer whose CloseAll serves as BreakerConfig.CloseConnections.
// A nil dial means TCP.
func NewDialer(dial connrotation.DialFunc) *connrotation.Dialer {
	if dial == nil {
		dial = (&net.Dialer{Timeout: 30 * time.Second}).DialContext
	}
	return connrotation.NewDialer(dial)
}

// OnConnect returns a context that calls start once, when its request first
// asks for a connection. A timer started then excludes a credential plugin's
// running time, which does not depend on the server.
func OnConnect(ctx context.Context, start func()) context.Context {
	start = sync.OnceFunc(start)
	return httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GetConn: func(string) { start() }})
}
