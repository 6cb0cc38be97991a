package kube

import (
	"fmt"
	"net/url"
	"strings"

	"github.com/tiphys-tf/tiphys/internal/jsonobject"
)

// Object is a Kubernetes object as plain JSON.
type Object = jsonobject.Object

// Resource is a kind in one API version. Built-in resources can be written
// as literals; the others require discovery.
type Resource struct {
	APIVersion string
	Kind       string
	Plural     string
	Namespaced bool
}

// NewCoreResource returns a namespaced resource of the core API group.
func NewCoreResource(kind, plural string) Resource {
	return Resource{APIVersion: "v1", Kind: kind, Plural: plural, Namespaced: true}
}

// NewRef returns a reference to one object of the resource. A cluster-scoped resource ignores namespace.
func (r Resource) NewRef(namespace, name string) Ref {
	if !r.Namespaced {
		namespace = ""
	}
	return Ref{Resource: r, Namespace: namespace, Name: name}
}

// GetRef returns the reference that the metadata of object contains.
func (r Resource) GetRef(object Object) Ref {
	return r.NewRef(jsonobject.GetString(object, "metadata", "namespace"), jsonobject.GetString(object, "metadata", "name"))
}

// BuildVersionPath returns the path of an API version: /api/v1 or /apis/apps/v1.
func BuildVersionPath(apiVersion string) string {
	if group, version, ok := strings.Cut(apiVersion, "/"); ok {
		return "/apis/" + url.PathEscape(group) + "/" + url.PathEscape(version)
	}
	return "/api/" + url.PathEscape(apiVersion)
}

// buildCollectionPath returns the path of the resource, in all namespaces if namespace is "".
func (r Resource) buildCollectionPath(namespace string) (string, error) {
	if !r.Namespaced || namespace == "" {
		return BuildVersionPath(r.APIVersion) + "/" + r.Plural, nil
	}
	return BuildVersionPath(r.APIVersion) + "/namespaces/" + url.PathEscape(namespace) + "/" + r.Plural, validatePathSegment("namespace", namespace)
}

// Ref identifies one object.
type Ref struct {
	Resource
	Namespace string
	Name      string
}

func (r Ref) String() string { return fmt.Sprintf("%s %q", r.Kind, r.QualifiedName()) }

// QualifiedName returns "namespace/name", or the name if there is no namespace.
func (r Ref) QualifiedName() string {
	if r.Namespace == "" {
		return r.Name
	}
	return r.Namespace + "/" + r.Name
}

func (r Ref) buildPath() (string, error) {
	if r.Namespaced && r.Namespace == "" {
		return "", fmt.Errorf("%s requires a namespace", r)
	}
	collection, err := r.buildCollectionPath(r.Namespace)
	if err != nil {
		return "", err
	}
	return collection + "/" + url.PathEscape(r.Name), validatePathSegment("name", r.Name)
}

// validatePathSegment rejects text, the value of field, if it would change the structure of a URL path.
func validatePathSegment(field, text string) error {
	if text == "" || text == "." || text == ".." || strings.ContainsAny(text, "/%") {
		return fmt.Errorf(`%q is not a valid %s: it must not be empty, "." or "..", nor contain "/" or "%%"`, text, field)
	}
	return nil
}
