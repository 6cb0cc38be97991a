package argocd

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/tiphys-tf/tiphys/internal/jsonobject"
	"github.com/tiphys-tf/tiphys/internal/retry"
)

// Object is free-form JSON, with int64 and float64 for numbers.
type Object = jsonobject.Object

// Edit changes a live object in place and reports whether it changed anything.
// It may be called again, on a fresh copy, after a conflict.
type Edit func(live Object) (changed bool)

// Backend is a client of one Argo CD installation. It is safe for concurrent use, and its accessors
// send no request.
type Backend interface {
	// Version returns the server's version, such as "v3.4.6", or "" if it cannot be determined.
	Version(ctx context.Context) (string, error)
	// ResolveNamespace returns namespace, or the control plane namespace if namespace is "".
	ResolveNamespace(ctx context.Context, namespace string) (string, error)
	Applications() Applications
	ApplicationSets() ApplicationSets
	Projects() Projects
	Tokens() Tokens
	Repositories() SecretStore
	CredentialTemplates() SecretStore
	Clusters() SecretStore
	Certificates() Certificates
	GPGKeys() GPGKeys
}

// Ref identifies an Application, ApplicationSet or AppProject. An empty
// Namespace is the control plane namespace.
type Ref struct {
	Name, Namespace string
	// Project is the application's last known project. It distinguishes "not found" from "forbidden".
	Project string
	// UID, if known, limits a deletion to that object. CreationID does so after
	// a create whose outcome is unknown. See Identifies.
	UID, CreationID string
	// ResourceVersion is the last known one, if any. No read returns an older version.
	ResourceVersion string
}

// Filter restricts a list. Its zero value matches all objects.
type Filter struct {
	Projects  []string
	Selector  string // a Kubernetes label selector
	Namespace string
}

// Applications reads and writes Application objects.
type Applications interface {
	Get(ctx context.Context, ref Ref) (Object, error)
	List(ctx context.Context, filter Filter) ([]Object, error)
	// ListOwnedBy returns the applications of an ApplicationSet that are not terminating. It is for plans: the
	// first result for a namespace is cached for the run.
	ListOwnedBy(ctx context.Context, applicationSet Ref) ([]OwnedApplication, error)
	// Create accepts an object with or without the creation ID of MarkCreation.
	Create(ctx context.Context, app Object, validate bool) (Object, error)
	// Update writes only if edit changed something, and returns the current object.
	Update(ctx context.Context, ref Ref, validate bool, edit Edit) (Object, error)
	// Delete does not wait for finalizers. It terminates a sync that is
	// being retried, which would block the deletion.
	Delete(ctx context.Context, ref Ref, options DeleteOptions) error
	// Watch calls isDone with the current object and after each change, or with nil if it does not exist,
	// until isDone returns true or an error. It reconnects after a disconnection.
	Watch(ctx context.Context, ref Ref, isDone func(app Object) (bool, error)) error
	// Sync waits for any running operation, starts a sync, and returns the updated application.
	Sync(ctx context.Context, ref Ref, options SyncOptions) (Object, error)
	// Rollback starts a sync to an entry of status.history.
	Rollback(ctx context.Context, ref Ref, historyID int64, options SyncOptions) (Object, error)
	// TerminateRetries terminates the sync of app if IsRetrying is true of it,
	// and the caller has the permission.
	TerminateRetries(ctx context.Context, app Object) error
	// ListResources lists the objects that app deployed, with their health where it is available.
	ListResources(ctx context.Context, app Object) ([]Object, error)
	// Refresh requests a new comparison, and returns when the controller has completed it.
	Refresh(ctx context.Context, ref Ref, hard bool) (Object, error)
}

// DeleteOptions control the deletion of the objects that an application deployed.
type DeleteOptions struct {
	Cascade           bool
	PropagationPolicy string // "foreground", "background" or "" for the default
}

// SyncOptions are the parameters of a sync. A rollback uses only Prune and DryRun.
type SyncOptions struct {
	Revision      string
	Prune, DryRun bool
	Resources     []ResourceRef
}

// CheckSourceCount rejects a Revision for an application that has several sources.
func (o SyncOptions) CheckSourceCount(applicationName string, sourceCount int) error {
	if o.Revision != "" && sourceCount > 1 {
		return fmt.Errorf("application %q has %d sources, so one revision cannot be synced", applicationName, sourceCount)
	}
	return nil
}

// ResourceRef identifies one object of an application.
type ResourceRef struct {
	Group     string `json:"group,omitempty"`
	Kind      string `json:"kind"`
	Name      string `json:"name"`
	Namespace string `json:"namespace,omitempty"`
}

// ApplicationSets reads and writes ApplicationSet objects.
type ApplicationSets interface {
	Get(ctx context.Context, ref Ref) (Object, error)
	List(ctx context.Context, filter Filter) ([]Object, error)
	Create(ctx context.Context, applicationSet Object) (Object, error)
	// Update returns the current object. The REST API cannot remove labels and annotations (updateAppSet
	// in server/applicationset/applicationset.go).
	Update(ctx context.Context, ref Ref, edit Edit) (Object, error)
	Delete(ctx context.Context, ref Ref) error
	// Generate returns the applications that applicationSet would generate, and writes nothing.
	Generate(ctx context.Context, applicationSet Object) ([]Object, error)
}

// Projects reads and writes AppProject objects.
type Projects interface {
	Get(ctx context.Context, name string) (Object, error)
	List(ctx context.Context) ([]Object, error)
	Create(ctx context.Context, project Object) (Object, error)
	// Update writes only if edit changed something, and keeps the roles' tokens.
	Update(ctx context.Context, name string, edit Edit) (Object, error)
	// Delete returns an *InUseError immediately if applications reference the project.
	Delete(ctx context.Context, ref Ref) error
}

var (
	// ErrNotFound reports an object that provably does not exist.
	ErrNotFound = errors.New("not found")
	// ErrExists reports a create request for an object that already exists.
	ErrExists = errors.New("already exists")
	// ErrNotReconciled is returned with a new Application or ApplicationSet
	// that no controller has processed.
	ErrNotReconciled = errors.New("no controller has processed it")
)

// IgnoreNotFound returns nil for ErrNotFound, and err otherwise.
func IgnoreNotFound(err error) error {
	if errors.Is(err, ErrNotFound) {
		return nil
	}
	return err
}

// InUseError reports a project that applications still reference.
type InUseError struct {
	Project string
	// Applications contains the names of those that the caller may read.
	Applications []string
}

func (e *InUseError) Error() string {
	if len(e.Applications) == 0 {
		return fmt.Sprintf("project %q is used by applications that this account cannot see", e.Project)
	}
	return fmt.Sprintf("project %q is used by these applications: %s", e.Project, strings.Join(e.Applications, ", "))
}

// IsUnconfirmedWrite reports whether the write that returned err may have been committed.
func IsUnconfirmedWrite(err error) bool { return errors.As(err, new(*retry.UnconfirmedError)) }
