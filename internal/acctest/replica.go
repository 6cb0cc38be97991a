package acctest

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/tiphys-tf/tiphys/internal/acctest/faults"
)

// Replica is an argocd-server whose watches of Argo CD's kinds can be paused, so
// that its cache becomes stale while its other requests still reach Kubernetes.
type Replica struct {
	*Server
	// Argo is the replica's REST API, as admin.
	Argo API

	isPaused atomic.Bool
}

// StartReplica starts a Replica whose watches are running.
func (l *Lab) StartReplica() *Replica {
	l.t.Helper()
	replica, proxy := &Replica{Argo: l.Argo}, l.StartProxy(l.Kube.URL)
	proxy.Inject(faults.Rule{Path: "watch=true", Fault: func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if strings.HasPrefix(r.URL.Path, "/apis/argoproj.io/") {
			w = pausableWriter{ResponseWriter: w, request: r, isPaused: &replica.isPaused}
		}
		next.ServeHTTP(w, r)
	}})
	kubeconfig := filepath.Join(l.t.TempDir(), "kubeconfig")
	must(l.t, os.WriteFile(kubeconfig, l.BuildKubeconfig(proxy.URL), 0o600))
	replica.Server = l.StartServer("--kubeconfig", kubeconfig)
	replica.Argo.URL = "https://" + replica.Addr
	return replica
}

// PauseWatches delays every watch event until ResumeWatches.
func (r *Replica) PauseWatches() { r.isPaused.Store(true) }

// ResumeWatches delivers the delayed events.
func (r *Replica) ResumeWatches() { r.isPaused.Store(false) }

type pausableWriter struct {
	http.ResponseWriter
	request  *http.Request
	isPaused *atomic.Bool
}

func (w pausableWriter) Write(data []byte) (int, error) {
	for w.isPaused.Load() && w.request.Context().Err() == nil {
		time.Sleep(20 * time.Millisecond)
	}
	return w.ResponseWriter.Write(data)
}

// Unwrap lets http.ResponseController flush each event.
func (w pausableWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
