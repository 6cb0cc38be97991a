package argocd

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tiphys-tf/tiphys/internal/argocd"
	"github.com/tiphys-tf/tiphys/internal/argocd/credential"
	"github.com/tiphys-tf/tiphys/internal/engine"
	"github.com/tiphys-tf/tiphys/internal/jsonobject"
	"github.com/tiphys-tf/tiphys/internal/schema"
)

func findClusters(ctx context.Context, backend argocd.Backend, config schema.Value) ([]argocd.Object, error) {
	clusters, err := listMatching(ctx, config, backend.Clusters().List, "project", "labels")
	return sortObjects(clusters, "server", "name"), err
}

func newClusterDataSources(fields schema.Fields) []*dataSource {
	itemFields := fields.Without("config.exec_provider_config").ToDataSourceFields().
		ReplaceField("namespaces", (*schema.Field).ReadZeroValue).
		ReplaceField("metadata.labels", (*schema.Field).ReadZeroValue).
		ReplaceField("metadata.annotations", (*schema.Field).ReadZeroValue).
		ReplaceField("server", func(f *schema.Field) *schema.Field { return f.WithDescription("URL of the cluster's Kubernetes API.") })
	omitSecrets := func(live argocd.Object) argocd.Object { return omitClusterSecrets(live, schema.Value{}) }
	return []*dataSource{{
		Name: "argocd_cluster",
		Doc:  "Reads a cluster, found by `server` or by `name`, without its credentials.",
		Fields: itemFields.Append(schema.String("id", "The ID that the resource would have.").StateOnly().Computed()).
			ReplaceField("server", func(f *schema.Field) *schema.Field { return f.ResetToOptional().OptionalComputed() }).
			ReplaceField("name", func(f *schema.Field) *schema.Field {
				return f.ResetToOptional().OptionalComputed().WithDescription("Name of the cluster.")
			}),
		Validate: func(config schema.Value) error {
			if config.Get("server").IsNull() == config.Get("name").IsNull() && config.IsWhollyKnown() {
				return errors.New("set either server or name")
			}
			return nil
		},
		Read: func(ctx context.Context, backend argocd.Backend, op *engine.Operation) error {
			op.Redact(credential.ListURLCredentials(getClusterAddress(op.Config).URL)...)
			live, err := lookUpCluster(ctx, backend, getClusterAddress(op.Config).URL, op.Config.Get("name").AsString())
			op.SaveState(omitSecrets(live))
			op.SetAttribute(schema.StringValue(buildClusterID(op.State())), "id")
			return err
		},
	}, newListDataSource("clusters", newFilterFields(), itemFields, findClusters, omitSecrets)}
}

func lookUpCluster(ctx context.Context, backend argocd.Backend, server, name string) (argocd.Object, error) {
	if server != "" {
		entry, err := backend.Clusters().Get(ctx, argocd.Address{URL: server})
		return entry.Visible, translateLookupError(err, "cluster", credential.StripURLCredentials(server))
	}
	all, err := backend.Clusters().List(ctx)
	matches := slices.DeleteFunc(all, func(cluster argocd.Object) bool { return jsonobject.GetString(cluster, "name") != name })
	switch {
	case err != nil:
		return nil, err
	case len(matches) == 0:
		return nil, fmt.Errorf("cluster %q is not found among those that this account may read", name)
	case len(matches) > 1:
		return nil, fmt.Errorf("%d clusters are named %q: set server instead", len(matches), name)
	default:
		return matches[0], nil
	}
}

func newRepositoryFilterFields() schema.Fields {
	// The API returns no labels for a repository.
	return newFilterFields().Without("label_selector").Append(schema.String("type", "Return only repositories of this type.").OneOf("git", "helm", "oci").StateOnly())
}

func findRepositories(ctx context.Context, backend argocd.Backend, config schema.Value) ([]argocd.Object, error) {
	repositories, err := listMatching(ctx, config, backend.Repositories().List, "project", "labels")
	if expectedType := config.Get("type").AsString(); expectedType != "" {
		repositories = slices.DeleteFunc(repositories, func(repository argocd.Object) bool { return jsonobject.GetString(repository, "type") != expectedType })
	}
	return sortObjects(repositories, "repo", "project"), err
}

func newRepositoryDataSources(fields schema.Fields) []*dataSource {
	itemFields := fields.ToDataSourceFields().ReplaceField("depth", (*schema.Field).ReadZeroValue)
	return []*dataSource{{
		Name: "argocd_repository",
		Doc:  "Reads a repository, without its credentials.",
		Fields: itemFields.Append(fields.Find("id")).
			ReplaceField("repo", func(f *schema.Field) *schema.Field { return f.ResetToOptional().Required() }).
			ReplaceField("project", func(f *schema.Field) *schema.Field {
				return f.ResetToOptional().WithDescription("The project that the entry is scoped to, if any.")
			}),
		Validate: newNonBlankValidator("repo"),
		Read: func(ctx context.Context, backend argocd.Backend, op *engine.Operation) error {
			address := getRepositoryAddress(op.Config)
			op.Redact(credential.ListURLCredentials(address.URL)...)
			entry, err := backend.Repositories().Get(ctx, address)
			op.SaveState(stripRepositoryURLs(entry.Visible))
			op.SetAttribute(schema.StringValue(buildRepositoryID(op.Config)), "id")
			return translateLookupError(err, "repository", buildRepositoryID(op.Config))
		},
	}, newListDataSource("repositories", newRepositoryFilterFields(), itemFields, findRepositories, stripRepositoryURLs)}
}

// stripRepositoryURLs removes the credentials from the URLs of live, which may be nil, and returns it.
func stripRepositoryURLs(live argocd.Object) argocd.Object {
	stripLiveURL(live, "repo", "")
	stripLiveURL(live, "proxy", "")
	return live
}
