package acctest

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"testing"
)

// API calls a JSON server directly. A request body is YAML or JSON text, or any value
// that json.Marshal accepts. To call as another user, copy it and change Token.
type API struct {
	URL, Token string

	t      testing.TB
	client *http.Client
}

// SendRequest returns the status code and the response body, even of an error response.
func (a API) SendRequest(method, path string, body any) (int, Object) {
	a.t.Helper()
	var payload []byte
	if body != nil {
		payload = mustEncodeJSON(a.t, body)
	}
	// Not the test's context: cleanups call this after it has ended.
	request, err := http.NewRequestWithContext(context.Background(), method, a.URL+path, bytes.NewReader(payload))
	must(a.t, err)
	request.Header.Set("Authorization", "Bearer "+a.Token)
	request.Header.Set("Content-Type", "application/json")
	if method == http.MethodPatch {
		request.Header.Set("Content-Type", "application/merge-patch+json")
	}
	response, err := a.client.Do(request)
	must(a.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	must(a.t, err)
	var responseBody Object
	if json.Unmarshal(text, &responseBody) != nil {
		responseBody = Object{"message": string(text)}
	}
	return response.StatusCode, responseBody
}

// Do returns the response body, and fails the test unless the status is 2xx.
func (a API) Do(method, path string, body any) Object {
	a.t.Helper()
	status, responseBody := a.SendRequest(method, path, body)
	if status >= http.StatusMultipleChoices {
		a.t.Fatalf("%s %s: %d %s", method, path, status, responseBody.GetString("message"))
	}
	return responseBody
}

// Get reads an object that must exist.
func (a API) Get(path string) Object { a.t.Helper(); return a.Do(http.MethodGet, path, nil) }

// Create posts an object to a collection.
func (a API) Create(path string, body any) Object {
	a.t.Helper()
	return a.Do(http.MethodPost, path, body)
}

// Patch applies a JSON merge patch.
func (a API) Patch(path string, body any) Object {
	a.t.Helper()
	return a.Do(http.MethodPatch, path, body)
}

// Find returns an object, or nil for a 404. Any other response fails the test.
func (a API) Find(path string) Object {
	a.t.Helper()
	status, response := a.SendRequest(http.MethodGet, path, nil)
	if status == http.StatusNotFound {
		return nil
	}
	if status != http.StatusOK {
		a.t.Fatalf("GET %s: %d %s", path, status, response.GetString("message"))
	}
	return response
}

// FindWithUID is [API.Find] for a Kubernetes object, with a copy of its UID under "uid".
func (a API) FindWithUID(path string) Object {
	a.t.Helper()
	object := a.Find(path)
	if object != nil {
		object["uid"] = object.GetString("metadata", "uid")
	}
	return object
}

// Exists reports whether [API.Find] finds the object.
func (a API) Exists(path string) bool { a.t.Helper(); return a.Find(path) != nil }

// Delete requests an object's deletion and does not wait. A 404 is not an error.
func (a API) Delete(path string) {
	a.t.Helper()
	status, responseBody := a.SendRequest(http.MethodDelete, path, nil)
	if status >= http.StatusMultipleChoices && status != http.StatusNotFound {
		a.t.Fatalf("DELETE %s: %d %s", path, status, responseBody.GetString("message"))
	}
}
