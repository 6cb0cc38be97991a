package core

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/tiphys-tf/tiphys/internal/argocd"
	"github.com/tiphys-tf/tiphys/internal/argocd/core/validation"
	"github.com/tiphys-tf/tiphys/internal/jsonobject"
	"github.com/tiphys-tf/tiphys/internal/kube"
	"github.com/tiphys-tf/tiphys/internal/kube/lifecycle"
)

// The ConfigMap, and its keys, that list the namespaces which the
// controllers watch in addition to the control plane namespace.
const (
	parametersConfigMap         = "argocd-cmd-params-cm"
	applicationNamespacesKey    = "application.namespaces"
	applicationSetNamespacesKey = "applicationsetcontroller.namespaces"
)

// reconciliationTimeout bounds the wait for a controller's first write to a new object.
const reconciliationTimeout = 15 * time.Second

// ResolveNamespace implements argocd.Backend.
func (b *Backend) ResolveNamespace(_ context.Context, namespace string) (string, error) {
	return cmp.Or(namespace, b.namespace), nil
}

// createInWatchedNamespace creates an Application or ApplicationSet, unless the setting namespacesKey
// excludes its namespace. A controller's flags can replace that setting, so if it is unset, only the
// object's status shows that the namespace is watched.
func (b *Backend) createInWatchedNamespace(ctx context.Context, objectStore *store, object argocd.Object, namespacesKey string, normalize normalizeFunc) (argocd.Object, error) {
	object, err := objectStore.copyNewObject(object)
	if err != nil {
		return nil, err
	}
	if err := normalize(ctx, object); err != nil {
		return nil, err
	}
	ref := objectStore.resource.GetRef(object)
	if ref.Namespace == b.namespace {
		return objectStore.create(ctx, object)
	}
	parameters, err := b.configMaps.get(ctx, parametersConfigMap)
	if err != nil && !errors.Is(err, argocd.ErrNotFound) && !errors.Is(err, kube.ErrForbidden) {
		return nil, err
	}
	patterns := splitList(parameters.Data[namespacesKey])
	if len(patterns) > 0 && !validation.MatchesNamespace(patterns, ref.Namespace) {
		return nil, fmt.Errorf("%s would never be reconciled: add its namespace to %s in the ConfigMap %s", ref, namespacesKey, parametersConfigMap)
	}
	created, err := objectStore.create(ctx, object)
	if err != nil || len(patterns) > 0 {
		return created, err
	}
	slog.DebugContext(ctx, "waiting for a controller to write the status", "object", ref.String())
	waitCtx, cancel := context.WithTimeout(ctx, reconciliationTimeout)
	defer cancel()
	_, err = lifecycle.WaitUntil(waitCtx, b.kube, ref, created, func(live argocd.Object) (bool, error) {
		return live == nil || len(jsonobject.GetObject(live, "status")) > 0, nil
	})
	if err != nil && ctx.Err() == nil {
		return created, fmt.Errorf("%s was created, but %w within %s: check that %s in the ConfigMap %s includes its namespace",
			ref, argocd.ErrNotReconciled, reconciliationTimeout, namespacesKey, parametersConfigMap)
	}
	return created, ctx.Err()
}

// search lists the Applications or ApplicationSets that match filter.
// projectPath is the path of their project name.
func (b *Backend) search(ctx context.Context, objectStore *store, filter argocd.Filter, projectPath ...string) ([]argocd.Object, error) {
	found, err := b.listCandidates(ctx, objectStore, filter)
	var matches []argocd.Object
	for _, object := range found {
		if len(filter.Projects) == 0 || slices.Contains(filter.Projects, cmp.Or(jsonobject.GetString(object, projectPath...), argocd.DefaultProject)) {
			matches = append(matches, runtime.DeepCopyJSON(object))
		}
	}
	return matches, err
}

// listCandidates lists the objects that match the namespace and the selector of filter.
func (b *Backend) listCandidates(ctx context.Context, objectStore *store, filter argocd.Filter) ([]argocd.Object, error) {
	if filter.Namespace != "" {
		return objectStore.list(ctx, kube.ListOptions{Namespace: filter.Namespace, LabelSelector: filter.Selector})
	}
	objects, err := b.projects.list(ctx, kube.ListOptions{Namespace: b.namespace})
	if err != nil {
		return nil, err
	}
	projects, err := convertTo[[]validation.Project](objects)
	if err != nil {
		return nil, err
	}
	return b.listInSourceNamespaces(ctx, objectStore, filter.Selector, projects...)
}

// listInSourceNamespaces lists the objects in the control plane namespace
// and in the source namespaces of projects. Objects elsewhere belong to
// another Argo CD, or to none. The caller must not modify the results.
func (b *Backend) listInSourceNamespaces(ctx context.Context, objectStore *store, selector string, projects ...validation.Project) ([]argocd.Object, error) {
	controlPlaneOptions := kube.ListOptions{Namespace: b.namespace, LabelSelector: selector}
	if !slices.ContainsFunc(projects, func(p validation.Project) bool { return len(p.Spec.SourceNamespaces) > 0 }) {
		return objectStore.list(ctx, controlPlaneOptions)
	}
	all, err := objectStore.list(ctx, kube.ListOptions{LabelSelector: selector})
	if errors.Is(err, kube.ErrForbidden) {
		return objectStore.list(ctx, controlPlaneOptions) // argocd-server also checks only this namespace.
	}
	isPermitted := map[string]bool{}
	return slices.DeleteFunc(slices.Clone(all), func(object argocd.Object) bool {
		namespace := argocd.GetRef(object).Namespace
		if _, isCached := isPermitted[namespace]; !isCached {
			isPermitted[namespace] = slices.ContainsFunc(projects, func(p validation.Project) bool { return p.PermitsNamespace(namespace) })
		}
		controller := cmp.Or(jsonobject.GetString(object, "status", "controllerNamespace"), b.namespace)
		return namespace != b.namespace && (!isPermitted[namespace] || controller != b.namespace)
	}), err
}
