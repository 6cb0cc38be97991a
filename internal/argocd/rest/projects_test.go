package rest_test

import (
	"errors"
	"net/http"
	"slices"
	"testing"

	"github.com/tiphys-tf/tiphys/internal/acctest"
	"github.com/tiphys-tf/tiphys/internal/acctest/faults"
	"github.com/tiphys-tf/tiphys/internal/argocd"
)

// runBeforeRequest returns a fault that calls action and then forwards the request.
func runBeforeRequest(action func()) faults.Fault {
	return func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		action()
		next.ServeHTTP(w, r)
	}
}

func TestProjects(t *testing.T) {
	t.Parallel()
	runWithFixture(t, "an identical project is not adopted", func(t *testing.T, f *fixture) {
		f.must(f.Projects().Create(t.Context(), f.buildProject()))
		f.requireErrorIs(getError(f.Projects().Create(t.Context(), f.buildProject())), argocd.ErrExists)
	})
	runWithFixture(t, "an update keeps a token that was issued in the middle of it", func(t *testing.T, f *fixture) {
		f.must(f.Projects().Create(t.Context(), f.buildProject()))
		f.proxy.Inject(faults.Rule{Method: http.MethodPut, FaultCount: 1, Fault: runBeforeRequest(func() {
			f.Argo.Create("/api/v1/projects/"+f.name+"/roles/ci/token", `{id: kept}`)
		})})
		updated := f.must(f.Projects().Update(t.Context(), f.name, func(live argocd.Object) bool {
			live["spec"] = f.buildProject()["spec"]
			return setStageLabel("two")(live)
		}))
		acctest.AssertEqual(t, acctest.Object(updated).Get("spec", "roles", 0, "jwtTokens", 0, "id"), "kept")
	})
	runWithFixture(t, "a project in use is not deleted, and its applications are named", func(t *testing.T, f *fixture) {
		projects, ctx := f.Projects(), t.Context()
		f.must(projects.Create(ctx, f.buildProject()))
		f.must(f.Applications().Create(ctx, f.buildApplication(f.name), false))
		if inUse, ok := errors.AsType[*argocd.InUseError](projects.Delete(ctx, f.ref)); !ok || !slices.Equal(inUse.Applications, []string{f.name}) {
			t.Errorf("got %v", inUse)
		}
		f.requireErrorIs(f.Applications().Delete(ctx, f.ref, argocd.DeleteOptions{}), nil)
		f.requireErrorIs(f.Applications().Watch(ctx, f.ref, isDeleted), nil)
		f.requireErrorIs(projects.Delete(ctx, f.ref), nil)
		f.requireErrorIs(projects.Delete(ctx, f.ref), nil)
		f.requireErrorIs(getError(projects.Get(ctx, f.name)), argocd.ErrNotFound)
	})
}
