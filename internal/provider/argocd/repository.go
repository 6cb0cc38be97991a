package argocd

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/tiphys-tf/tiphys/internal/argocd"
	"github.com/tiphys-tf/tiphys/internal/argocd/credential"
	"github.com/tiphys-tf/tiphys/internal/engine"
	"github.com/tiphys-tf/tiphys/internal/jsonobject"
	"github.com/tiphys-tf/tiphys/internal/schema"
)

// newAccessFields returns the fields that repositories and credential templates share.
func newAccessFields() schema.Fields {
	falseValue := schema.BoolValue(false)
	return schema.NewFields(
		schema.String("type", "Type of the repository. `oci` requires Argo CD 3.1.").OneOf("git", "helm", "oci").Default(schema.StringValue("git")),
		newNormalizedField("username", "User to authenticate as.", credential.CleanToken).OmittedFromResponse(),
		newNormalizedField("password", "Password or access token of `username`.", credential.CleanPassword).Secret(),
		newNormalizedField("bearer_token", "Token for a Git server that accepts one instead of a password.", credential.CleanToken).Since("3.0").Secret(),
		newNormalizedField("ssh_private_key", "Private key for SSH, in PEM form and with no passphrase.", credential.CleanPEM).Secret(),
		newNormalizedField("tls_client_cert_data", "Client certificate for TLS, in PEM form.", credential.CleanPEM).OmittedFromResponse(),
		newNormalizedField("tls_client_cert_key", "Private key of the client certificate, in PEM form.", credential.CleanPEM).Secret(),
		schema.IntString("githubapp_id", "ID of the GitHub App to authenticate as.").Key("githubAppID").WithValidator(validateNonNegative),
		schema.IntString("githubapp_installation_id", "ID of the GitHub App's installation.").Key("githubAppInstallationID").WithValidator(validateNonNegative),
		schema.String("githubapp_enterprise_base_url", "URL of the API, for an app on GitHub Enterprise.").Key("githubAppEnterpriseBaseUrl"),
		newNormalizedField("githubapp_private_key", "Private key of the GitHub App, in PEM form.", credential.CleanPEM).Key("githubAppPrivateKey").Secret(),
		newNormalizedField("gcp_service_account_key", "Key of a Google Cloud service account, as JSON.", credential.CleanToken).Secret(),
		schema.Bool("use_azure_workload_identity", "Authenticate with the Azure workload identity of Argo CD's pods.").Default(falseValue).Since("3.0"),
		newNormalizedField("azure_service_principal_client_id", "Client ID of the Azure service principal to authenticate as.", credential.CleanToken).Since("3.5"),
		newNormalizedField("azure_service_principal_client_secret", "Client secret of the Azure service principal.", credential.CleanToken).Since("3.5").Secret(),
		newNormalizedField("azure_service_principal_tenant_id", "ID of the Azure service principal's tenant.", credential.CleanToken).Since("3.5"),
		newNormalizedField("azure_active_directory_endpoint", "URL of the Microsoft Entra ID endpoint, for a cloud other than the public Azure cloud.", credential.CleanToken).Since("3.5"),
		schema.Bool("force_http_basic_auth", "Send the password without first negotiating how to authenticate."),
		schema.Bool("enable_oci", "Fetch Helm charts from an OCI registry.").Key("enableOCI").Default(falseValue),
		schema.Bool("insecure_oci_force_http", "Reach an OCI registry without TLS.").Key("insecureOCIForceHttp").Since("3.1").OmittedFromResponse(),
		schema.String("proxy", "URL of the proxy through which the repository is reached."),
		schema.String("no_proxy", "Comma-separated hosts that bypass the proxy."),
	)
}

// listGitHubAppAttributes returns the attributes that show a credential template's values when inherited.
func listGitHubAppAttributes() []string {
	return []string{"githubapp_id", "githubapp_installation_id", "githubapp_enterprise_base_url"}
}

