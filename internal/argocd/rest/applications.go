package rest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"reflect"
	"strconv"
	"time"

	"google.golang.org/grpc/codes"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/tiphys-tf/tiphys/internal/argocd"
	"github.com/tiphys-tf/tiphys/internal/jsonobject"
	"github.com/tiphys-tf/tiphys/internal/retry"
)

type applications struct{ *Client }

// Applications implements argocd.Backend.
func (c *Client) Applications() argocd.Applications { return applications{c} }

func (a applications) Get(ctx context.Context, ref argocd.Ref) (argocd.Object, error) {
	return retry.Do(ctx, func(ctx context.Context) (argocd.Object, error) {
		app, err := a.read(ctx, ref)
		if isMissingProjectError(err) {
			return a.readWithoutProject(ctx, ref)
		}
		return app, err
	})
}

// read bypasses the server's cache.
//
// Without a project, the server returns 403 for both a missing and a forbidden application. With a
// project it checks RBAC first, and 404 then means missing or moved to another project
// (getAppEnforceRBAC in server/application/application.go).
func (a applications) read(ctx context.Context, ref argocd.Ref) (argocd.Object, error) {
	// Only a caller who may read every project gets a 404 for "*".
	projects := []string{"", "*"}
	if ref.Project != "" {
		projects = []string{ref.Project, ""}
	}
	var err error
	isAbsent := false
	for _, project := range projects {
		var app argocd.Object
		if app, err = a.readInProject(ctx, ref, project); !hasCode(err, codes.NotFound, codes.PermissionDenied) {
			return app, err
		}
		isAbsent = isAbsent || hasCode(err, codes.NotFound)
	}
	cached, listErr := a.getCached(ctx, ref)
	switch {
	case listErr != nil:
		return nil, listErr
	case cached != nil:
		if app, err := a.readListed(ctx, ref, argocd.GetRef(cached).Project); !errors.Is(err, argocd.ErrNotFound) {
			return app, err
		}
	case !isAbsent:
		return nil, fmt.Errorf("%w; this account may not read application %q, so whether it exists is not known: "+
			"grant it the get action on applications, and check that Argo CD serves the namespace", err, ref.Name)
	}
	if err := a.checkNotMoved(ctx, ref); err != nil {
		return nil, err
	}
	return nil, argocd.ErrNotFound
}

// readListed reads an application that is listed although a read was rejected. Either the cache has
// not seen its deletion, or the server's Kubernetes request failed, which it also reports as 403.
func (a applications) readListed(ctx context.Context, ref argocd.Ref, project string) (argocd.Object, error) {
	return retry.Do(ctx, func(ctx context.Context) (argocd.Object, error) {
		app, err := a.readInProject(ctx, ref, project)
		if hasCode(err, codes.PermissionDenied) {
			return nil, retry.MarkRetryable(time.Minute, fmt.Errorf("%w, although it lists the application: see argocd-server's log", err))
		}
		return app, translateNotFound(err)
	})
}

// checkNotMoved fails if the application is in a project that the caller may not read, for which the
// server also returns 404. It sends an invalid create: the server checks the permission to update an
// existing application before it rejects a spec without a source (Create in
// server/application/application.go).
func (a applications) checkNotMoved(ctx context.Context, ref argocd.Ref) error {
	if ref.Project == "" || ref.UID == "" { // Only a previously read application can have moved.
		return nil
	}
	err := a.executeWithRetry(ctx, request{
		method: http.MethodPost, path: buildAPIPath("applications"), query: url.Values{"validate": {"false"}},
		body: argocd.Object{"metadata": argocd.Object{"name": ref.Name, "namespace": ref.Namespace}, "spec": argocd.Object{"project": ref.Project}},
	})
	switch {
	case matchesAPIError(err, codes.PermissionDenied, "applications, update,"):
		return fmt.Errorf("application %q was moved from project %q to a project that this account may not read: "+
			"grant the account access, move the application back, or remove it from the state", ref.Name, ref.Project)
	case hasCode(err, codes.InvalidArgument, codes.PermissionDenied):
		return nil
	}
	return err
}

func (a applications) readInProject(ctx context.Context, ref argocd.Ref, project string) (argocd.Object, error) {
	path, err := buildObjectPath("applications", ref.Name)
	if err != nil {
		return nil, err
	}
	return a.get[argocd.Object](ctx, path, buildQuery(map[string]string{"appNamespace": ref.Namespace, "projects": project}))
}

