package argocd_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"sync"
	"testing"

	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/tiphys-tf/tiphys/internal/acctest"
	"github.com/tiphys-tf/tiphys/internal/acctest/faults"
	"github.com/tiphys-tf/tiphys/internal/argocd"
	"github.com/tiphys-tf/tiphys/internal/argocd/core"
	"github.com/tiphys-tf/tiphys/internal/argocd/rest"
	"github.com/tiphys-tf/tiphys/internal/jsonobject"
	"github.com/tiphys-tf/tiphys/internal/kube"
)

// fixture is one backend under test, behind a proxy that injects faults.
type fixture struct {
	argocd.Backend
	t     *testing.T
	lab   *acctest.Lab
	proxy *faults.Proxy
	// name is unique to the test, and names its project, application and ApplicationSet.
	name string
	ref  argocd.Ref
}

// runOnBothBackends runs test as a subtest for each backend.
func runOnBothBackends(t *testing.T, name string, test func(t *testing.T, f fixture)) {
	t.Run(name, func(t *testing.T) {
		t.Parallel()
		for name, newBackendFixture := range map[string]func(*testing.T) fixture{"rest": newRESTFixture, "core": newCoreFixture} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				test(t, newBackendFixture(t))
			})
		}
	})
}

func newFixture(t *testing.T) fixture {
	lab := acctest.Connect(t)
	name := lab.GenerateApplicationName("contract")
	return fixture{t: t, lab: lab, name: name, ref: argocd.Ref{Name: name, Project: name}}
}

func newRESTFixture(t *testing.T) fixture {
	f := newFixture(t)
	f.proxy = f.lab.StartProxy(f.lab.Argo.URL)
	client := rest.New(rest.Config{URL: &url.URL{Scheme: "https", Host: f.proxy.Addr}, TLS: f.lab.NewTLSConfig(), Token: f.lab.ArgoToken})
	t.Cleanup(client.Close)
	f.Backend = client
	return f
}

func newCoreFixture(t *testing.T) fixture {
	f := newFixture(t)
	f.proxy = f.lab.StartProxy(f.lab.Kube.URL)
	client, err := kube.New(kube.Config{Host: f.proxy.URL, Token: f.lab.KubeToken, Insecure: true})
	requireNoError(t, err)
	f.Backend = core.New(client, "argocd")
	return f
}

// dropNextWriteResponse forwards the next write, and drops its response.
func (f fixture) dropNextWriteResponse() {
	f.proxy.Reset()
	var lost sync.Once
	f.proxy.Inject(faults.Rule{Fault: func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		drop := false
		if r.Method != http.MethodGet {
			lost.Do(func() { drop = true })
		}
		if drop {
			faults.DropResponse(w, r, next)
		} else {
			next.ServeHTTP(w, r)
		}
	}})
}

// buildObject returns an object with the test's name.
func (f fixture) buildObject(spec string, args ...any) argocd.Object {
	f.t.Helper()
	var object argocd.Object
	requireNoError(f.t, yaml.Unmarshal(fmt.Appendf(nil, "metadata: {name: %s}\nspec: {%s}", f.name, fmt.Sprintf(spec, args...)), &object))
	return object
}

// buildProject allows one repository and one namespace, and has the fields in extraSpec.
func (f fixture) buildProject(extraSpec string) argocd.Object {
	return f.buildObject(`sourceRepos: [%q], destinations: [{server: %q, namespace: %s}], %s`, f.lab.BuildRepoURL(f.name), acctest.InClusterURL, f.name, extraSpec)
}

func (f fixture) buildAppSpec() string {
	return fmt.Sprintf(`project: %s, destination: {server: %q, namespace: %[1]s}, source: {repoURL: %[3]q, path: empty}`, f.name, acctest.InClusterURL, f.lab.BuildRepoURL(f.name))
}

func (f fixture) buildApp() argocd.Object { return f.buildObject("%s", f.buildAppSpec()) }

func (f fixture) createProject(extraSpec string) {
	f.t.Helper()
	_, err := f.Projects().Create(f.t.Context(), f.buildProject(extraSpec))
	requireNoError(f.t, err)
}

// createApp creates an application, and its project with extraSpec.
func (f fixture) createApp(extraSpec string) {
	f.t.Helper()
	f.createProject(extraSpec)
	_, err := f.Applications().Create(f.t.Context(), f.buildApp(), false)
	requireNoError(f.t, err)
}

func (f fixture) buildPath(plural string) string { return acctest.BuildArgoPath(plural, f.name) }

// getLive reads the test's object directly from Kubernetes.
func (f fixture) getLive(plural string) acctest.Object {
	f.t.Helper()
	return f.lab.Kube.Get(f.buildPath(plural))
}

// setField returns an edit that sets the field at path.
func setField(value any, path ...string) argocd.Edit {
	return func(live argocd.Object) bool {
		last := len(path) - 1
		jsonobject.GetObject(live, path[:last]...)[path[last]] = value
		return true
	}
}

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func requireErrorIs(t *testing.T, err, expected error) {
	t.Helper()
	if !errors.Is(err, expected) {
		t.Fatalf("got error %v, expected %v", err, expected)
	}
}

// requireErrorMatches requires an error that matches pattern and is not ErrNotFound.
func requireErrorMatches(t *testing.T, err error, pattern string) {
	t.Helper()
	if err == nil || errors.Is(err, argocd.ErrNotFound) || !regexp.MustCompile("(?is)"+pattern).MatchString(err.Error()) {
		t.Fatalf("got error %v, expected one that matches %q", err, pattern)
	}
}

func getError[T any](_ T, err error) error { return err }
