package argocd

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/zclconf/go-cty/cty"

	"github.com/tiphys-tf/tiphys/internal/acctest"
	"github.com/tiphys-tf/tiphys/internal/acctest/faults"
	"github.com/tiphys-tf/tiphys/internal/argocd"
	"github.com/tiphys-tf/tiphys/internal/engine/enginetest"
	"github.com/tiphys-tf/tiphys/internal/jsonobject"
	"github.com/tiphys-tf/tiphys/internal/schema"
)

// credentialFixture accesses the Secrets and ConfigMaps in which Argo CD stores credentials.
type credentialFixture struct {
	fixture
	otherDriver *enginetest.Driver // on the other backend
}

func newCredentialFixture(t *testing.T, isCore bool) *credentialFixture {
	t.Helper()
	return &credentialFixture{newFixture(t, isCore), newFixture(t, !isCore).Driver}
}

func runWithCredentialFixtures(t *testing.T, behavior string, test func(t *testing.T, f *credentialFixture)) {
	t.Helper()
	runOnBothBackends(t, behavior, func(t *testing.T, f fixture) { test(t, &credentialFixture{f, newFixture(t, !f.isCore).Driver}) })
}

// routeThroughProxy puts a fault-injecting proxy between the fixture's driver and its backend.
func (f *credentialFixture) routeThroughProxy() (proxy *faults.Proxy) {
	f.Driver, proxy = f.connectThroughProxy()
	return proxy
}

// connectBackend connects without the engine.
func (f *credentialFixture) connectBackend(serverAddr string) argocd.Backend {
	f.t.Helper()
	config := schema.StringMapValue(map[string]string{"server_addr": serverAddr, "auth_token": f.ArgoToken}).With(schema.BoolValue(true), "insecure")
	if f.isCore {
		cluster := schema.StringMapValue(map[string]string{"config_path": f.Kubeconfig})
		config = schema.Value{}.With(schema.BoolValue(true), "core").With(schema.ListValue(cluster), "kubernetes")
	}
	backend, err := connectBackend(f.t.Context(), config)
	requireNoError(f.t, err)
	return backend
}

// reloadServerCache returns once argocd-server has seen the writes made
// through Kubernetes: each of its own writes reloads its caches.
func (f *credentialFixture) reloadServerCache() {
	f.t.Helper()
	f.Argo.Create("/api/v1/repocreds", map[string]string{"url": "https://" + acctest.GenerateName("barrier") + ".invalid"})
}

// syncBackendCache is reloadServerCache if the fixture uses the API server. Core mode has no cache.
func (f *credentialFixture) syncBackendCache() {
	f.t.Helper()
	if !f.isCore {
		f.reloadServerCache()
	}
}

// requireEmptyPlanOnOtherBackend plans body for r with otherDriver.
func (f *credentialFixture) requireEmptyPlanOnOtherBackend(r *enginetest.Resource, body string) {
	f.t.Helper()
	if f.isCore {
		f.reloadServerCache()
	}
	r.WithDriver(f.otherDriver).RequireEmptyPlan(body)
}

type storedSecret struct {
	path   string
	data   map[string]string
	object acctest.Object
}

// listSecrets returns the Secrets that Argo CD uses for a repository, template or cluster URL.
func (f *credentialFixture) listSecrets(address string) (found []storedSecret) {
	f.t.Helper()
	list := f.Kube.Get(acctest.BuildPath("v1", "secrets", "argocd", "") + "?labelSelector=" + url.QueryEscape("argocd.argoproj.io/secret-type"))
	for i := range list.GetList("items") {
		object, _ := list.Get("items", i).(map[string]any)
		secret := storedSecret{acctest.BuildPath("v1", "secrets", "argocd", argocd.GetName(object)), map[string]string{}, object}
		for key := range jsonobject.GetObject(object, "data") {
			value, _ := base64.StdEncoding.DecodeString(jsonobject.GetString(object, "data", key))
			secret.data[key] = string(value)
		}
		if secret.data["url"] == address || secret.data["server"] == address {
			found = append(found, secret)
		}
	}
	return found
}

