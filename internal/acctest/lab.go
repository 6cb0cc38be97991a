package acctest

import (
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// InClusterURL is the server address of the cluster that Argo CD runs in.
const InClusterURL = "https://kubernetes.default.svc"

// Settings contains the addresses and credentials of a running lab.
type Settings struct {
	Dir string // the lab's files; servers log to Dir/logs

	ArgoAddr     string // host:port, with TLS
	ArgoToken    string // of the account "admin"
	ArgoPassword string // of the account "admin"
	ArgoVersion  string // such as 3.6.7

	KubeURL     string
	KubeToken   string // of an administrator
	TenantToken string // of the user "tenant", who starts with no permissions
	Kubeconfig  string // contexts: "lab" (current, namespace argocd) and "tenant"

	GitURL string

	// Every server presents this self-signed certificate. As a client
	// certificate it is a Kubernetes administrator.
	CertFile, KeyFile string
	Certificate       tls.Certificate
}

// ErrNoLab means that the environment does not point to a lab.
var ErrNoLab = errors.New("LAB_DIR is not set, and a lab is required: run `make test`, or use the environment that `make lab` prints")

// LoadSettings reads the variables that the lab sets.
func LoadSettings() (Settings, error) {
	dir := os.Getenv("LAB_DIR")
	if dir == "" {
		return Settings{}, ErrNoLab
	}
	s := Settings{
		Dir:          dir,
		ArgoAddr:     os.Getenv("LAB_ARGOCD_ADDR"),
		ArgoToken:    os.Getenv("LAB_ARGOCD_TOKEN"),
		ArgoPassword: os.Getenv("LAB_ARGOCD_PASSWORD"),
		ArgoVersion:  os.Getenv("LAB_ARGOCD_VERSION"),
		KubeURL:      os.Getenv("LAB_KUBE_URL"),
		KubeToken:    os.Getenv("LAB_KUBE_TOKEN"),
		TenantToken:  os.Getenv("LAB_KUBE_TENANT_TOKEN"),
		GitURL:       os.Getenv("LAB_GIT_URL"),
		Kubeconfig:   filepath.Join(dir, "kubeconfig"),
		CertFile:     filepath.Join(dir, "tls.crt"),
		KeyFile:      filepath.Join(dir, "tls.key"),
	}
	var err error
	s.Certificate, err = tls.LoadX509KeyPair(s.CertFile, s.KeyFile)
	return s, err
}

// NewTLSConfig returns a client configuration that trusts the lab's servers.
func (s Settings) NewTLSConfig() *tls.Config {
	roots := x509.NewCertPool()
	roots.AddCert(s.Certificate.Leaf)
	return &tls.Config{RootCAs: roots}
}

// NewClient returns an HTTP client that trusts the lab's servers.
func (s Settings) NewClient() *http.Client {
	return &http.Client{Transport: &http.Transport{TLSClientConfig: s.NewTLSConfig()}, Timeout: waitTimeout}
}

// BuildKubeconfig returns an administrator's kubeconfig for serverURL, such as a proxy of KubeURL.
func (s Settings) BuildKubeconfig(serverURL string) []byte {
	return fmt.Appendf(nil, `apiVersion: v1
kind: Config
current-context: lab
clusters: [{name: lab, cluster: {server: %q, certificate-authority: %q}}]
users: [{name: lab, user: {token: %q}}]
contexts: [{name: lab, context: {cluster: lab, user: lab, namespace: argocd}}]
`, serverURL, s.CertFile, s.KubeToken)
}

// BuildRepoURL returns a git URL. Every name serves the files of lab/repository, and
// names that start with "private/" need the user git with the password letmein.
func (s Settings) BuildRepoURL(name string) string { return s.GitURL + "/" + name + ".git" }

// Lab is one test's handle on the lab. Its helpers fail that test, and stop
// their servers when it ends, so each subtest calls Connect.
type Lab struct {
	Settings
	Kube API // the Kubernetes API, as an administrator
	Argo API // the Argo CD REST API, as admin

	t testing.TB
}

// Connect returns the running lab. Without one it skips the test, or fails it if CI=true.
func Connect(t testing.TB) *Lab {
	t.Helper()
	s, err := LoadSettings()
	if errors.Is(err, ErrNoLab) && os.Getenv("CI") != "true" {
		t.Skip(err)
	}
	must(t, err)
	client := s.NewClient()
	t.Cleanup(client.CloseIdleConnections)
	return &Lab{
		Settings: s,
		Kube:     API{URL: s.KubeURL, Token: s.KubeToken, t: t, client: client},
		Argo:     API{URL: "https://" + s.ArgoAddr, Token: s.ArgoToken, t: t, client: client},
		t:        t,
	}
}

// SkipIfArgoCD2 skips the test on Argo CD 2.x.
func (l *Lab) SkipIfArgoCD2() {
	l.t.Helper()
	if strings.HasPrefix(l.ArgoVersion, "2.") {
		l.t.Skipf("Argo CD %s lacks this feature", l.ArgoVersion)
	}
}

// GenerateName returns a DNS label that no other test uses.
func GenerateName(prefix string) string { return prefix + "-" + strings.ToLower(rand.Text()[:8]) }

// waitTimeout limits each wait and request. It is long enough for a loaded machine.
const waitTimeout = 90 * time.Second

// WaitUntil polls condition until it returns true, and fails the test after waitTimeout.
func WaitUntil(t testing.TB, description string, condition func() bool) {
	t.Helper()
	deadline := time.Now().Add(waitTimeout)
	for delay := 20 * time.Millisecond; !condition(); delay = min(2*delay, 300*time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out after %s waiting until %s", waitTimeout, description)
		}
		time.Sleep(delay)
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
