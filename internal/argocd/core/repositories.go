package core

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tiphys-tf/tiphys/internal/argocd"
	"github.com/tiphys-tf/tiphys/internal/argocd/credential"
	"github.com/tiphys-tf/tiphys/internal/jsonobject"
)

// Repositories implements argocd.Backend.
func (b *Backend) Repositories() argocd.SecretStore {
	return secretStore{secrets: b.secrets, kind: secretKind{
		typeLabel:     "repository",
		getSecretName: func(address argocd.Address) string { return buildHashedName("repo", address.URL+address.Project) },
		getAddress:    argocd.GetRepositoryAddress,
		hasAddress: func(r record, address argocd.Address) bool {
			return address.IsSameRepository(argocd.Address{URL: r.Data["url"], Project: r.Data["project"]})
		},
		// The Secret's key "url" is the JSON field "repo".
		decode: func(r record) (argocd.Object, error) { return renameField(decodeRepositoryData(r), "url", "repo"), nil },
		encode: func(repository argocd.Object, r *record) error {
			r.Data = encodeRepositoryData(renameField(repository, "repo", "url"))
			return nil
		},
		sanitize: b.sanitizeRepositories,
	}}
}

// CredentialTemplates implements argocd.Backend.
func (b *Backend) CredentialTemplates() argocd.SecretStore { return b.newTemplateStore() }

func (b *Backend) newTemplateStore() secretStore {
	return secretStore{secrets: b.secrets, kind: secretKind{
		typeLabel:     "repo-creds",
		getSecretName: func(address argocd.Address) string { return buildHashedName("creds", address.URL) },
		getAddress:    argocd.GetTemplateAddress,
		hasAddress: func(r record, address argocd.Address) bool {
			return address.IsSameRepository(argocd.Address{URL: r.Data["url"]})
		},
		decode: decodeTemplate, encode: encodeTemplate, sanitize: sanitizeTemplates,
	}}
}

// getTemplateSecretKeys maps JSON field names to the keys of a template's Secret
// that differ from them. Argo CD 3.5 reads only these keys, and 3.6 prefers them
// (secretToRepoCred in util/db/repository_secrets.go).
func getTemplateSecretKeys() map[string]string {
	return map[string]string{
		"azureServicePrincipalClientId": "azureServicePrincipalClientID",
		"azureServicePrincipalTenantId": "azureServicePrincipalTenantID",
	}
}

func decodeTemplate(r record) (argocd.Object, error) {
	object := decodeRepositoryData(r)
	for field, key := range getTemplateSecretKeys() {
		if jsonobject.IsSet(object, key) {
			object[field] = object[key]
		}
		delete(object, key)
	}
	return object, nil
}

func encodeTemplate(object argocd.Object, r *record) error {
	for field, key := range getTemplateSecretKeys() {
		object = renameField(object, field, key)
	}
	r.Data = encodeRepositoryData(object)
	return nil
}

// decodeRepositoryData parses the Secret of a repository or a template.
func decodeRepositoryData(r record) argocd.Object {
	object := convertToObject(r.Data)
	for _, key := range append(argocd.ListInheritedFlags(), "insecure", "insecureIgnoreHostKey", "enableLfs", "webhookManifestCacheWarmDisabled") {
		if flag, err := strconv.ParseBool(r.Data[key]); err == nil {
			object[key] = flag
		}
	}
	for _, key := range []string{"githubAppID", "githubAppInstallationID", "depth"} {
		if number, err := strconv.ParseInt(r.Data[key], 10, 64); err == nil {
			object[key] = number
		}
	}
	return object
}

func encodeRepositoryData(object argocd.Object) map[string]string {
	data := map[string]string{}
	for key, value := range object {
		if jsonobject.IsSet(object, key) {
			data[key] = fmt.Sprint(value)
		}
	}
	return data
}

func sanitizeTemplates(_ context.Context, objects ...argocd.Object) ([]argocd.Object, error) {
	for i, object := range objects {
		objects[i] = selectFields(object, "url", "username", "type", "enableOCI")
	}
	return objects, nil
}

func renameField(object argocd.Object, from, to string) argocd.Object {
	result := jsonobject.OmitKeys(object, from)
	result[to] = object[from]
	return result
}

func (b *Backend) sanitizeRepositories(ctx context.Context, objects ...argocd.Object) ([]argocd.Object, error) {
	var templates []record
	var err error
	if slices.ContainsFunc(objects, func(object argocd.Object) bool { return !argocd.HasCredentials(object) }) {
		templates, err = b.newTemplateStore().listRecords(ctx)
	}
	for i, object := range objects {
		if template := findTemplate(templates, jsonobject.GetString(object, "repo")); template != nil && !argocd.HasCredentials(object) {
			inheritCredentials(object, template)
		}
		if !jsonobject.IsSet(object, "type") {
			object["type"] = "git"
			if strings.HasPrefix(jsonobject.GetString(object, "repo"), "oci://") {
				object["type"] = "oci"
			}
		}
		object["insecure"] = jsonobject.IsSet(object, "insecure") || jsonobject.IsSet(object, "insecureIgnoreHostKey") || jsonobject.IsSet(object, "insecureOCIForceHttp")
		objects[i] = selectFields(object, append(argocd.ListInheritedDefaults(),
			"repo", "name", "project", "insecure", "enableLfs", "enableOCI", "forceHttpBasicAuth", "useAzureWorkloadIdentity", "depth", "inheritedCreds")...)
	}
	return objects, err
}

// findTemplate returns the template with the longest prefix of repoURL, or nil
// (getRepositoryCredentialIndex in util/db/repository_secrets.go).
func findTemplate(templates []record, repoURL string) (best argocd.Object) {
	repoURL, longest := credential.NormalizeRepoURL(repoURL), 0
	for _, template := range templates {
		if prefix := credential.NormalizeRepoURL(template.Data["url"]); len(prefix) > longest && strings.HasPrefix(repoURL, prefix) {
			longest = len(prefix)
			best, _ = decodeTemplate(template) // It cannot fail.
		}
	}
	return best
}

func inheritCredentials(repository, template argocd.Object) {
	repository["inheritedCreds"] = true
	for _, field := range argocd.ListInheritedDefaults() {
		if !jsonobject.IsSet(repository, field) {
			repository[field] = template[field]
		}
	}
	for _, field := range argocd.ListInheritedFlags() {
		repository[field] = template[field]
	}
}
