package argocd

import (
	"context"
	"slices"
	"time"

	"github.com/tiphys-tf/tiphys/internal/argocd"
	"github.com/tiphys-tf/tiphys/internal/engine"
	"github.com/tiphys-tf/tiphys/internal/schema"
)

const applicationTimeout = 5 * time.Minute

func newApplicationFields() schema.Fields {
	newOptionField := func(name, doc string, defaultValue bool) *schema.Field {
		return schema.Bool(name, doc).StateOnly().Default(schema.BoolValue(defaultValue))
	}
	return schema.NewFields(
		newNamespacedIDField(),
		newGeneratedNameMetadataBlock(),
		newCompleteSpecBlock(),
		newResourceStatusBlock(),
		newOptionField("validate", "Have Argo CD check the repository and render the manifests before each write of `spec`.", true),
		schema.Bool("sync", "Start a sync after each write. It prunes if `automated.prune` or the sync option `Prune=true` is set.").StateOnly(),
		newOptionField("wait", "After each write, wait until the new spec is synced and healthy. On destroy, wait until the application is deleted.", false),
		newOptionField("cascade", "On destroy, also delete what the application deployed.", true),
		schema.String("propagation_policy", "Deletion propagation policy for `cascade`. Argo CD defaults to `foreground`.").StateOnly().OneOf("foreground", "background"),
		schema.Bool(keepOverridesAttribute, "Ignore Helm parameters and Kustomize images that are not declared here, so that tools such as Image Updater can manage them.").StateOnly(),
		engine.NewTimeoutsBlock("create", "update", "delete"),
	)
}

func newApplicationResource() *resource {
	fields := newApplicationFields()
	listFilter := newNamespacedFilterFields().Append(schema.Bool("include_generated", "Also find applications that an ApplicationSet owns.").StateOnly())
	return completeNamespacedResource("Application", resource{
		Name:    "argocd_application",
		Doc:     "An application: manifests from a repository that Argo CD keeps deployed in a cluster.",
		Version: 4,
		Fields:  fields,
		Plan: func(_ context.Context, p *plan) error {
			warnOfKeptOverrides(p, fields)
			return nil
		},
		Create: createApplication,
		Read: func(ctx context.Context, backend argocd.Backend, op *engine.Operation) error {
			return readApplication(ctx, backend, op, fields)
		},
		Update: func(ctx context.Context, backend argocd.Backend, op *engine.Operation) error {
			return updateApplication(ctx, backend, op, fields)
		},
		Delete:       deleteApplication,
		UpgradeState: upgradeApplication,
		List: newListResource("applications", listFilter, findImportableApplications,
			func(app argocd.Object) schema.Value { return decodeNamespaced(fields, app) }),
	})
}

func findApplications(ctx context.Context, backend argocd.Backend, config schema.Value) ([]argocd.Object, error) {
	apps, err := backend.Applications().List(ctx, parseFilter(config))
	return sortByName(apps), err
}

// findImportableApplications omits those of an ApplicationSet, unless include_generated is set.
func findImportableApplications(ctx context.Context, backend argocd.Backend, config schema.Value) ([]argocd.Object, error) {
	apps, err := findApplications(ctx, backend, config)
	return slices.DeleteFunc(apps, func(app argocd.Object) bool {
		return argocd.GetOwnerApplicationSet(app) != "" && !config.Get("include_generated").AsBool()
	}), err
}

func createApplication(ctx context.Context, backend argocd.Backend, op *engine.Operation) error {
	apps := backend.Applications()
	app, err := createNamespaced(ctx, op, "application", func(ctx context.Context, app argocd.Object) (argocd.Object, error) {
		return apps.Create(ctx, app, op.Planned.Get("validate").AsBool())
	}, func(ctx context.Context, ref argocd.Ref) (argocd.Object, error) {
		existing, err := apps.Get(ctx, ref)
		if argocd.IsTerminating(existing) {
			err = apps.TerminateRetries(ctx, existing)
		}
		return existing, err
	})
	if err != nil {
		return err
	}
	return syncAndWait(ctx, apps, op, app)
}

func readApplication(ctx context.Context, backend argocd.Backend, op *engine.Operation, fields schema.Fields) error {
	app, err := backend.Applications().Get(ctx, getOwnedRef(op))
	declared := fields.Encode(op.Prior)
	app = maskStatus(app)
	restoreKustomizeFlags(app, declared)
	if err == nil && op.Prior.Get(keepOverridesAttribute).AsBool() {
		app = omitUndeclaredOverrides(app, declared)
	}
	return saveRefresh(op, app, err)
}

func updateApplication(ctx context.Context, backend argocd.Backend, op *engine.Operation, fields schema.Fields) error {
	apps, merge := backend.Applications(), mergeFunc(op.MergePlannedInto)
	if op.Planned.Get(keepOverridesAttribute).AsBool() {
		merge = newOverrideKeepingMerge(op, fields)
	}
	var edited argocd.Object // This has the parameters that a validation error may quote.
	app, err := updateOwned(op, func(live argocd.Object) (bool, error) {
		edited = live
		restoreKustomizeFlags(live, fields.Encode(op.Prior))
		return merge(live)
	}, func(edit argocd.Edit) (argocd.Object, error) {
		return apps.Update(ctx, getOwnedRef(op), op.Planned.Get("validate").AsBool(), edit)
	})
	op.SaveState(maskStatus(app))
	if err != nil || !op.HasChanged("metadata") && !op.HasChanged("spec") {
		return maskError(edited, err)
	}
	return syncAndWait(ctx, apps, op, app)
}

func syncAndWait(ctx context.Context, apps argocd.Applications, op *engine.Operation, app argocd.Object) (err error) {
	if op.Planned.Get("sync").AsBool() {
		policy := op.Planned.Get("spec", "sync_policy")
		prune := policy.Get("automated", "prune").AsBool() || slices.Contains(policy.Get("sync_options").AsStrings(), "Prune=true")
		syncing, err := apps.Sync(ctx, argocd.GetRef(app), argocd.SyncOptions{Prune: prune})
		if err != nil {
			return maskError(app, err)
		}
		app = syncing
		op.SaveState(maskStatus(app))
	}
	if op.Planned.Get("wait").AsBool() {
		app, err = waitUntilHealthy(ctx, apps, app)
		op.SaveState(maskStatus(app))
	}
	return maskError(app, err)
}

func deleteApplication(ctx context.Context, backend argocd.Backend, op *engine.Operation) error {
	apps, ref := backend.Applications(), getOwnedRef(op)
	// A state that argoproj-labs/argocd imported has no value for cascade, whose default is true.
	cascade := op.Prior.Get("cascade").Or(schema.BoolValue(true)).AsBool()
	err := apps.Delete(ctx, ref, argocd.DeleteOptions{Cascade: cascade, PropagationPolicy: op.Prior.Get("propagation_policy").AsString()})
	if err != nil || !op.Prior.Get("wait").AsBool() {
		return err
	}
	return waitForDeletion(ctx, apps, ref)
}
