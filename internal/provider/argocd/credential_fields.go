package argocd

import (
	"encoding/base64"
	"slices"
	"strings"

	"github.com/tiphys-tf/tiphys/internal/argocd"
	"github.com/tiphys-tf/tiphys/internal/argocd/credential"
	"github.com/tiphys-tf/tiphys/internal/engine"
	"github.com/tiphys-tf/tiphys/internal/jsonobject"
	"github.com/tiphys-tf/tiphys/internal/schema"
)

// newNormalizedField returns a string field that is compared and sent as normalize returns it.
func newNormalizedField(name, doc string, normalize func(string) string) *schema.Field {
	return schema.String(name, doc).WithCodec(schema.Codec{Encode: func(v schema.Value) (any, error) { return normalize(v.AsString()), nil }})
}

func newBase64PEMField(name, doc string) *schema.Field {
	return schema.String(name, doc).WithCodec(schema.Codec{
		Encode: func(v schema.Value) (any, error) {
			return base64.StdEncoding.EncodeToString([]byte(credential.CleanPEM(v.AsString()))), nil
		},
		Decode: func(live any) schema.Value {
			encoded, _ := live.(string)
			decoded, _ := base64.StdEncoding.DecodeString(encoded) // Argo CD ignores a cluster whose data is not base64.
			return schema.StringValue(strings.ToValidUTF8(string(decoded), "\uFFFD"))
		},
	})
}

func newStringObject(name, value string) schema.Value {
	return schema.StringMapValue(map[string]string{name: value})
}

// buildIdentity returns an identity of attributes, in which a blank one is null.
func buildIdentity(attributes map[string]string) schema.Value {
	identity := map[string]string{}
	for name, value := range attributes {
		if normalized := credential.CleanToken(value); normalized != "" {
			identity[name] = normalized
		}
	}
	return schema.StringMapValue(identity)
}

func newIDIdentity(doc string) *engine.Identity {
	return &engine.Identity{
		Fields: schema.NewFields(schema.String("id", doc).Required()),
		FromState: func(state schema.Value) schema.Value {
			return buildIdentity(map[string]string{"id": state.Get("id").AsString()})
		},
		ToImportID: func(identity schema.Value) string { return identity.Get("id").AsString() },
	}
}

func newOverwriteField() *schema.Field {
	return schema.Bool("overwrite_credentials", "Let an update through the API server replace credentials and hidden settings that were "+
		"set outside this configuration. By default such an update fails and changes nothing. Core mode always keeps them.").StateOnly()
}

// warnOfTrimmedPassword reports a configured password that is not sent byte for byte.
func warnOfTrimmedPassword(p *plan) {
	if p.IsApplying || !p.HasChanged() {
		return
	}
	block := p.Config.Get("config").Or(p.Config) // Only a cluster has its password in a block.
	for _, name := range []string{"password", "password_wo"} {
		if password := block.Get(name).AsString(); password != credential.CleanPassword(password) {
			p.Warn(name+" is trimmed", "The value has a trailing line break or a byte order mark, which is removed before it is sent to Argo CD. "+
				"Wrap it in chomp() to silence this warning.")
		}
	}
}

// containsSecret reports whether a state or configuration sets a secret, or the version of a write-only one.
func containsSecret(fields schema.Fields, v schema.Value) bool {
	return slices.ContainsFunc(fields, func(f *schema.Field) bool {
		info := f.Info()
		return info.Sensitive && fields.IsSet(v, info.Name) || info.WriteOnly && fields.IsSet(v, info.VersionField) ||
			info.Block && containsSecret(info.Fields, v.Get(info.Name))
	})
}

// restoreWriteOnlyValues returns prior with the write-only values that the plan
// does not change, and a placeholder for those that it does. isValueMissing
// reports a _wo_version whose value the configuration lacks.
func restoreWriteOnlyValues(fields schema.Fields, prior, planned, config schema.Value) (known schema.Value, isValueMissing bool) {
	known = prior
	for _, f := range fields {
		info := f.Info()
		priorVersion, plannedVersion := prior.Get(info.VersionField), planned.Get(info.VersionField)
		configured := config.Get(info.Name)
		switch {
		case info.Block && !prior.Get(info.Name).IsNull():
			inner, isInnerMissing := restoreWriteOnlyValues(info.Fields, prior.Get(info.Name), planned.Get(info.Name), configured)
			known, isValueMissing = known.With(inner, info.Name), isValueMissing || isInnerMissing
		case !info.WriteOnly || fields.IsSet(prior, info.VariantOf):
		case configured.IsNull() && !plannedVersion.IsNull():
			isValueMissing = isValueMissing || !priorVersion.IsNull() && !fields.IsSet(planned, info.VariantOf)
		case priorVersion.AsString() == plannedVersion.AsString():
			known = known.With(configured, info.Name)
		default:
			known = known.With(newSecretPlaceholder(info), info.Name)
		}
	}
	return known, isValueMissing
}

// newSecretPlaceholder returns a value that differs from every configured one, and is never sent.
func newSecretPlaceholder(info schema.Info) schema.Value {
	const placeholder = "\x00"
	switch info.Type {
	case "list(string)":
		return schema.StringsValue([]string{placeholder})
	case "map(string)":
		return schema.StringMapValue(map[string]string{placeholder: ""})
	}
	return schema.StringValue(placeholder)
}

// applyHiddenDrift compares the attributes of state that entry.Visible lacks with
// entry.Stored. A secret that differs becomes null, so that the plan shows an
// update and the other client's secret stays out of state.
func applyHiddenDrift(fields schema.Fields, state schema.Value, entry argocd.Entry) schema.Value {
	refreshed := fields.Refresh(state, entry.Stored)
	var visit func(children schema.Fields, parentPath, parentKeys []string)
	visit = func(children schema.Fields, parentPath, parentKeys []string) {
		for _, f := range children {
			info := f.Info()
			path, keys := append(slices.Clip(parentPath), info.Name), slices.Concat(parentKeys, info.Key)
			switch {
			case info.StateOnly || info.WriteOnly || info.Computed || !fields.IsSet(state, path...):
			case info.Block:
				visit(info.Fields, path, keys)
			case jsonobject.IsSet(entry.Visible, keys...) || jsonobject.Get[any](entry.Visible, keys...) == int64(0): // 0 is a valid shard.
			case !jsonobject.IsSet(entry.Stored, keys...), info.Sensitive && fields.HasChanged(state, refreshed, path...):
				state = state.With(schema.Value{}, path...)
			case fields.HasChanged(state, refreshed, path...):
				state = state.With(refreshed.Get(path...), path...)
			}
		}
	}
	visit(fields, nil, nil)
	return state
}

func hasURLCredentials(address string) bool {
	return credential.StripURLCredentials(address) != address
}

// stripLiveURL removes the credentials from the URL in a field of live, which may
// be nil, unless state already has that URL as knownURL.
func stripLiveURL(live argocd.Object, field, knownURL string) {
	if address := jsonobject.GetString(live, field); address != "" && address != knownURL {
		live[field] = credential.StripURLCredentials(address)
	}
}
