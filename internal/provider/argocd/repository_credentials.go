package argocd

import (
	"context"
	"errors"
	"maps"

	"github.com/tiphys-tf/tiphys/internal/argocd"
	"github.com/tiphys-tf/tiphys/internal/argocd/credential"
	"github.com/tiphys-tf/tiphys/internal/engine"
	"github.com/tiphys-tf/tiphys/internal/jsonobject"
	"github.com/tiphys-tf/tiphys/internal/schema"
)

func newCredentialTemplateFields() schema.Fields {
	fields := schema.NewFields(
		schema.String("id", "`url` without any credentials in it.").StateOnly().Computed(),
		newNormalizedField("url", "URL prefix that these credentials apply to. The longest match takes precedence.", credential.CleanToken).
			Required().ForceNew().WithValidator(validateURLPrefix),
		newNormalizedField("username", "User to authenticate as.", credential.CleanToken),
	)
	// The API server returns only url and username, and from Argo CD 3.6 on type and enableOCI
	// (ListRepositoryCredentials in server/repocreds/repocreds.go).
	for _, f := range newAccessFields().Without("username") {
		if !f.Info().StateOnly {
			f = f.OmittedFromResponse()
		}
		fields = append(fields, f)
	}
	return append(fields, newOverwriteField())
}

func validateURLPrefix(v schema.Value) error {
	if credential.NormalizeRepoURL(credential.CleanToken(v.AsString())) == "" {
		return errors.New("must be a URL prefix with a scheme: Argo CD could neither match nor list this value")
	}
	return nil
}

func getTemplateAddress(state schema.Value) argocd.Address {
	return argocd.Address{URL: credential.CleanToken(state.Get("url").AsString())}
}

func buildTemplateID(state schema.Value) string {
	return credential.StripURLCredentials(getTemplateAddress(state).URL)
}

func newCredentialTemplateResource() *resource {
	r := credentialResource{
		kindName: "credential template", fields: newCredentialTemplateFields(), getStore: argocd.Backend.CredentialTemplates, urlField: "url",
		getAddress: getTemplateAddress, buildID: buildTemplateID, refresh: refreshTemplate, recordChange: recordTemplateOrigin,
		listOwnerValues: func(live argocd.Object) []string { return []string{jsonobject.GetString(live, "username")} },
	}
	return r.completeResource(resource{
		Name: "argocd_repository_credentials",
		Doc:  "A credential template: credentials for every repository under a URL that has none of its own.",
		ObjectKey: func(_ context.Context, _ argocd.Backend, state schema.Value) (string, error) {
			return r.buildObjectKey(credential.NormalizeRepoURL(getTemplateAddress(state).URL), ""), nil
		},
		Import: r.parseURLImportID,
		Identity: &engine.Identity{
			Fields:     schema.NewFields(schema.String("url", "The template's URL, without any credentials in it.").Required()),
			FromState:  func(state schema.Value) schema.Value { return newStringObject("url", buildTemplateID(state)) },
			ToImportID: func(identity schema.Value) string { return getTemplateAddress(identity).URL },
		},
	})
}

func refreshTemplate(fields schema.Fields, prior schema.Value, entry argocd.Entry) schema.Value {
	live := maps.Clone(entry.Visible)
	live["url"] = getTemplateAddress(prior).URL // Argo CD matches any equivalent URL, so keep the one in state.
	state := fields.Refresh(prior, live)
	if isImport(prior) {
		state = state.With(schema.StringValue("git"), "type").With(schema.BoolValue(false), "enable_oci").With(schema.BoolValue(false), "use_azure_workload_identity")
	}
	if repositoryType := jsonobject.GetString(live, "type"); repositoryType != "" { // The server omits enableOCI when it is false.
		state = state.With(schema.StringValue(repositoryType), "type").With(schema.BoolValue(jsonobject.IsSet(live, "enableOCI")), "enable_oci")
	}
	return state
}

// recordTemplateOrigin records an overwrite through the API server (which returns no
// UID), because that leaves a single Secret that Argo CD has named.
func recordTemplateOrigin(private *credentialPrivate, _ schema.Value, change argocd.Change) {
	if change.Overwrite && private.UID == "" {
		private.Origin = originCreated
	}
}
