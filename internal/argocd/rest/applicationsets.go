package rest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc/codes"

	"github.com/tiphys-tf/tiphys/internal/argocd"
	"github.com/tiphys-tf/tiphys/internal/jsonobject"
	"github.com/tiphys-tf/tiphys/internal/retry"
)

type applicationSets struct{ *Client }

// ApplicationSets implements argocd.Backend.
func (c *Client) ApplicationSets() argocd.ApplicationSets { return applicationSets{c} }

// Get can read only the server's cache (getAppSetEnforceRBAC in
// server/applicationset/applicationset.go), and requires it to have reached ref.ResourceVersion.
func (s applicationSets) Get(ctx context.Context, ref argocd.Ref) (argocd.Object, error) {
	path, err := buildObjectPath("applicationsets", ref.Name)
	if err != nil {
		return nil, err
	}
	return retry.Do(ctx, func(ctx context.Context) (argocd.Object, error) {
		applicationSet, err := s.get[argocd.Object](ctx, path, buildApplicationSetQuery(ref))
		isOutdated := err == nil && isOlder(getResourceVersion(applicationSet), ref.ResourceVersion)
		if isUnproved := hasCode(err, codes.NotFound) && ref.ResourceVersion != ""; !isOutdated && !isUnproved {
			return applicationSet, translateNotFound(err)
		}
		// Unlike a 404, a list has the resourceVersion of the cache that served it.
		list, err := s.get[argocd.Object](ctx, buildAPIPath("applicationsets"), buildApplicationSetQuery(ref))
		if err != nil {
			return nil, err
		}
		if err := s.checkCacheVersion(ctx, getResourceVersion(list), ref.ResourceVersion); err != nil {
			return nil, err
		}
		if listed, err := s.findListed(ctx, jsonobject.GetObjects(list, "items"), ref); listed != nil || err != nil {
			return listed, err
		}
		// A list also omits what RBAC hides, which a single read reports.
		if _, err := s.get[argocd.Object](ctx, path, buildApplicationSetQuery(ref)); err != nil {
			return nil, translateNotFound(err)
		}
		return nil, newStaleCacheError()
	})
}

var errRecreated = errors.New("the ApplicationSet was deleted by another client during the update, and the update created it again: " +
	"remove it from the configuration if the deletion was intended")

// readCurrent is Get with proof that the result is current. It posts the cached object without upsert:
// the server compares that with the object in Kubernetes, and returns the latter if they are equal
// (Create in server/applicationset/applicationset.go).
func (s applicationSets) readCurrent(ctx context.Context, ref argocd.Ref) (argocd.Object, error) {
	start, creationID := time.Now(), argocd.NewCreationID()
	return retry.Do(ctx, func(ctx context.Context) (argocd.Object, error) {
		cached, err := s.Get(ctx, ref)
		if err != nil {
			return nil, err
		}
		current, err := s.postExisting(ctx, cached, creationID, nil)
		switch {
		case matchesAPIError(err, codes.InvalidArgument, specDiffersMessage):
			if mayStoreEmptyCollections(cached) && time.Since(start) > cacheLag {
				return cached, nil
			}
			return nil, fmt.Errorf("%w; if it is current, the ApplicationSet's spec has an empty list or map that its API cannot represent: remove that with kubectl", newStaleCacheError())
		case err != nil && isAPIResponse(err) && !retry.IsTransient(err), matchesAPIError(err, codes.Internal, existenceCheckMessage):
			// The server rejects every POST of this object, as when its project is
			// missing, but may delete or move it.
			return cached, nil
		}
		return current, err
	})
}

func (s applicationSets) post(ctx context.Context, applicationSet argocd.Object, query url.Values) (argocd.Object, error) {
	return s.send[argocd.Object](ctx, request{method: http.MethodPost, path: buildAPIPath("applicationsets"), query: query, body: applicationSet})
}

// postExisting posts live, and returns errRecreated if that created it again after a deletion.
// It does not undo the create, which could cascade to applications that should remain.
func (s applicationSets) postExisting(ctx context.Context, live argocd.Object, creationID string, query url.Values) (argocd.Object, error) {
	written, err := s.post(ctx, argocd.MarkCreation(selectWritableFields(live), creationID), query)
	if err == nil && !argocd.GetRef(live).Identifies(written) && argocd.IsCreatedBy(written, creationID) {
		return written, errRecreated
	}
	return written, err
}

func (s applicationSets) List(ctx context.Context, filter argocd.Filter) ([]argocd.Object, error) {
	return s.getItems[argocd.Object](ctx, buildAPIPath("applicationsets"), buildFilterQuery(filter, "appsetNamespace"))
}

