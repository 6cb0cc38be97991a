package kube

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
	"k8s.io/client-go/rest"
	"k8s.io/streaming/pkg/httpstream"
	"k8s.io/streaming/pkg/httpstream/spdy"

	"github.com/tiphys-tf/tiphys/internal/concurrent"
	"github.com/tiphys-tf/tiphys/internal/jsonobject"
)

const (
	forwardProtocol = "portforward.k8s.io"
	// forwardPingInterval keeps load balancers from closing an idle tunnel.
	forwardPingInterval = 5 * time.Second
)

// NoPodError reports that no ready pod matches a Forwarder's selector.
type NoPodError struct {
	Namespace, Selector string
}

func (e *NoPodError) Error() string {
	return fmt.Sprintf("no ready pod in namespace %q matches %s", e.Namespace, e.Selector)
}

// Forwarder dials a port of a ready pod through the API server, without a local
// listener. Connections share one tunnel; when it closes, the next dial
// uses another pod.
type Forwarder struct {
	client    *Client
	namespace string
	selector  string
	port      int

	requestCount atomic.Int64
	lock         *semaphore.Weighted
	tunnel       httpstream.Connection
	pod          string
}

// NewForwarder returns a Forwarder to the pods that match a label selector.
func (c *Client) NewForwarder(namespace, selector string, port int) *Forwarder {
	return &Forwarder{client: c, namespace: namespace, selector: selector, port: port, lock: semaphore.NewWeighted(1)}
}

// DialContext is the dialer of an http.Transport. It ignores the address.
func (f *Forwarder) DialContext(ctx context.Context, _, _ string) (net.Conn, error) {
	tunnel, err := f.connect(ctx)
	if err != nil {
		return nil, err
	}
	conn, err := openWithContext(ctx, func() (net.Conn, error) { return f.openConnection(tunnel) })
	if err != nil && ctx.Err() == nil {
		_ = tunnel.Close()
	}
	return conn, err
}

// connect returns the open tunnel, or opens one to the first pod that accepts.
func (f *Forwarder) connect(ctx context.Context) (httpstream.Connection, error) {
	if err := f.lock.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer f.lock.Release(1)
	if f.tunnel != nil {
		select {
		case <-f.tunnel.CloseChan():
		default:
			return f.tunnel, nil
		}
	}
	pods, err := f.listReadyPods(ctx)
	if err != nil {
		return nil, err
	}
	var errs []error
	for _, pod := range pods {
		f.pod = pod.Name
		if f.tunnel, err = f.client.openTunnel(ctx, pod); err == nil {
			return f.tunnel, nil
		}
		errs = append(errs, fmt.Errorf("port-forward to %s: %w", pod, err))
	}
	return nil, errors.Join(errs...)
}

// listReadyPods returns the ready pods, starting after the one that was used last.
func (f *Forwarder) listReadyPods(ctx context.Context) ([]Ref, error) {
	resource := NewCoreResource("Pod", "pods")
	r, err := buildListRequest(resource, ListOptions{Namespace: f.namespace, LabelSelector: f.selector})
	if err != nil {
		return nil, err
	}
	// One attempt only: the dialing client retries, and must see the cause meanwhile.
	page, err := f.client.getPage(ctx, r)
	if err != nil {
		return nil, fmt.Errorf("finding a pod to forward to: %w", err)
	}
	var ready []Ref
	for _, pod := range jsonobject.GetObjects(page.object, "items") {
		if isPodReady(pod) {
			ready = append(ready, resource.GetRef(pod))
		}
	}
	if len(ready) == 0 {
		return nil, &NoPodError{Namespace: f.namespace, Selector: f.selector}
	}
	next := 1 + slices.IndexFunc(ready, func(pod Ref) bool { return pod.Name == f.pod })
	return slices.Concat(ready[next:], ready[:next]), nil
}

func isPodReady(pod Object) bool {
	return jsonobject.GetString(pod, "metadata", "deletionTimestamp") == "" &&
		slices.ContainsFunc(jsonobject.GetObjects(pod, "status", "conditions"), func(condition Object) bool {
			return jsonobject.GetString(condition, "type") == "Ready" && jsonobject.GetString(condition, "status") == "True"
		})
}

