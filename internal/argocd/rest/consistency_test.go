package rest_test

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/tiphys-tf/tiphys/internal/acctest"
	"github.com/tiphys-tf/tiphys/internal/acctest/faults"
	"github.com/tiphys-tf/tiphys/internal/argocd"
	"github.com/tiphys-tf/tiphys/internal/argocd/rest"
	"github.com/tiphys-tf/tiphys/internal/jsonobject"
)

func TestStaleCache(t *testing.T) {
	t.Parallel()
	// One replica serves every step, because starting it is expensive.
	runWithFixture(t, "no result depends on a replica's stale cache", func(t *testing.T, f *fixture) {
		replica, ctx := f.StartReplica(), t.Context()
		appPath, setPath := acctest.BuildArgoPath("applications", f.name), acctest.BuildArgoPath("applicationsets", f.name)
		rename := func(object argocd.Object, suffix string) argocd.Object {
			jsonobject.GetObject(object, "metadata")["name"] = f.name + suffix
			return object
		}
		current := f.Client
		f.reconnect(func(config *rest.Config) { config.URL.Host = replica.Addr })
		apps, sets := f.Applications(), f.ApplicationSets()
		appRef := argocd.GetRef(f.must(apps.Create(ctx, f.buildApplication("default"), false)))
		setRef := argocd.GetRef(f.must(sets.Create(ctx, f.buildApplicationSet(argocd.Object{"env": "a"}))))
		f.Kube.Patch(setPath, `{spec: {templatePatch: "{}"}}`) // so that argocd-server is not its only field manager
		acctest.WaitUntil(t, "the replica caches the ApplicationSet", func() bool {
			_, cached := replica.Argo.SendRequest(http.MethodGet, "/api/v1/applicationsets/"+f.name, nil)
			return cached.Get("spec", "templatePatch") != nil
		})

		replica.PauseWatches()
		f.Kube.Patch(appPath, `{spec: {source: {path: chart}}}`)
		f.Kube.Patch(setPath, `{spec: {goTemplate: true}}`)
		unseenApp := argocd.GetRef(f.must(current.Applications().Create(ctx, rename(f.buildApplication("default"), "-unseen"), false)))
		unseenSet := argocd.GetRef(f.must(current.ApplicationSets().Create(ctx, rename(f.buildApplicationSet(), "-unseen"))))
		t.Cleanup(func() {
			f.Kube.Delete(appPath + "-unseen")
			f.Kube.Delete(setPath + "-unseen")
		})

		acctest.AssertEqual(t, jsonobject.GetString(f.must(apps.Get(ctx, appRef)), "spec", "source", "path"), "chart")
		f.must(apps.Get(ctx, unseenApp))
		f.requireErrorIs(getError(apps.Create(ctx, rename(f.buildApplication("default"), "-unseen"), false)), argocd.ErrExists)
		f.requireErrorIs(getError(sets.Create(ctx, rename(f.buildApplicationSet(), "-unseen"))), argocd.ErrExists)
		f.must(apps.Update(ctx, appRef, false, setStageLabel("two")))
		acctest.AssertEqual(t, f.Kube.Get(appPath).Get("spec", "source", "path"), "chart")

		var calls sync.WaitGroup
		for _, call := range []func(context.Context) error{
			func(ctx context.Context) error { return getError(sets.Get(ctx, unseenSet)) },
			func(ctx context.Context) error { return sets.Delete(ctx, unseenSet) },
			func(ctx context.Context) error { return getError(sets.Update(ctx, setRef, setStageLabel("two"))) },
		} {
			calls.Go(func() {
				limited, cancel := context.WithTimeout(ctx, 6*time.Second)
				defer cancel()
				if err := call(limited); err == nil || errors.Is(err, argocd.ErrNotFound) {
					t.Errorf("got error %v, expected one about the cache", err)
				}
			})
		}
		calls.Wait()
		acctest.AssertEqual(t, []any{f.Kube.Get(setPath).Get("spec", "goTemplate"), f.Kube.Get(setPath).Get("metadata", "labels")}, `[true, null]`)

		replica.ResumeWatches()
		f.must(sets.Get(ctx, unseenSet))
		f.must(sets.Update(ctx, setRef, setStageLabel("two")))
		acctest.AssertEqual(t, []any{f.Kube.Get(setPath).Get("spec", "goTemplate"), f.Kube.Get(setPath).Get("metadata", "labels")}, `[true, {stage: two}]`)
	})
	runWithFixture(t, "an ApplicationSet with empty collections, which the server cannot compare, is still updated", func(t *testing.T, f *fixture) {
		path := acctest.BuildArgoPath("applicationsets", f.name)
		f.must(f.ApplicationSets().Create(t.Context(), f.buildApplicationSet(argocd.Object{"env": "a"})))
		for stage, patch := range map[string]string{"options": `{goTemplateOptions: []}`, "elements": `{generators: [{list: {elements: []}}]}`} {
			ref := argocd.GetRef(f.Kube.Patch(path, "{spec: "+patch+"}"))
			f.must(f.ApplicationSets().Update(t.Context(), ref, setStageLabel(stage)))
			acctest.AssertEqual(t, getStageLabel(f.Kube.Get(path)), stage)
		}
	})
	runWithFixture(t, "a resourceVersion of an earlier cluster does not hide a deletion", func(t *testing.T, f *fixture) {
		f.requireErrorIs(getError(f.ApplicationSets().Get(t.Context(), argocd.Ref{Name: f.name, ResourceVersion: "999999999999"})), argocd.ErrNotFound)
	})
}

