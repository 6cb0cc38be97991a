package lifecycle_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tiphys-tf/tiphys/internal/acctest"
	"github.com/tiphys-tf/tiphys/internal/acctest/faults"
	"github.com/tiphys-tf/tiphys/internal/jsonobject"
	"github.com/tiphys-tf/tiphys/internal/kube"
	"github.com/tiphys-tf/tiphys/internal/kube/lifecycle"
)

// fixture is a client that reaches the lab through a proxy, and an unused name.
type fixture struct {
	*acctest.Lab
	t      *testing.T
	client *kube.Client
	proxy  *faults.Proxy
	ref    kube.Ref
}

func newFixture(t *testing.T) *fixture {
	t.Helper()
	t.Parallel()
	lab := acctest.Connect(t)
	f := &fixture{Lab: lab, t: t, proxy: lab.StartProxy(lab.Kube.URL)}
	f.ref = kube.NewCoreResource("ConfigMap", "configmaps").NewRef("default", acctest.GenerateName("lifecycle"))
	f.connect(f.proxy.URL)
	return f
}

func (f *fixture) connect(host string) {
	f.t.Helper()
	var err error
	f.client, err = kube.New(kube.Config{Host: host, Token: f.KubeToken, Insecure: true})
	f.requireNoError(err)
}

func (f *fixture) requireNoError(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *fixture) getPath() string {
	return acctest.BuildPath(f.ref.APIVersion, f.ref.Plural, f.ref.Namespace, f.ref.Name)
}

// createExternally creates the object with the plain client. metadata and fields are YAML entries.
func (f *fixture) createExternally(metadata, fields string) lifecycle.Identity {
	f.t.Helper()
	collection := acctest.BuildPath(f.ref.APIVersion, f.ref.Plural, f.ref.Namespace, "")
	return lifecycle.GetIdentity(f.Kube.Create(collection, fmt.Sprintf("{%s, metadata: {name: %s, %s}}", fields, f.ref.Name, metadata)))
}

func (f *fixture) injectOnce(method string, fault faults.Fault) {
	f.proxy.Inject(faults.Rule{Method: method, FaultCount: 1, Fault: fault})
}

func (f *fixture) buildObject(value string) kube.Object {
	return kube.Object{"metadata": kube.Object{"namespace": f.ref.Namespace, "name": f.ref.Name}, "data": kube.Object{"key": value}}
}

// postConfigMap creates the object with the value "a".
func (f *fixture) postConfigMap() kube.Object {
	f.t.Helper()
	created, _, err := lifecycle.CreateByPost(f.t.Context(), f.client, f.ref.Resource, f.buildObject("a"), kube.WriteOptions{FieldManager: "first"})
	f.requireNoError(err)
	return created
}

// create uses a POST, or a server-side apply for http.MethodPatch.
func (f *fixture) create(ctx context.Context, method, value string) (lifecycle.Identity, error) {
	create := lifecycle.CreateByPost
	if method == http.MethodPatch {
		create = lifecycle.CreateByApply
	}
	options := kube.WriteOptions{FieldManager: "test", Force: method == http.MethodPatch}
	_, identity, err := create(ctx, f.client, f.ref.Resource, f.buildObject(value), options)
	return identity, err
}

// createUnconfirmed fails a create with fault, and every read that could confirm it.
func (f *fixture) createUnconfirmed(method string, fault faults.Fault) lifecycle.Identity {
	f.t.Helper()
	f.injectOnce(method, fault)
	f.proxy.Inject(faults.Rule{Method: http.MethodGet, Fault: faults.RespondWithHTML(http.StatusForbidden)})
	identity, err := f.create(f.t.Context(), method, "own")
	if err == nil || identity.Unconfirmed == nil {
		f.t.Fatalf("got identity %v and error %v, expected an unconfirmed create", identity, err)
	}
	f.proxy.Reset()
	return identity
}