func (c *Client) openTunnel(ctx context.Context, pod Ref) (httpstream.Connection, error) {
	path, err := pod.buildPath()
	if err != nil {
		return nil, err
	}
	tlsConfig, err := rest.TLSConfigFor(c.config)
	if err != nil {
		return nil, err
	}
	upgrader, err := spdy.NewRoundTripperWithConfig(spdy.RoundTripperConfig{TLS: tlsConfig, Proxier: c.config.Proxy, PingPeriod: forwardPingInterval})
	if err != nil {
		return nil, err
	}
	transport, err := rest.HTTPWrappersForConfig(c.config, upgrader)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, c.timeouts.readIdle, errNoResponse)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, c.baseURL+path+"/portforward", nil)
	if err != nil {
		return nil, err
	}
	req.Header.Set(httpstream.HeaderProtocolVersion, forwardProtocol)
	return openWithContext(ctx, func() (httpstream.Connection, error) {
		response, err := transport.RoundTrip(req)
		if err != nil {
			return nil, &ConnectionError{Host: c.host, Err: err}
		}
		defer func() { _ = response.Body.Close() }()
		if response.StatusCode != http.StatusSwitchingProtocols {
			return nil, parseErrorResponse(response, path)
		}
		return upgrader.NewConnection(response)
	})
}

// openConnection opens the pair of streams that make one forwarded connection.
func (f *Forwarder) openConnection(tunnel httpstream.Connection) (net.Conn, error) {
	id := strconv.FormatInt(f.requestCount.Add(1), 10)
	createStream := func(streamType string) (httpstream.Stream, error) {
		return tunnel.CreateStream(http.Header{"Streamtype": {streamType}, "Port": {strconv.Itoa(f.port)}, "Requestid": {id}})
	}
	errorStream, err := createStream("error")
	if err != nil {
		return nil, fmt.Errorf("opening the error stream of a forwarded connection: %w", err)
	}
	_ = errorStream.Close() // Closes the writing half only.
	data, err := createStream("data")
	if err != nil {
		return nil, fmt.Errorf("opening the data stream of a forwarded connection: %w", err)
	}
	// A pipe gives the stream the deadlines of a net.Conn.
	localEnd, remoteEnd := net.Pipe()
	conn := &forwardedConn{Conn: localEnd}
	conn.runInBackground(func() {
		if message, _ := io.ReadAll(errorStream); len(message) > 0 {
			_ = tunnel.Close() // The kubelet cannot reach this pod's port.
		}
	})
	conn.runInBackground(func() {
		_, _ = io.Copy(remoteEnd, data)
		_ = remoteEnd.Close()
	})
	conn.runInBackground(func() {
		_, _ = io.Copy(data, remoteEnd)
		_, _ = data.Close(), data.Reset()
		tunnel.RemoveStreams(errorStream, data)
	})
	return conn, nil
}

// forwardedConn is a connection whose Read reports a panic in its goroutines.
type forwardedConn struct {
	net.Conn
	panicErr atomic.Pointer[error]
}

func (c *forwardedConn) runInBackground(work func()) {
	go func() {
		if err := concurrent.CatchPanic(func() error { work(); return nil }); err != nil {
			c.panicErr.Store(&err)
			_ = c.Close()
		}
	}()
}

func (c *forwardedConn) Read(buffer []byte) (int, error) {
	byteCount, err := c.Conn.Read(buffer)
	if panicErr := c.panicErr.Load(); panicErr != nil {
		err = *panicErr
	}
	return byteCount, err
}

// openWithContext returns the result of open, or an error as soon as ctx ends. It then
// closes what open returns later.
func openWithContext[T io.Closer](ctx context.Context, open func() (T, error)) (T, error) {
	var opened T
	finished := make(chan error)
	go func() {
		err := concurrent.CatchPanic(func() (err error) {
			opened, err = open()
			return err
		})
		select {
		case finished <- err:
		case <-ctx.Done():
			if err == nil {
				_ = opened.Close()
			}
		}
	}()
	select {
	case err := <-finished:
		return opened, err
	case <-ctx.Done():
		var zero T
		return zero, context.Cause(ctx)
	}
}
