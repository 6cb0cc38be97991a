package core

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tiphys-tf/tiphys/internal/argocd"
	"github.com/tiphys-tf/tiphys/internal/argocd/core/validation"
	"github.com/tiphys-tf/tiphys/internal/jsonobject"
	"github.com/tiphys-tf/tiphys/internal/kube"
	"github.com/tiphys-tf/tiphys/internal/kube/lifecycle"
)

// Applications implements argocd.Backend.
func (b *Backend) Applications() argocd.Applications { return applications{b} }

type applications struct{ *Backend }

func (a applications) Get(ctx context.Context, ref argocd.Ref) (argocd.Object, error) {
	return a.apps.get(ctx, a.apps.getKubeRef(ref))
}

func (a applications) List(ctx context.Context, filter argocd.Filter) ([]argocd.Object, error) {
	return a.search(ctx, a.apps, filter, "spec", "project")
}

func (a applications) ListOwnedBy(ctx context.Context, applicationSet argocd.Ref) ([]argocd.OwnedApplication, error) {
	return a.ownedApplications.Get(ctx, applicationSet, func(ctx context.Context) ([]argocd.Object, error) {
		return a.apps.list(ctx, kube.ListOptions{Namespace: applicationSet.Namespace})
	})
}

func (a applications) Create(ctx context.Context, app argocd.Object, validate bool) (argocd.Object, error) {
	return a.createInWatchedNamespace(ctx, a.apps, app, applicationNamespacesKey, func(ctx context.Context, app argocd.Object) error {
		delete(app, "operation") // Only Sync starts an operation, because it checks the sync windows.
		return a.normalizeAndValidate(ctx, app, validate)
	})
}

func (a applications) Update(ctx context.Context, ref argocd.Ref, validate bool, edit argocd.Edit) (argocd.Object, error) {
	return a.apps.update(ctx, ref, edit, func(ctx context.Context, live argocd.Object) error {
		return a.normalizeAndValidate(ctx, live, validate)
	})
}

// normalizeAndValidate follows validateAndNormalizeApp in server/application/application.go.
func (a applications) normalizeAndValidate(ctx context.Context, object argocd.Object, validate bool) error {
	app, err := convertTo[validation.Application](object)
	if err != nil {
		return err
	}
	spec := jsonobject.EnsureObject(object, "spec")
	spec["project"] = app.Project()
	addRequiredFields(spec)
	// The controller would remove these immediately (NormalizeApplicationSpec in util/argo/argo.go).
	deleteEmptyObjects(spec, "syncPolicy")
	for _, source := range append(jsonobject.GetObjects(spec, "sources"), jsonobject.GetObject(spec, "source")) {
		deleteEmptyObjects(source, "helm", "kustomize", "directory")
	}

	if err := app.Validate(); err != nil {
		return fmt.Errorf("application %q is invalid: %w", app.Metadata.Name, err)
	}
	if !validate {
		return nil
	}
	err = a.checkPermissions(ctx, app)
	if errors.Is(err, kube.ErrForbidden) {
		err = fmt.Errorf("%w; grant that permission, or set validate = false", err)
	}
	return err
}

func (a applications) Delete(ctx context.Context, ref argocd.Ref, options argocd.DeleteOptions) error {
	finalizer := argocd.CascadeFinalizer
	switch policy := strings.ToLower(options.PropagationPolicy); policy {
	case "":
	case "foreground", "background":
		finalizer += "/" + policy
	default:
		return fmt.Errorf(`the propagation policy must be "foreground" or "background", got %q`, options.PropagationPolicy)
	}
	app, err := a.apps.modify(ctx, a.apps.getKubeRef(ref), func(ctx context.Context, live argocd.Object) (bool, error) {
		if !ref.Identifies(live) {
			return false, argocd.ErrNotFound
		}
		before := jsonobject.Get[[]any](live, "metadata", "finalizers")
		after := slices.DeleteFunc(slices.Clone(before), argocd.IsCascadeFinalizer)
		switch {
		case !options.Cascade:
		case argocd.IsTerminating(live): // Kubernetes rejects a new finalizer.
			return false, nil
		case options.PropagationPolicy == "" && len(after) < len(before): // The application already has a policy.
			return false, nil
		default:
			if err := a.checkCascade(ctx, argocd.GetRef(live)); err != nil {
				return false, err
			}
			after = append(after, finalizer)
		}
		jsonobject.EnsureObject(live, "metadata")["finalizers"] = after
		return !slices.Equal(before, after), nil
	})
	if err != nil {
		return argocd.IgnoreNotFound(err)
	}
	if err := a.apps.delete(ctx, a.apps.getKubeRef(ref), argocd.GetRef(app).UID); err != nil {
		return err
	}
	return a.TerminateRetries(ctx, app)
}

// checkCascade rejects a cascade if the project is missing: the
// controller would never remove the finalizer.
func (a applications) checkCascade(ctx context.Context, ref argocd.Ref) error {
	_, err := a.Projects().Get(ctx, cmp.Or(ref.Project, argocd.DefaultProject))
	switch {
	case errors.Is(err, argocd.ErrNotFound):
		return fmt.Errorf("the resources of application %q cannot be deleted while its project %q does not exist: create the project, or set cascade = false", ref.Name, ref.Project)
	case errors.Is(err, kube.ErrForbidden):
		return nil
	default:
		return err
	}
}

func (a applications) Watch(ctx context.Context, ref argocd.Ref, isDone func(argocd.Object) (bool, error)) error {
	if err := a.checkInstalled(ctx); err != nil {
		return err
	}
	_, err := lifecycle.WaitUntil(ctx, a.kube, a.apps.getKubeRef(ref), nil, isDone)
	return err
}

// ListResources returns status.resources. Argo CD 3 stores their health only in Redis by default.
func (applications) ListResources(_ context.Context, app argocd.Object) ([]argocd.Object, error) {
	return jsonobject.GetObjects(app, "status", "resources"), nil
}
