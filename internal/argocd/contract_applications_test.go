package argocd_test

import (
	"context"
	"testing"
	"time"

	"github.com/tiphys-tf/tiphys/internal/acctest"
	"github.com/tiphys-tf/tiphys/internal/argocd"
	"github.com/tiphys-tf/tiphys/internal/jsonobject"
	"github.com/tiphys-tf/tiphys/internal/kube"
	"github.com/tiphys-tf/tiphys/internal/kube/lifecycle"
)

const cascadeFinalizer = "resources-finalizer.argocd.argoproj.io"

// waitUntil watches the application until condition returns true.
func (f fixture) waitUntil(condition func(app argocd.Object) bool) (last acctest.Object) {
	f.t.Helper()
	ctx, cancel := context.WithTimeout(f.t.Context(), 2*time.Minute)
	defer cancel()
	requireNoError(f.t, f.Applications().Watch(ctx, f.ref, func(app argocd.Object) (bool, error) {
		last = app
		return condition(app), nil
	}))
	return last
}

// waitForOperation waits for the end of the operation, which has to succeed.
func (f fixture) waitForOperation() acctest.Object {
	f.t.Helper()
	app := f.waitUntil(func(app argocd.Object) bool {
		return app["operation"] == nil && jsonobject.IsSet(app, "status", "operationState", "finishedAt")
	})
	acctest.AssertEqual(f.t, app.Get("status", "operationState", "phase"), "Succeeded")
	return app
}

func TestApplicationContract(t *testing.T) {
	t.Parallel()

	runOnBothBackends(t, "an application is created, found, changed and deleted", func(t *testing.T, f fixture) {
		f.createApp("")
		f.lab.Kube.Patch(f.buildPath("applications"), `metadata: {labels: {id: `+f.name+`}}`)
		for _, filter := range []argocd.Filter{{Projects: []string{f.name}}, {Selector: "id=" + f.name}} {
			acctest.WaitUntil(t, "the filter finds the application alone", func() bool {
				found, err := f.Applications().List(t.Context(), filter)
				return err == nil && len(found) == 1 && argocd.GetName(found[0]) == f.name
			})
		}
		requireNoError(t, getError(f.Applications().Update(t.Context(), f.ref, true, setField("main", "spec", "source", "targetRevision"))))
		live := f.getLive("applications")
		acctest.AssertEqual(t, []any{live.Get("metadata", "labels", "id"), live.Get("spec", "source", "targetRevision")}, `[`+f.name+`, main]`)

		requireNoError(t, f.Applications().Delete(t.Context(), f.ref, argocd.DeleteOptions{}))
		f.waitUntil(func(app argocd.Object) bool { return app == nil })
		requireErrorIs(t, getError(f.Applications().Get(t.Context(), f.ref)), argocd.ErrNotFound)
		requireNoError(t, f.Applications().Delete(t.Context(), f.ref, argocd.DeleteOptions{Cascade: true}))
	})

	runOnBothBackends(t, "an equal application is not adopted", func(t *testing.T, f fixture) {
		f.createApp("")
		requireErrorIs(t, getError(f.Applications().Create(t.Context(), f.buildApp(), false)), argocd.ErrExists)
	})

	runOnBothBackends(t, "a missing project is rejected", func(t *testing.T, f fixture) {
		requireErrorMatches(t, getError(f.Applications().Create(t.Context(), f.buildApp(), true)), "does not exist")
	})

	runOnBothBackends(t, "a source outside the project is rejected", func(t *testing.T, f fixture) {
		f.createProject("")
		app := f.buildApp()
		setField(f.lab.BuildRepoURL("other"), "spec", "source", "repoURL")(app)
		requireErrorMatches(t, getError(f.Applications().Create(t.Context(), app, true)), "not permitted in project")
	})

	runOnBothBackends(t, "a destination outside the project is rejected", func(t *testing.T, f fixture) {
		f.createApp("")
		requireErrorMatches(t, getError(f.Applications().Update(t.Context(), f.ref, true, setField("other", "spec", "destination", "namespace"))), "allowed destinations")
	})

	for name, tc := range map[string]struct {
		options       argocd.DeleteOptions
		before, after string
	}{
		"a cascade adds the finalizer of its policy":       {argocd.DeleteOptions{Cascade: true, PropagationPolicy: "background"}, "", ", " + cascadeFinalizer + "/background"},
		"without a cascade only that finalizer is removed": {argocd.DeleteOptions{}, ", " + cascadeFinalizer, ""},
	} {
		runOnBothBackends(t, name, func(t *testing.T, f fixture) {
			f.createApp("")
			f.lab.Kube.Patch(f.buildPath("applications"), `metadata: {finalizers: [example.com/hold`+tc.before+`]}`)
			// The controller soon removes its finalizer, so the test checks the first terminating version.
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			observer, err := kube.New(kube.Config{Host: f.lab.Kube.URL, Token: f.lab.KubeToken, Insecure: true})
			requireNoError(t, err)
			before := f.getLive("applications")
			requireNoError(t, f.Applications().Delete(ctx, f.ref, tc.options))
			resource := kube.Resource{APIVersion: "argoproj.io/v1alpha1", Kind: "Application", Plural: "applications", Namespaced: true}
			deleted, err := lifecycle.WaitUntil(ctx, observer, resource.NewRef("argocd", f.name), before, func(app argocd.Object) (bool, error) { return argocd.IsTerminating(app), nil })
			requireNoError(t, err)
			acctest.AssertEqual(t, jsonobject.GetStrings(deleted, "metadata", "finalizers"), `[example.com/hold`+tc.after+`]`)
		})
	}
}

