package faults

import (
	"crypto/tls"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"
)

// Rule selects the requests that Fault is applied to. Its zero fields match every request.
type Rule struct {
	Method     string
	Path       string // a substring of the path and query
	SkipCount  int    // matching requests to forward before the first fault
	FaultCount int    // number of faults; 0 is unlimited
	Fault      Fault
}

// Request is the record of one request that reached the proxy.
type Request struct {
	Method, Path string // Path includes the query
	Header       http.Header
}

func (r Request) matches(method, path string) bool {
	return (method == "" || method == r.Method) && strings.Contains(r.Path, path)
}

// Proxy is a reverse proxy with TLS on a free loopback port. It supports
// streams, protocol upgrades and gRPC.
type Proxy struct {
	Addr string // host:port
	URL  string

	server   *httptest.Server
	upstream upstream

	mu       sync.Mutex
	rules    []*activeRule
	requests []Request
}

type activeRule struct {
	Rule
	matchCount int
}

// NewProxy starts a proxy that presents certificate, and connects to target with clientTLS.
// Like argocd-server it prefers HTTP/1.1, unless preferredProtocols contains "h2".
func NewProxy(target string, certificate tls.Certificate, clientTLS *tls.Config, preferredProtocols ...string) (*Proxy, error) {
	base, err := url.Parse(target)
	if err != nil {
		return nil, err
	}
	var onlyHTTP2 http.Protocols
	onlyHTTP2.SetHTTP2(true)
	p := &Proxy{upstream: upstream{
		rest: &http.Transport{TLSClientConfig: clientTLS.Clone(), MaxIdleConnsPerHost: 100, DisableCompression: true},
		grpc: &http.Transport{TLSClientConfig: clientTLS.Clone(), Protocols: &onlyHTTP2},
	}}
	discardLogger := log.New(io.Discard, "", 0)
	forward := &httputil.ReverseProxy{
		Rewrite:   func(r *httputil.ProxyRequest) { r.SetURL(base) },
		Transport: p.upstream,
		ErrorLog:  discardLogger,
	}
	p.server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if fault := p.recordRequest(r); fault != nil {
			fault(w, r, forward)
		} else {
			forward.ServeHTTP(w, r)
		}
	}))
	p.server.Config.ErrorLog = discardLogger
	p.server.EnableHTTP2 = true
	p.server.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}, NextProtos: append(preferredProtocols, "http/1.1", "h2")}
	p.server.StartTLS()
	p.Addr, p.URL = p.server.Listener.Addr().String(), p.server.URL
	return p, nil
}

func (p *Proxy) recordRequest(r *http.Request) Fault {
	request := Request{Method: r.Method, Path: r.URL.RequestURI(), Header: r.Header.Clone()}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.requests = append(p.requests, request)
	for _, rule := range p.rules {
		if !request.matches(rule.Method, rule.Path) {
			continue
		}
		rule.matchCount++
		if rule.matchCount > rule.SkipCount && (rule.FaultCount == 0 || rule.matchCount <= rule.SkipCount+rule.FaultCount) {
			return rule.Fault
		}
	}
	return nil
}

// Inject adds a rule. If several rules apply to a request, the first added is used.
func (p *Proxy) Inject(rule Rule) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.rules = append(p.rules, &activeRule{Rule: rule})
}

// Reset removes the rules and the recorded requests.
func (p *Proxy) Reset() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.rules, p.requests = nil, nil
}

// ListRequests returns the recorded requests that match method and path, as in a [Rule].
func (p *Proxy) ListRequests(method, path string) []Request {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(p.requests), func(r Request) bool { return !r.matches(method, path) })
}

// CountRequests returns the number of [Proxy.ListRequests].
func (p *Proxy) CountRequests(method, path string) int { return len(p.ListRequests(method, path)) }

// CloseConnections closes every open connection. New ones are still accepted.
func (p *Proxy) CloseConnections() { p.server.CloseClientConnections() }

// Close stops the proxy.
func (p *Proxy) Close() error {
	p.upstream.rest.CloseIdleConnections()
	p.upstream.grpc.CloseIdleConnections()
	return p.server.Config.Close()
}

// upstream keeps gRPC on its own connections: argocd-server distinguishes the
// two protocols by a connection's first request.
type upstream struct{ rest, grpc *http.Transport }

func (u upstream) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.ProtoMajor == 2 && strings.HasPrefix(r.Header.Get("Content-Type"), "application/grpc") {
		return u.grpc.RoundTrip(r)
	}
	return u.rest.RoundTrip(r)
}
