package core

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tiphys-tf/tiphys/internal/argocd"
	"github.com/tiphys-tf/tiphys/internal/argocd/core/validation"
	"github.com/tiphys-tf/tiphys/internal/jsonobject"
)

// Projects implements argocd.Backend.
func (b *Backend) Projects() argocd.Projects { return projects{b} }

type projects struct{ *Backend }

func (p projects) Get(ctx context.Context, name string) (argocd.Object, error) {
	return p.projects.get(ctx, p.projects.getRef("", name))
}

func (p projects) List(ctx context.Context) ([]argocd.Object, error) {
	return p.search(ctx, p.projects, argocd.Filter{Namespace: p.namespace})
}

func (p projects) Create(ctx context.Context, object argocd.Object) (argocd.Object, error) {
	object, err := p.projects.copyNewObject(object)
	if err != nil {
		return nil, err
	}
	project, err := normalizeAndValidateProject(object)
	if err != nil {
		return nil, err
	}
	if project.Metadata.Namespace != p.namespace {
		return nil, fmt.Errorf("project %q must be in Argo CD's namespace, %q, got %q", project.Metadata.Name, p.namespace, project.Metadata.Namespace)
	}
	return p.projects.create(ctx, object)
}

func (p projects) Update(ctx context.Context, name string, edit argocd.Edit) (argocd.Object, error) {
	return p.projects.modify(ctx, p.projects.getRef("", name), func(ctx context.Context, live argocd.Object) (bool, error) {
		before, err := convertTo[validation.Project](live)
		if err != nil {
			return false, err
		}
		tokens := argocd.GetRoleTokens(live)
		if !edit(live) {
			return false, nil
		}
		tokens.WriteTo(live)
		after, err := normalizeAndValidateProject(live)
		if err != nil {
			return false, err
		}
		return true, p.checkGrantsInUse(ctx, before, after)
	})
}

func normalizeAndValidateProject(object argocd.Object) (validation.Project, error) {
	spec := jsonobject.EnsureObject(object, "spec")
	addRequiredFields(spec)
	for _, role := range jsonobject.GetObjects(spec, "roles") {
		policies := jsonobject.Get[[]any](role, "policies")
		for i, policy := range policies {
			if text, ok := policy.(string); ok {
				policies[i] = validation.NormalizePolicy(text)
			}
		}
	}
	for _, window := range jsonobject.GetObjects(spec, "syncWindows") {
		window["timeZone"] = cmp.Or(jsonobject.GetString(window, "timeZone"), "UTC")
	}
	project, err := convertTo[validation.Project](object)
	if err != nil {
		return project, err
	}
	if err := project.Validate(); err != nil {
		return project, fmt.Errorf("project %q is invalid: %w", project.Metadata.Name, err)
	}
	return project, nil
}

// checkGrantsInUse rejects an update that revokes a source or destination that an application uses
// (Update in server/project/project.go).
func (p projects) checkGrantsInUse(ctx context.Context, before, after validation.Project) error {
	if before.HasSameGrants(after) {
		return nil
	}
	apps, err := p.listApplications(ctx, before)
	if err != nil || len(apps) == 0 {
		return err
	}
	clusters, err := p.listDestinationClusters(ctx)
	if err != nil {
		return err
	}
	apps = slices.DeleteFunc(apps, func(app validation.Application) bool { return !before.RevokesGrant(after, app, clusters) })
	if len(apps) > 0 {
		return fmt.Errorf("project %q would no longer permit the source or destination of these applications: %s; change or move them first",
			before.Metadata.Name, strings.Join(p.qualifyNames(apps), ", "))
	}
	return nil
}

func (p projects) Delete(ctx context.Context, ref argocd.Ref) error {
	if ref.Name == argocd.DefaultProject {
		return fmt.Errorf("project %q is reserved and cannot be deleted: remove it from the state instead", ref.Name)
	}
	live, err := p.projects.getIdentified(ctx, ref)
	if err != nil {
		return argocd.IgnoreNotFound(err)
	}
	project, err := convertTo[validation.Project](live)
	if err != nil {
		return err
	}
	apps, err := p.listApplications(ctx, project)
	if err != nil {
		return err
	}
	if len(apps) == 0 {
		return p.projects.delete(ctx, p.projects.getRef("", ref.Name), argocd.GetRef(live).UID)
	}
	return &argocd.InUseError{Project: ref.Name, Applications: p.qualifyNames(apps)}
}

func (p projects) listApplications(ctx context.Context, project validation.Project) ([]validation.Application, error) {
	objects, err := p.listInSourceNamespaces(ctx, p.apps, "", project)
	if err != nil {
		return nil, err
	}
	return convertTo[[]validation.Application](slices.DeleteFunc(slices.Clone(objects), func(app argocd.Object) bool {
		return cmp.Or(argocd.GetRef(app).Project, argocd.DefaultProject) != project.Metadata.Name
	}))
}

func (p projects) qualifyNames(apps []validation.Application) (names []string) {
	for _, app := range apps {
		names = append(names, argocd.Ref{Name: app.Metadata.Name, Namespace: app.Metadata.Namespace}.QualifyName(p.namespace))
	}
	return names
}
