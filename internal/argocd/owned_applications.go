package argocd

import (
	"context"
	"slices"

	"github.com/tiphys-tf/tiphys/internal/concurrent"
	"github.com/tiphys-tf/tiphys/internal/jsonobject"
)

// GetOwnerApplicationSet returns the name of the ApplicationSet that generated app, or "".
func GetOwnerApplicationSet(app Object) string {
	for _, owner := range jsonobject.GetObjects(app, "metadata", "ownerReferences") {
		if jsonobject.GetString(owner, "kind") == "ApplicationSet" {
			return jsonobject.GetString(owner, "name")
		}
	}
	return ""
}

// OwnedApplication is an application that an ApplicationSet has generated.
type OwnedApplication struct {
	Name string
	// Cascades is true if deleting the application also deletes the objects that it deployed.
	Cascades bool
}

// OwnedApplicationCache implements Applications.ListOwnedBy for any backend. Its zero value is ready for use.
type OwnedApplicationCache struct {
	byNamespace concurrent.Cache[string, map[string][]OwnedApplication]
}

// Get calls list once for each namespace. The objects from list need only their metadata.
func (c *OwnedApplicationCache) Get(ctx context.Context, applicationSet Ref, list func(context.Context) ([]Object, error)) ([]OwnedApplication, error) {
	byOwner, err := c.byNamespace.Get(ctx, applicationSet.Namespace, func(ctx context.Context) (map[string][]OwnedApplication, error) {
		apps, err := list(ctx)
		byOwner := map[string][]OwnedApplication{}
		for _, app := range apps {
			if owner := GetOwnerApplicationSet(app); owner != "" && !IsTerminating(app) {
				cascades := slices.ContainsFunc(jsonobject.Get[[]any](app, "metadata", "finalizers"), IsCascadeFinalizer)
				byOwner[owner] = append(byOwner[owner], OwnedApplication{Name: GetName(app), Cascades: cascades})
			}
		}
		return byOwner, err
	})
	return slices.Clone(byOwner[applicationSet.Name]), err
}
