package ssa

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/tiphys-tf/tiphys/internal/jsonobject"
	"github.com/tiphys-tf/tiphys/internal/kube"
	"github.com/tiphys-tf/tiphys/internal/kube/document"
	"github.com/tiphys-tf/tiphys/internal/kube/lifecycle"
)

// ID identifies an object. Namespace is empty if the kind is cluster-scoped.
type ID struct{ APIVersion, Kind, Namespace, Name string }

// GetID returns the ID that doc declares, with "" for each unknown part.
func GetID(doc kube.Object) ID {
	return ID{
		APIVersion: jsonobject.GetString(doc, "apiVersion"),
		Kind:       jsonobject.GetString(doc, "kind"),
		Namespace:  getMetadataText(doc, "namespace"),
		Name:       getMetadataText(doc, "name"),
	}
}

// ParseID parses an import ID, which is key=value pairs in any order.
func ParseID(text string) (ID, error) {
	id, err := parsePairs(text)
	if err != nil {
		return ID{}, fmt.Errorf("%q is not an import ID: %w; expected the form apiVersion=apps/v1,kind=Deployment,namespace=shop,name=web", text, err)
	}
	return id, nil
}

func parsePairs(text string) (ID, error) {
	var id ID
	remainingFields := map[string]*string{"apiVersion": &id.APIVersion, "kind": &id.Kind, "namespace": &id.Namespace, "name": &id.Name}
	for pair := range strings.SplitSeq(text, ",") {
		key, value, isPair := strings.Cut(pair, "=")
		key = strings.TrimSpace(key)
		field, isExpected := remainingFields[key]
		if !isPair || !isExpected {
			return ID{}, fmt.Errorf("%q is unexpected or repeated", pair)
		}
		*field = strings.TrimSpace(value)
		delete(remainingFields, key)
	}
	if !id.isComplete() {
		return ID{}, errors.New("apiVersion, kind and name are required")
	}
	return id, nil
}

// ImportID returns the text that ParseID parses.
func (id ID) ImportID() string {
	text := "apiVersion=" + id.APIVersion + ",kind=" + id.Kind
	if id.Namespace != "" {
		text += ",namespace=" + id.Namespace
	}
	return text + ",name=" + id.Name
}

func (id ID) String() string {
	return kube.Ref{Kind: id.Kind, Namespace: id.Namespace, Name: id.Name}.String()
}

// Group returns the API group, or "" for the core group.
func (id ID) Group() string {
	group, _, hasGroup := strings.Cut(id.APIVersion, "/")
	if !hasGroup {
		return ""
	}
	return group
}

// mayBeCustomKind reports whether a CRD could define the kind, which requires a dot in its group.
func (id ID) mayBeCustomKind() bool { return strings.Contains(id.Group(), ".") }

func (id ID) isComplete() bool { return id.APIVersion != "" && id.Kind != "" && id.Name != "" }

// IsSecret reports whether the object is a Secret.
func (id ID) IsSecret() bool { return id.APIVersion == "v1" && id.Kind == "Secret" }

// ObjectKey returns the lifecycle.BuildObjectKey of the object, or "" if the ID is incomplete.
func (id ID) ObjectKey() string {
	if !id.isComplete() {
		return ""
	}
	return lifecycle.BuildObjectKey(kube.Ref{APIVersion: id.APIVersion, Kind: id.Kind, Namespace: id.Namespace, Name: id.Name})
}

// buildRef locates an existing object. An empty namespace means "default".
func (id ID) buildRef(resource kube.Resource) kube.Ref {
	return resource.NewRef(cmp.Or(id.Namespace, "default"), id.Name)
}

// getMetadataText also accepts a name that YAML has decoded as a number.
func getMetadataText(doc kube.Object, key string) string {
	text, _ := document.FormatScalar(jsonobject.GetObject(doc, "metadata")[key])
	return text
}
