package argocd

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/tiphys-tf/tiphys/internal/argocd"
	"github.com/tiphys-tf/tiphys/internal/argocd/credential"
	"github.com/tiphys-tf/tiphys/internal/engine"
	"github.com/tiphys-tf/tiphys/internal/jsonobject"
	"github.com/tiphys-tf/tiphys/internal/kube"
	"github.com/tiphys-tf/tiphys/internal/provider/objectmeta"
	"github.com/tiphys-tf/tiphys/internal/redact"
	"github.com/tiphys-tf/tiphys/internal/schema"
)

func newClusterFields() schema.Fields {
	return schema.NewFields(
		schema.ID("`server` without any credentials in it, followed by `/` and the name that the cluster first had, if any."),
		newNormalizedField("server", "URL of the cluster's Kubernetes API. Required.", normalizeServer).ForceNew().WithValidator(validateServer),
		schema.String("name", "Name to show, and by which applications may refer to the cluster. The default is `server`.").OptionalComputed(),
		schema.String("project", "The only project that may deploy to the cluster.").RejectDroppedValues(),
		schema.String("namespaces", "The only namespaces that Argo CD manages there.").OmitEmptyItems().WithValidator(validateClusterNamespace).List().RejectDroppedValues(),
		schema.Bool("cluster_resources", "Manage cluster-scoped objects even though `namespaces` is set."),
		schema.IntString("shard", "The application controller's shard that serves the cluster. By default Argo CD chooses.").KeepZeroValue().WithValidator(validateNonNegative),
		schema.Block("metadata", "Metadata of the cluster's Secret, which the cluster generator can select by and read.",
			objectmeta.NewLabelsField("Labels.", objectmeta.AllEntries),
			objectmeta.NewAnnotationsField("annotations", "Annotations.", objectmeta.AllEntries).
				IgnoreUndeclaredKeys(func(key string) bool { return key == "argocd.argoproj.io/refresh" }),
		).Inline(),
		newClusterConfigBlock(),
		schema.String("config_hash", "Argo CD's hash of `server`, `name` and `config`, in decimal. The API server returns it from Argo CD 3.6 on.").ComputedOnUpdate(),
		schema.Block("info", "Cluster information that Argo CD has cached. Its values are null in core mode.",
			schema.String("server_version", "Version of Kubernetes.").ReadZeroValue(),
			schema.IntString("applications_count", "Number of applications that deploy to the cluster.").ReadZeroValue(),
			schema.Block("connection_state", "Outcome of the last connection.",
				schema.String("status", "`Successful`, `Failed` or `Unknown`.").ReadZeroValue(),
				schema.String("message", "The reason for the status.").ReadZeroValue(),
			).ReadZeroValue(),
		).ReadZeroValue().AsObjectType().ComputedOnUpdate(),
		newOverwriteField(),
	)
}

func newClusterConfigBlock() *schema.Field {
	return schema.Block("config", "Connection and authentication settings.",
		newNormalizedField("username", "User for basic authentication.", credential.CleanToken).OmittedFromResponse(),
		newNormalizedField("password", "Password of `username`.", credential.CleanPassword).Secret(),
		newNormalizedField("bearer_token", "Token to authenticate with.", credential.CleanToken).Secret(),
		schema.String("proxy_url", "URL of the proxy through which the cluster is reached.").Since("2.14"),
		schema.Bool("disable_compression", "Disable compression of responses.").Since("2.14"),
		schema.Block("tls_client_config", "TLS settings.",
			schema.Bool("insecure", "Accept any certificate."),
			schema.String("server_name", "Name to expect in the certificate, if not the host in `server`.").OmittedFromResponse(),
			newBase64PEMField("ca_data", "Certificate authorities to trust, in PEM form.").OmittedFromResponse(),
			newBase64PEMField("cert_data", "Client certificate, in PEM form.").OmittedFromResponse(),
			newBase64PEMField("key_data", "Private key of the client certificate, in PEM form.").Secret(),
		),
		schema.Block("aws_auth_config", "Authenticate to an EKS cluster through AWS IAM.",
			schema.String("cluster_name", "Name of the cluster in EKS."),
			schema.String("role_arn", "Role to assume.").Key("roleARN"),
			schema.String("profile", "AWS profile that provides the credentials."),
		),
		schema.Block("exec_provider_config", "A program in Argo CD's pods that prints credentials.",
			schema.String("command", "Command to run.").OmittedFromResponse(),
			schema.String("args", "Arguments of the command.").List().Secret(),
			schema.String("env", "Environment variables to add.").Map().Secret(),
			schema.String("api_version", "Version of the ExecCredential that it prints.").OmittedFromResponse(),
			schema.String("install_hint", "Text to show if the program is missing.").OmittedFromResponse(),
			schema.Bool("provide_cluster_info", "Pass the cluster's address, certificate authorities and `config` to the program in `KUBERNETES_EXEC_INFO`.").Since("3.5").OmittedFromResponse(),
			schema.JSON("config", "Cluster-specific data for the program, as `jsonencode()` writes it. Requires `provide_cluster_info`.").Since("3.5").OmittedFromResponse(),
		),
	).Required()
}

