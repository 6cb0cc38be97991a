package kube

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tiphys-tf/tiphys/internal/jsonobject"
	"github.com/tiphys-tf/tiphys/internal/retry"
)

// CRDPublishTimeout is how long a new or changed CRD may take to reach discovery and OpenAPI.
const CRDPublishTimeout = 10 * time.Second

// DiscoverResource discovers a kind. Hits are cached; a miss sends a new request, so
// a new CRD is found. A kind that is not served gives a *KindError, which never
// matches ErrNotFound: see ResolveStoredKind. Any other error means that discovery failed.
func (c *Client) DiscoverResource(ctx context.Context, apiVersion, kind string) (Resource, error) {
	return retry.Do(ctx, func(ctx context.Context) (Resource, error) { return c.findKind(ctx, apiVersion, kind, true) })
}

func (c *Client) findKind(ctx context.Context, apiVersion, kind string, useCache bool) (Resource, error) {
	kinds, err := c.discoverKinds(ctx, apiVersion, kind, useCache)
	if resource, ok := kinds[kind]; ok || err != nil {
		return resource, err
	}
	versions, err := c.discoverVersions(ctx, apiVersion)
	if err != nil {
		return Resource{}, err
	}
	unserved := &KindError{APIVersion: apiVersion, Kind: kind}
	for _, version := range versions {
		// versions includes apiVersion if its CRD has just been created.
		kinds, err := c.discoverKinds(ctx, version, kind, false)
		resource, ok := kinds[kind]
		unserved.groupHasKinds = unserved.groupHasKinds || len(kinds) > 0
		switch {
		case err != nil:
			return Resource{}, err
		case kinds == nil: // While a CRD is created or deleted, its version is listed but returns 404.
			notFound := &ResponseError{Code: http.StatusNotFound, Path: BuildVersionPath(version)}
			return Resource{}, retry.MarkRetryable(CRDPublishTimeout, fmt.Errorf("discovering %s: %w", version, notFound))
		case ok && version == apiVersion:
			return resource, nil
		case ok && unserved.ServedAs == nil:
			unserved.ServedAs = &resource
		}
	}
	return Resource{}, unserved
}

// discoverKinds returns the resources of apiVersion by kind, or nil after a 404. It uses the
// cache if useCache is set and the cache contains kind, and otherwise a request that starts after this call.
func (c *Client) discoverKinds(ctx context.Context, apiVersion, kind string, useCache bool) (map[string]Resource, error) {
	isUsable := func(kinds map[string]Resource) bool { return useCache && kinds[kind] != Resource{} }
	return c.kindsByVersion.GetIf(ctx, apiVersion, isUsable, func(ctx context.Context) (map[string]Resource, error) {
		var list metav1.APIResourceList
		err := c.getDiscoveryDocument(ctx, BuildVersionPath(apiVersion), "APIResourceList", &list, &list.TypeMeta)
		if GetStatusCode(err) == http.StatusNotFound {
			return nil, nil
		}
		if err != nil {
			return nil, fmt.Errorf("discovering %s: %w", apiVersion, err)
		}
		kinds := map[string]Resource{}
		for _, r := range list.APIResources {
			if isSubresource := strings.Contains(r.Name, "/"); !isSubresource {
				kinds[r.Kind] = Resource{APIVersion: apiVersion, Kind: r.Kind, Plural: r.Name, Namespaced: r.Namespaced}
			}
		}
		return kinds, nil
	})
}

// discoverVersions returns every served version of apiVersion's group, the preferred
// one first. A valid response proves that an earlier 404 was not a proxy's.
func (c *Client) discoverVersions(ctx context.Context, apiVersion string) ([]string, error) {
	name, _, hasGroup := strings.Cut(apiVersion, "/")
	if !hasGroup {
		return []string{"v1"}, nil
	}
	var list metav1.APIGroupList
	if err := c.getDiscoveryDocument(ctx, "/apis", "APIGroupList", &list, &list.TypeMeta); err != nil {
		return nil, fmt.Errorf("discovering API groups: %w", err)
	}
	var versions []string
	for _, group := range list.Groups {
		if group.Name == name {
			for _, version := range group.Versions {
				versions = append(versions, version.GroupVersion)
			}
		}
	}
	return versions, nil
}

// getDiscoveryDocument decodes the document at path into out, and checks its kind. meta is the TypeMeta of out.
func (c *Client) getDiscoveryDocument[T any](ctx context.Context, path, kind string, out *T, meta *metav1.TypeMeta) error {
	body, err := c.GetRaw(ctx, path)
	if err != nil {
		return err
	}
	if jsonobject.Unmarshal(body, out) != nil || meta.Kind != kind {
		return &ResponseError{Code: http.StatusOK, Path: path}
	}
	return nil
}
