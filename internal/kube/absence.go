package kube

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/tiphys-tf/tiphys/internal/jsonobject"
	"github.com/tiphys-tf/tiphys/internal/retry"
)

// KindError reports a kind that discovery does not list in an API version.
// That alone does not prove that its objects were deleted, so it matches
// ErrNotFound only after the kind's CustomResourceDefinition was found absent.
type KindError struct {
	APIVersion string
	Kind       string
	// ServedAs is the same kind in the version that the server prefers, or nil.
	ServedAs *Resource

	// groupHasKinds is set when the API group serves other kinds.
	groupHasKinds  bool
	isProvedAbsent bool
	// unprovedReason is the reason why objects of the kind may still exist.
	unprovedReason string
}

func (e *KindError) Error() string {
	switch {
	case e.ServedAs != nil:
		return fmt.Sprintf("the cluster does not serve %s as %s: use %s", e.Kind, e.APIVersion, e.ServedAs.APIVersion)
	case e.unprovedReason != "":
		return fmt.Sprintf("the cluster does not serve the kind %s in %s, but its objects may still exist: %s; "+
			"if the object is known to be deleted, remove it with \"state rm\"", e.Kind, e.APIVersion, e.unprovedReason)
	}
	return fmt.Sprintf("the cluster does not serve the kind %s in %s: check apiVersion and kind, and that its CustomResourceDefinition is installed", e.Kind, e.APIVersion)
}

// Is reports whether all objects of the kind are proved to be deleted.
func (e *KindError) Is(target error) bool { return target == ErrNotFound && e.isProvedAbsent }

// ResolveStoredKind discovers the kind of an object that is in state. It falls
// back to another version that serves the kind. When none does, the error is a
// *KindError, which matches ErrNotFound only if the kind's
// CustomResourceDefinition is proved not to exist.
func (c *Client) ResolveStoredKind(ctx context.Context, apiVersion, kind string) (Resource, error) {
	resource, err := c.discoverOrProveAbsent(ctx, apiVersion, kind, true)
	if unserved, ok := errors.AsType[*KindError](err); ok && unserved.ServedAs != nil {
		return *unserved.ServedAs, nil
	}
	return resource, err
}

// translateNotFound converts a 404 that names no object to a *KindError, if discovery confirms it.
func (c *Client) translateNotFound(ctx context.Context, resource Resource, err error) error {
	if GetStatusCode(err) != http.StatusNotFound || errors.Is(err, ErrNotFound) {
		return err
	}
	if _, discoveryErr := c.discoverOrProveAbsent(ctx, resource.APIVersion, resource.Kind, false); isErrorType[*KindError](discoveryErr) {
		return discoveryErr
	}
	return err
}

func (c *Client) discoverOrProveAbsent(ctx context.Context, apiVersion, kind string, useCache bool) (Resource, error) {
	return retry.Do(ctx, func(ctx context.Context) (Resource, error) {
		resource, err := c.findKind(ctx, apiVersion, kind, useCache)
		if unserved, ok := errors.AsType[*KindError](err); ok && unserved.ServedAs == nil {
			err = c.proveKindAbsent(ctx, unserved)
		}
		return resource, err
	})
}

// proveKindAbsent completes unserved from the cluster's CustomResourceDefinitions.
// The API server deletes a kind's objects with its definition, and keeps them
// when a version or a built-in API is only disabled.
func (c *Client) proveKindAbsent(ctx context.Context, unserved *KindError) error {
	const notCustomReason = "it is a built-in or aggregated kind, so enable its API or change apiVersion"
	group, _, hasGroup := strings.Cut(unserved.APIVersion, "/")
	if !hasGroup || !strings.Contains(group, ".") { // A definition's group must contain a dot.
		unserved.unprovedReason = notCustomReason
		return unserved
	}
	definitions, err := c.definitionsByGroup.GetFresh(ctx, group, func(ctx context.Context) ([]Object, error) {
		return c.listDefinitions(ctx, group)
	})
	if errors.Is(err, ErrForbidden) {
		unserved.unprovedReason = fmt.Sprintf("grant list and get on customresourcedefinitions, so that the deletion of the kind can be confirmed (%v)", err)
		return unserved
	}
	if err != nil {
		return fmt.Errorf("reading the CustomResourceDefinition of %s: %w", unserved.Kind, err)
	}
	for _, definition := range definitions {
		if jsonobject.GetString(definition, "spec", "names", "kind") != unserved.Kind {
			continue
		}
		name := jsonobject.GetString(definition, "metadata", "name")
		if slices.ContainsFunc(jsonobject.GetObjects(definition, "spec", "versions"), func(version Object) bool { return version["served"] == true }) {
			unserved.unprovedReason = fmt.Sprintf("the CustomResourceDefinition %s is not established, so check its conditions", name)
			return retry.MarkRetryable(CRDPublishTimeout, unserved)
		}
		unserved.unprovedReason = fmt.Sprintf("set served: true on a version of the CustomResourceDefinition %s", name)
		return unserved
	}
	if len(definitions) == 0 && unserved.groupHasKinds {
		unserved.unprovedReason = notCustomReason
		return retry.MarkRetryable(CRDPublishTimeout, unserved) // Discovery may still list kinds whose definitions were just deleted.
	}
	unserved.isProvedAbsent = true
	return unserved
}

// listDefinitions returns the CustomResourceDefinitions of group. It lists
// metadata first, because the schemas of all groups can take hundreds of megabytes.
func (c *Client) listDefinitions(ctx context.Context, group string) ([]Object, error) {
	resource := Resource{APIVersion: "apiextensions.k8s.io/v1", Kind: "CustomResourceDefinition", Plural: "customresourcedefinitions"}
	items, err := c.listPages(ctx, resource, ListOptions{MetadataOnly: true})
	if err != nil {
		return nil, err
	}
	var definitions []Object
	for _, item := range items {
		ref := resource.GetRef(item)
		if _, suffix, _ := strings.Cut(ref.Name, "."); suffix != group {
			continue
		}
		response, err := c.getWithRetry(ctx, ref)
		if errors.Is(err, ErrNotFound) {
			continue
		}
		if err != nil {
			return nil, err
		}
		definitions = append(definitions, response.object)
	}
	return definitions, nil
}
