package rest_test

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tiphys-tf/tiphys/internal/argocd/rest"
)

// runWithFakeClock runs a subtest with a client of handler. isRefused, if not nil, reports whether to
// refuse a connection at the given elapsed time.
func runWithFakeClock(t *testing.T, name string, handler http.HandlerFunc, isRefused func(time.Duration) bool, test func(*testing.T, *rest.Client)) {
	t.Helper()
	t.Run(name, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			start, server := time.Now(), httptest.NewTestServer(t, handler)
			server.Config.SetKeepAlivesEnabled(false)
			transport, ok := server.Client().Transport.(*http.Transport)
			if !ok {
				t.Fatalf("the test server's transport is a %T", server.Client().Transport)
			}
			test(t, rest.New(rest.Config{
				URL: &url.URL{Scheme: "http", Host: "argocd.test"},
				Dial: func(ctx context.Context, network, address string) (net.Conn, error) {
					if isRefused != nil && isRefused(time.Since(start)) {
						return nil, syscall.ECONNREFUSED
					}
					return transport.DialContext(ctx, network, address)
				},
			}))
		})
	})
}

func respondOK(w http.ResponseWriter, _ *http.Request) {
	_, _ = io.WriteString(w, `{"metadata":{},"Version":"v3"}`)
}

func blockUntilCanceled(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }

// requireFailureWithin requires that 20 consecutive requests fail within a total of limit.
func requireFailureWithin(t *testing.T, client *rest.Client, limit time.Duration, phrase string) {
	t.Helper()
	start := time.Now()
	for range 20 {
		if _, err := client.Projects().Get(t.Context(), "default"); err == nil || !strings.Contains(err.Error(), phrase) {
			t.Fatalf("got %v", err)
		}
	}
	if elapsed := time.Since(start); elapsed > limit {
		t.Errorf("took %s", elapsed)
	}
}

func requireSuccess(t *testing.T, client *rest.Client) {
	t.Helper()
	if _, err := client.Projects().Get(t.Context(), "default"); err != nil {
		t.Fatal(err)
	}
}

func TestOutageTimeouts(t *testing.T) {
	t.Parallel()
	runWithFakeClock(t, "an unresponsive server delays the whole run by less than a minute", blockUntilCanceled, nil, func(t *testing.T, client *rest.Client) {
		requireFailureWithin(t, client, time.Minute, "no response from Argo CD at argocd.test")
	})
	runWithFakeClock(t, "a server that stops responding delays the run by less than a minute", func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/projects") {
			respondOK(w, r)
		} else {
			blockUntilCanceled(w, r)
		}
	}, nil, func(t *testing.T, client *rest.Client) {
		if _, err := client.Projects().List(t.Context()); err != nil {
			t.Fatal(err)
		}
		requireFailureWithin(t, client, time.Minute, "no response")
	})
	runWithFakeClock(t, "an interrupt ends the wait at once", blockUntilCanceled, nil, func(t *testing.T, client *rest.Client) {
		start := time.Now()
		ctx, interrupt := context.WithCancel(t.Context())
		time.AfterFunc(time.Second, interrupt)
		if _, err := client.Projects().List(ctx); !errors.Is(err, context.Canceled) || time.Since(start) != time.Second {
			t.Errorf("got %v after %s", err, time.Since(start))
		}
	})
	runWithFakeClock(t, "a wrong address fails soon", respondOK, func(time.Duration) bool { return true }, func(t *testing.T, client *rest.Client) {
		requireFailureWithin(t, client, 25*time.Second, "connection refused")
	})
	runWithFakeClock(t, "a server that has responded is retried during a restart", respondOK, func(elapsed time.Duration) bool {
		return elapsed > 0 && elapsed < 100*time.Second
	}, func(t *testing.T, client *rest.Client) {
		requireSuccess(t, client)
		time.Sleep(time.Second)
		requireSuccess(t, client)
	})
	runWithFakeClock(t, "a slow request to a live server is not canceled", func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/api/version" {
			time.Sleep(100 * time.Second)
		}
		respondOK(w, r)
	}, nil, requireSuccess)

	var limited sync.Once
	runWithFakeClock(t, "Retry-After is obeyed", func(w http.ResponseWriter, r *http.Request) {
		limited.Do(func() {
			w.Header().Set("Retry-After", "30")
			w.WriteHeader(http.StatusTooManyRequests)
		})
		respondOK(w, r)
	}, nil, func(t *testing.T, client *rest.Client) {
		start := time.Now()
		requireSuccess(t, client)
		if time.Since(start) != 30*time.Second {
			t.Errorf("took %s", time.Since(start))
		}
	})
}
