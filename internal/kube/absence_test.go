package kube

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/tiphys-tf/tiphys/internal/acctest"
	"github.com/tiphys-tf/tiphys/internal/acctest/faults"
)

func requireUnproved(t *testing.T, err error, expected string) {
	t.Helper()
	if !isErrorType[*KindError](err) || errors.Is(err, ErrNotFound) || !strings.Contains(err.Error(), expected) {
		t.Fatalf("got %v, expected a KindError that mentions %q and does not match ErrNotFound", err, expected)
	}
}

func TestKindAbsence(t *testing.T) {
	t.Parallel()
	t.Run("only the deletion of the definition proves absence", func(t *testing.T) {
		f := newFixture(t)
		ctx, group := t.Context(), f.ref.Name+".example.com"
		definitions := acctest.BuildPath("apiextensions.k8s.io/v1", "customresourcedefinitions", "", "")
		const versions = `versions: [{name: v1, served: %t, storage: true, schema: {openAPIV3Schema: {type: object}}}]`
		f.lab.Kube.Create(definitions, fmt.Sprintf(`{metadata: {name: things.%s},
			spec: {group: %[1]s, scope: Cluster, names: {kind: Thing, plural: things}, `+versions+`}}`, group, true))

		things, err := f.ResolveStoredKind(ctx, group+"/v2", "Thing")
		if f.requireNoError(err); things.APIVersion != group+"/v1" {
			t.Fatalf("got %+v, expected the served version", things)
		}

		f.lab.Kube.Patch(definitions+"/things."+group, fmt.Sprintf("spec: {"+versions+"}", false))
		acctest.WaitUntil(t, "the version is not served", func() bool {
			_, err = f.Get(ctx, things.NewRef("", "a"))
			return isErrorType[*KindError](err)
		})
		requireUnproved(t, err, "served: true")
		_, err = f.ResolveStoredKind(ctx, group+"/v1", "Thing")
		requireUnproved(t, err, "things."+group)

		f.lab.Kube.Delete(definitions + "/things." + group)
		acctest.WaitUntil(t, "the kind is proved absent", func() bool {
			_, err := f.Get(ctx, things.NewRef("", "a"))
			return isErrorType[*KindError](err) && errors.Is(err, ErrNotFound)
		})
		if _, err := f.ResolveStoredKind(ctx, group+"/v1", "Thing"); !errors.Is(err, ErrNotFound) {
			t.Errorf("got %v, expected ErrNotFound", err)
		}
	})

	t.Run("definitions that cannot be read do not prove absence", func(t *testing.T) {
		f := newFixture(t)
		f.proxy.Inject(faults.Rule{Path: "customresourcedefinitions", Fault: faults.Respond(http.StatusForbidden, "application/json",
			`{"kind": "Status", "code": 403, "reason": "Forbidden"}`)})
		_, err := f.ResolveStoredKind(t.Context(), f.ref.Name+".example.com/v1", "Thing")
		requireUnproved(t, err, "grant list")
	})

	t.Run("a built-in kind that is not served does not prove absence", func(t *testing.T) {
		_, err := newFixture(t).ResolveStoredKind(t.Context(), "extensions/v1beta1", "Ingress")
		requireUnproved(t, err, "built-in")
	})
}

func TestListRestartsAfterExpiredContinueToken(t *testing.T) {
	f := newFixture(t)
	namespace := f.lab.CreateNamespace()
	for i := range 3 {
		f.lab.Kube.Create(acctest.BuildPath("v1", "configmaps", namespace, ""), fmt.Sprintf("metadata: {name: c%d, labels: {a: b}}", i))
	}
	f.proxy.Inject(faults.Rule{Path: "continue=", FaultCount: 1, Fault: faults.Respond(http.StatusGone, "application/json",
		`{"kind": "Status", "code": 410, "reason": "Expired"}`)})
	f.proxy.Inject(faults.Rule{Fault: limitPageSize})
	options := ListOptions{Namespace: namespace, LabelSelector: "a=b"}
	items, err := f.List(t.Context(), f.ref.Resource, options)
	if err != nil || len(items) != 3 || f.proxy.CountRequests("", "continue=") != 2 {
		t.Errorf("got %d items and %v after %d continued requests", len(items), err, f.proxy.CountRequests("", "continue="))
	}

	options.MaxBytes = 500
	if _, err := f.List(t.Context(), f.ref.Resource, options); err == nil || !strings.Contains(err.Error(), "label_selector") {
		t.Errorf("got %v, expected the size limit", err)
	}
}

// limitPageSize makes the server return two items per page.
func limitPageSize(w http.ResponseWriter, req *http.Request, next http.Handler) {
	query := req.URL.Query()
	query.Set("limit", "2")
	req.URL.RawQuery = query.Encode()
	next.ServeHTTP(w, req)
}