// requireSecret returns the only Secret for address, which must
// have the expected values. "" means an absent key.
func (f *credentialFixture) requireSecret(address string, expected map[string]string) storedSecret {
	f.t.Helper()
	found := f.listSecrets(address)
	if len(found) != 1 {
		f.t.Fatalf("%d Secrets are for %s, expected 1", len(found), address)
	}
	actual := map[string]string{}
	for key := range expected {
		actual[key] = found[0].data[key]
	}
	if diff := cmp.Diff(expected, actual); len(expected) > 0 && diff != "" {
		f.t.Fatalf("the Secret for %s (-expected +actual):\n%s", address, diff)
	}
	return found[0]
}

func (f *credentialFixture) requireNoSecret(address string) {
	f.t.Helper()
	if found := f.listSecrets(address); len(found) > 0 {
		f.t.Fatalf("%s still exists for %s", found[0].path, address)
	}
}

// createSecret creates a Secret of the type kind through Kubernetes.
func (f *credentialFixture) createSecret(kind string, data map[string]string) {
	f.t.Helper()
	f.Kube.Create(acctest.BuildPath("v1", "secrets", "argocd", ""), map[string]any{
		"metadata":   map[string]any{"name": acctest.GenerateName("declared"), "labels": map[string]string{"argocd.argoproj.io/secret-type": kind}},
		"stringData": data,
	})
	f.syncBackendCache()
}

func (f *credentialFixture) deleteSecret(address string) {
	f.t.Helper()
	f.Kube.Delete(f.requireSecret(address, nil).path)
	f.syncBackendCache()
}

func (f *credentialFixture) readCertificatePEM() string {
	f.t.Helper()
	return mustReadText(f.t, f.CertFile)
}

func mustReadText(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	requireNoError(t, err)
	return string(text)
}

// destroyAfter plans a destroy, calls beforeApply, and applies the plan.
func (f *credentialFixture) destroyAfter(r *enginetest.Resource, beforeApply func()) {
	f.t.Helper()
	plan, err := r.PlanValue(newNullState(r))
	requireNoError(f.t, err)
	beforeApply()
	requireNoError(f.t, r.ApplyPlan(plan, newNullState(r)))
}

func newNullState(r *enginetest.Resource) cty.Value { return cty.NullVal(r.State.Type()) }

func assertValues(t *testing.T, actual, expected map[string]string) {
	t.Helper()
	for path, value := range expected {
		if actual[path] != value {
			t.Errorf("%s = %q, expected %q", path, actual[path], value)
		}
	}
}

// addBOMAndCRLF returns text with a byte order mark, CRLF line endings and trailing whitespace.
func addBOMAndCRLF(text string) string {
	return "\uFEFF" + strings.ReplaceAll(text, "\n", " \r\n") + "\r\n"
}

// runConcurrently calls do with each index below count, in parallel.
func runConcurrently(t *testing.T, count int, do func(i int) error) {
	t.Helper()
	var group sync.WaitGroup
	for i := range count {
		group.Go(func() {
			if err := do(i); err != nil {
				t.Errorf("index %d: %v", i, err)
			}
		})
	}
	group.Wait()
}

// buildMinimalBodies returns a new URL, and the minimal configuration for it, by resource type.
func (f *credentialFixture) buildMinimalBodies() map[string][2]string {
	repo, prefix, server := f.BuildRepoURL(acctest.GenerateName("repo")), "https://"+acctest.GenerateName("git")+".invalid/team", f.CreateClusterURL()
	return map[string][2]string{
		"argocd_repository":             {repo, fmt.Sprintf("repo = %q", repo)},
		"argocd_repository_credentials": {prefix, fmt.Sprintf("url = %q\npassword = \"letmein\"", prefix)},
		"argocd_cluster":                {server, f.buildClusterBody(server, "")},
	}
}

