package kube

import (
	"encoding/base64"
	"errors"
	"slices"
	"strings"

	"github.com/tiphys-tf/tiphys/internal/jsonobject"
	"github.com/tiphys-tf/tiphys/internal/redact"
)

// redactStatus removes a Secret's values from the server's error, which
// may quote the request.
func redactStatus(err error, resource Resource, sent Object) error {
	status, ok := errors.AsType[*StatusError](err)
	if !ok || resource.APIVersion != "v1" || resource.Kind != "Secret" {
		return err
	}
	var secrets []string
	for _, field := range []string{"data", "stringData"} {
		for key := range jsonobject.GetObject(sent, field) {
			secrets = append(secrets, jsonobject.GetString(sent, field, key))
		}
	}
	masked, masker := &StatusError{Status: *status.DeepCopy()}, redact.NewMasker(secrets)
	masked.Message = masker.Replace(masked.Message)
	for i, cause := range masked.Causes() {
		masked.Details.Causes[i].Message = masker.Replace(cause.Message)
	}
	return masked
}

// minQuotedValueLength keeps a short value, such as a user name, from matching
// unrelated annotations.
const minQuotedValueLength = 8

// ListSecretAnnotations returns the keys of the annotations that may contain
// current or earlier values of a Secret. It returns nil for any other kind.
func ListSecretAnnotations(object Object) (keys []string) {
	if object["apiVersion"] != "v1" || object["kind"] != "Secret" {
		return nil
	}
	annotations := jsonobject.GetObject(object, "metadata", "annotations")
	if len(annotations) == 0 {
		return nil
	}
	values := listSecretValues(object)
	for key := range annotations {
		text := jsonobject.GetString(annotations, key)
		if strings.Contains(key, "last-applied") || isSerializedObject(text) ||
			slices.ContainsFunc(values, func(value string) bool { return strings.Contains(text, value) }) {
			keys = append(keys, key)
		}
	}
	return keys
}

// listSecretValues returns each value in base64 and decoded.
func listSecretValues(secret Object) (values []string) {
	for key := range jsonobject.GetObject(secret, "data") {
		encoded := jsonobject.GetString(secret, "data", key)
		decoded, _ := base64.StdEncoding.DecodeString(encoded) // The server stores only valid base64.
		if string(decoded) != jsonobject.GetString(secret, "metadata", "namespace") && string(decoded) != jsonobject.GetString(secret, "metadata", "name") {
			values = append(values, encoded, strings.TrimSpace(string(decoded)))
		}
	}
	return slices.DeleteFunc(values, func(value string) bool { return len(value) < minQuotedValueLength })
}

// isSerializedObject recognizes the last applied object that kubectl and kapp
// store as JSON or YAML, and Rancher and Banzai Cloud compress and encode.
func isSerializedObject(text string) bool {
	if decoded, err := base64.StdEncoding.WithPadding(base64.NoPadding).DecodeString(strings.TrimRight(text, "=")); err == nil {
		text = string(decoded)
	}
	const gzipHeader, zipHeader = "\x1f\x8b\x08", "PK\x03\x04"
	return strings.HasPrefix(text, gzipHeader) || strings.HasPrefix(text, zipHeader) ||
		slices.ContainsFunc([]string{`"data"`, `"stringData"`, "\ndata:", "\nstringData:"}, func(field string) bool {
			return strings.Contains("\n"+text, field)
		})
}