func normalizeServer(server string) string {
	return credential.TrimServer(credential.CleanToken(server))
}

func validateServer(v schema.Value) error {
	if server, err := url.Parse(normalizeServer(v.AsString())); err != nil || server.Host == "" || server.Scheme != "https" && server.Scheme != "http" {
		return errors.New("must be a URL that begins with https:// or http://")
	}
	return nil
}

func validateClusterNamespace(v schema.Value) error {
	if v.AsString() == "*" {
		return nil
	}
	return validateNamespace(v)
}

func newClusterResource() *resource {
	r := credentialResource{
		kindName: "cluster", fields: newClusterFields(), getStore: argocd.Backend.Clusters, urlField: "server",
		getAddress: getClusterAddress, buildID: buildClusterID, refresh: refreshCluster, adjustPlan: planClusterName,
		resolveImportID: resolveClusterID, finishWrite: clearUnreadClusterInfo, recordChange: recordSupersededFields,
		listOwnerValues: func(live argocd.Object) []string {
			return []string{jsonobject.GetString(live, "name"), jsonobject.GetString(live, "project"), jsonobject.GetString(live, "configHash")}
		},
		setDefaults: func(desired argocd.Object, planned schema.Value) {
			desired["name"] = cmp.Or(jsonobject.GetString(desired, "name"), getDefaultClusterName(planned))
		},
	}
	return r.completeResource(resource{
		Name: "argocd_cluster",
		Doc:  "A Kubernetes cluster that Argo CD may deploy to.",
		ObjectKey: func(_ context.Context, _ argocd.Backend, state schema.Value) (string, error) {
			return r.buildObjectKey(getClusterAddress(state).URL, ""), nil
		},
		Import: r.parseURLImportID,
		Identity: &engine.Identity{
			Fields: schema.NewFields(schema.String("server", "URL of the cluster's Kubernetes API, without any credentials in it.").Required()),
			FromState: func(state schema.Value) schema.Value {
				// A list result has no server if that contains credentials.
				server := cmp.Or(getDefaultClusterName(state), strings.TrimSuffix(state.Get("id").AsString(), "/"+state.Get("name").AsString()))
				return newStringObject("server", server)
			},
			ToImportID: func(identity schema.Value) string { return getClusterAddress(identity).URL },
		},
		List: newListResource("clusters", newFilterFields(), findClusters, r.decodeListResult),
	})
}

func getClusterAddress(state schema.Value) argocd.Address {
	return argocd.Address{URL: normalizeServer(state.Get("server").AsString()), Project: state.Get("project").AsString()}
}

func getDefaultClusterName(state schema.Value) string {
	return credential.StripURLCredentials(getClusterAddress(state).URL)
}

// hasDefaultClusterName also accepts Argo CD's own default, which is server with its credentials.
func hasDefaultClusterName(state schema.Value) bool {
	name := credential.TrimServer(state.Get("name").AsString())
	return name == "" || name == getDefaultClusterName(state) || name == getClusterAddress(state).URL
}

func buildClusterID(state schema.Value) string {
	if hasDefaultClusterName(state) {
		return getDefaultClusterName(state)
	}
	return getDefaultClusterName(state) + "/" + state.Get("name").AsString()
}

// planClusterName resets name to its default when it is removed from the configuration.
func planClusterName(p *plan, fields schema.Fields) {
	if !fields.IsSet(p.Config, "name") && !hasDefaultClusterName(p.Prior) {
		p.Planned = p.Planned.With(p.Config.Get("name").Or(schema.StringValue(getDefaultClusterName(p.Prior))), "name")
	}
}

