package kubernetes

import (
	"slices"

	"github.com/tiphys-tf/tiphys/internal/engine"
	"github.com/tiphys-tf/tiphys/internal/provider/kubeconfig"
	"github.com/tiphys-tf/tiphys/internal/provider/kubernetes/clusterinfo"
	"github.com/tiphys-tf/tiphys/internal/provider/kubernetes/connection"
	"github.com/tiphys-tf/tiphys/internal/provider/kubernetes/kinds"
	"github.com/tiphys-tf/tiphys/internal/provider/kubernetes/manifest"
	"github.com/tiphys-tf/tiphys/internal/provider/kubernetes/patch"
	"github.com/tiphys-tf/tiphys/internal/provider/kubernetes/typed"
)

// Provider returns the definition of terraform-provider-kubernetes.
func Provider() *engine.Provider[*connection.Cluster] {
	typedKinds := kinds.List()
	return &engine.Provider[*connection.Cluster]{
		Name:       "kubernetes",
		Doc:        "Manages objects in a Kubernetes cluster.",
		Fields:     connection.NewFields(),
		Validate:   kubeconfig.Validate,
		Connect:    connection.Connect,
		Resources:  append(slices.Concat(typed.NewResources(typedKinds), patch.NewResources()), manifest.NewResource()),
		Functions:  manifest.NewFunctions(),
		Ephemerals: typed.NewEphemerals(typedKinds),
		DataSources: func() []*engine.DataSource[*connection.Cluster] {
			return slices.Concat(manifest.NewDataSources(), clusterinfo.NewDataSources(), typed.NewDataSources(typedKinds))
		},
	}
}
