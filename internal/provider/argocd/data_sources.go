package argocd

import (
	"context"
	"maps"
	"strings"

	"golang.org/x/mod/semver"

	"github.com/tiphys-tf/tiphys/internal/argocd"
	"github.com/tiphys-tf/tiphys/internal/engine"
	"github.com/tiphys-tf/tiphys/internal/jsonobject"
	"github.com/tiphys-tf/tiphys/internal/schema"
)

// deriveDataSourceFields gives repeated blocks plural names, as argoproj-labs/argocd does.
func deriveDataSourceFields(fields schema.Fields) schema.Fields {
	return fields.TransformRecursively(func(f *schema.Field) *schema.Field {
		if info := f.Info(); info.Block && !info.Single && info.Name != "env" && !strings.HasSuffix(info.Name, "s") && !strings.HasSuffix(info.Name, "list") {
			return f.WithName(info.Name + "s")
		}
		return f
	}).ToDataSourceFields()
}

func convertToNumberField(f *schema.Field) *schema.Field {
	return schema.Int(f.Info().Name, f.Info().Doc).Computed()
}

func newApplicationDataSourceFields() schema.Fields {
	newNumberField := func(name, doc string) *schema.Field { return schema.Int(name, doc).ReadZeroValue() }
	makeNullable := func(f *schema.Field) *schema.Field {
		return newNullableTimeField(f.Info().Name, f.Info().Doc).Computed()
	}
	status := newStatusFields(newNumberField).Append(schema.Blocks("history", "Past syncs, oldest first.",
		newNumberField("id", "ID of the entry, for `argocd_application_rollback`."),
		schema.String("revision", "Revision that was synced."),
		schema.String("revisions", "Revision of each source, for an application with several.").List(),
		newTimeField("deployed_at", "Time at which the sync finished."),
	).ReadZeroValue())
	return deriveDataSourceFields(schema.NewFields(newGeneratedNameMetadataBlock(), newCompleteSpecBlock())).
		Append(schema.NewFields(schema.Block("status", "Status that Argo CD reports.", status...).ReadZeroValue()).ToDataSourceFields()...).
		ReplaceField("status.reconciled_at", makeNullable).
		ReplaceField("status.operation_state.finished_at", makeNullable).
		ReplaceField("spec.sync_policy.retry.limit", func(f *schema.Field) *schema.Field { return convertToNumberField(f).ReadZeroValue() }).
		ReplaceField("spec.sync_policy.retry.backoff.factor", convertToNumberField).
		ReplaceField("spec.sync_policy.sync_options", (*schema.Field).Unordered)
}

func newObjectDataSource(name, kind string, fields schema.Fields, formatID func(argocd.Ref) string,
	get func(context.Context, argocd.Backend, argocd.Ref) (argocd.Object, error),
) *dataSource {
	return &dataSource{
		Name: name,
		Doc:  "Reads one " + kind + ".",
		Fields: fields.Append(schema.String("id", "The ID that the resource would have.").StateOnly().Computed()).
			ReplaceField("metadata", func(f *schema.Field) *schema.Field { return f.ResetToOptional().Required() }).
			ReplaceField("metadata.name", func(f *schema.Field) *schema.Field {
				return f.ResetToOptional().Required().WithDescription("Name of the " + kind + ".")
			}).
			ReplaceField("metadata.namespace", func(f *schema.Field) *schema.Field { return f.ResetToOptional().OptionalComputed() }),
		Read: func(ctx context.Context, backend argocd.Backend, op *engine.Operation) error {
			ref := parseNameAndNamespace(op.Config.Get("metadata"))
			live, err := get(ctx, backend, ref)
			if err != nil {
				return translateLookupError(err, kind, ref.Name)
			}
			op.SaveState(omitSecrets(live))
			op.SetAttribute(schema.StringValue(formatID(ref)), "id")
			return nil
		},
	}
}

// omitSecrets returns object without secrets in its status, and without the annotations that copy its spec.
func omitSecrets(object argocd.Object) argocd.Object {
	maps.DeleteFunc(jsonobject.GetObject(object, "metadata", "annotations"), func(key string, _ any) bool { return isObjectCopyKey(key) })
	return maskStatus(object)
}

func newCustomResourceDataSources(appSetSpec schema.Fields) []*dataSource {
	app, project := newApplicationDataSourceFields(), deriveDataSourceFields(newProjectFields().Without("id"))
	// As attributes, the generators would double the schema that the CLI loads for every command.
	appSetSpec = appSetSpec.ReplaceField("generator", func(*schema.Field) *schema.Field {
		return schema.JSON("generators_json", "The generators, as JSON in Argo CD's format.").Key("generators")
	})
	appSet := deriveDataSourceFields(schema.NewFields(newGeneratedNameMetadataBlock(), schema.Block("spec", "Specifies the applications to generate.", appSetSpec...).OmitDescriptions()))
	return []*dataSource{
		newObjectDataSource("argocd_application", "application", app, formatNamespacedID,
			func(ctx context.Context, backend argocd.Backend, ref argocd.Ref) (argocd.Object, error) {
				return backend.Applications().Get(ctx, ref)
			}),
		newObjectDataSource("argocd_application_set", "ApplicationSet", appSet, formatNamespacedID,
			func(ctx context.Context, backend argocd.Backend, ref argocd.Ref) (argocd.Object, error) {
				return backend.ApplicationSets().Get(ctx, ref)
			}),
		newObjectDataSource("argocd_project", "project", project, func(ref argocd.Ref) string { return ref.Name },
			func(ctx context.Context, backend argocd.Backend, ref argocd.Ref) (argocd.Object, error) {
				return backend.Projects().Get(ctx, ref.Name)
			}),
		newListDataSource("applications", newNamespacedFilterFields(), app, findApplications, omitSecrets),
		newListDataSource("projects", newFilterFields(), project, findProjects, omitSecrets),
		newVersionDataSource(),
	}
}

func newVersionDataSource() *dataSource {
	return &dataSource{
		Name: "argocd_version",
		Doc:  "Reads the version of Argo CD.",
		Fields: schema.NewFields(
			schema.String("version", "The release, such as `v3.6.7`. Null in core mode when no repo-server Deployment shows it.").Computed(),
			schema.Int("major", "Major version.").Computed(),
			schema.Int("minor", "Minor version.").Computed(),
		),
		Read: func(ctx context.Context, backend argocd.Backend, op *engine.Operation) error {
			version, err := backend.Version(ctx)
			if major, minor, ok := strings.Cut(strings.TrimPrefix(semver.MajorMinor(version), "v"), "."); ok {
				op.SaveState(argocd.Object{"version": version, "major": major, "minor": minor})
			}
			return err
		},
	}
}
