package core

import (
	"context"
	"fmt"
	"strings"

	"github.com/tiphys-tf/tiphys/internal/argocd"
	"github.com/tiphys-tf/tiphys/internal/jsonobject"
)

// ApplicationSets implements argocd.Backend.
func (b *Backend) ApplicationSets() argocd.ApplicationSets { return applicationSets{b} }

type applicationSets struct{ *Backend }

func (s applicationSets) Get(ctx context.Context, ref argocd.Ref) (argocd.Object, error) {
	return s.applicationSets.get(ctx, s.applicationSets.getKubeRef(ref))
}

func (s applicationSets) List(ctx context.Context, filter argocd.Filter) ([]argocd.Object, error) {
	return s.search(ctx, s.applicationSets, filter, "spec", "template", "spec", "project")
}

func (s applicationSets) Create(ctx context.Context, applicationSet argocd.Object) (argocd.Object, error) {
	return s.createInWatchedNamespace(ctx, s.applicationSets, applicationSet, applicationSetNamespacesKey, s.normalizeAndValidate)
}

func (s applicationSets) Update(ctx context.Context, ref argocd.Ref, edit argocd.Edit) (argocd.Object, error) {
	return s.applicationSets.update(ctx, ref, edit, s.normalizeAndValidate)
}

func (s applicationSets) normalizeAndValidate(ctx context.Context, applicationSet argocd.Object) error {
	spec := jsonobject.EnsureObject(applicationSet, "spec")
	jsonobject.EnsureObject(spec, "template")
	addRequiredFields(spec)
	for i, generator := range jsonobject.GetObjects(spec, "generators") {
		// The controller would generate nothing, and delete the existing applications.
		if len(jsonobject.OmitKeys(generator, "selector")) == 0 {
			return fmt.Errorf("generator %d of application set %q is empty: set one generator type, such as list or git", i+1, argocd.GetName(applicationSet))
		}
	}
	project := jsonobject.GetString(spec, "template", "spec", "project")
	if project == "" || strings.Contains(project, "{{") {
		return nil
	}
	_, err := s.Projects().Get(ctx, project)
	return translateMissingProject(project, err)
}

func (s applicationSets) Delete(ctx context.Context, ref argocd.Ref) error {
	if ref.UID == "" {
		live, err := s.applicationSets.getIdentified(ctx, ref)
		if err != nil {
			return argocd.IgnoreNotFound(err)
		}
		ref = argocd.GetRef(live)
	}
	return s.applicationSets.delete(ctx, s.applicationSets.getKubeRef(ref), ref.UID)
}

func (s applicationSets) Generate(_ context.Context, applicationSet argocd.Object) ([]argocd.Object, error) {
	applicationSet, err := s.applicationSets.copyNewObject(applicationSet)
	if err != nil {
		return nil, err
	}
	apps, err := generateApplications(applicationSet)
	if err != nil {
		return nil, fmt.Errorf("previewing this ApplicationSet needs the API server, which core mode does not use: %w", err)
	}
	return apps, nil
}
