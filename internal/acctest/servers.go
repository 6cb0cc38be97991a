package acctest

import (
	"io"
	"net"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/tiphys-tf/tiphys/internal/acctest/faults"
)

// Server is an argocd-server dedicated to one test. It shares the lab's objects,
// accounts and tokens.
type Server struct {
	Addr string // host:port, the same after a restart

	lab   *Lab
	flags []string
	cmd   *exec.Cmd
}

// StartServer starts an argocd-server with additional flags, such as --insecure or --rootpath=/argo.
func (l *Lab) StartServer(flags ...string) *Server {
	l.t.Helper()
	addr := l.FindFreeAddr()
	s := &Server{Addr: addr, lab: l, flags: append([]string{"--port", strings.TrimPrefix(addr, "127.0.0.1:")}, flags...)}
	l.t.Cleanup(s.Kill)
	s.Start()
	return s
}

// Start starts or restarts the server, and waits until it responds.
func (s *Server) Start() {
	t := s.lab.t
	t.Helper()
	cmd := exec.CommandContext(t.Context(), filepath.Join(s.lab.Dir, "bin", "argocd-server"), s.flags...)
	cmd.Stderr = t.Output()
	KillOnParentExit(cmd)
	must(t, cmd.Start())
	s.cmd = cmd

	// With TLS enabled, the server responds to plain HTTP with a redirect.
	probe := &http.Transport{DisableKeepAlives: true, ResponseHeaderTimeout: 5 * time.Second}
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+s.Addr+"/healthz", http.NoBody)
	must(t, err)
	WaitUntil(t, "argocd-server responds", func() bool {
		response, err := probe.RoundTrip(request)
		return err == nil && response.Body.Close() == nil
	})
}

// Kill stops the server immediately, as a crash would.
func (s *Server) Kill() {
	if s.cmd != nil {
		_ = s.cmd.Process.Kill() // the test's context may have killed it already
		_ = s.cmd.Wait()         // only reports the signal
		s.cmd = nil
	}
}

// FindFreeAddr returns a loopback host:port on which nothing listens.
func (l *Lab) FindFreeAddr() string {
	l.t.Helper()
	listener, err := new(net.ListenConfig).Listen(l.t.Context(), "tcp", "127.0.0.1:0")
	must(l.t, err)
	must(l.t, listener.Close())
	return listener.Addr().String()
}

// StartRelay starts a TCP relay to a host:port.
func (l *Lab) StartRelay(target string, roundTrip time.Duration) *faults.Relay {
	l.t.Helper()
	relay, err := faults.NewRelay(l.t.Context(), target, roundTrip)
	must(l.t, err)
	l.closeOnCleanup(relay)
	return relay
}

// CreateClusterURL returns a new address of the lab's kube-apiserver, which Argo CD
// treats as another cluster. Its certificate and credentials are the same.
func (l *Lab) CreateClusterURL() string {
	l.t.Helper()
	for {
		address := "https://" + l.StartRelay(strings.TrimPrefix(l.KubeURL, "https://"), 0).Addr
		// A finished test may have left a cluster registered on this port.
		if len(l.Argo.Get("/api/v1/clusters?server="+address).GetList("items")) == 0 {
			return address
		}
	}
}

// StartProxy starts a fault-injecting proxy, with the lab's certificate, in front
// of a URL such as l.Argo.URL or l.Kube.URL.
func (l *Lab) StartProxy(target string) *faults.Proxy {
	l.t.Helper()
	proxy, err := faults.NewProxy(target, l.Certificate, l.NewTLSConfig())
	must(l.t, err)
	l.closeOnCleanup(proxy)
	return proxy
}

func (l *Lab) closeOnCleanup(c io.Closer) {
	l.t.Cleanup(func() { must(l.t, c.Close()) })
}
