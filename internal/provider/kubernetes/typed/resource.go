package typed

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/tiphys-tf/tiphys/internal/engine"
	"github.com/tiphys-tf/tiphys/internal/kube"
	"github.com/tiphys-tf/tiphys/internal/provider/kubernetes/connection"
	"github.com/tiphys-tf/tiphys/internal/provider/objectmeta"
	"github.com/tiphys-tf/tiphys/internal/schema"
)

// defaultTimeout bounds a create or a delete, which may wait for finalizers.
const defaultTimeout = 2 * time.Minute

// getTypeNames returns the kind's type name, its alias, and the end of the alias's description.
func (k *Kind) getTypeNames() (name, alias, aliasDoc string) {
	alias = "kubernetes_" + k.Name
	return alias + "_v1", alias, " The same as `" + alias + "_v1`."
}

// NewResources returns the resources of kinds, each with and without "_v1".
func NewResources(kinds []*Kind) (resources []*engine.Resource[*connection.Cluster]) {
	for _, kind := range kinds {
		name, alias, aliasDoc := kind.getTypeNames()
		fields := kind.buildResourceFields()
		resources = append(resources, kind.newResource(name, alias, kind.Doc, fields), kind.newResource(alias, name, kind.Doc+aliasDoc, fields))
	}
	return resources
}

func (k *Kind) newResource(name, movesFrom, doc string, fields schema.Fields) *engine.Resource[*connection.Cluster] {
	newHandler := func(handle func(*Operation, context.Context) error) engine.Handler[*connection.Cluster] {
		return func(ctx context.Context, cluster *connection.Cluster, op *engine.Operation) error {
			return handle(&Operation{Operation: op, kind: k, fields: fields, cluster: cluster}, ctx)
		}
	}
	return &engine.Resource[*connection.Cluster]{
		Name:    name,
		Doc:     doc,
		Version: k.SchemaVersion,
		Fields:  fields,
		Timeouts: engine.Timeouts{
			Create: cmp.Or(k.Timeouts.Create, defaultTimeout),
			Delete: cmp.Or(k.Timeouts.Delete, defaultTimeout),
		},
		MovesFrom:           []string{movesFrom},
		Validate:            k.validateConfig,
		Plan:                k.planChange,
		Create:              newHandler((*Operation).create),
		Read:                newHandler((*Operation).refresh),
		Update:              newHandler((*Operation).update),
		Delete:              newHandler((*Operation).delete),
		ObjectKey:           k.getObjectKey,
		Import:              k.importState,
		NormalizeState:      k.fillEmptyMaps,
		UpgradePrivateState: k.UpgradePrivateState,
		Identity:            k.newIdentity(),
	}
}

func (k *Kind) buildResourceFields() schema.Fields {
	metadata := schema.Block("metadata", "Name, labels and annotations of the object.", k.newMetadataFields()...).Required()
	fields := schema.NewFields(k.newIDField(), metadata).Append(k.Fields...).Append(engine.NewTimeoutsBlock("create", "delete"))
	if k.Wait != nil {
		fields = fields.Append(schema.Bool(k.Wait.Attribute, k.Wait.Doc).Default(schema.BoolValue(k.Wait.Default)).StateOnly())
	}
	for _, path := range k.listEmptyMaps() {
		fields = fields.ReplaceField(path, func(f *schema.Field) *schema.Field { return f.Default(schema.MapValue(nil)) })
	}
	return fields
}

// listEmptyMaps returns the maps that are never null, because expressions written
// for hashicorp/kubernetes pass them to functions such as lookup and length.
func (k *Kind) listEmptyMaps() []string {
	return append([]string{"metadata.labels", "metadata.annotations"}, k.EmptyMaps...)
}

// fillEmptyMaps replaces the null maps of a stored state, which would otherwise be planned as a change.
func (k *Kind) fillEmptyMaps(state schema.Value) (schema.Value, error) {
	for _, dottedPath := range k.listEmptyMaps() {
		path := strings.Split(dottedPath, ".")
		if parent := state.Get(path[:len(path)-1]...); len(parent.Items())+len(parent.Attrs()) > 0 && state.Get(path...).IsNull() {
			state = state.With(schema.MapValue(nil), path...)
		}
	}
	return state, nil
}

func (k *Kind) validateConfig(config schema.Value) error {
	if err := objectmeta.ValidateNaming(config.Get("metadata")); err != nil {
		return schema.Attr("metadata").Errorf("%w", err)
	}
	if k.Validate == nil {
		return nil
	}
	return k.Validate(config)
}

// Plan is the plan of one resource instance.
type Plan struct {
	*engine.Plan[*connection.Cluster]
	kind *Kind
}

// GetLive reads the object in Prior. It returns nil if the object does not exist or the provider block is unknown.
func (p *Plan) GetLive(ctx context.Context) (live kube.Object, err error) {
	cluster, err := p.Connect(ctx)
	if err == nil {
		live, err = cluster.Client.Get(ctx, objectmeta.BuildRef(p.kind.Resource, p.Prior.Get("metadata")))
	}
	if errors.Is(err, engine.ErrUnknownConfig) || errors.Is(err, kube.ErrNotFound) {
		return nil, nil
	}
	return live, err
}

func (k *Kind) planChange(ctx context.Context, p *engine.Plan[*connection.Cluster]) error {
	if p.Config.IsNull() {
		return nil
	}
	// generate_name has no effect beside name, so an object with a generated name can be imported by that name.
	if !p.Prior.IsNull() && p.HasChanged("metadata", "generate_name") && p.Config.Get("metadata", "name").AsString() == "" {
		p.RequireReplace(schema.Attr("metadata").Index(0).Attr("generate_name"))
	}
	if k.Plan != nil {
		if err := k.Plan(ctx, &Plan{Plan: p, kind: k}); err != nil {
			return err
		}
	}
	for _, name := range k.ImmutableFields {
		if p.Prior.Get("immutable").AsBool() && p.HasChanged(name) {
			p.RequireReplace(schema.Attr(name))
		}
	}
	return nil
}