func TestCreate(t *testing.T) {
	t.Parallel()
	for _, method := range []string{http.MethodPost, http.MethodPatch} {
		t.Run(method+": exactly one of several concurrent creates succeeds", func(t *testing.T) {
			f := newFixture(t)
			var group errgroup.Group
			var successCount, winner atomic.Int64
			for index := range int64(8) {
				group.Go(func() error {
					_, err := f.create(t.Context(), method, fmt.Sprint(index))
					if errors.Is(err, kube.ErrExists) {
						return nil
					}
					successCount.Add(1)
					winner.Store(index)
					return err
				})
			}
			if f.requireNoError(group.Wait()); successCount.Load() != 1 {
				t.Errorf("%d creates succeeded", successCount.Load())
			}
			acctest.AssertEqual(t, f.Kube.Get(f.getPath()).Get("data"), fmt.Sprintf(`{key: "%d"}`, winner.Load()))
		})

		t.Run(method+": a lost response returns the created object", func(t *testing.T) {
			f := newFixture(t)
			f.injectOnce(method, faults.DropResponse)
			identity, err := f.create(t.Context(), method, "own")
			f.requireNoError(err)
			acctest.AssertEqual(t, f.Kube.Get(f.getPath()).Get("metadata", "uid"), identity.UID)
		})

		t.Run(method+": a lost request does not adopt an object of the same field manager", func(t *testing.T) {
			f := newFixture(t)
			_, err := f.create(t.Context(), method, "first")
			f.requireNoError(err)
			f.injectOnce(method, faults.DropRequest)
			if identity, err := f.create(t.Context(), method, "second"); !errors.Is(err, kube.ErrExists) || !identity.IsZero() {
				t.Errorf("got identity %v and error %v", identity, err)
			}
			acctest.AssertEqual(t, f.Kube.Get(f.getPath()).Get("data"), "{key: first}")
		})

		t.Run(method+": it waits for a terminating object", func(t *testing.T) {
			f := newFixture(t)
			f.createExternally("finalizers: [example.com/cleanup]", "data: {key: external}")
			f.Kube.Delete(f.getPath())
			var group errgroup.Group
			group.Go(func() error {
				_, err := f.create(t.Context(), method, "own")
				return err
			})
			acctest.WaitUntil(t, "the client watches", func() bool { return f.proxy.CountRequests("", "watch=true") > 0 })
			f.Kube.Patch(f.getPath(), "metadata: {finalizers: null}")
			f.requireNoError(group.Wait())
			acctest.AssertEqual(t, f.Kube.Get(f.getPath()).Get("data"), "{key: own}")
		})

		t.Run(method+": a committed but unconfirmed create is found and deleted later", func(t *testing.T) {
			f := newFixture(t)
			identity := f.createUnconfirmed(method, faults.DropResponse)
			_, err := lifecycle.Get(t.Context(), f.client, f.ref, identity)
			f.requireNoError(err)
			if f.requireNoError(lifecycle.Delete(t.Context(), f.client, f.ref, identity)); f.Kube.Exists(f.getPath()) {
				t.Error("the object still exists")
			}
		})

		t.Run(method+": an unconfirmed create neither adopts nor deletes another client's object", func(t *testing.T) {
			f := newFixture(t)
			identity := f.createUnconfirmed(method, faults.DropRequest)
			for _, fields := range []string{"data: {key: external}", "data: null"} { // The second has no managedFields.
				external := f.createExternally("", fields)
				if _, err := lifecycle.Get(t.Context(), f.client, f.ref, identity); !errors.Is(err, kube.ErrNotFound) {
					t.Errorf("%s: got %v, expected kube.ErrNotFound", fields, err)
				}
				f.requireNoError(lifecycle.Delete(t.Context(), f.client, f.ref, identity))
				acctest.AssertEqual(t, f.Kube.Get(f.getPath()).Get("metadata", "uid"), external.UID)
				f.Kube.Delete(f.getPath())
			}
		})
	}

	t.Run("an unconfirmed create does not match an object from another time", func(t *testing.T) {
		f := newFixture(t)
		_, err := f.create(t.Context(), http.MethodPost, "external")
		f.requireNoError(err)
		for _, offset := range []time.Duration{-time.Hour, time.Hour} {
			attempt := &lifecycle.CreateAttempt{Start: time.Now().Add(offset), End: time.Now().Add(offset), FieldManager: "test"}
			if _, err := lifecycle.Get(t.Context(), f.client, f.ref, lifecycle.Identity{Unconfirmed: attempt}); !errors.Is(err, kube.ErrNotFound) {
				t.Errorf("offset %s: got %v, expected kube.ErrNotFound", offset, err)
			}
		}
	})

	t.Run("a request that is committed after it was canceled is recorded", func(t *testing.T) {
		f := newFixture(t)
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		f.injectOnce(http.MethodPost, func(_ http.ResponseWriter, r *http.Request, _ http.Handler) {
			cancel()
			_, _ = io.Copy(io.Discard, r.Body) // The server notices a closed connection only after the body.
			<-r.Context().Done()
		})
		identity, err := f.create(ctx, http.MethodPost, "own")
		if err == nil || identity.Unconfirmed == nil {
			t.Fatalf("got identity %v and error %v, expected an unconfirmed create", identity, err)
		}
		_, err = f.create(t.Context(), http.MethodPost, "own")
		f.requireNoError(err)
		_, err = lifecycle.Get(t.Context(), f.client, f.ref, identity)
		f.requireNoError(err)
	})

	t.Run("a request that was never sent records nothing", func(t *testing.T) {
		f := newFixture(t)
		f.connect("https://" + f.FindFreeAddr())
		ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
		defer cancel()
		if identity, err := f.create(ctx, http.MethodPost, "own"); err == nil || !identity.IsZero() {
			t.Errorf("got identity %v and error %v", identity, err)
		}
	})

	t.Run("an apply stores the characters that YAML folds or rejects", func(t *testing.T) {
		f := newFixture(t)
		value := " \u2028 \u2029 \ufeff \ufffd \ufffe \uffff \U0001f600 \U0010ffff \\u0085 "
		for character := range rune(0x100) {
			value += string(character) + " "
		}
		_, err := f.create(t.Context(), http.MethodPatch, value)
		if f.requireNoError(err); f.Kube.Get(f.getPath()).GetString("data", "key") != value {
			t.Errorf("got %q, expected %q", f.Kube.Get(f.getPath()).GetString("data", "key"), value)
		}
	})
}

