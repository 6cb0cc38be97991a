package engine_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-log/tflogtest"

	"github.com/tiphys-tf/tiphys/internal/engine"
	"github.com/tiphys-tf/tiphys/internal/httptransport"
	"github.com/tiphys-tf/tiphys/internal/retry"
	"github.com/tiphys-tf/tiphys/internal/schema"
)

// newRequestHook returns a hook that posts to path on a server with handler, and retries a 503.
func newRequestHook(t *testing.T, path string, handler http.HandlerFunc) func(context.Context) error {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	client := httptransport.NewClient(server.Client().Transport)
	breaker := httptransport.NewBreaker(httptransport.BreakerConfig{
		Timeouts: httptransport.DefaultTimeouts(),
		Classify: func(err error) httptransport.Outcome {
			if err != nil {
				return httptransport.Unavailable
			}
			return httptransport.Available
		},
	})
	send := func(ctx context.Context) error {
		request, _ := http.NewRequestWithContext(ctx, http.MethodPost, server.URL+path, strings.NewReader("canary-request"))
		request.Header.Set("Authorization", "canary-header")
		response, err := client.Do(request)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		if response.StatusCode == http.StatusServiceUnavailable {
			body, _ := io.ReadAll(response.Body)
			return errors.New(string(body))
		}
		return nil
	}
	return func(ctx context.Context) error {
		_, err := retry.Do(ctx, func(ctx context.Context) (struct{}, error) { return struct{}{}, breaker.Do(ctx, send) })
		return err
	}
}

// It is not parallel, because it replaces the default logger.
func TestDebugLogShowsRequestsRetriesAndReplacementsWithoutSecrets(t *testing.T) {
	defer slog.SetDefault(slog.Default())
	engine.ForwardLogs()
	requestCount := 0
	path := "/canary-token/canary-password/" + url.PathEscape("https://ci:canary/?url@example.com/a.git?key=canary-nested") + "?name=canary-query"
	provider := (&fakeServer{after: newRequestHook(t, path, func(w http.ResponseWriter, _ *http.Request) {
		if requestCount++; requestCount == 1 {
			http.Error(w, "canary-response", http.StatusServiceUnavailable)
		}
	})}).newProvider()
	resource := provider.Resources[0]
	resource.Fields = resource.Fields.ReplaceField("password", (*schema.Field).ForceNew)
	server := configureServer(t, provider, newObject("token", "canary-token"))

	var output bytes.Buffer
	ctx := tflogtest.RootLogger(t.Context(), &output)
	prior, config := encodeValue(t, resource.Fields, schema.MapValue(nil)), encodeValue(t, resource.Fields, newObject("password", "canary-password"))
	planned, _ := server.PlanResourceChange(ctx, &tfprotov6.PlanResourceChangeRequest{TypeName: "thing", PriorState: prior, Config: config})
	applied, _ := server.ApplyResourceChange(ctx, &tfprotov6.ApplyResourceChangeRequest{TypeName: "thing", PlannedState: config, Config: config})
	requireError(t, joinErrors(append(planned.Diagnostics, applied.Diagnostics...)), "")

	const request = `HTTP request","@module":"provider","duration":"[^"]+s","method":"POST","path":"/\(sensitive\)/\(sensitive\)/example.com/a.git\?name","status":"%d"`
	expected := []string{
		`Replacement planned.*"attribute":"password"`, fmt.Sprintf(request, 503), `detected an outage`,
		`Retrying.*"attempt":"1","delay"`, fmt.Sprintf(request, 200), `Circuit breaker closed`,
	}
	if !regexp.MustCompile(strings.Join(expected, `.*\n.*`)).Match(output.Bytes()) || strings.Contains(output.String(), "canary") {
		t.Errorf("expected no canary and the lines %q, got:\n%s", expected, &output)
	}
}

func TestDebugLogFollowsTheLogLevel(t *testing.T) {
	for _, c := range []struct {
		level, providerLevel string
		expected             bool
	}{
		{"", "", false},
		{"info", "", false},
		{"debug", "", true},
		{"JSON", "", true},
		{"", "TRACE", true},
		{"DEBUG", "OFF", false},
	} {
		t.Setenv("TF_LOG", c.level)
		t.Setenv("TF_LOG_PROVIDER", c.providerLevel)
		if got := engine.IsDebugLogEnabled(); got != c.expected {
			t.Errorf("TF_LOG=%q TF_LOG_PROVIDER=%q: got %t", c.level, c.providerLevel, got)
		}
	}
}

func TestWarningHeadersAreShownOnceAndMasked(t *testing.T) {
	t.Parallel()
	provider := (&fakeServer{after: newRequestHook(t, "/", func(w http.ResponseWriter, _ *http.Request) {
		w.Header()["Warning"] = []string{`299 - "v1 is deprecated", 299 - "hunter2 is weak"`, `299 - "v1 is deprecated"`, `110 - "stale"`, `malformed`}
	})}).newProvider()
	server := configureServer(t, provider, schema.MapValue(nil))
	config := encodeValue(t, provider.Resources[0].Fields, newObject("password", "hunter2"))
	var got []string
	for range 2 {
		resp, _ := server.ApplyResourceChange(t.Context(), &tfprotov6.ApplyResourceChangeRequest{TypeName: "thing", PlannedState: config, Config: config})
		for _, diagnostic := range resp.Diagnostics {
			got = append(got, diagnostic.Severity.String()+" "+diagnostic.Summary)
		}
	}
	if diff := cmp.Diff([]string{"WARNING The API server warns: v1 is deprecated", "WARNING The API server warns: (sensitive) is weak"}, got); diff != "" {
		t.Error(diff)
	}
}