func TestConcurrentWriters(t *testing.T) {
	t.Parallel()
	runWithFixture(t, "changes between the read and the write of an application are restored", func(t *testing.T, f *fixture) {
		path := acctest.BuildArgoPath("applications", f.name)
		f.must(f.Applications().Create(t.Context(), f.buildApplication("default"), false))
		for _, patch := range []string{`{metadata: {annotations: {by: other}}}`, `{spec: {source: {targetRevision: main}}}`} {
			f.proxy.Inject(faults.Rule{Method: http.MethodPut, FaultCount: 1, Fault: runBeforeRequest(func() { f.Kube.Patch(path, patch) })})
		}
		f.must(f.Applications().Update(t.Context(), f.ref, false, setStageLabel("two")))
		live := f.Kube.Get(path)
		acctest.AssertEqual(t, []any{getStageLabel(live), live.Get("metadata", "annotations", "by"), live.Get("spec", "source", "targetRevision")}, `[two, other, main]`)
	})
	runWithFixture(t, "a change during validation is never overwritten", func(t *testing.T, f *fixture) {
		path := acctest.BuildArgoPath("applications", f.name)
		f.must(f.Applications().Create(t.Context(), f.buildApplication("default"), false))
		f.proxy.Inject(faults.Rule{Path: "/stream/", Fault: faults.DropRequest})
		f.proxy.Inject(faults.Rule{Path: "validate=true", Fault: runBeforeRequest(func() { f.Kube.Patch(path, `{spec: {source: {targetRevision: main}}}`) })})
		setPath := func(directory string) error {
			return getError(f.Applications().Update(t.Context(), f.ref, true, func(live argocd.Object) bool {
				jsonobject.GetObject(live, "spec", "source")["path"] = directory
				return true
			}))
		}
		f.requireErrorIs(setPath("chart"), nil)
		f.requireErrorContains(setPath("no-such-directory"), "no-such-directory")
		live := f.Kube.Get(path)
		acctest.AssertEqual(t, []any{live.Get("metadata", "labels"), live.Get("spec", "source", "path"), live.Get("spec", "source", "targetRevision")}, `[null, chart, main]`)
	})
	runWithFixture(t, "a change between the read and the write of an ApplicationSet is restored", func(t *testing.T, f *fixture) {
		f.SkipIfArgoCD2()
		path := acctest.BuildArgoPath("applicationsets", f.name)
		f.must(f.ApplicationSets().Create(t.Context(), f.buildApplicationSet()))
		f.proxy.Inject(faults.Rule{Path: "upsert", FaultCount: 1, Fault: runBeforeRequest(func() { f.Kube.Patch(path, `{spec: {goTemplate: true}}`) })})
		f.must(f.ApplicationSets().Update(t.Context(), f.ref, setStageLabel("two")))
		acctest.AssertEqual(t, []any{getStageLabel(f.Kube.Get(path)), f.Kube.Get(path).Get("spec", "goTemplate")}, `[two, true]`)
	})
}
