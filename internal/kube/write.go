package kube

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"time"
	"unicode/utf8"

	"github.com/tiphys-tf/tiphys/internal/jsonobject"
	"github.com/tiphys-tf/tiphys/internal/retry"
)

const (
	jsonType  = "application/json"
	mergeType = "application/merge-patch+json"
	applyType = "application/apply-patch+yaml"
)

// CommitCheck reports whether live, which is nil if it does not exist, is the
// result of a write whose response was lost. Such a write is not sent again.
type CommitCheck func(live Object, serverTime time.Time) bool

// WriteOptions configures a write.
type WriteOptions struct {
	// FieldManager is required by Apply; elsewhere it defaults to the user agent.
	FieldManager string
	DryRun       bool
	// Force makes Apply take over fields that other managers own.
	Force bool
	// Strict rejects unknown and duplicate fields instead of dropping them.
	Strict bool
	// IsCommitted is nil for an idempotent write.
	IsCommitted CommitCheck
}

// NewStrictWriteOptions makes a field that the cluster lacks an error. The server
// would otherwise drop it, which causes a permanent diff.
func NewStrictWriteOptions(fieldManager string) WriteOptions {
	return WriteOptions{FieldManager: fieldManager, Strict: true}
}

func (o WriteOptions) buildQuery() url.Values {
	query := url.Values{}
	setIfNotEmpty(query, "fieldManager", o.FieldManager)
	if o.DryRun {
		query.Set("dryRun", "All")
	}
	if o.Force {
		query.Set("force", "true")
	}
	if o.Strict {
		query.Set("fieldValidation", "Strict")
	}
	return query
}

// Create posts object, with apiVersion and kind set from resource.
func (c *Client) Create(ctx context.Context, resource Resource, object Object, options WriteOptions) (Object, error) {
	return c.write(ctx, resource.GetRef(object), http.MethodPost, jsonType, resource.withTypeMeta(object), options)
}

// Update replaces the object. A stale resourceVersion gives ErrConflict.
func (c *Client) Update(ctx context.Context, resource Resource, object Object, options WriteOptions) (Object, error) {
	object = resource.withTypeMeta(object)
	options.IsCommitted = func(live Object, _ time.Time) bool {
		return live != nil && bytes.Equal(encodeContent(live), encodeContent(object))
	}
	return c.write(ctx, resource.GetRef(object), http.MethodPut, jsonType, object, options)
}

// Patch sends a JSON merge patch, which is idempotent. A patch with a stale
// resourceVersion gives ErrConflict, also after its own response was lost.
func (c *Client) Patch(ctx context.Context, ref Ref, patch Object, options WriteOptions) (Object, error) {
	return c.write(ctx, ref, http.MethodPatch, mergeType, patch, options)
}

// Apply is server-side apply, which is idempotent. It creates a missing
// object, unless metadata.uid is set.
func (c *Client) Apply(ctx context.Context, resource Resource, object Object, options WriteOptions) (Object, error) {
	return c.write(ctx, resource.GetRef(object), http.MethodPatch, applyType, resource.withTypeMeta(object), options)
}

// DeleteOptions configures a deletion.
type DeleteOptions struct {
	// Propagation is Background, Foreground or Orphan. When empty, the object's
	// finalizers decide, and then the default of its kind.
	Propagation   string        `json:"propagationPolicy,omitempty"`
	Preconditions Preconditions `json:"preconditions,omitzero"`
}

// Preconditions make a deletion fail with ErrConflict unless the object matches
// each one that is not empty.
type Preconditions struct {
	UID             string `json:"uid,omitempty"`
	ResourceVersion string `json:"resourceVersion,omitempty"`
}

// Delete requests the deletion of an object. The result is the object or a Status.
func (c *Client) Delete(ctx context.Context, ref Ref, options DeleteOptions, isCommitted CommitCheck) (Object, error) {
	return c.write(ctx, ref, http.MethodDelete, jsonType, options, WriteOptions{IsCommitted: isCommitted})
}

func (c *Client) write[T Object | DeleteOptions](ctx context.Context, ref Ref, method, contentType string, body T, options WriteOptions) (Object, error) {
	r := request{method: method, query: options.buildQuery(), contentType: contentType}
	var err error
	if r.path, err = ref.buildPath(); err != nil {
		return nil, err
	}
	if method == http.MethodPost {
		r.path = path.Dir(r.path)
	}
	if r.body, err = json.Marshal(body); err != nil {
		return nil, fmt.Errorf("encoding %s: %w", ref, err)
	}
	if contentType == applyType {
		r.body = escapeForYAML(r.body)
	}
	result, err := retry.Write(ctx, func(ctx context.Context) (Object, error) {
		response, err := c.requestObject(ctx, r)
		return response.object, err
	}, func(ctx context.Context) (Object, bool, error) {
		if options.IsCommitted == nil || options.DryRun {
			return nil, false, nil
		}
		live, err := c.getOnce(ctx, ref)
		if err != nil && !errors.Is(err, ErrNotFound) {
			return nil, false, err
		}
		return live.object, options.IsCommitted(live.object, live.serverTime), nil
	})
	sent, _ := any(body).(Object)
	return result, redactStatus(c.translateNotFound(ctx, ref.Resource, err), ref.Resource, sent)
}

// withTypeMeta returns a shallow copy of object with the resource's apiVersion and kind.
func (r Resource) withTypeMeta(object Object) Object {
	copied := jsonobject.Clone(object)
	copied["apiVersion"], copied["kind"] = r.APIVersion, r.Kind
	return copied
}

// escapeForYAML escapes the characters that JSON allows in a string but YAML
// rejects or folds, because the server parses the body of an apply as YAML.
// encoding/json has already escaped those below U+0020, U+2028 and U+2029.
// See https://yaml.org/spec/1.1/#id868524.
func escapeForYAML(body []byte) []byte {
	needsEscape := func(r rune) bool { return r >= 0x7f && r <= 0x9f || r == 0xfeff || r == 0xfffe || r == 0xffff }
	var escaped []byte
	for index := bytes.IndexFunc(body, needsEscape); index >= 0; index = bytes.IndexFunc(body, needsEscape) {
		r, size := utf8.DecodeRune(body[index:])
		escaped = fmt.Appendf(escaped, `%s\u%04x`, body[:index], r)
		body = body[index+size:]
	}
	return append(escaped, body...)
}

// encodeContent returns the JSON of object without the fields that the server maintains.
func encodeContent(object Object) []byte {
	content := jsonobject.OmitKeys(object, "status")
	content["metadata"] = jsonobject.OmitKeys(jsonobject.GetObject(object, "metadata"), "resourceVersion", "generation", "managedFields")
	encoded, _ := json.Marshal(content) // object has been encoded or decoded before.
	return encoded
}

// LockObject serializes this client's read-modify-write cycles on one object,
// which would otherwise conflict with each other.
func (c *Client) LockObject(ctx context.Context, ref Ref) (unlock func(), err error) {
	return c.objectLocks.Lock(ctx, ref.String())
}
