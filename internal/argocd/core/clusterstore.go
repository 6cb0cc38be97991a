package core

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"strconv"
	"strings"

	"github.com/tiphys-tf/tiphys/internal/argocd"
	"github.com/tiphys-tf/tiphys/internal/argocd/credential"
	"github.com/tiphys-tf/tiphys/internal/jsonobject"
)

// Clusters implements argocd.Backend.
func (b *Backend) Clusters() argocd.SecretStore {
	return clusterStore{backend: b, secrets: b.secrets, kind: secretKind{
		typeLabel:     "cluster",
		getSecretName: getClusterSecretName,
		getAddress:    argocd.GetClusterAddress,
		hasAddress: func(r record, address argocd.Address) bool {
			return credential.TrimServer(r.Data["server"]) == address.URL
		},
		decode: decodeCluster, encode: encodeCluster, sanitize: sanitizeClusters,
	}}
}

// clusterStore adds the cluster that Argo CD runs in, which needs no Secret.
type clusterStore struct {
	secretStore
	backend *Backend
}

// getImplicitCluster returns the local cluster as it is without a Secret (getLocalCluster in
// util/db/cluster.go), or ErrNotFound if it is disabled.
func (s clusterStore) getImplicitCluster(ctx context.Context) (argocd.Object, error) {
	settings, err := s.backend.getSettings(ctx)
	if err == nil && !isLocalClusterEnabled(settings) {
		err = argocd.ErrNotFound
	}
	if err != nil {
		return nil, err
	}
	configHash, err := argocd.ComputeClusterConfigHash(argocd.LocalServer, argocd.LocalName, []byte("{}"))
	return argocd.Object{"server": argocd.LocalServer, "name": argocd.LocalName, "configHash": configHash}, err
}

func isLocalClusterEnabled(settings map[string]string) bool {
	return settings["cluster.inClusterEnabled"] != "false"
}

func (s clusterStore) Get(ctx context.Context, address argocd.Address) (argocd.Entry, error) {
	entry, err := s.secretStore.Get(ctx, address)
	if address.URL == argocd.LocalServer && errors.Is(err, argocd.ErrNotFound) {
		entry.Visible, err = s.getImplicitCluster(ctx)
		entry.Stored = entry.Visible
	}
	return entry, err
}

func (s clusterStore) List(ctx context.Context) ([]argocd.Object, error) {
	clusters, err := s.secretStore.List(ctx)
	if err != nil {
		return nil, err
	}
	implicit, err := s.getImplicitCluster(ctx)
	getServer := func(cluster argocd.Object) string { return jsonobject.GetString(cluster, "server") }
	return argocd.WithLocalCluster(clusters, implicit, err == nil, getServer), argocd.IgnoreNotFound(err)
}

func (s clusterStore) Create(ctx context.Context, cluster argocd.Object) (argocd.Object, error) {
	if argocd.GetClusterAddress(cluster).URL == argocd.LocalServer {
		if _, err := s.getImplicitCluster(ctx); err != nil {
			return nil, cmp.Or(argocd.IgnoreNotFound(err), errors.New("this cluster is disabled, because cluster.inClusterEnabled in argocd-cm is \"false\""))
		}
	}
	return s.secretStore.Create(ctx, cluster)
}

func (s clusterStore) Update(ctx context.Context, address argocd.Address, change argocd.Change) (argocd.Object, error) {
	cluster, err := s.secretStore.Update(ctx, address, change)
	if address.URL == argocd.LocalServer && errors.Is(err, argocd.ErrNotFound) {
		return s.Create(ctx, change.New)
	}
	return cluster, err
}

func getClusterSecretName(address argocd.Address) string {
	var host string
	if server, err := url.Parse(address.URL); err == nil {
		host = strings.NewReplacer(":", "-", "_", "-").Replace(strings.ToLower(strings.TrimSuffix(server.Hostname(), ".")))
	}
	return buildHashedName("cluster-"+host, address.URL)
}

// decodeCluster follows SecretToCluster in util/db/cluster.go.
func decodeCluster(r record) (argocd.Object, error) {
	var config argocd.Object
	configJSON := []byte(cmp.Or(r.Data["config"], "{}"))
	configHash, err := argocd.ComputeClusterConfigHash(credential.TrimServer(r.Data["server"]), r.Data["name"], configJSON)
	// The parser's error could quote a secret.
	if err != nil || jsonobject.Unmarshal(configJSON, &config) != nil {
		return nil, fmt.Errorf("the key config of Secret %q is not a valid cluster configuration in JSON, so Argo CD ignores the cluster: repair or delete it", r.Name)
	}
	var namespaces []any
	for _, namespace := range splitList(r.Data["namespaces"]) {
		namespaces = append(namespaces, namespace)
	}
	cluster := argocd.Object{
		"server":           credential.TrimServer(r.Data["server"]),
		"name":             r.Data["name"],
		"project":          r.Data["project"],
		"namespaces":       namespaces,
		"clusterResources": r.Data["clusterResources"] == "true",
		"config":           config,
		"configHash":       configHash,
		"labels":           jsonobject.OmitKeys(convertToObject(r.Labels), secretTypeLabel),
		"annotations":      jsonobject.OmitKeys(convertToObject(r.Annotations), managedByAnnotation, argocd.LastAppliedAnnotation),
	}
	if shard, err := strconv.ParseInt(r.Data["shard"], 10, 64); err == nil {
		cluster["shard"] = shard
	}
	return cluster, nil
}

func encodeCluster(cluster argocd.Object, r *record) error {
	config := argocd.Object{}
	maps.Copy(config, jsonobject.GetObject(cluster, "config"))
	encoded, err := json.Marshal(config)
	server := argocd.GetClusterAddress(cluster).URL
	data := map[string]string{}
	maps.Copy(data, r.Data)
	maps.Copy(data, map[string]string{
		"server":           server,
		"name":             cmp.Or(jsonobject.GetString(cluster, "name"), server),
		"project":          jsonobject.GetString(cluster, "project"),
		"namespaces":       strings.Join(jsonobject.GetStrings(cluster, "namespaces"), ","),
		"config":           string(encoded),
		"clusterResources": "",
		"shard":            "",
	})
	if jsonobject.IsSet(cluster, "clusterResources") {
		data["clusterResources"] = "true"
	}
	if shard := cluster["shard"]; shard != nil {
		data["shard"] = fmt.Sprint(shard)
	}
	maps.DeleteFunc(data, func(_, value string) bool { return value == "" })
	annotations := argocd.GetStringMap(cluster, "annotations")
	if applied, ok := r.Annotations[argocd.LastAppliedAnnotation]; ok {
		annotations[argocd.LastAppliedAnnotation] = applied
	}
	r.Data, r.Labels, r.Annotations = data, argocd.GetStringMap(cluster, "labels"), annotations
	return err
}

func sanitizeClusters(_ context.Context, clusters ...argocd.Object) ([]argocd.Object, error) {
	for _, cluster := range clusters {
		config := selectFields(jsonobject.GetObject(cluster, "config"), "awsAuthConfig", "proxyUrl", "disableCompression")
		config["tlsClientConfig"] = selectFields(jsonobject.GetObject(cluster, "config", "tlsClientConfig"), "insecure", "serverName")
		cluster["config"] = config
	}
	return clusters, nil
}
