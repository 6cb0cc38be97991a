package clusterinfo

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/http"
	"strings"

	"github.com/tiphys-tf/tiphys/internal/engine"
	"github.com/tiphys-tf/tiphys/internal/jsonobject"
	"github.com/tiphys-tf/tiphys/internal/kube"
	"github.com/tiphys-tf/tiphys/internal/provider/kubernetes/connection"
	"github.com/tiphys-tf/tiphys/internal/schema"
)

// NewDataSources returns kubernetes_all_namespaces and kubernetes_server_version.
func NewDataSources() []*engine.DataSource[*connection.Cluster] {
	return []*engine.DataSource[*connection.Cluster]{newAllNamespaces(), newServerVersion()}
}

func newAllNamespaces() *engine.DataSource[*connection.Cluster] {
	return &engine.DataSource[*connection.Cluster]{
		Name: "kubernetes_all_namespaces",
		Doc:  "Lists the names of the cluster's namespaces.",
		Fields: schema.NewFields(
			schema.ID("A digest of the names."),
			schema.String("namespaces", "The names, in the server's order.").List().Computed(),
		),
		Read: func(ctx context.Context, cluster *connection.Cluster, op *engine.Operation) error {
			namespaces, err := cluster.Client.List(ctx, kube.Resource{APIVersion: "v1", Kind: "Namespace", Plural: "namespaces"}, kube.ListOptions{})
			if err != nil {
				return err
			}
			names := make([]string, len(namespaces))
			for i, namespace := range namespaces {
				names[i] = jsonobject.GetString(namespace, "metadata", "name")
			}
			digest := sha256.Sum256([]byte(strings.Join(names, "")))
			op.SetAttribute(schema.StringValue(hex.EncodeToString(digest[:])), "id")
			op.SetAttribute(schema.StringsValue(names), "namespaces")
			return nil
		},
	}
}

func newServerVersion() *engine.DataSource[*connection.Cluster] {
	return &engine.DataSource[*connection.Cluster]{
		Name: "kubernetes_server_version",
		Doc:  "Reads the version of the cluster's API server.",
		Fields: schema.NewFields(
			schema.ID("The same as `version`."),
			schema.String("version", "The semantic version, such as `1.34.1`.").Computed(),
			schema.String("git_version", "The version as the server reports it, such as `v1.34.1`.").Computed(),
			schema.String("major", "The major version.").Computed(),
			schema.String("minor", "The minor version. Some distributions add a `+`.").Computed(),
			schema.String("git_commit", "The commit that the server was built from.").Computed(),
			schema.String("git_tree_state", "Whether the source tree was `clean` or `dirty`.").Computed(),
			schema.String("build_date", "Build time of the server.").Computed(),
			schema.String("go_version", "Go version of the server.").Computed(),
			schema.String("compiler", "Go compiler of the server.").Computed(),
			schema.String("platform", "Operating system and architecture of the server.").Computed(),
		),
		Read: func(ctx context.Context, cluster *connection.Cluster, op *engine.Operation) error {
			text, err := cluster.Client.GetRaw(ctx, "/version")
			if err != nil {
				return err
			}
			var info kube.Object
			if jsonobject.Unmarshal(text, &info) != nil || jsonobject.GetString(info, "gitVersion") == "" {
				return fmt.Errorf("reading the server's version: %w", &kube.ResponseError{Code: http.StatusOK, Path: "/version"})
			}
			version := strings.TrimPrefix(jsonobject.GetString(info, "gitVersion"), "v")
			info["version"] = version
			op.SaveState(info)
			op.SetAttribute(schema.StringValue(version), "id")
			return nil
		},
	}
}
