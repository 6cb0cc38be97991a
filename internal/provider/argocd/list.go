package argocd

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/tiphys-tf/tiphys/internal/argocd"
	"github.com/tiphys-tf/tiphys/internal/engine"
	"github.com/tiphys-tf/tiphys/internal/jsonobject"
	"github.com/tiphys-tf/tiphys/internal/schema"
)

func newFilterFields() schema.Fields {
	return schema.NewFields(
		schema.String("projects", "Return only objects in one of these projects.").OmitEmptyItems().Set().RejectDroppedValues().StateOnly(),
		schema.String("label_selector", "Return only objects that match this Kubernetes label selector, such as `team=web,tier!=test`.").StateOnly().
			WithValidator(func(v schema.Value) error {
				if _, err := labels.Parse(v.AsString()); err != nil {
					return fmt.Errorf("must be a label selector: %w", err)
				}
				return nil
			}),
	)
}

func newNamespacedFilterFields() schema.Fields {
	return newFilterFields().Append(schema.String("namespace", "Return only objects in this namespace.").RejectDroppedValues().StateOnly())
}

func parseFilter(config schema.Value) argocd.Filter {
	return argocd.Filter{
		Selector:  config.Get("label_selector").AsString(),
		Namespace: config.Get("namespace").AsString(),
		Projects:  slices.DeleteFunc(config.Get("projects").AsStrings(), func(project string) bool { return project == "" }),
	}
}

// listMatching returns the results of list that match the filter in config, for kinds that the
// API cannot filter. projectPath and labelsPath are dotted paths into each object.
func listMatching(ctx context.Context, config schema.Value, list func(context.Context) ([]argocd.Object, error), projectPath, labelsPath string) ([]argocd.Object, error) {
	filter := parseFilter(config)
	selector, err := labels.Parse(filter.Selector)
	if err != nil {
		return nil, err
	}
	objects, err := list(ctx)
	return slices.DeleteFunc(objects, func(object argocd.Object) bool {
		objectLabels := labels.Set(argocd.GetStringMap(object, strings.Split(labelsPath, ".")...))
		return !selector.Matches(objectLabels) || len(filter.Projects) > 0 && !slices.Contains(filter.Projects, getAtPath[string](object, projectPath))
	}), err
}

func getAtPath[T any](object argocd.Object, dottedPath string) T {
	return jsonobject.Get[T](object, strings.Split(dottedPath, ".")...)
}

// sortObjects sorts objects by the strings at two dotted paths, so that both backends give one order.
func sortObjects(objects []argocd.Object, primaryPath, secondaryPath string) []argocd.Object {
	slices.SortFunc(objects, func(a, b argocd.Object) int {
		return cmp.Or(cmp.Compare(getAtPath[string](a, primaryPath), getAtPath[string](b, primaryPath)),
			cmp.Compare(getAtPath[string](a, secondaryPath), getAtPath[string](b, secondaryPath)))
	})
	return objects
}

func sortByName(objects []argocd.Object) []argocd.Object {
	return sortObjects(objects, "metadata.namespace", "metadata.name")
}

// objectFinder returns the objects that match the filter in config, sorted.
type objectFinder func(ctx context.Context, backend argocd.Backend, config schema.Value) ([]argocd.Object, error)

// newListResource offers the results of find to `terraform query`. decode returns the state of an import.
func newListResource(plural string, filter schema.Fields, find objectFinder, decode func(argocd.Object) schema.Value) *listResource {
	return &listResource{
		Doc:    "Finds " + plural + ".",
		Fields: filter,
		Find: func(ctx context.Context, backend argocd.Backend, config schema.Value, yield func(string, schema.Value) bool) error {
			objects, err := find(ctx, backend, config)
			for _, object := range objects {
				if state := decode(object); !yield(state.Get("id").AsString(), state) {
					break
				}
			}
			return err
		},
	}
}

func newListDataSource(plural string, filter, fields schema.Fields, find objectFinder, sanitize func(argocd.Object) argocd.Object) *dataSource {
	return &dataSource{
		Name:   "argocd_" + plural,
		Doc:    "Reads the " + plural + " that match a filter.",
		Fields: filter.Append(schema.Object("items", "The "+plural+", in a stable order.", fields...).List().ReadZeroValue().Computed()),
		Read: func(ctx context.Context, backend argocd.Backend, op *engine.Operation) error {
			objects, err := find(ctx, backend, op.Config)
			items := make([]any, len(objects))
			for i, object := range objects {
				items[i] = sanitize(object)
			}
			op.SaveState(argocd.Object{"items": items})
			return err
		},
	}
}
