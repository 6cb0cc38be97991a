package typed

import (
	"context"
	"fmt"
	"strings"

	"github.com/tiphys-tf/tiphys/internal/engine"
	"github.com/tiphys-tf/tiphys/internal/kube"
	"github.com/tiphys-tf/tiphys/internal/kube/lifecycle"
	"github.com/tiphys-tf/tiphys/internal/provider/kubernetes/connection"
	"github.com/tiphys-tf/tiphys/internal/provider/objectmeta"
	"github.com/tiphys-tf/tiphys/internal/schema"
)

func (k *Kind) newIDField() *schema.Field {
	return schema.ID("The object's `" + objectmeta.FormatID(k.NewRef("namespace", "name")) + "`.")
}

// parseRef uses the attribute id, which unlike metadata is complete in every stored state.
func (k *Kind) parseRef(state schema.Value) kube.Ref {
	id := state.Get("id").AsString()
	if namespace, name, ok := strings.Cut(id, "/"); ok && k.Namespaced {
		return k.NewRef(namespace, name)
	}
	return k.NewRef("", id)
}

func (k *Kind) getObjectKey(_ context.Context, _ *connection.Cluster, state schema.Value) (string, error) {
	ref := k.parseRef(state)
	if ref.Name == "" {
		ref = objectmeta.BuildRef(k.Resource, state.Get("metadata"))
	}
	if ref.Name == "" {
		return "", nil
	}
	return lifecycle.BuildObjectKey(ref), nil
}

func (k *Kind) importState(id string) (schema.Value, error) {
	if baseID, option, hasOption := strings.CutLast(id, ","); hasOption && k.ApplyImportOption != nil {
		state, err := k.importState(baseID)
		if err != nil {
			return state, err
		}
		return k.ApplyImportOption(state, option)
	}
	state := schema.Value{}.With(schema.StringValue(id), "id")
	if ref := k.parseRef(state); ref.Name == "" || strings.Contains(ref.Name, "/") || k.Namespaced && ref.Namespace == "" {
		return state, fmt.Errorf("the import ID of a %s must have the form %q, got %q", k.Kind, objectmeta.FormatID(k.NewRef("NAMESPACE", "NAME")), id)
	}
	return state, nil
}

func (k *Kind) newIdentity() *engine.Identity {
	fields := schema.NewFields(
		schema.String("api_version", "Always `"+k.APIVersion+"`.").Required(),
		schema.String("kind", "Always `"+k.Kind+"`.").Required(),
		schema.String("name", "Name of the object.").Required(),
	)
	if k.Namespaced {
		fields = fields.Append(schema.String("namespace", "Namespace of the object; `default` when omitted."))
	}
	return &engine.Identity{
		Version: 1,
		Fields:  fields,
		FromState: func(state schema.Value) schema.Value {
			ref := k.parseRef(state)
			return schema.StringMapValue(map[string]string{
				"api_version": k.APIVersion, "kind": k.Kind, "name": ref.Name, "namespace": ref.Namespace,
			})
		},
		ToImportID: func(identity schema.Value) string {
			return objectmeta.FormatID(objectmeta.BuildRef(k.Resource, identity))
		},
	}
}