func newRepositoryFields() schema.Fields {
	falseValue := schema.BoolValue(false)
	fields := schema.NewFields(
		schema.String("id", "`repo` without any credentials in it, followed by `|` and `project` if there is one.").StateOnly().Computed(),
		newNormalizedField("repo", "URL of the repository.", credential.CleanToken).Required().ForceNew(),
		schema.String("project", "The only project that may use this entry. Each project may have its own for one URL.").RejectDroppedValues().ForceNew(),
		schema.String("name", "Name to show, and by which Helm charts refer to the repository."),
		schema.Bool("insecure", "Accept any TLS certificate or SSH host key.").Default(falseValue),
		schema.Bool("insecure_ignore_host_key", "An older form of `insecure`, for Git alone.").OmittedFromResponse(),
		schema.Bool("enable_lfs", "Fetch files from Git LFS.").Default(falseValue),
		schema.Int("depth", "Commits to fetch, or 0 for the whole history.").Default(schema.IntValue(0)).WithValidator(validateNonNegative).Since("3.3"),
		schema.Bool("webhook_manifest_cache_warm_disabled", "Do not warm the manifest cache of unchanged applications when a webhook reports a commit.").Since("3.5").OmittedFromResponse(),
		schema.Bool("inherited_creds", "Whether the credentials come from a credential template.").ReadZeroValue().ComputedOnUpdate(),
		schema.String("connection_state_status", "Outcome of Argo CD's last connection test. It is null in core mode, which runs no test.").
			Key("connectionState.status").ReadZeroValue().ComputedOnUpdate(),
		newOverwriteField(),
	).Append(newAccessFields()...)
	for _, name := range listGitHubAppAttributes() {
		fields = fields.ReplaceField(name, (*schema.Field).OptionalComputed)
	}
	return fields
}

func newRepositoryResource() *resource {
	r := credentialResource{
		kindName: "repository", fields: newRepositoryFields(), getStore: argocd.Backend.Repositories, urlField: "repo",
		getAddress: getRepositoryAddress, buildID: buildRepositoryID, refresh: refreshRepository, adjustPlan: planGitHubApp,
		listOwnerValues: listRepositoryOwnerValues, finishWrite: clearUntestedConnection,
	}
	return r.completeResource(resource{
		Name: "argocd_repository",
		Doc:  "A Git, Helm or OCI repository that Argo CD may read, with optional credentials.",
		ObjectKey: func(_ context.Context, _ argocd.Backend, state schema.Value) (string, error) {
			if state.Get("project").IsUnknown() {
				return "", nil
			}
			address := getRepositoryAddress(state)
			return r.buildObjectKey(cmp.Or(credential.NormalizeRepoURL(address.URL), address.URL), address.Project), nil
		},
		Import: func(id string) (schema.Value, error) {
			if id == "" || id[0] == '|' {
				return schema.Value{}, errors.New("the ID must be URL, or URL|PROJECT")
			}
			return parseRepositoryID(id), nil
		},
		Identity: &engine.Identity{
			Fields: schema.NewFields(schema.String("repo", "URL of the repository.").Required(), schema.String("project", "Project that the repository is scoped to, if any.")),
			FromState: func(state schema.Value) schema.Value {
				return parseRepositoryID(cmp.Or(state.Get("id").AsString(), buildRepositoryID(state)))
			},
			ToImportID: func(identity schema.Value) string { return joinRepositoryID(getRepositoryAddress(identity)) },
		},
		List: newListResource("repositories", newRepositoryFilterFields(), findRepositories, r.decodeListResult),
		GenerateConfig: func(state, config schema.Value) (schema.Value, error) {
			if state.Get("inherited_creds").AsBool() {
				for _, name := range listGitHubAppAttributes() {
					config = config.With(schema.Value{}, name)
				}
			}
			return config, nil
		},
	})
}

func getRepositoryAddress(state schema.Value) argocd.Address {
	return argocd.Address{URL: credential.CleanToken(state.Get("repo").AsString()), Project: state.Get("project").AsString()}
}

func parseRepositoryID(id string) schema.Value {
	address, project, _ := strings.Cut(id, "|")
	return buildIdentity(map[string]string{"repo": address, "project": project})
}

func buildRepositoryID(state schema.Value) string {
	address := getRepositoryAddress(state)
	address.URL = credential.StripURLCredentials(address.URL)
	return joinRepositoryID(address)
}

func joinRepositoryID(address argocd.Address) string {
	if address.Project == "" {
		return address.URL
	}
	return address.URL + "|" + address.Project
}

