package kube

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tiphys-tf/tiphys/internal/acctest"
	"github.com/tiphys-tf/tiphys/internal/acctest/faults"
)

// fixture is one parallel test's client, which reaches the lab through a proxy.
type fixture struct {
	*Client
	t     *testing.T
	lab   *acctest.Lab
	proxy *faults.Proxy
	// ref is a ConfigMap that does not exist yet.
	ref Ref
}

func newFixture(t *testing.T) *fixture {
	t.Helper()
	t.Parallel()
	lab := acctest.Connect(t)
	f := &fixture{t: t, lab: lab, proxy: lab.StartProxy(lab.Kube.URL)}
	f.ref = NewCoreResource("ConfigMap", "configmaps").NewRef("default", acctest.GenerateName("kube"))
	f.Client = f.connect(Config{Host: f.proxy.URL, Token: lab.KubeToken, ConfigPaths: []string{lab.Kubeconfig}})
	return f
}

func (f *fixture) connect(config Config) *Client {
	f.t.Helper()
	timeouts := newDefaultTimeouts()
	timeouts.ambiguousError, timeouts.breaker.FirstContact = 500*time.Millisecond, 2*time.Second
	client, err := newClient(config, timeouts, nil)
	f.requireNoError(err)
	return client
}

func (f *fixture) requireNoError(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *fixture) buildObject(value string) Object {
	return Object{"metadata": Object{"namespace": f.ref.Namespace, "name": f.ref.Name}, "data": Object{"key": value}}
}

// createConfigMap creates ref with the value "a".
func (f *fixture) createConfigMap() Object {
	f.t.Helper()
	live, err := f.Create(f.t.Context(), f.ref.Resource, f.buildObject("a"), WriteOptions{FieldManager: "first"})
	f.requireNoError(err)
	return live
}

func (f *fixture) getPath() string {
	return acctest.BuildPath("v1", "configmaps", f.ref.Namespace, f.ref.Name)
}

func (f *fixture) injectOnce(method string, fault faults.Fault) {
	f.proxy.Inject(faults.Rule{Method: method, FaultCount: 1, Fault: fault})
}

func TestReads(t *testing.T) {
	t.Parallel()
	t.Run("the server's 404 proves that an object does not exist", func(t *testing.T) {
		f := newFixture(t)
		if _, err := f.Get(t.Context(), f.ref); !errors.Is(err, ErrNotFound) {
			t.Errorf("got %v", err)
		}
	})
	for name, fault := range map[string]faults.Fault{
		"a proxy's 404 page": faults.RespondWithHTML(http.StatusNotFound),
		"a proxy's JSON 404": faults.Respond(http.StatusNotFound, jsonType, `{"reason": "NotFound"}`),
		"an empty 200":       faults.Respond(http.StatusOK, jsonType, ""),
		"an empty object":    faults.Respond(http.StatusOK, jsonType, "{}"),
		"a redirect": func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
			http.Redirect(w, r, "/version", http.StatusFound)
		},
	} {
		t.Run(name+" does not prove absence", func(t *testing.T) {
			f := newFixture(t)
			f.proxy.Inject(faults.Rule{Fault: fault})
			_, getErr := f.Get(t.Context(), f.ref)
			_, listErr := f.List(t.Context(), f.ref.Resource, ListOptions{})
			_, discoveryErr := f.DiscoverResource(t.Context(), "apps/v1", "Deployment")
			for _, err := range []error{getErr, listErr, discoveryErr} {
				if !isErrorType[*ResponseError](err) || errors.Is(err, ErrNotFound) {
					t.Errorf("got %v", err)
				}
			}
			if f.proxy.CountRequests("", "/version") > 0 {
				t.Error("the redirect was followed")
			}
		})
	}

	t.Run("transient errors are retried", func(t *testing.T) {
		f := newFixture(t)
		f.createConfigMap()
		for _, fault := range []faults.Fault{faults.DropRequest, faults.RespondWithHTML(http.StatusBadGateway), faults.RespondWithHTML(http.StatusTooManyRequests)} {
			f.injectOnce(http.MethodGet, fault)
		}
		_, err := f.Get(t.Context(), f.ref)
		f.requireNoError(err)
	})

	t.Run("a name that would change the URL path is rejected", func(t *testing.T) {
		f := newFixture(t)
		for _, name := range []string{"", "..", "a/status"} {
			if _, err := f.Get(t.Context(), f.ref.NewRef("default", name)); err == nil || f.proxy.CountRequests("", "") > 0 {
				t.Errorf("%q gave %v", name, err)
			}
		}
	})

	t.Run("a list follows pages up to its limit", func(t *testing.T) {
		f := newFixture(t)
		namespace := f.lab.CreateNamespace()
		for i := range 5 {
			f.lab.Kube.Create(acctest.BuildPath("v1", "configmaps", namespace, ""), fmt.Sprintf("metadata: {name: c%d, labels: {a: b}}", i))
		}
		f.proxy.Inject(faults.Rule{Fault: limitPageSize})
		for limit, expected := range map[int]int{0: 5, 3: 3} {
			items, err := f.List(t.Context(), f.ref.Resource, ListOptions{Namespace: namespace, LabelSelector: "a=b", Limit: limit})
			if err != nil || len(items) != expected || items[expected-1]["kind"] != "ConfigMap" {
				t.Errorf("a limit of %d gave %d items and %v", limit, len(items), err)
			}
		}
	})
}

