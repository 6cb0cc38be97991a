package openapi_test

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/tiphys-tf/tiphys/internal/kube"
	"github.com/tiphys-tf/tiphys/internal/kube/openapi"
)

func TestWaitForSchemaReturnsTheLastSchemaIfTheContextEndsDuringARequest(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var requestCount atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if requestCount.Add(1) > 1 {
			cancel()
			<-r.Context().Done()
			return
		}
		_, _ = io.WriteString(w, `{"components": {"schemas": {"Example": {
			"x-kubernetes-group-version-kind": [{"group": "example.com", "version": "v1", "kind": "Example"}]}}}}`)
	}))
	defer server.Close()
	client, err := kube.New(kube.Config{Host: server.URL})
	if err != nil {
		t.Fatal(err)
	}
	resource := kube.Resource{APIVersion: "example.com/v1", Kind: "Example"}
	schema, err := openapi.NewCache(client).WaitForSchema(ctx, resource, func(*openapi.Schema) bool { return false })
	if schema == nil || err != nil || requestCount.Load() != 2 {
		t.Errorf("got the schema %v and the error %v after %d requests, expected a schema after 2", schema, err, requestCount.Load())
	}
}
