package argocd

import (
	"slices"

	"github.com/tiphys-tf/tiphys/internal/argocd/credential"
	"github.com/tiphys-tf/tiphys/internal/jsonobject"
)

// GetRepositoryAddress returns the identity of a repository.
func GetRepositoryAddress(repository Object) Address {
	return Address{URL: jsonobject.GetString(repository, "repo"), Project: jsonobject.GetString(repository, "project")}
}

// GetTemplateAddress returns the identity of a credential template.
func GetTemplateAddress(template Object) Address {
	return Address{URL: jsonobject.GetString(template, "url")}
}

// IsSameRepository reports whether Argo CD treats a and other as the
// same repository or credential template.
func (a Address) IsSameRepository(other Address) bool {
	if a.Project != other.Project {
		return false
	}
	normalized := credential.NormalizeRepoURL(a.URL)
	return a.URL == other.URL || normalized != "" && normalized == credential.NormalizeRepoURL(other.URL)
}

// ListSecretFields returns the secret fields of a repository or a credential template.
func ListSecretFields() []string {
	return []string{"password", "bearerToken", "sshPrivateKey", "tlsClientCertKey", "githubAppPrivateKey", "gcpServiceAccountKey", "azureServicePrincipalClientSecret"}
}

// ListHiddenFields returns the stored fields of a repository that argocd-server omits (Sanitized in
// pkg/apis/application/v1alpha1/repository_types.go). Argo CD returns username from 3.6 on.
func ListHiddenFields() []string {
	return append(ListSecretFields(), "username", "tlsClientCertData", "insecureIgnoreHostKey", "insecureOCIForceHttp", "webhookManifestCacheWarmDisabled")
}

// ListInheritedDefaults returns the visible fields that a repository without credentials inherits from
// its template if they are unset (CopyCredentialsFrom in the same file).
func ListInheritedDefaults() []string {
	return []string{
		"username", "githubAppID", "githubAppInstallationID", "githubAppEnterpriseBaseUrl", "proxy", "noProxy", "type",
		"azureServicePrincipalClientId", "azureServicePrincipalTenantId", "azureActiveDirectoryEndpoint",
	}
}

// ListInheritedFlags returns the fields that a repository without
// credentials inherits even if they are set.
func ListInheritedFlags() []string {
	return []string{"enableOCI", "insecureOCIForceHttp", "forceHttpBasicAuth", "useAzureWorkloadIdentity"}
}

// ListCredentialFields returns the fields that prevent a repository from inheriting credentials.
func ListCredentialFields() []string {
	return []string{
		"username", "password", "bearerToken", "sshPrivateKey", "tlsClientCertData", "githubAppPrivateKey", "useAzureWorkloadIdentity",
		"azureServicePrincipalClientSecret",
	}
}

// HasCredentials reports whether a repository sets one of the ListCredentialFields.
func HasCredentials(repository Object) bool {
	return slices.ContainsFunc(ListCredentialFields(), func(field string) bool { return jsonobject.IsSet(repository, field) })
}