// recordSupersededFields stores a digest of each value that change replaced, by which
// the next update detects a stale cache in argocd-server.
func recordSupersededFields(private *credentialPrivate, prior schema.Value, change argocd.Change) {
	old := maps.Clone(change.Old)
	old["configHash"], private.Superseded = prior.Get("config_hash").AsString(), map[string]string{}
	for _, field := range change.ListModifiedFields() {
		private.Superseded[field] = argocd.DigestClusterField(old, field)
	}
}

func refreshCluster(fields schema.Fields, prior schema.Value, entry argocd.Entry) schema.Value {
	live := omitClusterSecrets(entry.Visible, prior)
	live["server"] = entry.Visible["server"]
	// Argo CD sets these two on every Secret, and omits them from its responses (SecretToCluster in util/db/cluster.go).
	for field, key := range map[string]string{"labels": "argocd.argoproj.io/secret-type", "annotations": "managed-by"} {
		if declared := prior.Get("metadata", field, key); !declared.IsNull() {
			entries := argocd.Object{key: declared.AsString()}
			maps.Copy(entries, jsonobject.GetObject(live, field))
			live[field] = entries
		}
	}
	if serverName := jsonobject.GetString(live, "config", "tlsClientConfig", "serverName"); isImport(prior) && serverName != "" {
		// Only some servers return server_name, so a refresh updates it only in a state that has one.
		tls := schema.ListValue(newStringObject("server_name", serverName))
		prior = prior.With(schema.ListValue(schema.Value{}.With(tls, "tls_client_config")), "config")
	}
	return clearUnreadClusterInfo(fields.Refresh(prior, live), live)
}

// omitClusterSecrets returns a copy of live without the URL credentials, and the
// annotations that copy its Secret, unless state has them already.
func omitClusterSecrets(live argocd.Object, state schema.Value) argocd.Object {
	if live == nil {
		return nil
	}
	live = maps.Clone(live)
	live["config"] = maps.Clone(jsonobject.GetObject(live, "config"))
	if credential.TrimServer(jsonobject.GetString(live, "name")) == jsonobject.GetString(live, "server") {
		stripLiveURL(live, "name", state.Get("name").AsString())
	}
	stripLiveURL(live, "server", "")
	stripLiveURL(jsonobject.GetObject(live, "config"), "proxyUrl", state.Get("config", "proxy_url").AsString())
	annotations := jsonobject.GetObject(live, "annotations")
	copies := kube.ListSecretAnnotations(kube.Object{"apiVersion": "v1", "kind": "Secret", "metadata": kube.Object{"annotations": annotations}})
	if len(copies) > 0 {
		isDeclared := func(key string) bool { return !state.Get("metadata", "annotations", key).IsNull() }
		live["annotations"] = jsonobject.OmitKeys(annotations, slices.DeleteFunc(copies, isDeclared)...)
	}
	if connection := jsonobject.GetObject(live, "info", "connectionState"); jsonobject.IsSet(connection, "message") {
		connection["message"] = redact.MaskText(jsonobject.GetString(connection, "message"))
	}
	return live
}

// clearUnreadClusterInfo makes the values of info null if live has none, as in core mode.
func clearUnreadClusterInfo(state schema.Value, live argocd.Object) schema.Value {
	if live["info"] != nil {
		return state
	}
	return state.With(schema.ListValue(schema.Value{}.With(schema.ListValue(schema.MapValue(nil)), "connection_state")), "info")
}

// resolveClusterID returns the server of an import ID, which is SERVER or SERVER/NAME.
// Both parts may contain slashes, so only the list of clusters can separate them.
func resolveClusterID(ctx context.Context, store argocd.SecretStore, id string) (string, error) {
	resolved := normalizeServer(id)
	if server, err := url.Parse(resolved); err == nil && server.Path == "" {
		return resolved, nil
	}
	all, err := store.List(ctx)
	for _, live := range all {
		server := jsonobject.GetString(live, "server")
		for _, candidate := range []string{server, credential.StripURLCredentials(server)} {
			switch {
			case candidate == normalizeServer(id):
				return candidate, nil
			case candidate+"/"+jsonobject.GetString(live, "name") == id:
				resolved = candidate
			}
		}
	}
	return resolved, err
}
