package kube

import (
	"context"
	"encoding/json/jsontext"
	"io"
	"strconv"

	"k8s.io/apimachinery/pkg/fields"

	"github.com/tiphys-tf/tiphys/internal/jsonobject"
)

// WatchStream is an open watch of one object.
type WatchStream struct {
	io.Closer
	decoder *jsontext.Decoder
}

// Watch opens a watch of the changes after resourceVersion, without retries. If
// resourceVersion is "", the first event is the current object, if it exists.
func (c *Client) Watch(ctx context.Context, ref Ref, resourceVersion string) (*WatchStream, error) {
	r, err := buildListRequest(ref.Resource, ListOptions{
		Namespace: ref.Namespace, FieldSelector: fields.OneTermEqualSelector("metadata.name", ref.Name).String(),
	})
	if err != nil {
		return nil, err
	}
	r.query.Set("watch", "true")
	// The server must end an idle watch before the client's idle timeout does.
	r.query.Set("timeoutSeconds", strconv.Itoa(int(c.timeouts.readIdle.Seconds())))
	setIfNotEmpty(r.query, "resourceVersion", resourceVersion)
	response, err := c.openResponse(ctx, r) //nolint:bodyclose // WatchStream.Close closes it.
	if err != nil {
		return nil, err
	}
	return &WatchStream{Closer: response.Body, decoder: jsontext.NewDecoder(response.Body)}, nil
}

// Next returns the next version of the object, or nil for a deletion. An expired
// resourceVersion gives a *StatusError with the code 410.
func (s *WatchStream) Next() (Object, error) {
	var event struct {
		Type   string `json:"type"`
		Object Object `json:"object"`
	}
	err := jsonobject.UnmarshalDecode(s.decoder, &event)
	switch {
	case err != nil, event.Type == "DELETED":
		return nil, err
	case event.Type == "ADDED", event.Type == "MODIFIED":
		return event.Object, nil
	}
	return nil, &StatusError{Code: int32(jsonobject.Get[int64](event.Object, "code"))} //nolint:gosec // An HTTP status code.
}
