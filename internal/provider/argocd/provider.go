package argocd

import (
	"context"
	"slices"
	"time"

	"github.com/tiphys-tf/tiphys/internal/argocd"
	"github.com/tiphys-tf/tiphys/internal/engine"
)

type (
	resource     = engine.Resource[argocd.Backend]
	dataSource   = engine.DataSource[argocd.Backend]
	ephemeral    = engine.Ephemeral[argocd.Backend]
	action       = engine.Action[argocd.Backend]
	listResource = engine.List[argocd.Backend]
	plan         = engine.Plan[argocd.Backend]
)

// Provider returns the declaration of the Argo CD provider.
func Provider() *engine.Provider[argocd.Backend] {
	appSetSpec, roles := newApplicationSetSpecFields(), new(pendingRoles)
	cluster, repository := newClusterResource(), newRepositoryResource()
	projectToken, accountToken := newProjectTokenKind(), newAccountTokenKind()
	return &engine.Provider[argocd.Backend]{
		Name:    "argocd",
		Doc:     "Manages Argo CD through its API server, or directly through Kubernetes.",
		Fields:  newConfigFields(),
		Connect: connectBackend,
		Server:  "Argo CD",
		ServerVersion: func(ctx context.Context, backend argocd.Backend) (string, error) {
			return backend.Version(ctx)
		},
		Resources: []*resource{
			newApplicationResource(), newApplicationSetResource(appSetSpec), newProjectResource(roles),
			cluster, repository, newCredentialTemplateResource(), newCertificateResource(), newGPGKeyResource(),
			projectToken.newResource(), accountToken.newResource(),
		},
		Ephemerals: []*ephemeral{projectToken.newEphemeral(roles), accountToken.newEphemeral(roles)},
		DataSources: func() []*dataSource {
			return slices.Concat(newCustomResourceDataSources(appSetSpec), newClusterDataSources(cluster.Fields), newRepositoryDataSources(repository.Fields))
		},
		Actions: []*action{newSyncAction(), newRefreshAction(), newRollbackAction()},
	}
}

func newUniformTimeouts(timeout time.Duration) engine.Timeouts {
	return engine.Timeouts{Create: timeout, Read: timeout, Update: timeout, Delete: timeout}
}
