package argocd

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/zclconf/go-cty/cty"

	"github.com/tiphys-tf/tiphys/internal/acctest"
	"github.com/tiphys-tf/tiphys/internal/acctest/faults"
	"github.com/tiphys-tf/tiphys/internal/engine/enginetest"
)

// ownedKind is a resource type, with a configuration and another client's manifest of the same name.
type ownedKind struct {
	resourceType, kind, foreignSpec string
	buildBody                       func(f fixture, metadata string) string
}

func (k ownedKind) getPath(f fixture) string {
	return acctest.BuildArgoPath(strings.ToLower(k.kind)+"s", f.name)
}

func runOnOwnedKinds(t *testing.T, behavior string, test func(t *testing.T, f fixture, k ownedKind)) {
	t.Helper()
	for _, k := range []ownedKind{
		{"argocd_application", "Application", plainSpec, func(f fixture, metadata string) string {
			return f.buildApplication(applicationBody{top: "validate = false\ncascade = false", metadata: metadata})
		}},
		{"argocd_application_set", "ApplicationSet", `spec: {generators: [{list: {elementsYaml: "[]"}}], template: {metadata: {name: x}, ` + plainSpec + `}}`,
			func(f fixture, metadata string) string { return f.buildApplicationSet(metadata, "list {}", "") }},
		{"argocd_project", "AppProject", "spec: {}", func(f fixture, metadata string) string {
			return f.expandTemplate("metadata {\nname = \"$name\"\n" + metadata + "\n}\nspec {}")
		}},
	} {
		runOnBothBackends(t, behavior+"/"+k.kind, func(t *testing.T, f fixture) { test(t, f, k) })
	}
}

// createUnconfirmed applies body while fault breaks the POST, and every later read is rejected.
func (f fixture) createUnconfirmed(resourceType, body string, fault faults.Fault) *enginetest.Resource {
	f.t.Helper()
	driver, proxy := f.connectThroughProxy()
	proxy.Inject(faults.Rule{Method: http.MethodPost, FaultCount: 1, Fault: func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		proxy.Inject(faults.Rule{Fault: faults.RespondWithHTML(http.StatusForbidden)})
		fault(w, r, next)
	}})
	r := driver.NewResource(resourceType)
	if err := r.Apply(body); err == nil || !r.Exists() {
		f.t.Fatalf("got error %v and state %t, expected an error and a state", err, r.Exists())
	}
	proxy.Reset()
	return r
}

// destroyWithoutRefresh applies a destroy plan that was saved for the current state.
func destroyWithoutRefresh(r *enginetest.Resource) error {
	none := cty.NullVal(r.State.Type())
	return r.ApplyPlan(enginetest.Plan{Before: r.State, After: none}, none)
}

func TestObjectOwnership(t *testing.T) {
	t.Parallel()
	runOnOwnedKinds(t, "a saved plan preserves an object with another UID", func(t *testing.T, f fixture, k ownedKind) {
		r, next := f.NewResource(k.resourceType), k.buildBody(f, `labels = { stage = "two" }`)
		r.MustApply(k.buildBody(f, ""))
		update := r.RequireNonEmptyPlan(next)
		f.Kube.Delete(k.getPath(f))
		acctest.WaitUntil(t, "the object is deleted", func() bool { return !f.Kube.Exists(k.getPath(f)) })
		f.createExternally(k.kind, "", k.foreignSpec)
		if err := r.ApplyPlan(update, r.ParseConfig(next)); err == nil || !strings.Contains(err.Error(), "another client") {
			t.Errorf("got error %v, expected one about another client", err)
		}
		requireNoError(t, destroyWithoutRefresh(r))
		live := f.Kube.Get(k.getPath(f))
		acctest.AssertEqual(t, []any{live.Get("metadata", "labels"), live.Get("metadata", "deletionTimestamp")}, `[null, null]`)
	})
	runOnOwnedKinds(t, "an equal object is not adopted", func(_ *testing.T, f fixture, k ownedKind) {
		f.NewResource(k.resourceType).MustApply(k.buildBody(f, ""))
		f.NewResource(k.resourceType).RequireError(k.buildBody(f, ""), "already exists")
	})
	runOnOwnedKinds(t, "a committed create stays in state after a lost response", func(t *testing.T, f fixture, k ownedKind) {
		r := f.createUnconfirmed(k.resourceType, k.buildBody(f, ""), faults.DropResponse)
		requireNoError(t, r.Refresh())
		acctest.AssertEqual(t, r.Attr("metadata.0.uid"), fmt.Sprintf("%q", f.Kube.Get(k.getPath(f)).GetString("metadata", "uid")))
	})
	runOnOwnedKinds(t, "an unconfirmed create does not adopt another client's object", func(t *testing.T, f fixture, k ownedKind) {
		f.createExternally(k.kind, "", k.foreignSpec)
		r := f.createUnconfirmed(k.resourceType, k.buildBody(f, ""), faults.DropRequest)
		requireNoError(t, destroyWithoutRefresh(r.WithDriver(f.Driver)))
		if requireNoError(t, r.Refresh()); r.Exists() || !f.Kube.Exists(k.getPath(f)) {
			t.Error("the other client's object was adopted or deleted")
		}
	})
}
