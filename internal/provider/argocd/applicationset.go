package argocd

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tiphys-tf/tiphys/internal/argocd"
	"github.com/tiphys-tf/tiphys/internal/engine"
	"github.com/tiphys-tf/tiphys/internal/jsonobject"
	"github.com/tiphys-tf/tiphys/internal/schema"
)

func newApplicationSetSpecFields() schema.Fields {
	return schema.NewFields(
		newTopLevelGeneratorBlock(),
		newApplicationTemplateBlock(),
		schema.Bool("go_template", "Render the template with Go's text/template.").Since("2.5"),
		newStringSetField("go_template_options", "Options such as `missingkey=error`.").Since("2.8"),
		schema.String("template_patch", "YAML or JSON that is rendered and merged into each application.").Since("2.10"),
		schema.Bool("apply_nested_selectors", "Apply selectors that are nested two levels deep. Argo CD 3.0 and later always do.").Since("2.8"),
		schema.Block("sync_policy", "Restricts how the controller changes the generated applications.",
			schema.String("applications_sync", "Operations that the controller may perform.").OneOf("create-only", "create-update", "create-delete", "sync").Since("2.8"),
			schema.Bool("preserve_resources_on_deletion", "Keep an application's deployed objects when it is deleted."),
		),
		schema.Block("strategy", "The order in which the applications are synced.",
			schema.String("type", "`AllAtOnce` or `RollingSync`.").Required(),
			schema.String("deletion_order", "`AllAtOnce`, or `Reverse` to delete the last step first.").Since("3.2"),
			schema.Block("rolling_sync", "The steps of `RollingSync`.",
				schema.Blocks("step", "A group of applications that syncs after the previous group is healthy.",
					newMatchExpressionsBlock(),
					schema.IntOrString("max_update", "Maximum number or percentage of applications that sync concurrently.").KeepZeroValue(),
				).Key("steps").KeepEmptyBlock().Required(),
			),
		).Since("2.6"),
		schema.Block("preserved_fields", "Metadata of the applications that the controller does not overwrite.",
			newStringListField("annotations", "Keys of annotations."),
			newStringListField("labels", "Keys of labels.").Since("2.9"),
		).Since("2.7"),
		schema.Blocks("ignore_application_differences", "Fields of the applications that the controller does not overwrite.",
			schema.String("name", "The application. All when omitted."),
			newJSONPointersField(), newJQPathsField(),
		).Since("2.9"),
	)
}

func newApplicationSetResource(spec schema.Fields) *resource {
	fields := schema.NewFields(
		newNamespacedIDField(),
		newGeneratedNameMetadataBlock(),
		schema.Block("spec", "Specifies the applications to generate.", spec...).Required(),
		engine.NewTimeoutsBlock("create", "update", "delete"),
	)
	return completeNamespacedResource("ApplicationSet", resource{
		Name:    "argocd_application_set",
		Doc:     "An ApplicationSet: a template that Argo CD turns into one application for each result of its generators.",
		Version: 1,
		Fields:  fields,
		Plan:    func(ctx context.Context, p *plan) error { return previewDeletions(ctx, p, fields) },
		Create: func(ctx context.Context, backend argocd.Backend, op *engine.Operation) error {
			_, err := createNamespaced(ctx, op, "ApplicationSet", backend.ApplicationSets().Create, backend.ApplicationSets().Get)
			return err
		},
		Read: func(ctx context.Context, backend argocd.Backend, op *engine.Operation) error {
			appSet, err := backend.ApplicationSets().Get(ctx, getOwnedRef(op))
			return saveRefresh(op, appSet, err)
		},
		Update: updateApplicationSet,
		Delete: func(ctx context.Context, backend argocd.Backend, op *engine.Operation) error {
			return backend.ApplicationSets().Delete(ctx, getOwnedRef(op))
		},
		UpgradeState: func(_ int64, state map[string]any) error {
			upgradeID(state)
			return nil
		},
		List: newListResource("ApplicationSets", newNamespacedFilterFields(), findApplicationSets,
			func(appSet argocd.Object) schema.Value { return decodeNamespaced(fields, appSet) }),
	})
}

func findApplicationSets(ctx context.Context, backend argocd.Backend, config schema.Value) ([]argocd.Object, error) {
	appSets, err := backend.ApplicationSets().List(ctx, parseFilter(config))
	return sortByName(appSets), err
}

func updateApplicationSet(ctx context.Context, backend argocd.Backend, op *engine.Operation) error {
	appSet, err := updateOwned(op, op.MergePlannedInto, func(edit argocd.Edit) (argocd.Object, error) {
		return backend.ApplicationSets().Update(ctx, getOwnedRef(op), edit)
	})
	if err != nil {
		return maskError(op.EncodePlanned(), err)
	}
	op.SaveState(appSet)
	if err := verifyFinalizers(op, appSet); err != nil {
		return err
	}
	warnOfRetainedKeys(op, appSet, "labels", "label")
	warnOfRetainedKeys(op, appSet, "annotations", "annotate")
	return nil
}

// verifyFinalizers fails if the server ignored a planned change to the finalizers of appSet.
func verifyFinalizers(op *engine.Operation, appSet argocd.Object) error {
	finalizers := jsonobject.GetStrings(appSet, "metadata", "finalizers")
	planned := op.Planned.Get("metadata", "finalizers").AsStrings()
	for _, name := range slices.Concat(planned, op.Prior.Get("metadata", "finalizers").AsStrings()) {
		if name != "" && op.HasChanged("metadata", "finalizers") && slices.Contains(finalizers, name) != slices.Contains(planned, name) {
			// A refresh hides undeclared finalizers, so only the prior value keeps this change in the next plan.
			op.SetAttribute(op.Prior.Get("metadata", "finalizers"), "metadata", "finalizers")
			return schema.Attr("metadata").Index(0).Attr("finalizers").Errorf(
				"was not changed: before 3.1, Argo CD's API ignores the finalizers of an existing ApplicationSet; upgrade it, or use core = true")
		}
	}
	return nil
}

// warnOfRetainedKeys reports the keys that the plan removes from the metadata map field and that appSet still has.
func warnOfRetainedKeys(op *engine.Operation, appSet argocd.Object, field, kubectlCommand string) {
	retained := slices.DeleteFunc(slices.Sorted(maps.Keys(op.Prior.Get("metadata", field).AsStringMap())), func(key string) bool {
		return !op.Planned.Get("metadata", field, key).IsNull() || jsonobject.Get[any](appSet, "metadata", field, key) == nil
	})
	if len(retained) > 0 {
		ref := argocd.GetRef(appSet)
		op.Warn(fmt.Sprintf("The ApplicationSet still has the %s %q", field, retained), fmt.Sprintf(
			"Argo CD's API can add and change the %s of an ApplicationSet, but not remove them, so the plan will keep showing this change. "+
				"Use core = true, or run:\n\n  kubectl -n %s %s applicationset %s %s-", field, ref.Namespace, kubectlCommand, ref.Name, strings.Join(retained, "- ")))
	}
}
