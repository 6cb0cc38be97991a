package argocd

import (
	"maps"
	"strings"
	"sync"

	"sigs.k8s.io/yaml"

	"github.com/tiphys-tf/tiphys/internal/argocd"
	"github.com/tiphys-tf/tiphys/internal/jsonobject"
	"github.com/tiphys-tf/tiphys/internal/redact"
)

// Argo CD quotes command lines and tool output in its messages. The CLI does not
// tell a provider which values are sensitive, so these are detected by field name and format.

// minOpaqueLength is the length from which a parameter is masked whatever its
// name. Shorter values are mostly numbers, flags and words of the message itself.
const minOpaqueLength = 8

// listSourceSecrets returns the possible secrets in all sources below value,
// which for an application include those of its history.
func listSourceSecrets(value any) (secrets []string) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			secrets = append(secrets, listSourceSecrets(item)...)
		}
	case argocd.Object:
		for _, key := range []string{"parameters", "env", "extVars", "tlas"} {
			for _, parameter := range jsonobject.GetObjects(value, key) {
				text := jsonobject.GetString(parameter, "value") + jsonobject.GetString(parameter, "string")
				if len(text) >= minOpaqueLength || redact.IsSecret(jsonobject.GetString(parameter, "name"), text) {
					secrets = append(secrets, text, strings.ReplaceAll(text, ",", `\,`)) // Argo CD escapes commas for Helm.
				}
				secrets = append(secrets, listNamedSecrets(jsonobject.GetString(parameter, "name"), []any{parameter["map"], parameter["array"]})...)
			}
		}
		if helm := jsonobject.GetObject(value, "helm"); helm != nil {
			var values any
			if text := jsonobject.GetString(helm, "values"); yaml.Unmarshal([]byte(text), &values) != nil {
				values = text
			}
			secrets = append(secrets, listNamedSecrets("", []any{values, helm["valuesObject"]})...)
		}
		for _, child := range value {
			secrets = append(secrets, listSourceSecrets(child)...)
		}
	}
	return secrets
}

// listNamedSecrets returns the strings in free-form JSON that are secrets by their key or format.
func listNamedSecrets(key string, value any) (secrets []string) {
	switch value := value.(type) {
	case string:
		if redact.IsSecret(key, value) {
			return []string{value}
		}
	case []any:
		for _, item := range value {
			secrets = append(secrets, listNamedSecrets(key, item)...)
		}
	case argocd.Object:
		for childKey, child := range value {
			if childKey == "value" { // as in {name: DB_PASSWORD, value: ...}
				childKey = key + "." + jsonobject.GetString(value, "name")
			}
			secrets = append(secrets, listNamedSecrets(childKey, child)...)
		}
	}
	return secrets
}

func newMessageMasker(app argocd.Object) func(string) string {
	masker := redact.NewMasker(listSourceSecrets(app), argocd.GetName(app), jsonobject.GetString(app, "spec", "destination", "namespace"))
	return func(message string) string { return redact.MaskText(masker.Replace(message)) }
}

// maskStatus returns a shallow copy of app whose status messages contain no secret.
func maskStatus(app argocd.Object) argocd.Object {
	if app["status"] == nil {
		return app
	}
	masked := maps.Clone(app)
	masked["status"] = maskMessages(app["status"], sync.OnceValue(func() func(string) string { return newMessageMasker(app) }))
	return masked
}

// maskMessages returns a copy of value with each "message" masked.
func maskMessages(value any, getMasker func() func(string) string) any {
	switch value := value.(type) {
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = maskMessages(item, getMasker)
		}
		return items
	case argocd.Object:
		fields := make(argocd.Object, len(value))
		for key, field := range value {
			switch message, isString := field.(string); {
			case isString && key == "message":
				fields[key] = getMasker()(message)
			case key == "source", key == "sources", key == "valuesObject": // A Helm value can be named "message" too.
				fields[key] = field
			default:
				fields[key] = maskMessages(field, getMasker)
			}
		}
		return fields
	}
	return value
}

type maskedError struct {
	error
	message string
}

func (e maskedError) Error() string { return e.message }
func (e maskedError) Unwrap() error { return e.error }

func maskError(app argocd.Object, err error) error {
	if err == nil {
		return nil
	}
	return maskedError{error: err, message: newMessageMasker(app)(err.Error())}
}
