package rest_test

import (
	"testing"

	"github.com/tiphys-tf/tiphys/internal/acctest"
	"github.com/tiphys-tf/tiphys/internal/acctest/faults"
	"github.com/tiphys-tf/tiphys/internal/argocd"
)

func TestApplicationSets(t *testing.T) {
	t.Parallel()
	runWithFixture(t, "an upsert neither adopts nor recreates", func(t *testing.T, f *fixture) {
		sets, ctx := f.ApplicationSets(), t.Context()
		f.must(sets.Create(ctx, f.buildApplicationSet()))
		f.requireErrorIs(getError(sets.Create(ctx, f.buildApplicationSet())), argocd.ErrExists)
		acctest.AssertEqual(t, getStageLabel(f.must(sets.Update(ctx, f.ref, setStageLabel("two")))), "two")
		f.requireErrorIs(sets.Delete(ctx, f.ref), nil)
		acctest.WaitUntil(t, "the ApplicationSet is deleted", func() bool { return !f.Argo.Exists("/api/v1/applicationsets/" + f.name) })
		f.requireErrorIs(getError(sets.Update(ctx, f.ref, setStageLabel("three"))), argocd.ErrNotFound)
		f.requireErrorIs(sets.Delete(ctx, f.ref), nil)
	})
	runWithFixture(t, "a deletion in the middle of an update is reported", func(t *testing.T, f *fixture) {
		f.must(f.ApplicationSets().Create(t.Context(), f.buildApplicationSet()))
		f.proxy.Inject(faults.Rule{Path: "upsert", Fault: runBeforeRequest(func() { f.Kube.Delete(acctest.BuildArgoPath("applicationsets", f.name)) })})
		set, err := f.ApplicationSets().Update(t.Context(), f.ref, setStageLabel("two"))
		f.requireErrorContains(err, "deleted by another client")
		acctest.AssertEqual(t, argocd.GetName(set), f.name)
	})
	runWithFixture(t, "generating writes nothing", func(t *testing.T, f *fixture) {
		apps, err := f.ApplicationSets().Generate(t.Context(), f.buildApplicationSet(argocd.Object{"env": "east"}))
		if err != nil || len(apps) != 1 || argocd.GetName(apps[0]) != f.name+"-east" {
			t.Errorf("got %v, %v", apps, err)
		}
		f.requireErrorIs(getError(f.ApplicationSets().Get(t.Context(), f.ref)), argocd.ErrNotFound)
	})
}
