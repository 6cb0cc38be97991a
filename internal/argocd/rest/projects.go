package rest

import (
	"context"
	"net/http"
	"net/url"

	"google.golang.org/grpc/codes"

	"github.com/tiphys-tf/tiphys/internal/argocd"
)

type projects struct{ *Client }

// Projects implements argocd.Backend.
func (c *Client) Projects() argocd.Projects { return projects{c} }

func (p projects) Get(ctx context.Context, name string) (argocd.Object, error) {
	path, err := buildObjectPath("projects", name)
	if err != nil {
		return nil, err
	}
	project, err := p.get[argocd.Object](ctx, path, nil)
	return project, translateNotFound(err)
}

func (p projects) newReader(name string) readFunc {
	return func(ctx context.Context) (argocd.Object, error) { return p.Get(ctx, name) }
}

func (p projects) List(ctx context.Context) ([]argocd.Object, error) {
	return p.getItems[argocd.Object](ctx, buildAPIPath("projects"), nil)
}

func (p projects) Create(ctx context.Context, project argocd.Object) (argocd.Object, error) {
	return createObject(ctx, project, func(ctx context.Context, project argocd.Object) (argocd.Object, error) {
		return p.send[argocd.Object](ctx, request{method: http.MethodPost, path: buildAPIPath("projects"), body: argocd.Object{"project": project}})
	}, p.newReader(argocd.GetName(project)))
}

// Update sends the whole object back: its resourceVersion guards against other
// writers, and its status contains the roles' tokens.
func (p projects) Update(ctx context.Context, name string, edit argocd.Edit) (argocd.Object, error) {
	unlock, err := p.locks.Lock(ctx, "project/"+name)
	if err != nil {
		return nil, err
	}
	defer unlock()
	return updateObject(ctx, p.newReader(name), edit, func(ctx context.Context, project argocd.Object) (argocd.Object, error) {
		updated, err := p.send[argocd.Object](ctx, request{
			method: http.MethodPut, path: buildAPIPath("projects", name), body: argocd.Object{"project": project},
		})
		return updated, translateNotFound(markConflict(err))
	})
}

func (p projects) Delete(ctx context.Context, ref argocd.Ref) error {
	name := ref.Name
	path, err := buildObjectPath("projects", name)
	if err != nil {
		return err
	}
	// The server checks only the control plane namespace (Delete in server/project/project.go). An
	// application in another namespace could then be neither updated nor deleted.
	applicationNames, err := p.listApplicationNames(ctx, name)
	if err != nil {
		return err
	}
	err = deleteObject(ctx, ref, p.newReader(name), func(ctx context.Context, _ argocd.Object) error {
		if len(applicationNames) > 0 {
			return &argocd.InUseError{Project: name, Applications: applicationNames}
		}
		return p.execute(ctx, request{method: http.MethodDelete, path: path})
	})
	if matchesAPIError(err, codes.InvalidArgument, "is referenced by") {
		return &argocd.InUseError{Project: name}
	}
	return err
}

// listApplicationNames returns the qualified names of the applications
// of project that the caller may read.
func (p projects) listApplicationNames(ctx context.Context, project string) ([]string, error) {
	apps, err := p.getItems[argocd.Object](ctx, buildAPIPath("applications"), url.Values{"projects": {project}, "fields": {"items.metadata.name,items.metadata.namespace"}})
	if err != nil || len(apps) == 0 {
		return nil, err
	}
	controlPlaneNamespace, err := p.ResolveNamespace(ctx, "")
	if err != nil {
		return nil, err
	}
	names := make([]string, len(apps))
	for i, app := range apps {
		names[i] = argocd.GetRef(app).QualifyName(controlPlaneNamespace)
	}
	return names, nil
}
