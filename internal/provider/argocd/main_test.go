package argocd

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/tiphys-tf/tiphys/internal/acctest"
	"github.com/tiphys-tf/tiphys/internal/acctest/faults"
	"github.com/tiphys-tf/tiphys/internal/engine/enginetest"
)

func TestMain(m *testing.M) {
	enginetest.SetDefaultSeed(12)
	os.Exit(m.Run())
}

// fixture is a driver for one backend of the lab.
type fixture struct {
	*acctest.Lab
	*enginetest.Driver
	t *testing.T
	// name is unique to the test, and replaces $name in templates.
	name   string
	isCore bool
}

func buildAPIBlock(address, token string) string {
	return fmt.Sprintf("server_addr = %q\nauth_token = %q\ninsecure = true", address, token)
}

func newFixture(t *testing.T, isCore bool) fixture {
	t.Helper()
	lab := acctest.Connect(t)
	block := buildAPIBlock(lab.ArgoAddr, lab.ArgoToken)
	if isCore {
		block = fmt.Sprintf("core = true\nkubernetes {\nconfig_path = %q\n}", lab.Kubeconfig)
	}
	return fixture{Lab: lab, Driver: enginetest.New(t, Provider(), block), t: t, name: lab.GenerateApplicationName("t"), isCore: isCore}
}

// runOnBothBackends runs test through the API server and in core mode.
func runOnBothBackends(t *testing.T, behavior string, test func(t *testing.T, f fixture)) {
	t.Helper()
	for backend, isCore := range map[string]bool{"api": false, "core": true} {
		t.Run(behavior+"/"+backend, func(t *testing.T) {
			t.Parallel()
			test(t, newFixture(t, isCore))
		})
	}
}

// expandTemplate substitutes $name, $repo and $dest.
func (f fixture) expandTemplate(template string) string {
	return strings.NewReplacer("$name", f.name, "$repo", f.BuildRepoURL("apps"), "$dest", acctest.InClusterURL).Replace(template)
}

// assertLiveValue compares the value at path in the live object with the YAML in expected.
func (f fixture) assertLiveValue(plural, expected string, path ...any) {
	f.t.Helper()
	acctest.AssertEqual(f.t, f.Kube.Get(acctest.BuildArgoPath(plural, f.name)).Get(path...), f.expandTemplate(expected))
}

// createExternally creates an Argo CD object named $name through
// Kubernetes. rest is the YAML after its metadata.
func (f fixture) createExternally(kind, metadata, rest string) {
	f.t.Helper()
	f.Kube.Create(acctest.BuildArgoPath(strings.ToLower(kind)+"s", ""), f.expandTemplate(fmt.Sprintf(
		"{apiVersion: argoproj.io/v1alpha1, kind: %s, metadata: {name: $name, %s}, %s}", kind, metadata, rest)))
	if kind != "AppProject" {
		f.waitUntilListed(strings.ToLower(kind) + "s")
	}
}

// waitUntilListed waits until argocd-server's cache has an object that was created through Kubernetes.
func (f fixture) waitUntilListed(plural string) {
	f.t.Helper()
	acctest.WaitUntil(f.t, "the API server lists it", func() bool {
		return strings.Contains(fmt.Sprint(f.Argo.Get("/api/v1/"+plural+"?name="+f.name).Get("items")), f.name)
	})
}

// requireWarning fails the test unless a warning contains each of fragments.
func (f fixture) requireWarning(fragments ...string) {
	f.t.Helper()
	for _, fragment := range fragments {
		if !strings.Contains(strings.Join(f.Warnings, "\n"), f.expandTemplate(fragment)) {
			f.t.Fatalf("no warning contains %q: %q", fragment, f.Warnings)
		}
	}
}

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// connectToOldServer returns a driver for the lab's API server behind a proxy that reports version 2.14.
func (f fixture) connectToOldServer() *enginetest.Driver {
	proxy := f.StartProxy(f.Argo.URL)
	proxy.Inject(faults.Rule{Path: "/api/version", Fault: faults.Respond(http.StatusOK, "application/json", `{"Version": "v2.14.21+abc"}`)})
	return enginetest.New(f.t, Provider(), buildAPIBlock(proxy.Addr, f.ArgoToken))
}

// connectThroughProxy returns a driver for the fixture's backend behind a fault-injecting proxy.
func (f fixture) connectThroughProxy() (*enginetest.Driver, *faults.Proxy) {
	if f.isCore {
		proxy := f.StartProxy(f.Kube.URL)
		return enginetest.New(f.t, Provider(), fmt.Sprintf("core = true\nkubernetes {\nhost = %q\ntoken = %q\ninsecure = true\n}", proxy.URL, f.KubeToken)), proxy
	}
	proxy := f.StartProxy(f.Argo.URL)
	return enginetest.New(f.t, Provider(), buildAPIBlock(proxy.Addr, f.ArgoToken)), proxy
}