// readWithoutProject reads an application whose project is missing or does not permit its namespace.
// The server rejects every request for it except a list (getAppProject in
// server/application/application.go).
func (a applications) readWithoutProject(ctx context.Context, ref argocd.Ref) (argocd.Object, error) {
	cached, err := a.getCached(ctx, ref)
	if err != nil {
		return nil, err
	}
	if cached == nil {
		return nil, newStaleCacheError()
	}
	found := argocd.GetRef(cached)
	project, err := a.Projects().Get(ctx, cmp.Or(found.Project, argocd.DefaultProject))
	if err == nil && argocd.GetRef(project).Namespace == found.Namespace {
		return nil, newStaleCacheError() // The project exists, so the server's cache is stale.
	}
	if err := a.checkCacheVersion(ctx, found.ResourceVersion, ref.ResourceVersion); err != nil {
		return nil, err
	}
	return cached, nil
}

// getCached returns the application from the server's cache, or nil, which does not prove absence.
func (a applications) getCached(ctx context.Context, ref argocd.Ref) (argocd.Object, error) {
	apps, err := a.getItems[argocd.Object](ctx, buildAPIPath("applications"), buildApplicationQuery(ref))
	if err != nil {
		return nil, err
	}
	return a.findListed(ctx, apps, ref)
}

func (a applications) List(ctx context.Context, filter argocd.Filter) ([]argocd.Object, error) {
	return a.getItems[argocd.Object](ctx, buildAPIPath("applications"), buildFilterQuery(filter, "appNamespace"))
}

// ListOwnedBy decodes only metadata. The "fields" parameter cannot select ownerReferences or
// finalizers (appFields in pkg/apiclient/application/forwarder_overwrite.go).
func (a applications) ListOwnedBy(ctx context.Context, applicationSet argocd.Ref) ([]argocd.OwnedApplication, error) {
	return a.ownedApplications.Get(ctx, applicationSet, func(ctx context.Context) ([]argocd.Object, error) {
		items, err := a.getItems[struct {
			Metadata argocd.Object `json:"metadata"`
		}](ctx, buildAPIPath("applications"), buildNamespaceQuery(applicationSet))
		apps := make([]argocd.Object, len(items))
		for i, item := range items {
			apps[i] = argocd.Object{"metadata": item.Metadata}
		}
		return apps, err
	})
}

func buildNamespaceQuery(ref argocd.Ref) url.Values {
	return buildQuery(map[string]string{"appNamespace": ref.Namespace})
}

// ListResources reads the resource tree, because Argo CD 3 omits resource health from an
// application's status (setApplicationHealth in controller/health.go).
func (a applications) ListResources(ctx context.Context, app argocd.Object) ([]argocd.Object, error) {
	ref := argocd.GetRef(app)
	path := buildAPIPath("applications", ref.Name, "resource-tree")
	tree, err := a.get[struct {
		Nodes []argocd.Object `json:"nodes"`
	}](ctx, path, buildNamespaceQuery(ref))
	return tree.Nodes, err
}

func (a applications) Create(ctx context.Context, app argocd.Object, validate bool) (argocd.Object, error) {
	ref := argocd.GetRef(app)
	ref.Project = cmp.Or(ref.Project, argocd.DefaultProject)
	return createObject(ctx, app, func(ctx context.Context, app argocd.Object) (argocd.Object, error) {
		return a.write(ctx, http.MethodPost, buildAPIPath("applications"), app, validate)
	}, a.newReader(ref))
}