func TestCredentialResourceLifecycle(t *testing.T) {
	t.Parallel()
	runOnKinds := func(behavior string, test func(f *credentialFixture, kind, address, body string)) {
		runWithCredentialFixtures(t, behavior, func(_ *testing.T, f *credentialFixture) {
			for kind, urlAndBody := range f.buildMinimalBodies() {
				test(f, kind, urlAndBody[0], urlAndBody[1])
			}
		})
	}
	runOnKinds("an equal object is rejected and then imported by identity", func(f *credentialFixture, kind, address, body string) {
		first := f.NewResource(kind)
		first.MustApply(body)
		second := f.NewResource(kind)
		second.RequireError(body, "already exists")
		if err := second.ImportIdentity(first.Identity); err != nil || second.Attr("id") != address {
			f.t.Fatalf("imported %q: %v", second.Attr("id"), err)
		}
	})
	runOnKinds("an object that was deleted externally is recreated, and destroying it then succeeds", func(f *credentialFixture, kind, address, body string) {
		r := f.NewResource(kind)
		r.MustApply(body)
		f.deleteSecret(address)
		r.MustApply(body)
		f.destroyAfter(r, func() { f.deleteSecret(address) })
	})
	runOnKinds("a lost response leaves one object, in state", func(f *credentialFixture, kind, address, body string) {
		p := f.routeThroughProxy()
		for _, method := range []string{http.MethodPost, http.MethodDelete} {
			p.Inject(faults.Rule{Method: method, FaultCount: 1, Fault: faults.DropResponse})
		}
		r := f.NewResource(kind)
		r.MustApply(body)
		f.requireSecret(address, nil)
		r.MustDestroy()
		f.requireNoSecret(address)
	})
	t.Run("an object that RBAC hides stays in state", func(t *testing.T) {
		t.Parallel()
		f := newCredentialFixture(t, false)
		unprivilegedDriver := enginetest.New(t, Provider(), buildAPIBlock(f.ArgoAddr, f.CreateAccount().Token))
		for kind, urlAndBody := range f.buildMinimalBodies() {
			r := f.NewResource(kind)
			r.MustApply(urlAndBody[1])
			if err := r.WithDriver(unprivilegedDriver).Refresh(); err == nil || !strings.Contains(err.Error(), "permission denied") {
				t.Errorf("refreshing %s: %v, expected permission denied", kind, err)
			}
		}
	})
	t.Run("an error never repeats a secret", func(t *testing.T) {
		t.Parallel()
		f := newCredentialFixture(t, false)
		p := f.routeThroughProxy()
		echo := fmt.Sprintf(`{"code": 3, "message": "refused letmein and %s"}`, f.KubeToken)
		p.Inject(faults.Rule{Method: http.MethodPost, Fault: faults.Respond(http.StatusBadRequest, "application/json", echo)})
		for kind, secret := range map[string]string{"argocd_repository_credentials": "letmein", "argocd_cluster": f.KubeToken} {
			err := f.NewResource(kind).Apply(f.buildMinimalBodies()[kind][1])
			if err == nil || !strings.Contains(err.Error(), "refused") || strings.Contains(err.Error(), secret) {
				t.Errorf("%s: %v", kind, err)
			}
		}
	})
}

func TestEveryCredentialFieldHasAnAttribute(t *testing.T) {
	t.Parallel()
	definitions := jsonobject.GetObject(acctest.Connect(t).Argo.Get("/swagger.json"), "definitions")
	excluded := map[string]string{
		"Repository.connectionState":                   "a test's outcome, which a write ignores",
		"Cluster.connectionState":                      "an older copy of a field of info",
		"Cluster.serverVersion":                        "an older copy of a field of info",
		"Cluster.info":                                 "read from Argo CD's cache, and ignored by a write",
		"Cluster.config.execProviderConfig.config.raw": "the protobuf form of config, which is free-form in JSON",
		"Cluster.refreshRequestedAt":                   "a request to the controller, not a setting",
	}
	var walk func(definition, parentPath string, keys []string)
	walk = func(definition, parentPath string, keys []string) {
		properties := jsonobject.GetObject(definitions, definition, "properties")
		if len(properties) == 0 {
			t.Fatalf("the API has no type %s", definition)
		}
		for name := range properties {
			path := parentPath + "." + name
			inner, nested := strings.CutPrefix(jsonobject.GetString(properties, name, "$ref"), "#/definitions/")
			switch {
			case excluded[path] != "":
			case nested:
				walk(inner, path, keys)
			case !slices.Contains(keys, path):
				t.Errorf("%s has no attribute", path)
			}
		}
	}
	for name, fields := range map[string]schema.Fields{"Repository": newRepositoryFields(), "RepoCreds": newCredentialTemplateFields(), "Cluster": newClusterFields()} {
		walk("v1alpha1"+name, name, listStoredKeys(name, fields))
	}
}

// listStoredKeys lists the JSON paths that fields map.
func listStoredKeys(parentPath string, fields schema.Fields) (keys []string) {
	for _, f := range fields {
		if info := f.Info(); !info.StateOnly {
			path := strings.Join(append([]string{parentPath}, info.Key...), ".")
			keys = append(append(keys, path), listStoredKeys(path, info.Fields)...)
		}
	}
	return keys
}
