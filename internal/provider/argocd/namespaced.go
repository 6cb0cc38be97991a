package argocd

import (
	"k8s.io/apimachinery/pkg/util/rand"

	"context"
	"fmt"
	"strings"

	"github.com/tiphys-tf/tiphys/internal/argocd"
	"github.com/tiphys-tf/tiphys/internal/engine"
	"github.com/tiphys-tf/tiphys/internal/jsonobject"
	"github.com/tiphys-tf/tiphys/internal/schema"
)

// Applications and ApplicationSets have the ID "name:namespace". The namespace in it is
// the configured one, so an empty one always means Argo CD's namespace.

func newNamespacedIDField() *schema.Field {
	return schema.ID("`name:namespace`. The namespace is empty when the configuration omitted it.")
}

func formatNamespacedID(ref argocd.Ref) string { return ref.Name + ":" + ref.Namespace }

func parseStateRef(state schema.Value) argocd.Ref {
	name, namespace, _ := strings.Cut(state.Get("id").AsString(), ":")
	return argocd.Ref{Name: name, Namespace: namespace, Project: state.Get("spec", "project").AsString()}
}

func parseNameAndNamespace(v schema.Value) argocd.Ref {
	return argocd.Ref{Name: v.Get("name").AsString(), Namespace: v.Get("namespace").AsString()}
}

func getOwnedRef(op *engine.Operation) argocd.Ref { return addIdentity(parseStateRef(op.Prior), op) }

func parseNamespacedImportID(id string) (schema.Value, error) {
	name, namespace, _ := strings.Cut(id, ":")
	if name == "" || strings.ContainsAny(name+namespace, ":/") {
		return schema.Value{}, fmt.Errorf("the ID must be NAME or NAME:NAMESPACE, got %q", id)
	}
	metadata := map[string]schema.Value{"name": schema.StringValue(name)}
	if namespace != "" {
		metadata["namespace"] = schema.StringValue(namespace)
	}
	return schema.MapValue(map[string]schema.Value{
		"id": schema.StringValue(formatNamespacedID(argocd.Ref{Name: name, Namespace: namespace})), "metadata": schema.ListValue(schema.MapValue(metadata)),
	}), nil
}

// completeNamespacedResource adds to declaration what applications and ApplicationSets share.
func completeNamespacedResource(kind string, declaration resource) *resource {
	declaration.Timeouts, declaration.ObjectKey, declaration.Import = newUniformTimeouts(applicationTimeout), newObjectKey(kind), parseNamespacedImportID
	declaration.Identity = &engine.Identity{
		Fields: schema.NewFields(
			schema.String("name", "Name of the object.").Required(),
			schema.String("namespace", "Namespace of the object. Defaults to Argo CD's namespace."),
		),
		FromState:  func(state schema.Value) schema.Value { return state.Get("metadata").Index(0) },
		ToImportID: func(identity schema.Value) string { return formatNamespacedID(parseNameAndNamespace(identity)) },
	}
	return &declaration
}

func createNamespaced(
	ctx context.Context, op *engine.Operation, kind string,
	create func(context.Context, argocd.Object) (argocd.Object, error),
	get func(context.Context, argocd.Ref) (argocd.Object, error),
) (argocd.Object, error) {
	desired := op.EncodePlanned()
	// The name is generated here, so that the object can be found if the response to its create is lost.
	if metadata := jsonobject.GetObject(desired, "metadata"); metadata != nil && metadata["name"] == nil {
		const suffixLength = 5
		metadata["name"] = op.Planned.Get("metadata", "generate_name").AsString() + rand.String(suffixLength)
	}
	ref := argocd.GetRef(desired)
	id := formatNamespacedID(ref)
	label := fmt.Sprintf("%s %q", kind, ref.Name)
	created, err := createOwned(ctx, op, label, desired, create, get)
	if created != nil {
		op.SaveState(maskStatus(created))
		op.SetAttribute(schema.StringValue(id), "id")
	}
	return created, maskError(desired, translateCreateError(err, label, strings.TrimSuffix(id, ":")))
}

// decodeNamespaced returns the state that importing object by name and namespace gives.
func decodeNamespaced(fields schema.Fields, object argocd.Object) schema.Value {
	return fields.Decode(maskStatus(object)).With(schema.StringValue(formatNamespacedID(argocd.GetRef(object))), "id")
}
