package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/tiphys-tf/tiphys/internal/jsonobject"
	"github.com/tiphys-tf/tiphys/internal/kube"
)

// ErrReplaced reports an object whose UID differs from the one in state.
var ErrReplaced = errors.New("was deleted and created again by another client")

// Identity distinguishes the object that a resource owns from other objects of
// the same name. The zero value, for state without a UID, matches any of them.
// Its JSON form is stored in private state.
type Identity struct {
	UID string `json:"uid,omitempty"`
	// Unconfirmed replaces UID after a create whose outcome is unknown.
	Unconfirmed *CreateAttempt `json:"unconfirmed,omitempty"`
}

// GetIdentity returns the identity of a live object.
func GetIdentity(live kube.Object) Identity { return Identity{UID: getUID(live)} }

// IsZero reports whether the identity matches any object.
func (i Identity) IsZero() bool { return i == Identity{} }

func getUID(live kube.Object) string { return jsonobject.GetString(live, "metadata", "uid") }

func getResourceVersion(live kube.Object) string {
	return jsonobject.GetString(live, "metadata", "resourceVersion")
}

// Get reads the object for a refresh. It ignores the UID, so that state
// remains valid after a restore from backup, which changes every UID. After an unconfirmed
// create, an object that another client created gives kube.ErrNotFound.
func Get(ctx context.Context, client *kube.Client, ref kube.Ref, identity Identity) (kube.Object, error) {
	live, serverTime, err := client.GetWithServerTime(ctx, ref)
	if err == nil && identity.Unconfirmed != nil && !identity.Unconfirmed.hasCreated(live, serverTime) {
		return nil, fmt.Errorf("%s was created by another client, so the object of the unconfirmed create is %w", ref, kube.ErrNotFound)
	}
	return live, err
}

// getExact is Get, but fails with ErrReplaced if the UID is not that of identity.
func getExact(ctx context.Context, client *kube.Client, ref kube.Ref, identity Identity) (kube.Object, error) {
	live, err := Get(ctx, client, ref, identity)
	if err != nil || identity.UID == "" || identity.UID == getUID(live) {
		return live, err
	}
	return nil, fmt.Errorf("%s %w (UID %s in state, %s in the cluster), so it was not modified; create a new plan",
		ref, ErrReplaced, identity.UID, getUID(live))
}

// BuildObjectKey returns a name for the object that is the same in every API version
// and resource type, such as "Deployment.apps default/web". It does not use
// ref.Plural or ref.Namespaced.
func BuildObjectKey(ref kube.Ref) string { return getGroupKind(ref) + " " + ref.QualifiedName() }

func getGroupKind(ref kube.Ref) string {
	if group, _, hasGroup := strings.Cut(ref.APIVersion, "/"); hasGroup {
		return ref.Kind + "." + group
	}
	return ref.Kind
}
