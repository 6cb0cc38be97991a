package argocd_test

import (
	"errors"
	"net/http"
	"slices"
	"testing"

	"github.com/tiphys-tf/tiphys/internal/acctest"
	"github.com/tiphys-tf/tiphys/internal/argocd"
	"github.com/tiphys-tf/tiphys/internal/jsonobject"
)

func TestProjectContract(t *testing.T) {
	t.Parallel()

	runOnBothBackends(t, "a project is created, listed and deleted, and may be deleted again", func(t *testing.T, f fixture) {
		f.createProject("")
		all, err := f.Projects().List(t.Context())
		requireNoError(t, err)
		if !slices.ContainsFunc(all, func(project argocd.Object) bool { return argocd.GetName(project) == f.name }) {
			t.Error("the list lacks the project")
		}
		requireNoError(t, f.Projects().Delete(t.Context(), f.ref))
		requireNoError(t, f.Projects().Delete(t.Context(), f.ref))
		requireErrorIs(t, getError(f.Projects().Get(t.Context(), f.name)), argocd.ErrNotFound)
		requireErrorIs(t, getError(f.Projects().Update(t.Context(), f.name, setField("x", "spec", "description"))), argocd.ErrNotFound)
	})

	runOnBothBackends(t, "an equal project is not adopted", func(t *testing.T, f fixture) {
		f.createProject("")
		requireErrorIs(t, getError(f.Projects().Create(t.Context(), f.buildProject(""))), argocd.ErrExists)
	})

	runOnBothBackends(t, "a create whose response is lost succeeds", func(t *testing.T, f fixture) {
		f.dropNextWriteResponse()
		created, err := f.Projects().Create(t.Context(), f.buildProject(""))
		requireNoError(t, err)
		acctest.AssertEqual(t, jsonobject.GetString(created, "metadata", "uid"), `"`+f.getLive("appprojects").GetString("metadata", "uid")+`"`)
	})

	runOnBothBackends(t, "a project is stored in a normalized representation", func(t *testing.T, f fixture) {
		f.createProject(`clusterResourceWhitelist: [{kind: Namespace}],
  roles: [{name: ci, policies: ["p,proj:` + f.name + `:ci,  applications,get,` + f.name + `/*,allow"]}],
  syncWindows: [{kind: deny, schedule: "0 0 1 1 *", duration: 1m, applications: [x]}]`)
		live := f.getLive("appprojects")
		acctest.AssertEqual(t, live.Get("spec", "clusterResourceWhitelist"), `[{group: "", kind: Namespace}]`)
		acctest.AssertEqual(t, live.Get("spec", "roles", 0, "policies"), `["p, proj:`+f.name+`:ci, applications, get, `+f.name+`/*, allow"]`)
		acctest.AssertEqual(t, live.Get("spec", "syncWindows", 0, "timeZone"), `UTC`)
	})

	runOnBothBackends(t, "a policy for another project is rejected", func(t *testing.T, f fixture) {
		project := f.buildProject(`roles: [{name: ci, policies: ["p, proj:` + f.name + `:ci, applications, get, */*, allow"]}]`)
		requireErrorMatches(t, getError(f.Projects().Create(t.Context(), project)), "invalid policy rule")
	})

	runOnBothBackends(t, "an update keeps a concurrent change", func(t *testing.T, f fixture) {
		f.createProject("")
		isPatched := false
		_, err := f.Projects().Update(t.Context(), f.name, func(live argocd.Object) bool {
			if !isPatched {
				isPatched = true
				f.lab.Kube.Patch(f.buildPath("appprojects"), `metadata: {labels: {by: other}}`)
			}
			return setField("new", "spec", "description")(live)
		})
		requireNoError(t, err)
		live := f.getLive("appprojects")
		acctest.AssertEqual(t, []any{live.Get("metadata", "labels"), live.Get("spec", "description")}, `[{by: other}, new]`)
	})

	runOnBothBackends(t, "an edit that changes nothing writes nothing", func(t *testing.T, f fixture) {
		f.createProject("")
		current, err := f.Projects().Update(t.Context(), f.name, func(argocd.Object) bool { return false })
		requireNoError(t, err)
		if writes := f.proxy.CountRequests(http.MethodPut, ""); writes != 0 || argocd.GetName(current) != f.name {
			t.Errorf("got %d writes and the object %v", writes, current)
		}
	})

	runOnBothBackends(t, "a project in use is neither deleted nor narrowed", func(t *testing.T, f fixture) {
		f.createApp("")
		inUse, ok := errors.AsType[*argocd.InUseError](f.Projects().Delete(t.Context(), f.ref))
		if !ok || !slices.Equal(inUse.Applications, []string{f.name}) {
			t.Errorf("got %v, expected the application named", inUse)
		}
		for _, field := range []string{"sourceRepos", "destinations"} {
			requireErrorMatches(t, getError(f.Projects().Update(t.Context(), f.name, setField([]any{}, "spec", field))), "applications")
		}
		requireNoError(t, getError(f.Projects().Update(t.Context(), f.name, setField([]any{"*"}, "spec", "sourceRepos"))))
	})

	runOnBothBackends(t, "an application in another namespace blocks the deletion of its project", func(t *testing.T, f fixture) {
		namespace := f.lab.CreateNamespace()
		f.createProject("sourceNamespaces: [" + namespace + "]")
		app := f.buildApp()
		setField(namespace, "metadata", "namespace")(app)
		requireNoError(t, getError(f.Applications().Create(t.Context(), app, false)))
		requireErrorMatches(t, f.Projects().Delete(t.Context(), f.ref), namespace+"/"+f.name)
	})
}