func TestModify(t *testing.T) {
	t.Parallel()
	for name, write := range map[string]lifecycle.Writer{"patch": lifecycle.NewMergePatchWriter(kube.WriteOptions{}), "replace": lifecycle.NewReplaceWriter(kube.WriteOptions{})} {
		t.Run(name+" starts again after a concurrent write", func(t *testing.T) {
			f := newFixture(t)
			identity := f.createExternally("", "data: {key: a}")
			_, err := lifecycle.Modify(t.Context(), f.client, f.ref, identity, write, func(live kube.Object) error {
				f.Kube.Patch(f.getPath(), "data: {key: b}")
				live["data"] = kube.Object{"copy": jsonobject.GetString(live, "data", "key")}
				return nil
			})
			f.requireNoError(err)
			acctest.AssertEqual(t, f.Kube.Get(f.getPath()).Get("data"), "{copy: b}")
		})

		t.Run(name+" rejects an object that was replaced after the read", func(t *testing.T) {
			f := newFixture(t)
			identity := f.createExternally("", "data: {key: a}")
			_, err := lifecycle.Modify(t.Context(), f.client, f.ref, identity, write, func(live kube.Object) error {
				f.Kube.Delete(f.getPath())
				f.createExternally("", "data: {key: external}")
				live["data"] = kube.Object{"key": "own"}
				return nil
			})
			if !errors.Is(err, lifecycle.ErrReplaced) {
				t.Errorf("got %v, expected ErrReplaced", err)
			}
			acctest.AssertEqual(t, f.Kube.Get(f.getPath()).Get("data"), "{key: external}")
		})
	}
}

