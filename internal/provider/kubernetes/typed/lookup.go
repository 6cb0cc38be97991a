package typed

import (
	"context"
	"errors"

	"github.com/tiphys-tf/tiphys/internal/engine"
	"github.com/tiphys-tf/tiphys/internal/jsonobject"
	"github.com/tiphys-tf/tiphys/internal/kube"
	"github.com/tiphys-tf/tiphys/internal/provider/kubernetes/connection"
	"github.com/tiphys-tf/tiphys/internal/provider/objectmeta"
	"github.com/tiphys-tf/tiphys/internal/schema"
)

// NewOutputs returns fields as computed attributes, in which an absent value is the zero value.
func NewOutputs(fields ...*schema.Field) schema.Fields {
	outputs := make(schema.Fields, len(fields))
	for i, field := range fields {
		outputs[i] = NewOutput(field.ResetToOptional())
	}
	return outputs
}

// NewOutput is NewOutputs for one optional field, whose other modifiers it keeps.
func NewOutput(field *schema.Field) *schema.Field {
	return field.Computed().AsObjectType().TransformRecursively(func(f *schema.Field) *schema.Field {
		if f.Info().Single {
			return f
		}
		return f.ReadZeroValue()
	})
}

// AllowInConfig makes the output name also an optional argument, with the description doc.
func AllowInConfig(outputs schema.Fields, name, doc string) schema.Fields {
	return outputs.ReplaceField(name, func(f *schema.Field) *schema.Field {
		return f.ResetToOptional().OptionalComputed().WithDescription(doc)
	})
}

// NewDataSources returns the data sources of kinds, each with and without "_v1".
func NewDataSources(kinds []*Kind) (dataSources []*engine.DataSource[*connection.Cluster]) {
	for _, kind := range kinds {
		if name, alias, aliasDoc := kind.getTypeNames(); kind.DataSource != nil {
			dataSources = append(dataSources, kind.newDataSource(name, ""), kind.newDataSource(alias, aliasDoc))
		}
	}
	return dataSources
}

func (k *Kind) newDataSource(name, docSuffix string) *engine.DataSource[*connection.Cluster] {
	lookup := k.DataSource
	metadata := AllowInConfig(k.newMetadataOutputs(lookup), "name", "Name of the object.")
	metadata = AllowInConfig(metadata, "labels", "All labels of the object.")
	metadata = AllowInConfig(metadata, "annotations", "Annotations of the object, except those that contain a secret.")
	if lookup.HasGenerateName {
		metadata = AllowInConfig(metadata, "generate_name", "Prefix of a generated name.")
	}
	return &engine.DataSource[*connection.Cluster]{
		Name:   name,
		Doc:    "Reads a " + k.Kind + ". If it does not exist, its attributes are null and `metadata[0].uid` is empty." + docSuffix,
		Fields: appendMetadata(lookup.Fields, k.withNamespaceArgument(metadata)).Append(k.newIDField()),
		Validate: func(config schema.Value) error {
			if objectmeta.IsKnownEmpty(config.Get("metadata", "name")) {
				return schema.Attr("metadata").Errorf("requires name")
			}
			return nil
		},
		Read: k.readDataSource,
	}
}

func (k *Kind) readDataSource(ctx context.Context, cluster *connection.Cluster, op *engine.Operation) error {
	ref := objectmeta.BuildRef(k.Resource, op.Planned.Get("metadata"))
	op.SetAttribute(schema.StringValue(objectmeta.FormatID(ref)), "id")
	live, err := cluster.Client.Get(ctx, ref)
	if errors.Is(err, kube.ErrNotFound) {
		nameOnly := kube.Object{"metadata": kube.Object{"name": ref.Name, "namespace": ref.Namespace}}
		op.SetAttribute(appendMetadata(nil, k.newMetadataOutputs(k.DataSource)).Decode(nameOnly).Get("metadata"), "metadata")
		return nil
	}
	if err != nil {
		return err
	}
	for _, key := range listAnnotationsWithSecrets(live) {
		delete(jsonobject.GetObject(live, "metadata", "annotations"), key)
	}
	k.setOutputs(op, k.DataSource, live)
	return nil
}

// NewEphemerals returns the ephemeral resources of kinds.
func NewEphemerals(kinds []*Kind) (ephemerals []*engine.Ephemeral[*connection.Cluster]) {
	for _, kind := range kinds {
		if kind.Ephemeral != nil {
			ephemerals = append(ephemerals, kind.newEphemeral())
		}
	}
	return ephemerals
}

func (k *Kind) newEphemeral() *engine.Ephemeral[*connection.Cluster] {
	name, _, _ := k.getTypeNames()
	metadata := k.newMetadataOutputs(k.Ephemeral).Without("name").Append(schema.String("name", "Name of the "+k.Kind+".").Required())
	return &engine.Ephemeral[*connection.Cluster]{
		Name:   name,
		Doc:    "Reads a " + k.Kind + ", which must exist, without storing it in the plan or the state.",
		Fields: appendMetadata(k.Ephemeral.Fields, k.withNamespaceArgument(metadata)),
		Open: func(ctx context.Context, cluster *connection.Cluster, op *engine.Operation) error {
			live, err := cluster.Client.Get(ctx, objectmeta.BuildRef(k.Resource, op.Planned.Get("metadata")))
			if err == nil {
				k.setOutputs(op, k.Ephemeral, live)
			}
			return err
		},
	}
}

func (k *Kind) newMetadataOutputs(lookup *Lookup) schema.Fields {
	outputs := NewOutputs(k.newMetadataFields()...)
	if lookup.HasGenerateName {
		return outputs
	}
	return outputs.Without("generate_name")
}

func (k *Kind) withNamespaceArgument(metadata schema.Fields) schema.Fields {
	if !k.Namespaced {
		return metadata
	}
	return metadata.Without("namespace").Append(objectmeta.NewNamespaceField().RejectDroppedValues())
}

func appendMetadata(fields, metadata schema.Fields) schema.Fields {
	return fields.Append(schema.Block("metadata", "Identifies the object, and contains its metadata.", metadata...).Required())
}

// setOutputs sets metadata and the fields of lookup from live.
func (k *Kind) setOutputs(op *engine.Operation, lookup *Lookup, live kube.Object) {
	if lookup.TransformLive != nil {
		lookup.TransformLive(op.Config, live)
	}
	for name, value := range appendMetadata(NewOutputs(lookup.Fields...), k.newMetadataOutputs(lookup)).Decode(live).Attrs() {
		op.SetAttribute(value, name)
	}
	for _, field := range lookup.Fields {
		if info := field.Info(); !info.Computed && op.Config.Get(info.Name).IsNull() {
			op.SetAttribute(schema.Value{}, info.Name) // An omitted argument stays null.
		}
	}
}