// Update validates in a separate request. Validation renders the manifests, and the server would
// overwrite another client's write during that time (updateApp in server/application/application.go).
func (a applications) Update(ctx context.Context, ref argocd.Ref, validate bool, edit argocd.Edit) (argocd.Object, error) {
	path, err := buildObjectPath("applications", ref.Name)
	if err != nil {
		return nil, err
	}
	read := func(ctx context.Context) (argocd.Object, error) {
		app, err := retry.Do(ctx, func(ctx context.Context) (argocd.Object, error) {
			app, err := a.read(ctx, ref)
			return app, markStaleProjectError(err)
		})
		return app, addMissingProjectAdvice(err)
	}
	return a.updateUnconditionally(ctx, ref, unconditionalUpdate{
		collection: "applications", streamQuery: buildApplicationQuery(ref),
		read: func(ctx context.Context) (argocd.Object, error) {
			live, err := read(ctx)
			if err != nil || !validate {
				return live, err
			}
			edited := runtime.DeepCopyJSON(live)
			if !edit(edited) || reflect.DeepEqual(edited["spec"], live["spec"]) {
				return live, nil
			}
			if err := a.validateUpdate(ctx, path, edited); err != nil {
				return nil, a.translateWriteError(ctx, ref, err)
			}
			validate = false
			return read(ctx)
		},
		write: func(ctx context.Context, app argocd.Object) (argocd.Object, error) {
			updated, err := a.write(ctx, http.MethodPut, path, selectWritableFields(app), false)
			return updated, a.translateWriteError(ctx, ref, err)
		},
	}, edit)
}

// dryRunLabel is an invalid label key. The API has no dry run, but an update with
// this label passes all of Argo CD's validation, and Kubernetes then rejects it.
const dryRunLabel = "tiphys validation only"

func (a applications) validateUpdate(ctx context.Context, path string, app argocd.Object) error {
	jsonobject.EnsureObject(app, "metadata", "labels")[dryRunLabel] = ""
	_, err := retry.Do(ctx, func(ctx context.Context) (argocd.Object, error) {
		return a.write(ctx, http.MethodPut, path, selectWritableFields(app), true)
	})
	if matchesAPIError(err, codes.InvalidArgument, dryRunLabel) || matchesAPIError(err, codes.Unknown, dryRunLabel) {
		return nil
	}
	return err
}

func (a applications) Delete(ctx context.Context, ref argocd.Ref, options argocd.DeleteOptions) error {
	path := buildAPIPath("applications", ref.Name)
	query := buildQuery(map[string]string{"appNamespace": ref.Namespace, "cascade": strconv.FormatBool(options.Cascade)})
	if options.Cascade && options.PropagationPolicy != "" {
		query.Set("propagationPolicy", options.PropagationPolicy)
	}
	var deleted argocd.Object
	err := deleteObject(ctx, ref, a.newReader(ref), func(ctx context.Context, live argocd.Object) error {
		deleted = live
		err := a.execute(ctx, request{method: http.MethodDelete, path: path, query: query})
		return a.translateWriteError(ctx, ref, markStaleProjectError(err))
	})
	if err != nil {
		return err
	}
	return a.TerminateRetries(ctx, deleted)
}

func (a applications) newReader(ref argocd.Ref) readFunc {
	return func(ctx context.Context) (argocd.Object, error) { return a.Get(ctx, ref) }
}

func (a applications) write(ctx context.Context, method, path string, app argocd.Object, validate bool) (argocd.Object, error) {
	written, err := a.send[argocd.Object](ctx, request{
		method: method, path: path, body: app, query: url.Values{"validate": {strconv.FormatBool(validate)}},
	})
	return written, markStaleProjectError(err)
}

// translateWriteError determines whether a 403 for an existing application means that it was deleted.
func (a applications) translateWriteError(ctx context.Context, ref argocd.Ref, err error) error {
	if hasCode(err, codes.PermissionDenied) {
		if _, readErr := a.read(ctx, ref); errors.Is(readErr, argocd.ErrNotFound) {
			return readErr
		}
	}
	return addMissingProjectAdvice(err)
}

func addMissingProjectAdvice(err error) error {
	if isMissingProjectError(err) {
		return fmt.Errorf("%w; Argo CD neither changes nor deletes an application whose project is missing: create the project first", err)
	}
	return err
}

// cacheLag is how long a server may take to see a project or cluster that was just written.
const cacheLag = 3 * time.Second

// markStaleProjectError marks for retry the errors that a stale cache of
// projects or clusters can cause.
func markStaleProjectError(err error) error {
	if isMissingProjectError(err) ||
		matchesAPIError(err, codes.InvalidArgument, "not permitted in project", "allowed destinations in project", "destination spec for") {
		return retry.MarkUncommitted(cacheLag, err)
	}
	return err
}

func isMissingProjectError(err error) bool {
	return matchesAPIError(err, codes.InvalidArgument, "or the project does not exist")
}
