package rest_test

import (
	"net/http"
	"sync"
	"testing"

	"github.com/tiphys-tf/tiphys/internal/acctest"
	"github.com/tiphys-tf/tiphys/internal/acctest/faults"
	"github.com/tiphys-tf/tiphys/internal/argocd"
	"github.com/tiphys-tf/tiphys/internal/jsonobject"
)

func TestApplications(t *testing.T) {
	t.Parallel()
	runWithFixture(t, "create, update and delete send few requests and preserve other clients' fields", func(t *testing.T, f *fixture) {
		apps, ctx, path := f.Applications(), t.Context(), acctest.BuildArgoPath("applications", f.name)
		f.ref.Namespace = "argocd"
		f.must(apps.Create(ctx, f.buildApplication("default"), true))
		f.assertRequestCount(1, "", "/applications")
		f.Kube.Patch(path, `{metadata: {finalizers: [example.com/hold]}}`)
		f.must(apps.Update(ctx, f.ref, false, setStageLabel("two")))
		f.must(apps.Update(ctx, f.ref, false, setStageLabel("two")))
		f.assertRequestCount(1, http.MethodPut, "")
		acctest.AssertEqual(t, f.Kube.Get(path).Get("metadata", "finalizers"), `[example.com/hold]`)

		f.requireErrorIs(apps.Delete(ctx, f.ref, argocd.DeleteOptions{}), nil)
		f.requireErrorIs(getError(apps.Create(ctx, f.buildApplication("default"), false)), argocd.ErrExists)
		f.requireErrorIs(apps.Watch(ctx, f.ref, func(app argocd.Object) (bool, error) {
			if app != nil && f.Kube.Exists(path) {
				f.Kube.SendRequest(http.MethodPatch, path, `{metadata: {finalizers: null}}`)
			}
			return app == nil, nil
		}), nil)
		f.requireErrorIs(getError(apps.Get(ctx, f.ref)), argocd.ErrNotFound)
		f.requireErrorIs(getError(apps.Get(ctx, argocd.Ref{Name: f.name})), argocd.ErrNotFound)
		f.requireErrorIs(getError(apps.Update(ctx, f.ref, false, setStageLabel("three"))), argocd.ErrNotFound)
		f.requireErrorIs(apps.Delete(ctx, f.ref, argocd.DeleteOptions{}), nil)
	})
	runWithFixture(t, "of identical creations only one succeeds", func(t *testing.T, f *fixture) {
		errs := make(chan error)
		for range 3 {
			go func() { errs <- getError(f.Applications().Create(t.Context(), f.buildApplication("default"), false)) }()
		}
		rejectedCount := 0
		for range 3 {
			if err := <-errs; err != nil {
				f.requireErrorIs(err, argocd.ErrExists)
				rejectedCount++
			}
		}
		acctest.AssertEqual(t, rejectedCount, "2")
	})
	runWithFixture(t, "an omitted namespace never addresses an application of the same name in another namespace", func(t *testing.T, f *fixture) {
		apps, ctx := f.Applications(), t.Context()
		f.must(f.Projects().Create(ctx, f.buildProject()))
		otherApp := f.buildApplication(f.name)
		jsonobject.GetObject(otherApp, "metadata")["namespace"] = f.CreateNamespace()
		otherRef := argocd.GetRef(f.must(apps.Create(ctx, otherApp, false)))

		f.requireErrorIs(getError(apps.Get(ctx, f.ref)), argocd.ErrNotFound)
		f.requireErrorIs(getError(apps.Update(ctx, f.ref, false, setStageLabel("two"))), argocd.ErrNotFound)
		f.must(apps.Create(ctx, f.buildApplication("default"), false))
		f.must(apps.Update(ctx, f.ref, false, setStageLabel("two")))
		f.requireErrorIs(apps.Delete(ctx, f.ref, argocd.DeleteOptions{}), nil)
		f.requireErrorIs(apps.Watch(ctx, f.ref, isDeleted), nil)
		if stage := getStageLabel(f.must(apps.Get(ctx, otherRef))); stage != "" {
			t.Errorf("the other application got the label %q", stage)
		}
		f.requireErrorContains(f.Projects().Delete(ctx, f.ref), otherRef.Namespace+"/"+f.name)
		f.requireErrorIs(apps.Delete(ctx, otherRef, argocd.DeleteOptions{}), nil)
	})
	runWithFixture(t, "an application that moved, or lost its project, is still found", func(t *testing.T, f *fixture) {
		apps, ctx, path := f.Applications(), t.Context(), acctest.BuildArgoPath("applications", f.name)
		f.must(apps.Create(ctx, f.buildApplication("default"), false))
		f.Kube.Patch(path, `{spec: {project: missing}}`)
		f.must(apps.Get(ctx, f.ref))
		f.ref.Project = "missing"
		f.must(apps.Get(ctx, f.ref))
		f.Kube.Delete(path)
		f.requireErrorIs(getError(apps.Get(ctx, f.ref)), argocd.ErrNotFound)
	})
	runWithFixture(t, "a restricted account distinguishes forbidden from deleted", func(t *testing.T, f *fixture) {
		f.must(f.Applications().Create(t.Context(), f.buildApplication("default"), false))
		f.loginWithPermissions("applications, *, default/other-*, allow")
		apps := f.Applications()
		f.requireErrorContains(getError(apps.Get(t.Context(), f.ref)), "permission denied", "get action")
		f.requireErrorContains(getError(apps.Get(t.Context(), argocd.Ref{Name: f.name})), "permission denied")
		f.requireErrorContains(apps.Delete(t.Context(), f.ref, argocd.DeleteOptions{}), "permission denied")
		f.requireErrorIs(getError(apps.Get(t.Context(), argocd.Ref{Name: "other-" + f.name, Project: "default"})), argocd.ErrNotFound)
	})
	runWithFixture(t, "an application that moved to a forbidden project is not reported as deleted", func(t *testing.T, f *fixture) {
		path := acctest.BuildArgoPath("applications", f.name)
		f.must(f.Projects().Create(t.Context(), f.buildProject()))
		f.ref.UID = argocd.GetRef(f.must(f.Applications().Create(t.Context(), f.buildApplication(f.name), false))).UID
		f.loginWithPermissions("applications, *, default/*, allow")
		f.requireErrorContains(getError(f.Applications().Get(t.Context(), f.ref)), "was moved")
		f.Kube.Delete(path)
		f.requireErrorIs(getError(f.Applications().Get(t.Context(), f.ref)), argocd.ErrNotFound)
		acctest.AssertEqual(t, f.Kube.Exists(path), "false")
	})
	runWithFixture(t, "a transient 403 for a listed application is retried", func(t *testing.T, f *fixture) {
		f.must(f.Applications().Create(t.Context(), f.buildApplication("default"), false))
		f.proxy.Inject(faults.Rule{Path: "/applications/", FaultCount: 4, Fault: faults.Respond(
			http.StatusForbidden, "application/json", `{"code":7,"message":"permission denied"}`)})
		f.must(f.Applications().Get(t.Context(), f.ref))
	})
	runWithFixture(t, "a create is retried until the server's cache has the project", func(t *testing.T, f *fixture) {
		f.proxy.Inject(faults.Rule{Method: http.MethodPost, FaultCount: 1, Fault: func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			next.ServeHTTP(w, r)
			f.Argo.Create("/api/v1/projects", argocd.Object{"project": f.buildProject()})
		}})
		f.must(f.Applications().Create(t.Context(), f.buildApplication(f.name), false))
	})
	runWithFixture(t, "a name cannot reach another endpoint", func(t *testing.T, f *fixture) {
		for _, name := range []string{"", "..", "a/resource", "a%2Fresource"} {
			f.requireErrorContains(f.Applications().Delete(t.Context(), argocd.Ref{Name: name}, argocd.DeleteOptions{}), "not a valid name")
		}
		f.assertRequestCount(0, "", "")
	})
}

