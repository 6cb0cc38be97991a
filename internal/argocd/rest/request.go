package rest

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"

	"github.com/tiphys-tf/tiphys/internal/argocd"
	"github.com/tiphys-tf/tiphys/internal/httptransport"
	"github.com/tiphys-tf/tiphys/internal/jsonobject"
	"github.com/tiphys-tf/tiphys/internal/retry"
)

// maxResponseSize exceeds argocd-server's own limit of 200 MB.
const maxResponseSize = 512 << 20

type request struct {
	method string
	path   string // from buildAPIPath
	query  url.Values
	body   any // sent as JSON
	// secrets are redacted in the server's error message, which may quote them.
	secrets []string
	// anonymous omits the token.
	anonymous bool
	// acceptGzip requests compression, which costs more than it saves on one object.
	acceptGzip bool
}

// buildAPIPath joins segments under /api/v1. The server unescapes some as a path and some as a query
// (bug21955WorkaroundInterceptor in server/server.go), so the escaping is valid for both.
func buildAPIPath(segments ...string) string {
	var path strings.Builder
	path.WriteString("/api/v1")
	for _, segment := range segments {
		path.WriteString("/" + strings.ReplaceAll(url.QueryEscape(segment), "+", "%20"))
	}
	return path.String()
}

func newGet(path string, query url.Values) request {
	return request{method: http.MethodGet, path: path, query: query}
}

// get reads path, and retries transient errors.
func (c *Client) get[T any](ctx context.Context, path string, query url.Values) (T, error) {
	return c.sendWithRetry[T](ctx, newGet(path, query))
}

// getItems reads a list, and retries transient errors.
func (c *Client) getItems[T any](ctx context.Context, path string, query url.Values) ([]T, error) {
	r := newGet(path, query)
	r.acceptGzip = !query.Has("name") && !query.Has("server") // Those filters select one object.
	response, err := c.sendWithRetry[listResponse[T]](ctx, r)
	return response.Items, err
}

// execute is send for a request whose response is not used.
func (c *Client) execute(ctx context.Context, r request) error {
	_, err := c.send[struct{}](ctx, r)
	return err
}

// executeWithRetry is sendWithRetry for a request whose response is not used.
func (c *Client) executeWithRetry(ctx context.Context, r request) error {
	_, err := c.sendWithRetry[struct{}](ctx, r)
	return err
}

// sendWithRetry sends r, which must be idempotent, and retries transient errors.
func (c *Client) sendWithRetry[T any](ctx context.Context, r request) (T, error) {
	return retry.Do(ctx, func(ctx context.Context) (T, error) { return c.send[T](ctx, r) })
}

// sendLocked is send under the lock lockKey. It marks a conflict for retry.
func (c *Client) sendLocked[T any](ctx context.Context, lockKey string, r request) (zero T, err error) {
	unlock, err := c.locks.Lock(ctx, lockKey)
	if err != nil {
		return zero, err
	}
	defer unlock()
	result, err := c.send[T](ctx, r)
	return result, markConflict(err)
}

// send sends r with the session's token, and repeats it only after renewing that token.
// An error from Argo CD is an *APIError, and a transient one is marked for package retry.
func (c *Client) send[T any](ctx context.Context, r request) (zero T, err error) {
	if r.anonymous {
		return c.attempt[T](ctx, r, "")
	}
	for {
		token, err := c.getToken(ctx)
		if err != nil {
			return zero, err
		}
		result, err := c.attemptAuthenticated[T](ctx, r, token)
		if !isSessionError(err) {
			if isAPIResponse(err) {
				c.session.isAccepted.Store(true)
			}
			return result, err
		}
		if err := c.renewToken(ctx, token, err); err != nil {
			return zero, err
		}
	}
}

// attempt sends r once with token, through the circuit breaker.
func (c *Client) attempt[T any](ctx context.Context, r request, token string) (result T, err error) {
	err = c.breaker.Do(ctx, func(ctx context.Context) (err error) {
		result, err = c.roundTrip[T](ctx, r, token)
		return err
	})
	return result, err
}