func TestDelete(t *testing.T) {
	t.Parallel()
	t.Run("an object with another UID is kept", func(t *testing.T) {
		f := newFixture(t)
		identity := f.createExternally("", "data: {key: own}")
		f.Kube.Delete(f.getPath())
		f.createExternally("", "data: {key: external}")
		f.requireNoError(lifecycle.Delete(t.Context(), f.client, f.ref, identity))
		acctest.AssertEqual(t, f.Kube.Get(f.getPath()).Get("data"), "{key: external}")
	})

	t.Run("a retry keeps the successor, also without a UID in state", func(t *testing.T) {
		f := newFixture(t)
		f.createExternally("", "data: {key: own}")
		f.injectOnce(http.MethodDelete, faults.AfterCommit(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			f.createExternally("", "data: {key: external}")
			faults.DropRequest(w, r, next)
		}))
		f.requireNoError(lifecycle.Delete(t.Context(), f.client, f.ref, lifecycle.Identity{}))
		acctest.AssertEqual(t, f.Kube.Get(f.getPath()).Get("data"), "{key: external}")
	})

	t.Run("an interrupted wait names the finalizer", func(t *testing.T) {
		f := newFixture(t)
		identity := f.createExternally("finalizers: [example.com/cleanup]", "data: {}")
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		f.proxy.Inject(faults.Rule{Path: "watch=true", Fault: func(http.ResponseWriter, *http.Request, http.Handler) { cancel() }})
		if err := lifecycle.Delete(ctx, f.client, f.ref, identity); err == nil || !strings.Contains(err.Error(), "example.com/cleanup") {
			t.Errorf("got %v", err)
		}
	})

	const jobSpec = "spec: {suspend: true, template: {spec: {restartPolicy: Never, containers: [{name: main, image: none}]}}}"
	for _, test := range []struct{ kind, finalizers, expected string }{
		{"ConfigMap", "orphan", "[orphan]"},
		{"ConfigMap", "foregroundDeletion", "[foregroundDeletion]"},
		{"Job", "orphan", "[orphan]"},
		{"Job", "example.com/cleanup", "[example.com/cleanup]"}, // The default policy would add orphan.
	} {
		t.Run(fmt.Sprintf("a %s with the finalizer %s keeps its propagation policy", test.kind, test.finalizers), func(t *testing.T) {
			f, fields := newFixture(t), "data: {}"
			if test.kind == "Job" {
				f.ref.Resource, fields = kube.Resource{APIVersion: "batch/v1", Kind: "Job", Plural: "jobs", Namespaced: true}, jobSpec
			}
			identity := f.createExternally("finalizers: ["+test.finalizers+"]", fields)
			terminating, err := lifecycle.RequestDeletion(t.Context(), f.client, f.ref, identity)
			f.requireNoError(err)
			acctest.AssertEqual(t, jsonobject.GetObject(terminating, "metadata")["finalizers"], test.expected)
		})
	}
}

func TestObjectKey(t *testing.T) {
	t.Parallel()
	for expected, ref := range map[string]kube.Ref{
		"Secret default/web":          {Resource: kube.Resource{APIVersion: "v1", Kind: "Secret"}, Namespace: "default", Name: "web"},
		"Deployment.apps default/web": {Resource: kube.Resource{APIVersion: "apps/v1beta2", Kind: "Deployment"}, Namespace: "default", Name: "web"},
		"Namespace web":               {Resource: kube.Resource{APIVersion: "v1", Kind: "Namespace"}, Name: "web"},
	} {
		if key := lifecycle.BuildObjectKey(ref); key != expected {
			t.Errorf("got %q, expected %q", key, expected)
		}
	}
}