func (s applicationSets) Create(ctx context.Context, applicationSet argocd.Object) (argocd.Object, error) {
	return createObject(ctx, applicationSet, func(ctx context.Context, applicationSet argocd.Object) (argocd.Object, error) {
		return s.post(ctx, applicationSet, nil)
	}, func(readCtx context.Context) (argocd.Object, error) {
		// A 404 from the cache does not prove absence. A retry would find the object in Kubernetes, but there
		// is no retry after an interrupt.
		live, err := s.Get(readCtx, argocd.GetRef(applicationSet))
		if errors.Is(err, argocd.ErrNotFound) && ctx.Err() != nil {
			return nil, ctx.Err()
		}
		return live, err
	})
}

// Update is an upsert, the only update that the API has for ApplicationSets.
func (s applicationSets) Update(ctx context.Context, ref argocd.Ref, edit argocd.Edit) (argocd.Object, error) {
	return s.updateUnconditionally(ctx, ref, unconditionalUpdate{
		collection: "applicationsets", streamQuery: buildQuery(map[string]string{"name": ref.Name, "appSetNamespace": ref.Namespace}),
		read: func(ctx context.Context) (argocd.Object, error) { return s.readCurrent(ctx, ref) },
		write: func(ctx context.Context, applicationSet argocd.Object) (argocd.Object, error) {
			return s.postExisting(ctx, applicationSet, argocd.NewCreationID(), url.Values{"upsert": {"true"}})
		},
	}, edit)
}

func (s applicationSets) Delete(ctx context.Context, ref argocd.Ref) error {
	deletion := request{method: http.MethodDelete, path: buildAPIPath("applicationsets", ref.Name), query: buildApplicationSetQuery(ref)}
	err := deleteObject(ctx, ref,
		func(ctx context.Context) (argocd.Object, error) { return s.readCurrent(ctx, ref) },
		func(ctx context.Context, _ argocd.Object) error { return s.execute(ctx, deletion) })
	if errors.Is(err, errRecreated) {
		return argocd.IgnoreNotFound(translateNotFound(s.executeWithRetry(ctx, deletion)))
	}
	return err
}

func (s applicationSets) Generate(ctx context.Context, applicationSet argocd.Object) ([]argocd.Object, error) {
	response, err := s.sendWithRetry[struct {
		Applications []argocd.Object `json:"applications"`
	}](ctx, request{
		method: http.MethodPost, path: buildAPIPath("applicationsets", "generate"), acceptGzip: true,
		body: argocd.Object{"applicationSet": selectWritableFields(applicationSet)},
	})
	if err != nil {
		return nil, fmt.Errorf("generating the applications of the ApplicationSet: %w", err)
	}
	return response.Applications, nil
}

func buildApplicationSetQuery(ref argocd.Ref) url.Values {
	return buildQuery(map[string]string{"appsetNamespace": ref.Namespace})
}

// mayStoreEmptyCollections reports evidence that another client stored [] or {} in the spec.
// argocd-server's gRPC encoding converts those to nil, so its responses omit them, and no request
// compares equal to the stored object (Create in server/applicationset/applicationset.go).
func mayStoreEmptyCollections(applicationSet argocd.Object) bool {
	var lastApplied argocd.Object
	// Without a valid annotation, lastApplied stays empty.
	_ = jsonobject.Unmarshal([]byte(jsonobject.GetString(applicationSet, "metadata", "annotations", argocd.LastAppliedAnnotation)), &lastApplied)
	spec := jsonobject.GetObject(applicationSet, "spec")
	return slices.ContainsFunc(jsonobject.GetObjects(applicationSet, "metadata", "managedFields"), func(entry argocd.Object) bool {
		// The server's field manager is the name of its executable.
		owned, manager := jsonobject.GetObject(entry, "fieldsV1", "f:spec"), jsonobject.GetString(entry, "manager")
		return owned != nil && manager != "argocd-server" && manager != "argocd" &&
			(ownsOmittedField(owned, spec) || containsValue(spec, isListWithoutElements) || containsValue(lastApplied["spec"], isEmptyCollection))
	})
}

// ownsOmittedField reports whether the FieldsV1 tree owned contains a field that object lacks.
func ownsOmittedField(owned, object argocd.Object) bool {
	for key := range owned {
		name, isField := strings.CutPrefix(key, "f:")
		if isField && (object[name] == nil || ownsOmittedField(jsonobject.GetObject(owned, key), jsonobject.GetObject(object, name))) {
			return true
		}
	}
	return false
}

func isListWithoutElements(value any) bool {
	generator, _ := value.(argocd.Object)
	return generator["list"] != nil && len(jsonobject.Get[[]any](generator, "list", "elements")) == 0
}

func isEmptyCollection(value any) bool {
	children, isCollection := listChildren(value)
	return isCollection && len(children) == 0
}

// containsValue reports whether value, or any value below it, matches.
func containsValue(value any, matches func(any) bool) bool {
	children, _ := listChildren(value)
	return matches(value) || slices.ContainsFunc(children, func(child any) bool { return containsValue(child, matches) })
}

func listChildren(value any) (children []any, isCollection bool) {
	if object, isObject := value.(argocd.Object); isObject {
		return slices.Collect(maps.Values(object)), true
	}
	children, isCollection = value.([]any)
	return children, isCollection
}
