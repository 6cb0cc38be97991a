package kube

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/connrotation"
	"k8s.io/klog/v2"

	"github.com/tiphys-tf/tiphys/internal/concurrent"
	"github.com/tiphys-tf/tiphys/internal/httptransport"
	"github.com/tiphys-tf/tiphys/internal/retry"
)

// maxResponseBytes bounds one response; a page of 500 objects of 1.5 MiB stays below it.
const maxResponseBytes = 1 << 30

// silenceKlog keeps client-go's own logging, which is process-wide, off stderr.
var silenceKlog sync.Once

// Client sends requests to one cluster. It is safe for concurrent use.
type Client struct {
	config     *rest.Config
	httpClient *http.Client
	baseURL    string
	host       string
	namespace  string
	timeouts   clientTimeouts
	breaker    *httptransport.Breaker

	kindsByVersion     concurrent.Cache[string, map[string]Resource]
	definitionsByGroup concurrent.Cache[string, []Object]
	objectLocks        concurrent.Locks

	groupBreakersMu sync.Mutex
	groupBreakers   map[string]*httptransport.Breaker
}

// New returns a client. It reads local files only; the first call connects.
func New(config Config) (*Client, error) { return newClient(config, newDefaultTimeouts(), nil) }

// newClient is New with other timeouts and, unless dial is nil, a custom dialer.
func newClient(config Config, timeouts clientTimeouts, dial connrotation.DialFunc) (*Client, error) {
	silenceKlog.Do(func() { klog.SetLogger(klog.Logger{}) })
	resolved, namespace, err := config.resolve()
	if err != nil {
		return nil, err
	}
	resolved.UserAgent = cmp.Or(config.UserAgent, "Tiphys")
	base, _, err := rest.DefaultServerUrlFor(resolved)
	if err != nil {
		return nil, fmt.Errorf("parsing the Kubernetes host: %w", err)
	}
	dialer := httptransport.NewDialer(dial)
	resolved.Dial = dialer.DialContext
	transport, err := rest.TransportFor(resolved)
	if err != nil {
		return nil, fmt.Errorf("loading the Kubernetes certificates or credentials: %w", err)
	}
	client := &Client{
		config:     resolved,
		httpClient: httptransport.NewClient(transport),
		baseURL:    strings.TrimSuffix(base.String(), "/"),
		host:       base.Host,
		namespace:  namespace,
		timeouts:   timeouts,

		groupBreakers: map[string]*httptransport.Breaker{},
	}
	client.breaker = client.newServerBreaker(dialer.CloseAll)
	return client, nil
}

// Namespace returns the namespace of the kubeconfig's context or of the pod,
// or "" when there is none.
func (c *Client) Namespace() string { return c.namespace }

// GetRaw returns the JSON document at a path such as /version or
// /openapi/v3/apis/apps/v1. The path may include a query.
func (c *Client) GetRaw(ctx context.Context, path string) ([]byte, error) {
	return retry.Do(ctx, func(ctx context.Context) ([]byte, error) {
		response, err := c.sendWithBreakers(ctx, request{method: http.MethodGet, path: path})
		return response.body, err
	})
}

type request struct {
	method      string
	path        string
	query       url.Values
	accept      string
	contentType string
	body        []byte
	// maxBytes, unless 0, replaces maxResponseBytes.
	maxBytes int
}

type bufferedResponse struct {
	body []byte
	// object is the decoded body, which only requestObject sets.
	object Object
	// serverTime is the Date header, which has a resolution of one second.
	serverTime time.Time
}

// sendOnce sends r once, and rejects a body that does not start like a JSON object.
func (c *Client) sendOnce(ctx context.Context, r request) (bufferedResponse, error) {
	response, err := c.openResponse(ctx, r)
	if err != nil {
		return bufferedResponse{}, err
	}
	defer func() { _ = response.Body.Close() }()
	maxBytes := cmp.Or(r.maxBytes, maxResponseBytes)
	body, err := io.ReadAll(io.LimitReader(response.Body, int64(maxBytes)+1))
	if err != nil {
		return bufferedResponse{}, &ConnectionError{Host: c.host, Err: err}
	}
	if len(body) > maxBytes {
		return bufferedResponse{}, fmt.Errorf("%w: %s returned more than %d MiB", errResponseTooLarge, r.path, maxBytes>>20)
	}
	if !bytes.HasPrefix(bytes.TrimSpace(body), []byte("{")) {
		return bufferedResponse{}, c.newMalformedResponseError(r.path)
	}
	serverTime, err := http.ParseTime(response.Header.Get("Date"))
	if err != nil {
		serverTime = time.Now()
	}
	return bufferedResponse{body: body, serverTime: serverTime}, nil
}

// openResponse sends r once and returns a successful response. The request is canceled
// when the server sends no data for the idle timeout.
func (c *Client) openResponse(ctx context.Context, r request) (*http.Response, error) {
	target := c.baseURL + r.path
	if len(r.query) > 0 {
		target += "?" + r.query.Encode()
	}
	idleTimeout := c.timeouts.writeIdle
	if r.method == http.MethodGet && !r.query.Has("watch") {
		idleTimeout = c.timeouts.readIdle
	}
	ctx, body := newIdleTimeoutBody(ctx, idleTimeout)
	req, err := http.NewRequestWithContext(ctx, r.method, target, bytes.NewReader(r.body))
	if err != nil {
		body.stop()
		return nil, err
	}
	req.Header.Set("Accept", cmp.Or(r.accept, "application/json"))
	if r.contentType != "" {
		req.Header.Set("Content-Type", r.contentType)
	}
	response, err := c.httpClient.Do(req)
	if err != nil {
		body.stop()
		return nil, &ConnectionError{Host: c.host, Err: httptransport.StripURL(err)}
	}
	body.source, response.Body = response.Body, body
	if response.StatusCode >= http.StatusMultipleChoices {
		defer func() { _ = response.Body.Close() }()
		return nil, parseErrorResponse(response, r.path)
	}
	return response, nil
}

// idleTimeoutBody is a response body that cancels its request when no byte arrives within idleTimeout.
type idleTimeoutBody struct {
	source      io.ReadCloser
	idleTimeout time.Duration
	timer       *time.Timer
	cancel      context.CancelCauseFunc
}

func newIdleTimeoutBody(ctx context.Context, idleTimeout time.Duration) (context.Context, *idleTimeoutBody) {
	ctx, cancel := context.WithCancelCause(ctx)
	timer := time.AfterFunc(math.MaxInt64, func() { cancel(errNoResponse) })
	return httptransport.OnConnect(ctx, func() { timer.Reset(idleTimeout) }), &idleTimeoutBody{idleTimeout: idleTimeout, cancel: cancel, timer: timer}
}

func (b *idleTimeoutBody) Read(p []byte) (int, error) {
	b.timer.Reset(b.idleTimeout)
	return b.source.Read(p)
}

func (b *idleTimeoutBody) Close() error {
	defer b.stop()
	return b.source.Close()
}

func (b *idleTimeoutBody) stop() {
	b.timer.Stop()
	b.cancel(nil)
}
