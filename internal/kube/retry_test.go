package kube

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tiphys-tf/tiphys/internal/httptransport"
)

// deadConn stops delivering data without closing, as after a failover.
type deadConn struct {
	net.Conn
	isDead *atomic.Bool
}

func (c deadConn) Write(data []byte) (int, error) {
	if c.isDead.Load() {
		return len(data), nil
	}
	return c.Conn.Write(data)
}

// newInMemoryClient returns a client with the default timeouts, for a fake
// clock. wrap receives each connection to handler.
func newInMemoryClient(t *testing.T, handler http.HandlerFunc, wrap func(net.Conn) (net.Conn, error)) *Client {
	t.Helper()
	server := httptest.NewTestServer(t, handler)
	server.EnableHTTP2 = true
	transport, ok := server.Client().Transport.(*http.Transport)
	if !ok {
		t.Fatalf("the test server's transport is a %T", server.Client().Transport)
	}
	client, err := newClient(Config{Host: "https://cluster.test", Insecure: true}, newDefaultTimeouts(),
		func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := transport.DialTLSContext(ctx, network, address)
			if secured, ok := conn.(*tls.Conn); ok {
				conn = secured.NetConn() // The client performs its own handshake.
			}
			if err != nil || wrap == nil {
				return conn, err
			}
			return wrap(conn)
		})
	if err != nil {
		t.Fatal(err)
	}
	return client
}

func respondWithObject(w http.ResponseWriter, _ *http.Request) {
	_, _ = io.WriteString(w, `{"kind": "Thing", "metadata": {}}`)
}

func newThingRef(apiVersion string) Ref {
	return Resource{APIVersion: apiVersion, Kind: "Thing", Plural: "things"}.NewRef("", "a")
}

func TestOutages(t *testing.T) {
	t.Run("a dead HTTP/2 connection is replaced", func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			var isDead []*atomic.Bool
			client := newInMemoryClient(t, func(w http.ResponseWriter, r *http.Request) {
				if r.ProtoMajor != 2 {
					t.Errorf("got %s, expected HTTP/2", r.Proto)
				}
				respondWithObject(w, r)
			}, func(conn net.Conn) (net.Conn, error) {
				isDead = append(isDead, new(atomic.Bool))
				return deadConn{conn, isDead[len(isDead)-1]}, nil
			})
			start := time.Now()
			for range 2 {
				if _, err := client.Get(t.Context(), newThingRef("v1")); err != nil {
					t.Fatal(err)
				}
				isDead[0].Store(true)
			}
			if time.Since(start) > 20*time.Second {
				t.Errorf("took %s", time.Since(start))
			}
		})
	})

	t.Run("an unresponsive server is named, and waited for once", func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			client := newInMemoryClient(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }, nil)
			start := time.Now()
			for range 10 {
				if _, err := client.Get(t.Context(), newThingRef("apps/v1")); !errors.Is(err, errNoResponse) || !strings.Contains(err.Error(), "cluster.test") {
					t.Fatalf("got %v", err)
				}
			}
			if time.Since(start) > 40*time.Second {
				t.Errorf("took %s", time.Since(start))
			}
		})
	})

	t.Run("a write waits for a cluster that is still starting", func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			client := newInMemoryClient(t, respondWithObject, func(conn net.Conn) (net.Conn, error) {
				if time.Since(start) < 40*time.Second {
					return nil, errors.Join(errors.New("connection refused"), conn.Close())
				}
				return conn, nil
			})
			ctx := httptransport.WithApplyTimeout(t.Context(), 20*time.Minute, false)
			if _, err := client.Patch(ctx, newThingRef("v1"), Object{}, WriteOptions{}); err != nil {
				t.Error(err)
			}
		})
	})

	t.Run("an unavailable API is waited for once, does not affect other kinds, and recovers", func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			client := newInMemoryClient(t, func(w http.ResponseWriter, r *http.Request) {
				w.Header().Set("Audit-Id", "1")
				if strings.HasPrefix(r.URL.Path, "/apis/down.test/") && time.Since(start) < 25*time.Second {
					http.Error(w, "service unavailable", http.StatusServiceUnavailable)
					return
				}
				respondWithObject(w, r)
			}, nil)
			for range 10 {
				if _, err := client.Get(t.Context(), newThingRef("down.test/v1")); err == nil || !strings.Contains(err.Error(), "APIService v1.down.test") {
					t.Fatalf("got %v", err)
				}
				if _, err := client.Get(t.Context(), newThingRef("apps/v1")); err != nil {
					t.Fatal(err)
				}
			}
			time.Sleep(5 * time.Second)
			if _, err := client.Get(t.Context(), newThingRef("down.test/v1")); err != nil {
				t.Error(err)
			}
		})
	})
}
