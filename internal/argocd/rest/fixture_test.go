package rest_test

import (
	"errors"
	"net/url"
	"strings"
	"testing"

	"github.com/tiphys-tf/tiphys/internal/acctest"
	"github.com/tiphys-tf/tiphys/internal/acctest/faults"
	"github.com/tiphys-tf/tiphys/internal/argocd"
	"github.com/tiphys-tf/tiphys/internal/argocd/rest"
	"github.com/tiphys-tf/tiphys/internal/jsonobject"
)

// fixture is a client behind a fault-injecting proxy, and a name that is unique to the test.
type fixture struct {
	*acctest.Lab
	*rest.Client
	t     *testing.T
	proxy *faults.Proxy
	name  string
	ref   argocd.Ref
}

// runWithFixture runs a parallel subtest with its own fixture.
func runWithFixture(t *testing.T, name string, test func(*testing.T, *fixture)) {
	t.Helper()
	t.Run(name, func(t *testing.T) {
		t.Parallel()
		lab := acctest.Connect(t)
		f := &fixture{Lab: lab, t: t, proxy: lab.StartProxy(lab.Argo.URL), name: acctest.GenerateName("rest")}
		f.ref = argocd.Ref{Name: f.name, Project: "default"}
		f.reconnect(func(*rest.Config) {})
		t.Cleanup(func() {
			for _, plural := range []string{"applicationsets", "applications", "appprojects"} {
				lab.Kube.Delete(acctest.BuildArgoPath(plural, f.name))
			}
		})
		test(t, f)
	})
}

// reconnect replaces the client by one with other settings.
func (f *fixture) reconnect(change func(*rest.Config)) {
	config := rest.Config{URL: &url.URL{Scheme: "https", Host: f.proxy.Addr}, TLS: f.NewTLSConfig(), Token: f.ArgoToken}
	change(&config)
	f.Client = rest.New(config)
	f.t.Cleanup(f.Close)
}

func (f *fixture) loginWithPermissions(permissions ...string) {
	token := f.Lab.CreateAccount(permissions...).Token
	f.reconnect(func(config *rest.Config) { config.Token = token })
}

func (f *fixture) buildSpec(project string) argocd.Object {
	return argocd.Object{
		"project":     project,
		"source":      argocd.Object{"repoURL": f.BuildRepoURL("apps"), "path": "plain"},
		"destination": argocd.Object{"server": acctest.InClusterURL, "namespace": "default"},
	}
}

func (f *fixture) buildApplication(project string) argocd.Object {
	return argocd.Object{"metadata": argocd.Object{"name": f.name}, "spec": f.buildSpec(project)}
}

func (f *fixture) buildProject() argocd.Object {
	return argocd.Object{"metadata": argocd.Object{"name": f.name}, "spec": argocd.Object{
		"sourceRepos":      []any{"*"},
		"sourceNamespaces": []any{"team-*"},
		"destinations":     []any{argocd.Object{"server": "*", "namespace": "*"}},
		"roles":            []any{argocd.Object{"name": "ci"}},
	}}
}

func (f *fixture) buildApplicationSet(elements ...any) argocd.Object {
	return argocd.Object{"metadata": argocd.Object{"name": f.name}, "spec": argocd.Object{
		"generators": []any{argocd.Object{"list": argocd.Object{"elements": append([]any{}, elements...)}}},
		"template":   argocd.Object{"metadata": argocd.Object{"name": f.name + "-{{env}}"}, "spec": f.buildSpec("default")},
	}}
}

// must returns the result of a call that must succeed.
func (f *fixture) must(object argocd.Object, err error) argocd.Object {
	f.t.Helper()
	f.requireErrorIs(err, nil)
	return object
}

func (f *fixture) requireErrorIs(err, expected error) {
	f.t.Helper()
	if !errors.Is(err, expected) {
		f.t.Fatalf("got error %v, expected %v", err, expected)
	}
}

// requireErrorContains requires an error that contains each of phrases and is not ErrNotFound.
func (f *fixture) requireErrorContains(err error, phrases ...string) {
	f.t.Helper()
	for _, phrase := range phrases {
		if err == nil || errors.Is(err, argocd.ErrNotFound) || !strings.Contains(err.Error(), phrase) {
			f.t.Fatalf("got error %v, expected one that contains %q", err, phrase)
		}
	}
}

func (f *fixture) assertRequestCount(expected int, method, path string) {
	f.t.Helper()
	if got := f.proxy.CountRequests(method, path); got != expected {
		f.t.Errorf("sent %d requests like %q, expected %d", got, method+" "+path, expected)
	}
}

func getError[T any](_ T, err error) error { return err }

// setStageLabel returns an edit that sets the label "stage".
func setStageLabel(stage string) argocd.Edit {
	return func(live argocd.Object) bool {
		changed := getStageLabel(live) != stage
		jsonobject.GetObject(live, "metadata")["labels"] = argocd.Object{"stage": stage}
		return changed
	}
}

func getStageLabel(object argocd.Object) string {
	return jsonobject.GetString(object, "metadata", "labels", "stage")
}

func isDeleted(app argocd.Object) (bool, error) { return app == nil, nil }