func TestOperationContract(t *testing.T) {
	t.Parallel()

	runOnBothBackends(t, "syncs queue, happen once despite a lost response, and can be rolled back", func(t *testing.T, f fixture) {
		f.createApp("")
		f.dropNextWriteResponse()
		requireNoError(t, getError(f.Applications().Sync(t.Context(), f.ref, argocd.SyncOptions{Revision: "v1.0.0"})))
		requireNoError(t, getError(f.Applications().Sync(t.Context(), f.ref, argocd.SyncOptions{Prune: true})))
		app := f.waitForOperation()
		acctest.AssertEqual(t, []any{len(app.GetList("status", "history")), app.Get("status", "operationState", "operation", "sync", "prune")}, `[2, true]`)

		requireNoError(t, getError(f.Applications().Update(t.Context(), f.ref, false, setField("./empty", "spec", "source", "path"))))
		requireErrorMatches(t, getError(f.Applications().Rollback(t.Context(), f.ref, 9, argocd.SyncOptions{})), "deployment with id 9")
		requireNoError(t, getError(f.Applications().Rollback(t.Context(), f.ref, 0, argocd.SyncOptions{})))
		acctest.AssertEqual(t, f.waitForOperation().Get("status", "history", 2, "source", "path"), `empty`)
	})

	runOnBothBackends(t, "an active deny window blocks a sync", func(t *testing.T, f fixture) {
		f.createApp(`syncWindows: [{kind: deny, schedule: "* * * * *", duration: 1h, applications: ["*"]}]`)
		requireErrorMatches(t, getError(f.Applications().Sync(t.Context(), f.ref, argocd.SyncOptions{})), "blocked by sync window")
		acctest.AssertEqual(t, f.getLive("applications").Get("operation"), `null`)
	})

	runOnBothBackends(t, "auto-sync forbids another revision and a rollback", func(t *testing.T, f fixture) {
		f.createApp("")
		requireNoError(t, getError(f.Applications().Update(t.Context(), f.ref, false, setField(argocd.Object{"automated": argocd.Object{}}, "spec", "syncPolicy"))))
		requireErrorMatches(t, getError(f.Applications().Sync(t.Context(), f.ref, argocd.SyncOptions{Revision: "v1.0.0"})), "auto-sync")
		requireErrorMatches(t, getError(f.Applications().Rollback(t.Context(), f.ref, 0, argocd.SyncOptions{})), "auto-sync")
	})

	runOnBothBackends(t, "a refresh returns the new comparison", func(t *testing.T, f fixture) {
		f.createApp("")
		app, err := f.Applications().Refresh(t.Context(), f.ref, true)
		requireNoError(t, err)
		acctest.AssertEqual(t, jsonobject.GetString(app, "status", "sync", "status"), "Synced")
	})
}
