package argocd

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tiphys-tf/tiphys/internal/argocd"
	"github.com/tiphys-tf/tiphys/internal/jsonobject"
	"github.com/tiphys-tf/tiphys/internal/schema"
)

const previewTimeout = 30 * time.Second

// previewDeletions warns of the applications that a change to an ApplicationSet would delete. It
// fails only if it cannot preview a new selector inside a matrix or merge: argoproj-labs/argocd
// never sent those, so an unchanged configuration can delete applications.
func previewDeletions(ctx context.Context, p *plan, fields schema.Fields) error {
	isDestroy := p.Planned.IsNull() || p.RequiresReplace()
	if p.IsApplying || p.Prior.IsNull() || !isDestroy && (!p.HasChanged("spec") || forbidsDeletion(p.Planned)) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, previewTimeout)
	defer cancel()
	name := parseStateRef(p.Prior).Name
	toDelete, err := listApplicationsToDelete(ctx, p, fields, isDestroy)
	err = maskError(fields.Encode(p.Planned), err)
	switch {
	case err != nil && !isDestroy && countNestedSelectors(p.Planned.Get("spec"), false) > countNestedSelectors(p.Prior.Get("spec"), false):
		return fmt.Errorf("the plan adds a selector inside a matrix or merge of ApplicationSet %q, which deletes the applications that it does not match, "+
			"and these cannot be previewed: %w.\n\nRemove the selector, or apply it with spec.sync_policy.applications_sync = \"create-update\", which deletes nothing, "+
			"and remove that policy once you have checked the selector", name, err)
	case err != nil:
		p.Warn(fmt.Sprintf("Cannot tell whether the change to ApplicationSet %q deletes applications", name), err.Error())
	case len(toDelete) > 0:
		lines := make([]string, len(toDelete))
		for i, app := range toDelete {
			lines[i] = app.Name
			if app.Cascades {
				lines[i] += ", and what it deployed"
			}
		}
		slices.Sort(lines)
		p.Warn(fmt.Sprintf("ApplicationSet %q will delete %d of its applications", name, len(toDelete)), "Applying this plan deletes:"+formatBulletList(lines))
	}
	return nil
}

func listApplicationsToDelete(ctx context.Context, p *plan, fields schema.Fields, isDestroy bool) ([]argocd.OwnedApplication, error) {
	backend, err := p.Connect(ctx)
	if err != nil {
		return nil, err
	}
	ref := parseStateRef(p.Prior)
	owned, err := backend.Applications().ListOwnedBy(ctx, argocd.Ref{Name: ref.Name, Namespace: p.Prior.Get("metadata", "namespace").AsString()})
	if err != nil || len(owned) == 0 {
		return nil, err
	}
	if !isDestroy && !p.Planned.Get("spec").IsWhollyKnown() {
		return nil, errors.New("part of its spec is not known until apply")
	}
	ref.ResourceVersion = p.Prior.Get("metadata", "resource_version").AsString()
	appSet, err := backend.ApplicationSets().Get(ctx, ref)
	if err != nil {
		return nil, err
	}
	if isDestroy {
		// Without the finalizer, Kubernetes garbage-collects the applications before the controller removes
		// their owner references (Reconcile in applicationset/controllers/applicationset_controller.go).
		if forbidsDeletion(p.Prior) && slices.Contains(jsonobject.GetStrings(appSet, "metadata", "finalizers"), argocd.CascadeFinalizer) {
			return nil, nil
		}
		return owned, nil
	}
	if _, err := fields.Merge(appSet, p.Prior, p.Planned); err != nil {
		return nil, err
	}
	generated, err := backend.ApplicationSets().Generate(ctx, appSet)
	if err != nil {
		return nil, err
	}
	isGenerated := make(map[string]bool, len(generated))
	for _, app := range generated {
		isGenerated[argocd.GetName(app)] = true
	}
	return slices.DeleteFunc(owned, func(app argocd.OwnedApplication) bool { return isGenerated[app.Name] }), nil
}

// countNestedSelectors counts the selectors with a requirement on the generators inside a matrix or merge below parent.
func countNestedSelectors(parent schema.Value, isNested bool) (count int) {
	for _, generator := range parent.Get("generator").Items() {
		selector := generator.Get("selector")
		if isNested && (!selector.IsWhollyKnown() || len(selector.Get("match_labels").Attrs())+len(selector.Get("match_expressions").Items()) > 0) {
			count++
		}
		count += countNestedSelectors(generator.Get("matrix"), true) + countNestedSelectors(generator.Get("merge"), true)
	}
	return count
}

func forbidsDeletion(appSet schema.Value) bool {
	policy := appSet.Get("spec", "sync_policy", "applications_sync").AsString()
	return policy == "create-only" || policy == "create-update"
}
