package rest_test

import (
	"context"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tiphys-tf/tiphys/internal/acctest"
	"github.com/tiphys-tf/tiphys/internal/acctest/faults"
	"github.com/tiphys-tf/tiphys/internal/argocd"
	"github.com/tiphys-tf/tiphys/internal/argocd/rest"
)

func TestTransientErrors(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		fault  faults.Fault
		writes int
	}{
		"a lost request":           {faults.DropRequest, 2},
		"a lost response":          {faults.DropResponse, 1},
		"a rate limit":             {faults.RespondWithHTML(http.StatusTooManyRequests), 2},
		"a 502 page after a write": {faults.AfterCommit(faults.RespondWithHTML(http.StatusBadGateway)), 1},
		"a 404 page":               {faults.RespondWithHTML(http.StatusNotFound), 2},
		"an empty 200":             {faults.Respond(http.StatusOK, "application/json", ""), 2},
		"Kubernetes being unreachable": {faults.Respond(http.StatusInternalServerError, "application/json",
			`{"code":2,"message":"Get /apis/argoproj.io/v1alpha1/applications: connection refused"}`), 2},
		"Argo CD being unavailable": {faults.Respond(http.StatusServiceUnavailable, "application/json", `{"code":14,"message":"closing"}`), 2},
	} {
		runWithFixture(t, "each write happens once despite "+name, func(t *testing.T, f *fixture) {
			apps, ctx := f.Applications(), t.Context()
			for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodDelete} {
				f.proxy.Inject(faults.Rule{Method: method, FaultCount: 1, Fault: c.fault})
			}
			acctest.AssertEqual(t, argocd.GetName(f.must(apps.Create(ctx, f.buildApplication("default"), false))), f.name)
			acctest.AssertEqual(t, getStageLabel(f.must(apps.Update(ctx, f.ref, false, setStageLabel("two")))), "two")
			f.requireErrorIs(apps.Delete(ctx, f.ref, argocd.DeleteOptions{}), nil)
			if f.Kube.Exists(acctest.BuildArgoPath("applications", f.name)) {
				t.Error("the application still exists")
			}
			for _, method := range []string{http.MethodPost, http.MethodPut, http.MethodDelete} {
				f.assertRequestCount(c.writes, method, "")
			}
		})
	}
	runWithFixture(t, "a write is retried during a restart of the server", func(t *testing.T, f *fixture) {
		server := f.StartServer()
		f.reconnect(func(config *rest.Config) { config.URL.Host = server.Addr })
		f.must(f.Projects().Get(t.Context(), "default"))
		server.Kill()
		created := make(chan error)
		go func() { created <- getError(f.Projects().Create(t.Context(), f.buildProject())) }()
		server.Start()
		f.requireErrorIs(<-created, nil)
	})
	runWithFixture(t, "an interrupted creation still returns what it created", func(t *testing.T, f *fixture) {
		ctx, interrupt := context.WithCancel(t.Context())
		defer interrupt()
		f.proxy.Inject(faults.Rule{Method: http.MethodPost, Fault: faults.AfterCommit(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			interrupt()
			faults.DropRequest(w, r, next)
		})})
		acctest.AssertEqual(t, argocd.GetName(f.must(f.Projects().Create(ctx, f.buildProject()))), f.name)
	})
}

func TestPermanentErrors(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		fault    faults.Fault
		expected string
	}{
		"a 404 page":            {faults.RespondWithHTML(http.StatusNotFound), "grpc_web_root_path"},
		"another gateway's 404": {faults.Respond(http.StatusNotFound, "application/json", `{"code":5,"message":"Not Found"}`), "not a response of Argo CD"},
		"a 502 page":            {faults.RespondWithHTML(http.StatusBadGateway), "502 Bad Gateway"},
		"an empty 200":          {faults.Respond(http.StatusOK, "", ""), "no body"},
		"an empty JSON object":  {faults.Respond(http.StatusOK, "application/json", "{}"), "not a response of Argo CD"},
		"a proxy's 403":         {faults.RespondWithHTML(http.StatusForbidden), "headers"},
		"a gRPC-only ingress":   {faults.Respond(http.StatusUnsupportedMediaType, "application/grpc", ""), "only gRPC"},
	} {
		runWithFixture(t, name+" names the cause, and is not reported as not found", func(t *testing.T, f *fixture) {
			f.reconnect(func(config *rest.Config) { config.FirstContact = 200 * time.Millisecond })
			f.proxy.Inject(faults.Rule{Fault: c.fault})
			f.requireErrorContains(getError(f.Projects().Get(t.Context(), f.name)), c.expected, f.proxy.Addr)
			f.requireErrorContains(getError(f.Applications().Get(t.Context(), f.ref)), c.expected)
			f.requireErrorContains(getError(f.ApplicationSets().List(t.Context(), argocd.Filter{})), c.expected)
			f.requireErrorContains(f.ApplicationSets().Delete(t.Context(), f.ref), c.expected)
		})
	}
	runWithFixture(t, "a redirect is not followed", func(t *testing.T, f *fixture) {
		other := f.StartProxy(f.Argo.URL)
		f.proxy.Inject(faults.Rule{Fault: func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
			http.Redirect(w, r, other.URL+r.URL.Path, http.StatusTemporaryRedirect)
		}})
		f.requireErrorContains(getError(f.Projects().List(t.Context())), "redirect to "+other.URL)
		acctest.AssertEqual(t, other.CountRequests("", ""), "0")
	})
	runWithFixture(t, "an error that echoes the request contains no secret", func(t *testing.T, f *fixture) {
		f.reconnect(func(config *rest.Config) { config.Header = http.Header{"X-Gate": {"open-sesame"}} })
		f.proxy.Inject(faults.Rule{Fault: faults.Respond(http.StatusBadRequest, "application/json",
			`{"code":3,"message":"bad open-sesame `+f.ArgoToken+`"}`)})
		err := getError(f.Projects().List(t.Context()))
		f.requireErrorContains(err, "bad")
		if strings.Contains(err.Error(), "sesame") || strings.Contains(err.Error(), f.ArgoToken) {
			t.Errorf("leaked: %v", err)
		}
	})
}
