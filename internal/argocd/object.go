package argocd

import (
	"crypto/rand"
	"maps"
	"slices"
	"strings"

	"github.com/tiphys-tf/tiphys/internal/jsonobject"
)

const (
	// APIVersion is that of Application, ApplicationSet and AppProject.
	APIVersion = "argoproj.io/v1alpha1"
	// DefaultProject is the project of an application whose spec.project is empty.
	DefaultProject = "default"
	// CascadeFinalizer makes the controller delete what an application deployed.
	// A slash and a propagation policy may follow it.
	CascadeFinalizer = "resources-finalizer.argocd.argoproj.io"
	// LastAppliedAnnotation contains kubectl's copy of the whole object, secrets included.
	LastAppliedAnnotation = "kubectl.kubernetes.io/last-applied-configuration"
)

// IsCascadeFinalizer is isPropagationPolicyFinalizer in pkg/apis/application/v1alpha1/types.go.
func IsCascadeFinalizer(finalizer any) bool {
	return slices.Contains([]any{CascadeFinalizer, CascadeFinalizer + "/foreground", CascadeFinalizer + "/background"}, finalizer)
}

// GetName returns an object's name.
func GetName(object Object) string { return jsonobject.GetString(object, "metadata", "name") }

// GetRef returns the reference to an Application, ApplicationSet or AppProject.
func GetRef(object Object) Ref {
	return Ref{
		Name:            GetName(object),
		Namespace:       jsonobject.GetString(object, "metadata", "namespace"),
		Project:         jsonobject.GetString(object, "spec", "project"),
		UID:             jsonobject.GetString(object, "metadata", "uid"),
		ResourceVersion: jsonobject.GetString(object, "metadata", "resourceVersion"),
	}
}

// IsTerminating reports whether an object has a deletionTimestamp.
func IsTerminating(object Object) bool {
	return jsonobject.GetString(object, "metadata", "deletionTimestamp") != ""
}

// IsRetrying reports whether an application's running sync has failed at least once.
func IsRetrying(app Object) bool {
	state := jsonobject.GetObject(app, "status", "operationState")
	return app["operation"] != nil && jsonobject.GetString(state, "phase") == "Running" && jsonobject.Get[int64](state, "retryCount") > 0
}

// QualifyName returns "namespace/name", or only the name for an object in controlPlaneNamespace.
func (r Ref) QualifyName(controlPlaneNamespace string) string {
	if r.Namespace == controlPlaneNamespace {
		return r.Name
	}
	return r.Namespace + "/" + r.Name
}

// GetStringMap returns a copy of the object at path, in which any value that is not a string is "".
func GetStringMap(object Object, path ...string) map[string]string {
	source := jsonobject.GetObject(object, path...)
	values := make(map[string]string, len(source))
	for key := range source {
		values[key] = jsonobject.GetString(source, key)
	}
	return values
}

// creationPrefix starts the name of the field manager that identifies a create request.
const creationPrefix = "tiphys-create-"

// NewCreationID returns a unique ID for MarkCreation.
func NewCreationID() string { return creationPrefix + strings.ToLower(rand.Text()[:12]) }

// MarkCreation returns a copy of a new object that contains creationID.
//
// argocd-server responds to a create with the existing object if spec, labels, annotations and
// finalizers are equal (Create in server/application/application.go), so success does not show who
// created it. An entry of managedFields is stored, is not compared, and has no effect: it owns only
// generateName, which is not set.
func MarkCreation(object Object, creationID string) Object {
	metadata := Object{}
	maps.Copy(metadata, jsonobject.GetObject(object, "metadata"))
	metadata["managedFields"] = []any{Object{
		"manager": creationID, "operation": "Update", "apiVersion": APIVersion,
		"fieldsType": "FieldsV1", "fieldsV1": Object{"f:metadata": Object{"f:generateName": Object{}}},
	}}
	marked := maps.Clone(object)
	marked["metadata"] = metadata
	return marked
}

// GetCreationID returns the ID that MarkCreation gave to object, or "".
func GetCreationID(object Object) string {
	for _, entry := range jsonobject.GetObjects(object, "metadata", "managedFields") {
		if manager := jsonobject.GetString(entry, "manager"); strings.HasPrefix(manager, creationPrefix) {
			return manager
		}
	}
	return ""
}

// IsCreatedBy reports whether live is the result of the request with creationID.
// If an admission webhook removes managedFields, it is true for an object of generation 1.
func IsCreatedBy(live Object, creationID string) bool {
	if len(jsonobject.GetObjects(live, "metadata", "managedFields")) == 0 {
		return jsonobject.Get[int64](live, "metadata", "generation") == 1
	}
	return GetCreationID(live) == creationID
}

// Identifies reports whether live is the object that r refers to, and not another of the same name.
func (r Ref) Identifies(live Object) bool {
	if r.UID == "" && r.CreationID != "" {
		return IsCreatedBy(live, r.CreationID)
	}
	return r.UID == "" || r.UID == GetRef(live).UID
}
