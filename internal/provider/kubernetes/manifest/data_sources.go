package manifest

import (
	"cmp"
	"context"
	"fmt"

	"github.com/zclconf/go-cty/cty"

	"github.com/tiphys-tf/tiphys/internal/ctyconvert"
	"github.com/tiphys-tf/tiphys/internal/engine"
	"github.com/tiphys-tf/tiphys/internal/fieldpath"
	"github.com/tiphys-tf/tiphys/internal/kube"
	"github.com/tiphys-tf/tiphys/internal/kube/openapi"
	"github.com/tiphys-tf/tiphys/internal/kube/sensitive"
	"github.com/tiphys-tf/tiphys/internal/kube/ssa"
	"github.com/tiphys-tf/tiphys/internal/provider/kubernetes/connection"
	"github.com/tiphys-tf/tiphys/internal/schema"
)

// NewDataSources returns the definitions of kubernetes_resource and kubernetes_resources.
func NewDataSources() []*engine.DataSource[*connection.Cluster] {
	return []*engine.DataSource[*connection.Cluster]{{
		Name:    "kubernetes_resource",
		Doc:     "Reads one Kubernetes object of any kind.",
		Version: 1,
		Fields: newKindFields().Append(
			schema.Block("metadata", "The object to read.",
				schema.String("name", "The object's name.").Required(),
				schema.String("namespace", "The object's namespace. The default is `default`."),
			).Required(),
			newSensitivePathsField(),
			schema.Dynamic("object", "The object, with its status. A field that is not set is null. A masked field is omitted: read it from `sensitive_object`.").OptionalComputed(),
			schema.Dynamic("sensitive_object", "`object` with its masked fields, or null if no field is masked.").Computed().Sensitive(),
		),
		Read: readObjectData,
	}, {
		Name:    "kubernetes_resources",
		Doc:     "Lists Kubernetes objects of any one kind.",
		Version: 1,
		Fields: newQueryFields().Append(
			schema.Int("limit", "The maximum number of objects to return. By default, there is no limit.").WithValidator(func(v schema.Value) error {
				if v.AsInt() < 0 {
					return fmt.Errorf("must not be negative, got %d", v.AsInt())
				}
				return nil
			}),
			newSensitivePathsField(),
			schema.Dynamic("objects", "The objects, with their status. A field that is not set is null. A masked field is omitted: read it from `sensitive_objects`.").OptionalComputed(),
			schema.Dynamic("sensitive_objects", "For each item of `objects`, the object with its masked fields, or null if it has none.").Computed().Sensitive(),
		),
		Validate: func(config schema.Value) error {
			_, err := parseListOptions(config)
			return err
		},
		Read: readListData,
	}}
}

func readObjectData(ctx context.Context, cluster *connection.Cluster, op *engine.Operation) error {
	paths, err := parsePaths(op.Config, "sensitive_fields")
	if err != nil {
		return err
	}
	object, root, err := getClient(cluster).Get(ctx, buildID(op.Config, op.Config.Get("metadata")))
	if err != nil {
		return err
	}
	masked, sensitiveObject := maskObject(root, object, paths)
	op.SetAttribute(newDynamicValue(masked), "object")
	op.SetAttribute(newDynamicValue(sensitiveObject), "sensitive_object")
	return nil
}

func readListData(ctx context.Context, cluster *connection.Cluster, op *engine.Operation) error {
	options, optionsErr := parseListOptions(op.Config)
	paths, pathsErr := parsePaths(op.Config, "sensitive_fields")
	if err := cmp.Or(optionsErr, pathsErr); err != nil {
		return err
	}
	options.MaxBytes = kube.MaxResultBytes
	objects, root, err := getClient(cluster).List(ctx, buildID(op.Config, op.Config), options)
	if err != nil {
		return err
	}
	masked, sensitiveObjects := make([]cty.Value, len(objects)), make([]cty.Value, len(objects))
	for index, object := range objects {
		masked[index], sensitiveObjects[index] = maskObject(root, object, paths)
	}
	op.SetAttribute(newDynamicValue(cty.TupleVal(masked)), "objects")
	op.SetAttribute(newDynamicValue(cty.TupleVal(sensitiveObjects)), "sensitive_objects")
	return nil
}

// maskObject converts object with its status and all of its metadata, and masks it as maskValue does.
func maskObject(root *openapi.Schema, object kube.Object, sensitivePaths fieldpath.Set) (masked, sensitiveObject cty.Value) {
	rules := sensitive.Rules{Paths: ssa.ResolvePaths(object, sensitivePaths)}
	return maskValue(ctyconvert.FromJSON(root, object), rules.Find(object).Paths)
}