func listRepositoryOwnerValues(live argocd.Object) []string {
	if jsonobject.IsSet(live, "inheritedCreds") { // The same apply may change the template.
		return []string{jsonobject.GetString(live, "name"), ""}
	}
	return []string{jsonobject.GetString(live, "name"), jsonobject.GetString(live, "username")}
}

// clearUntestedConnection makes connection_state_status null if live has none, as in core mode.
func clearUntestedConnection(state schema.Value, live argocd.Object) schema.Value {
	if jsonobject.IsSet(live, "connectionState", "status") {
		return state
	}
	return state.With(schema.Value{}, "connection_state_status")
}

// planGitHubApp keeps an inherited GitHub App out of an update, and removes one
// that is no longer in the configuration.
func planGitHubApp(p *plan, fields schema.Fields) {
	inherits, changed := p.Prior.Get("inherited_creds").AsBool(), p.HasChanged()
	for _, name := range listGitHubAppAttributes() {
		switch configured := p.Config.Get(name); {
		case fields.IsSet(p.Config, name):
		case inherits && changed:
			p.Planned = p.Planned.With(configured.Or(schema.Unknown()), name)
		case !inherits && fields.IsSet(p.Prior, name):
			p.Planned = p.Planned.With(configured, name)
		}
	}
}

// refreshRepository reads a repository, but keeps the prior value of each field
// for which Argo CD returns a derived value.
func refreshRepository(fields schema.Fields, prior schema.Value, entry argocd.Entry) schema.Value {
	live := maps.Clone(entry.Visible)
	if jsonobject.IsSet(live, "inheritedCreds") { // This proves that the repository has no credentials of its own.
		for _, f := range fields {
			if info := f.Info(); slices.Contains(argocd.ListCredentialFields(), strings.Join(info.Key, ".")) && fields.IsSet(prior, info.Name) {
				prior = prior.With(schema.Value{}, info.Name)
			}
		}
	}
	stripLiveURL(live, "proxy", prior.Get("proxy").AsString())
	priorObject := fields.Encode(prior)
	var derivedKeys []string
	if !prior.IsNull() {
		derivedKeys = append(derivedKeys, "repo") // Argo CD matches any equivalent URL, and returns the stored one.
	}
	if jsonobject.IsSet(priorObject, "insecureIgnoreHostKey") || jsonobject.IsSet(priorObject, "insecureOCIForceHttp") {
		derivedKeys = append(derivedKeys, "insecure")
	}
	if jsonobject.IsSet(live, "inheritedCreds") {
		derivedKeys = append(append(derivedKeys, "username"), argocd.ListInheritedFlags()...)
		if !isImport(prior) { // An import reads these, because they may be the repository's own.
			inheritable := []string{"proxy", "noProxy", "azureServicePrincipalClientId", "azureServicePrincipalTenantId", "azureActiveDirectoryEndpoint"}
			derivedKeys = append(derivedKeys, slices.DeleteFunc(inheritable, func(key string) bool { return jsonobject.IsSet(priorObject, key) })...)
			if jsonobject.GetString(live, "type") == "oci" || jsonobject.IsSet(live, "enableOCI") { // Argo CD reports the template's insecureOCIForceHttp as insecure.
				derivedKeys = append(derivedKeys, "insecure")
			}
		}
	}
	for _, key := range derivedKeys {
		live[key] = priorObject[key]
	}
	state := clearUntestedConnection(fields.Refresh(prior, live), live)
	if entry.Stored != nil && !prior.Get("insecure").AsBool() {
		state = separateInsecureFlags(state, entry.Stored)
	}
	return state
}

// separateInsecureFlags sets the three flags that Argo CD combines in insecure to
// their stored values, so that a plan can remove the one that is set.
func separateInsecureFlags(state schema.Value, stored argocd.Object) schema.Value {
	for attribute, field := range map[string]string{
		"insecure": "insecure", "insecure_ignore_host_key": "insecureIgnoreHostKey", "insecure_oci_force_http": "insecureOCIForceHttp",
	} {
		if isSet := jsonobject.IsSet(stored, field); isSet != state.Get(attribute).AsBool() {
			state = state.With(schema.BoolValue(isSet), attribute)
		}
	}
	return state
}