func TestWatch(t *testing.T) {
	t.Parallel()
	for name, injectFault := range map[string]func(*faults.Proxy){
		"reconnects after a closed connection": func(p *faults.Proxy) {
			p.Inject(faults.Rule{Path: "/stream/", FaultCount: 1, Fault: faults.DropRequest})
		},
		"polls when streams are blocked": func(p *faults.Proxy) { p.Inject(faults.Rule{Path: "/stream/", Fault: faults.Hang}) },
	} {
		runWithFixture(t, name, func(t *testing.T, f *fixture) {
			f.must(f.Applications().Create(t.Context(), f.buildApplication("default"), false))
			injectFault(f.proxy)
			change := sync.OnceFunc(func() {
				f.proxy.CloseConnections()
				f.Kube.Patch(acctest.BuildArgoPath("applications", f.name), `{metadata: {labels: {stage: two}}}`)
			})
			f.requireErrorIs(f.Applications().Watch(t.Context(), f.ref, func(app argocd.Object) (bool, error) {
				change()
				return getStageLabel(app) == "two", nil
			}), nil)
		})
	}
}

func TestOperations(t *testing.T) {
	t.Parallel()
	runWithFixture(t, "each operation starts once, after the previous one", func(t *testing.T, f *fixture) {
		apps, ctx := f.Applications(), t.Context()
		app := f.buildApplication("default")
		jsonobject.GetObject(app, "spec", "destination")["namespace"] = f.CreateNamespace()
		f.must(apps.Create(ctx, app, false))
		f.proxy.Inject(faults.Rule{Path: "/sync", FaultCount: 1, Fault: faults.DropResponse})
		f.must(apps.Sync(ctx, f.ref, argocd.SyncOptions{}))
		f.assertRequestCount(1, http.MethodPost, "/sync")

		rolledBack := f.must(apps.Rollback(ctx, f.ref, 0, argocd.SyncOptions{DryRun: true}))
		if !jsonobject.Get[bool](rolledBack, "operation", "sync", "dryRun") {
			t.Errorf("the operation is %v", rolledBack["operation"])
		}
		if jsonobject.GetString(f.must(apps.Refresh(ctx, f.ref, true)), "status", "reconciledAt") == "" {
			t.Error("the refreshed application was never compared")
		}
	})
	runWithFixture(t, "one revision for several sources is rejected, not ignored", func(t *testing.T, f *fixture) {
		app := f.buildApplication("default")
		spec := jsonobject.GetObject(app, "spec")
		spec["sources"], spec["source"] = []any{spec["source"], spec["source"]}, nil
		f.must(f.Applications().Create(t.Context(), app, false))
		f.requireErrorContains(getError(f.Applications().Sync(t.Context(), f.ref, argocd.SyncOptions{Revision: "main"})), "2 sources")
	})
}
