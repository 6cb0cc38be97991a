package kube

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/tiphys-tf/tiphys/internal/jsonobject"
	"github.com/tiphys-tf/tiphys/internal/retry"
)

const (
	pageSize = 500
	// maxListRestarts bounds the lists that start again after their continue token expired.
	maxListRestarts    = 3
	acceptMetadataList = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json"
)

// Get reads an object. The error matches ErrNotFound only when the API server
// says that the object, or its kind's CustomResourceDefinition, does not exist.
func (c *Client) Get(ctx context.Context, ref Ref) (Object, error) {
	object, _, err := c.GetWithServerTime(ctx, ref)
	return object, err
}

// GetWithServerTime is Get that also returns the time of the response on the server's clock.
func (c *Client) GetWithServerTime(ctx context.Context, ref Ref) (Object, time.Time, error) {
	response, err := c.getWithRetry(ctx, ref)
	return response.object, response.serverTime, c.translateNotFound(ctx, ref.Resource, err)
}

func (c *Client) getWithRetry(ctx context.Context, ref Ref) (bufferedResponse, error) {
	return retry.Do(ctx, func(ctx context.Context) (bufferedResponse, error) { return c.getOnce(ctx, ref) })
}

func (c *Client) getOnce(ctx context.Context, ref Ref) (bufferedResponse, error) {
	path, err := ref.buildPath()
	if err != nil {
		return bufferedResponse{}, err
	}
	return c.requestObject(ctx, request{method: http.MethodGet, path: path})
}

// requestObject sends r once, and decodes the object in the response.
func (c *Client) requestObject(ctx context.Context, r request) (bufferedResponse, error) {
	response, err := c.sendWithBreakers(ctx, r)
	if err != nil {
		return bufferedResponse{}, err
	}
	var object Object
	// The parser's message is dropped, because it may quote the body.
	if jsonobject.Unmarshal(response.body, &object) != nil || jsonobject.GetString(object, "kind") == "" || jsonobject.GetObject(object, "metadata") == nil {
		return response, c.newMalformedResponseError(r.path)
	}
	response.object = object
	return response, nil
}

// ListOptions filters and limits a list.
type ListOptions struct {
	// Namespace is empty for all namespaces.
	Namespace     string
	LabelSelector string
	FieldSelector string
	// Limit is the maximum number of objects; 0 means all of them.
	Limit int
	// MetadataOnly lets the server omit everything but each object's metadata.
	MetadataOnly bool
	// MaxBytes, unless 0, fails the list as soon as its JSON exceeds this size.
	MaxBytes int
}

// MaxResultBytes is the ListOptions.MaxBytes for a list that is returned to the
// CLI in one message, which the plugin protocol limits to 256 MiB.
const MaxResultBytes = 200 << 20

// List reads a consistent list, page by page. Each item has apiVersion and kind.
func (c *Client) List(ctx context.Context, resource Resource, options ListOptions) ([]Object, error) {
	for restartCount := 0; ; restartCount++ {
		objects, err := c.listPages(ctx, resource, options)
		// After a 410, the remaining pages of the snapshot no longer exist.
		if GetStatusCode(err) != http.StatusGone || restartCount == maxListRestarts {
			return objects, c.translateNotFound(ctx, resource, err)
		}
	}
}

func (c *Client) listPages(ctx context.Context, resource Resource, options ListOptions) ([]Object, error) {
	r, err := buildListRequest(resource, options)
	if err != nil {
		return nil, err
	}
	var objects []Object
	for byteCount := 0; ; {
		size := pageSize
		if options.Limit > 0 {
			size = min(size, options.Limit-len(objects))
		}
		r.query.Set("limit", strconv.Itoa(size))
		if options.MaxBytes > 0 {
			r.maxBytes = max(1, options.MaxBytes-byteCount)
		}
		page, err := retry.Do(ctx, func(ctx context.Context) (bufferedResponse, error) { return c.getPage(ctx, r) })
		if errors.Is(err, errResponseTooLarge) && options.MaxBytes > 0 {
			return nil, fmt.Errorf("the selected %s exceed the limit of %d MiB for one result: narrow namespace, label_selector or field_selector, or set limit",
				resource.Plural, options.MaxBytes>>20)
		}
		if err != nil {
			return nil, err
		}
		byteCount += len(page.body)
		for _, item := range jsonobject.GetObjects(page.object, "items") {
			item["apiVersion"], item["kind"] = resource.APIVersion, resource.Kind
			objects = append(objects, item)
		}
		if options.Limit > 0 && len(objects) >= options.Limit {
			return objects[:options.Limit], nil
		}
		continueToken := jsonobject.GetString(page.object, "metadata", "continue")
		if continueToken == "" {
			return objects, nil
		}
		r.query.Set("continue", continueToken)
	}
}

func buildListRequest(resource Resource, options ListOptions) (request, error) {
	path, err := resource.buildCollectionPath(options.Namespace)
	r := request{method: http.MethodGet, path: path, query: url.Values{}}
	setIfNotEmpty(r.query, "labelSelector", options.LabelSelector)
	setIfNotEmpty(r.query, "fieldSelector", options.FieldSelector)
	if options.MetadataOnly {
		r.accept = acceptMetadataList
	}
	return r, err
}

// getPage requests one page of a list, without retries.
func (c *Client) getPage(ctx context.Context, r request) (bufferedResponse, error) {
	page, err := c.requestObject(ctx, r)
	if _, hasItems := page.object["items"]; err == nil && !hasItems && !strings.HasSuffix(jsonobject.GetString(page.object, "kind"), "List") {
		err = c.newMalformedResponseError(r.path)
	}
	return page, err
}

func setIfNotEmpty(query url.Values, name, value string) {
	if value != "" {
		query.Set(name, value)
	}
}