func TestConnection(t *testing.T) {
	f := newFixture(t)
	credentialFile := filepath.Join(t.TempDir(), "login.json")
	const version = "client.authentication.k8s.io/v1"
	f.requireNoError(os.WriteFile(credentialFile, fmt.Appendf(nil, `{"apiVersion": %q, "kind": "ExecCredential", "status": {"token": %q}}`, version, f.lab.KubeToken), 0o600))
	host := f.lab.KubeURL
	for expected, config := range map[string]Config{
		"not found": {Host: host, Insecure: true, Exec: &Exec{APIVersion: version, Command: "cat", Args: []string{credentialFile}}},
		`User "tenant" cannot`: {ConfigPaths: []string{f.lab.Kubeconfig}, Exec: &Exec{APIVersion: version, Command: "echo", Args: []string{
			fmt.Sprintf(`{"apiVersion": %q, "kind": "ExecCredential", "status": {"token": %q}}`, version, f.lab.TenantToken),
		}}},
		"exit code 1":                {Host: host, Insecure: true, Exec: &Exec{APIVersion: version, Command: "false"}},
		"set cluster_ca_certificate": {Host: host, Token: "t"},
		"set tls_server_name":        {ConfigPaths: []string{f.lab.Kubeconfig}, TLSServerName: "other.test"},
		"rejected the credentials":   {Host: host, Insecure: true, Token: "wrong"},
		"proxyconnect":               {Host: host, Insecure: true, ProxyURL: "http://" + f.lab.FindFreeAddr()},
		"connection refused":         {Host: f.lab.FindFreeAddr()},
	} {
		if _, err := f.connect(config).Get(t.Context(), f.ref); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("got %v, expected an error that contains %q", err, expected)
		}
	}
}

func TestProxyURL(t *testing.T) {
	f := newFixture(t)
	f.createConfigMap()
	proxyServer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if req.Method != http.MethodConnect || req.Host != "cluster.test:443" || req.Header.Get("Proxy-Authorization") != "Basic bWU6Y2FuYXJ5" {
			w.WriteHeader(http.StatusProxyAuthRequired)
			return
		}
		if err := serveConnect(req.Context(), w, f.proxy.Addr); err != nil {
			t.Error(err)
		}
	}))
	defer proxyServer.Close()
	getThroughProxy := func(userInfo string) error {
		proxyURL := "http://" + userInfo + "@" + proxyServer.Listener.Addr().String()
		client := f.connect(Config{ConfigPaths: []string{f.lab.Kubeconfig}, Token: f.lab.KubeToken, Host: "cluster.test", TLSServerName: "localhost", ProxyURL: proxyURL})
		defer client.httpClient.CloseIdleConnections()
		_, err := client.Get(t.Context(), f.ref)
		return err
	}
	f.requireNoError(getThroughProxy("me:canary"))
	if err := getThroughProxy("you:canary"); err == nil || !strings.Contains(err.Error(), "proxy_url") || strings.Contains(err.Error(), "canary") {
		t.Errorf("wrong proxy credentials gave %v", err)
	}
}

// serveConnect handles a CONNECT request by copying between its connection and addr.
func serveConnect(ctx context.Context, w http.ResponseWriter, addr string) error {
	upstream, err := new(net.Dialer).DialContext(ctx, "tcp", addr)
	if err != nil {
		return err
	}
	downstream, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return errors.Join(err, upstream.Close())
	}
	_, err = io.WriteString(downstream, "HTTP/1.1 200 OK\r\n\r\n")
	for from, to := range map[net.Conn]net.Conn{downstream: upstream, upstream: downstream} {
		go func() {
			_, _ = io.Copy(to, from)
			_ = to.Close()
		}()
	}
	return err
}

func TestWrites(t *testing.T) {
	t.Parallel()
	t.Run("an apply conflicts unless forced, and a dry run changes nothing", func(t *testing.T) {
		f := newFixture(t)
		f.createConfigMap()
		if _, err := f.Apply(t.Context(), f.ref.Resource, f.buildObject("b"), WriteOptions{FieldManager: "second"}); !errors.Is(err, ErrConflict) {
			t.Errorf("got %v", err)
		}
		_, err := f.Apply(t.Context(), f.ref.Resource, f.buildObject("b"), WriteOptions{FieldManager: "second", Force: true, DryRun: true})
		f.requireNoError(err)
		acctest.AssertEqual(t, f.lab.Kube.Get(f.getPath()).Get("data"), "{key: a}")
	})

	t.Run("an error does not quote a Secret's values", func(t *testing.T) {
		f := newFixture(t)
		f.injectOnce(http.MethodPost, faults.Respond(http.StatusBadRequest, jsonType, `{"kind": "Status", "code": 400, "message": "no Y2FuYXJ5 or canary"}`))
		secrets := NewCoreResource("Secret", "secrets")
		if _, err := f.Create(t.Context(), secrets, f.buildObject("Y2FuYXJ5"), WriteOptions{}); err == nil || err.Error() != "no (sensitive) or (sensitive)" {
			t.Errorf("got %v", err)
		}
	})
}

func TestDiscovery(t *testing.T) {
	t.Parallel()
	t.Run("concurrent callers share one request", func(t *testing.T) {
		f := newFixture(t)
		var callers errgroup.Group
		for range 10 {
			callers.Go(func() error {
				_, err := f.DiscoverResource(t.Context(), "apps/v1", "Deployment")
				return err
			})
		}
		if f.requireNoError(callers.Wait()); f.proxy.CountRequests("", "") != 1 {
			t.Errorf("%d requests were sent", f.proxy.CountRequests("", ""))
		}
	})

	t.Run("a version that is listed before it is served is waited for", func(t *testing.T) {
		f := newFixture(t)
		f.proxy.Inject(faults.Rule{Path: "/apis/apps/v1", FaultCount: 3, Fault: faults.RespondWithHTML(http.StatusNotFound)})
		_, err := f.DiscoverResource(t.Context(), "apps/v1", "Deployment")
		f.requireNoError(err)
	})
}
