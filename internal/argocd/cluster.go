package argocd

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/cespare/xxhash/v2"

	"github.com/tiphys-tf/tiphys/internal/argocd/credential"
	"github.com/tiphys-tf/tiphys/internal/jsonobject"
)

// The URL and name of the cluster that Argo CD runs in, which needs no registration.
const (
	LocalServer = "https://kubernetes.default.svc"
	LocalName   = "in-cluster"
)

const execProviderPath = "config.execProviderConfig"

// ListClusterSecretPaths returns the dotted paths of a cluster's secrets.
func ListClusterSecretPaths() []string {
	return []string{"config.password", "config.bearerToken", "config.tlsClientConfig.keyData", execProviderPath + ".args", execProviderPath + ".env"}
}

// ListClusterHiddenPaths returns the dotted paths of the stored fields that argocd-server omits from a
// cluster (Sanitized in pkg/apis/application/v1alpha1/types.go). Argo CD 3 returns serverName.
func ListClusterHiddenPaths() []string {
	return append(ListClusterSecretPaths(),
		"config.username", "config.tlsClientConfig.serverName", "config.tlsClientConfig.certData", "config.tlsClientConfig.caData",
		execProviderPath+".command", execProviderPath+".apiVersion", execProviderPath+".installHint",
		execProviderPath+".provideClusterInfo", execProviderPath+".config", execProviderPath)
}

// GetClusterAddress returns the identity of a cluster.
func GetClusterAddress(cluster Object) Address {
	return Address{URL: credential.TrimServer(jsonobject.GetString(cluster, "server")), Project: jsonobject.GetString(cluster, "project")}
}

// ListClusterSecrets returns the secrets in a cluster, in each form that a message might quote.
func ListClusterSecrets(cluster Object) []string {
	config := jsonobject.GetObject(cluster, "config")
	secrets := listStringValues(config, "password", "bearerToken")
	for _, encoded := range listStringValues(jsonobject.GetObject(config, "tlsClientConfig"), "keyData") {
		key, _ := base64.StdEncoding.DecodeString(encoded) // The server rejects invalid base64.
		secrets = append(secrets, encoded, string(key))
	}
	exec := jsonobject.GetObject(config, "execProviderConfig")
	env := jsonobject.GetObject(exec, "env")
	secrets = append(secrets, listStringValues(env, slices.Collect(maps.Keys(env))...)...)
	return append(secrets, jsonobject.GetStrings(exec, "args")...)
}

// HasClusterCredentials reports whether a cluster sets any authentication method.
func HasClusterCredentials(cluster Object) bool {
	return len(ListClusterSecrets(cluster)) > 0 ||
		jsonobject.IsSet(cluster, "config", "execProviderConfig") || jsonobject.IsSet(cluster, "config", "awsAuthConfig")
}

// WithLocalCluster returns clusters without the local cluster unless isEnabled, and otherwise with
// implicit if no Secret registers it (ListClusters in util/db/cluster.go).
func WithLocalCluster[T any](clusters []T, implicit T, isEnabled bool, getServer func(T) string) []T {
	isLocal := func(cluster T) bool { return getServer(cluster) == LocalServer }
	switch {
	case !isEnabled:
		return slices.DeleteFunc(slices.Clone(clusters), isLocal)
	case slices.ContainsFunc(clusters, isLocal):
		return clusters
	}
	return append(slices.Clip(clusters), implicit)
}

// listStringValues returns the non-empty string values of fields.
func listStringValues(object Object, fields ...string) []string {
	var found []string
	for _, field := range fields {
		if text := jsonobject.GetString(object, field); text != "" {
			found = append(found, text)
		}
	}
	return found
}

// hashedClusterConfig has the field order and JSON tags of Argo CD 3.6's
// ClusterConfig, because the hash covers the encoded bytes.
type hashedClusterConfig struct {
	Username        string `json:"username,omitempty"`
	Password        string `json:"password,omitempty"`
	BearerToken     string `json:"bearerToken,omitempty"`
	TLSClientConfig struct {
		Insecure   bool   `json:"insecure"`
		ServerName string `json:"serverName,omitempty"`
		CertData   []byte `json:"certData,omitempty"`
		KeyData    []byte `json:"keyData,omitempty"`
		CAData     []byte `json:"caData,omitempty"`
	} `json:"tlsClientConfig"`
	AWSAuthConfig *struct {
		ClusterName string `json:"clusterName,omitempty"`
		RoleARN     string `json:"roleARN,omitempty"`
		Profile     string `json:"profile,omitempty"`
	} `json:"awsAuthConfig,omitempty"`
	ExecProviderConfig *struct {
		Command            string            `json:"command,omitempty"`
		Args               []string          `json:"args,omitempty"`
		Env                map[string]string `json:"env,omitempty"`
		APIVersion         string            `json:"apiVersion,omitempty"`
		InstallHint        string            `json:"installHint,omitempty"`
		ProvideClusterInfo bool              `json:"provideClusterInfo,omitempty"`
		Config             *json.RawMessage  `json:"config,omitempty"`
	} `json:"execProviderConfig,omitempty"`
	DisableCompression bool   `json:"disableCompression,omitempty"`
	ProxyURL           string `json:"proxyUrl,omitempty"`
}

// zeroClusterStatus is the encoding of the status fields, which Argo CD hashes at their zero values.
const zeroClusterStatus = `"connectionState":{"status":"","message":"","attemptedAt":null},` +
	`"info":{"connectionState":{"status":"","message":"","attemptedAt":null},"cacheInfo":{},"applicationsCount":0}`

// DigestClusterField returns a digest of a top-level field of cluster. That of
// config is the configHash, which is "" before Argo CD 3.6.
func DigestClusterField(cluster Object, field string) string {
	if field == "config" {
		return jsonobject.GetString(cluster, "configHash")
	}
	encoded, _ := json.Marshal(cluster[field]) // A JSON value always encodes.
	return strconv.FormatUint(xxhash.Sum64(encoded), 10)
}

// ComputeClusterConfigHash returns, in decimal, the configHash that Argo CD 3.6
// reports for a cluster. See Cluster.HashIdentity in pkg/apis/application/v1alpha1/types.go.
func ComputeClusterConfigHash(server, name string, configJSON []byte) (string, error) {
	identity := struct {
		Server string              `json:"server"`
		Name   string              `json:"name"`
		Config hashedClusterConfig `json:"config"`
	}{Server: server, Name: name}
	if json.Unmarshal(configJSON, &identity.Config) != nil { // The parser's error could quote a secret.
		return "", errors.New("config is not a valid cluster configuration in JSON")
	}
	encoded, err := json.Marshal(identity)
	if err != nil {
		return "", err
	}
	return strconv.FormatUint(xxhash.Sum64(fmt.Appendf(encoded[:len(encoded)-1], ",%s}", zeroClusterStatus)), 10), nil
}
