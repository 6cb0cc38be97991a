package manifest

import (
	"context"
	"maps"
	"slices"

	"github.com/tiphys-tf/tiphys/internal/ctyconvert"
	"github.com/tiphys-tf/tiphys/internal/engine"
	"github.com/tiphys-tf/tiphys/internal/fieldpath"
	"github.com/tiphys-tf/tiphys/internal/jsonobject"
	"github.com/tiphys-tf/tiphys/internal/kube"
	"github.com/tiphys-tf/tiphys/internal/kube/openapi"
	"github.com/tiphys-tf/tiphys/internal/kube/sensitive"
	"github.com/tiphys-tf/tiphys/internal/kube/ssa"
	"github.com/tiphys-tf/tiphys/internal/provider/kubernetes/connection"
	"github.com/tiphys-tf/tiphys/internal/provider/kubernetes/manifest/predict"
	"github.com/tiphys-tf/tiphys/internal/schema"
)

func importObject(text string) (schema.Value, error) {
	id, err := ssa.ParseID(text)
	if err != nil {
		return schema.Value{}, err
	}
	stub := kube.Object{"apiVersion": id.APIVersion, "kind": id.Kind, "metadata": kube.Object{"name": id.Name, "namespace": id.Namespace}}
	return schema.MapValue(map[string]schema.Value{"object": newDynamicValue(ctyconvert.FromJSON(nil, stub))}), nil
}

// buildImportedManifest returns the manifest from which Terraform can generate the
// configuration of live. omitted are the paths that it lacks because they may contain secrets.
func buildImportedManifest(root *openapi.Schema, live kube.Object) (manifest schema.Value, omitted fieldpath.Set) {
	doc := ssa.OmitServerFields(live)
	atomicPaths := predict.BuildLayout(root, doc).Atomic
	metadata := jsonobject.OmitKeys(jsonobject.GetObject(doc, "metadata"), "ownerReferences", "deletionTimestamp", "deletionGracePeriodSeconds")
	doc["metadata"] = metadata
	for _, path := range (sensitive.Rules{}).Find(doc).Paths {
		// An apply of an atomic value without its secret would erase the secret.
		for length := range path {
			if atomicPaths.Has(path[:length]) {
				path = path[:length]
				break
			}
		}
		if len(path.Find(doc)) > 0 && !omitted.Has(path) {
			omitted = append(omitted, path)
		}
	}
	annotations := maps.Clone(jsonobject.GetObject(metadata, "annotations"))
	maps.DeleteFunc(annotations, func(key string, _ any) bool {
		return sensitive.IsObjectCopy(jsonobject.GetString(annotations, key)) || key == predict.GetRevisionAnnotation(ssa.GetID(live).Kind) ||
			omitted.Has(fieldpath.New("metadata", "annotations", key))
	})
	metadata["annotations"] = annotations
	if len(annotations) == 0 {
		delete(metadata, "annotations")
	}
	return newDynamicValue(ctyconvert.OmitPaths(ctyconvert.FromJSON(nil, doc), omitted)), omitted
}

// generateConfig omits object, which the plan could not update if it were configured.
func generateConfig(_, config schema.Value) (schema.Value, error) {
	return config.With(schema.Value{}, "object"), nil
}

func newIdentity() *engine.Identity {
	return &engine.Identity{
		Version: 1,
		Fields: newKindFields().Append(
			schema.String("name", "The object's name.").Required(),
			schema.String("namespace", "The object's namespace. The default is `default`, and it is empty for a cluster-scoped kind.").KeepZeroValue(),
		),
		FromState: func(state schema.Value) schema.Value {
			id, _ := parseID(state) // the handler has reported any error
			return schema.StringMapValue(map[string]string{"api_version": id.APIVersion, "kind": id.Kind, "namespace": id.Namespace, "name": id.Name})
		},
		ToImportID: func(identity schema.Value) string { return buildID(identity, identity).ImportID() },
	}
}

func newList() *engine.List[*connection.Cluster] {
	return &engine.List[*connection.Cluster]{
		Doc:    "Finds the objects of one kind. Generated configuration omits masked fields.",
		Fields: newQueryFields().Append(schema.Bool("include_owned", "Also find objects that another object controls, such as the pods of a Deployment.")),
		Find:   findObjects,
	}
}

func findObjects(ctx context.Context, cluster *connection.Cluster, config schema.Value, yield func(string, schema.Value) bool) error {
	options, err := parseListOptions(config)
	if err != nil {
		return err
	}
	objects, root, err := getClient(cluster).List(ctx, buildID(config, config), options)
	if err != nil {
		return err
	}
	isController := func(owner kube.Object) bool { return owner["controller"] == true }
	for _, object := range objects {
		if !config.Get("include_owned").AsBool() && slices.ContainsFunc(jsonobject.GetObjects(object, "metadata", "ownerReferences"), isController) {
			continue
		}
		manifest, _ := buildImportedManifest(root, object)
		if !yield(ssa.GetID(object).String(), schema.MapValue(map[string]schema.Value{"manifest": manifest})) {
			break
		}
	}
	return nil
}