func (c *Client) roundTrip[T any](ctx context.Context, r request, token string) (zero T, err error) {
	req, err := c.newRequest(ctx, r, token)
	if err != nil {
		return zero, err
	}
	response, err := c.http.Do(req)
	if err != nil {
		return zero, c.translateNetworkError(ctx, err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return zero, c.parseErrorResponse(ctx, response, append(c.listSecrets(token), r.secrets...))
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxResponseSize+1))
	if err != nil {
		return zero, c.translateNetworkError(ctx, err)
	}
	if len(body) > maxResponseSize {
		return zero, fmt.Errorf("the response from %s is larger than %d MB", c.config.Label, maxResponseSize>>20)
	}
	result, isValid := decodeResponse[T](body)
	if !isValid {
		return zero, c.newUnexpectedResponseError(response, body)
	}
	return result, nil
}

func (c *Client) newRequest(ctx context.Context, r request, token string) (*http.Request, error) {
	var body io.Reader
	if r.body != nil {
		encoded, err := json.Marshal(r.body)
		if err != nil {
			return nil, fmt.Errorf("encoding the request: %w", err)
		}
		body = bytes.NewReader(encoded)
	}
	requestURL := strings.TrimSuffix(c.config.URL.String(), "/") + r.path
	if len(r.query) > 0 {
		requestURL += "?" + r.query.Encode()
	}
	req, err := http.NewRequestWithContext(ctx, r.method, requestURL, body)
	if err != nil {
		return nil, httptransport.StripURL(err)
	}
	maps.Copy(req.Header, c.config.Header)
	if host := req.Header.Get("Host"); host != "" {
		req.Host = host
	}
	if r.method != http.MethodGet {
		req.Header.Set("Content-Type", "application/json") // Required even without a body (enforceContentTypes in server/server.go).
	}
	if !r.acceptGzip {
		req.Header.Set("Accept-Encoding", "identity")
	}
	switch {
	case token == "":
	case req.Header.Get("Authorization") == "":
		req.Header.Set("Authorization", "Bearer "+token)
	default: // The Authorization header is for a gateway (getToken in server/server.go).
		req.Header.Set("Grpc-Metadata-Token", token)
	}
	return req, nil
}

// decodeResponse parses body. isValid is false if Argo CD would not have sent it.
func decodeResponse[T any](body []byte) (result T, isValid bool) {
	if !bytes.HasPrefix(bytes.TrimSpace(body), []byte("{")) || jsonobject.Unmarshal(body, &result) != nil {
		return result, false
	}
	switch response := any(&result).(type) {
	case *argocd.Object:
		return result, len(*response) > 0
	case interface{ isValid() bool }:
		return result, response.isValid()
	}
	return result, true
}

// listResponse has metadata even without items, which distinguishes it from a proxy's "{}".
type listResponse[T any] struct {
	Metadata *struct{} `json:"metadata"`
	Items    []T       `json:"items"`
}

func (l *listResponse[T]) isValid() bool { return l.Metadata != nil || l.Items != nil }

// buildObjectPath is buildAPIPath for a Kubernetes object. It rejects a name that
// would address another endpoint regardless of escaping. The first request for
// a name must use it, which for a write is the preceding read.
func buildObjectPath(collection, name string) (string, error) {
	if strings.Trim(name, ".") == "" || strings.ContainsAny(name, "/%") {
		return "", fmt.Errorf("%q is not a valid name", name)
	}
	return buildAPIPath(collection, name), nil
}

// buildQuery omits the parameters whose value is empty.
func buildQuery(parameters map[string]string) url.Values {
	query := url.Values{}
	for name, value := range parameters {
		if value != "" {
			query.Set(name, value)
		}
	}
	return query
}

func buildFilterQuery(filter argocd.Filter, namespaceParameter string) url.Values {
	query := buildQuery(map[string]string{"selector": filter.Selector, namespaceParameter: filter.Namespace})
	query["projects"] = filter.Projects
	return query
}
