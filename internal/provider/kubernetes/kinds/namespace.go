package kinds

import (
	"time"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/tiphys-tf/tiphys/internal/engine"
	"github.com/tiphys-tf/tiphys/internal/jsonobject"
	"github.com/tiphys-tf/tiphys/internal/kube"
	"github.com/tiphys-tf/tiphys/internal/provider/kubernetes/typed"
	"github.com/tiphys-tf/tiphys/internal/schema"
)

func newNamespace() *typed.Kind {
	return &typed.Kind{
		Name:       "namespace",
		Doc:        "A namespace. Destroying it deletes all objects in it, and waits for their deletion.",
		APIVersion: "v1", Kind: "Namespace", Plural: "namespaces",
		Timeouts: engine.Timeouts{Create: 5 * time.Minute, Delete: 5 * time.Minute},
		Wait: &typed.Wait{
			Attribute: "wait_for_default_service_account",
			Doc:       "Waits, on creation, for the service account `default`.",
			GetDependent: func(created kube.Object) kube.Ref {
				return newServiceAccountResource().NewRef(jsonobject.GetString(created, "metadata", "name"), "default")
			},
		},
		DataSource: &typed.Lookup{Fields: typed.NewOutputs(schema.Block("spec", "Specification of the namespace.",
			schema.String("finalizers", "Finalizers that must complete before the namespace is deleted.").List(),
		))},
		ValidateName: validation.IsDNS1123Label,
	}
}
