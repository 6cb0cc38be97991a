package argocd

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tiphys-tf/tiphys/internal/acctest"
	"github.com/tiphys-tf/tiphys/internal/acctest/faults"
	"github.com/tiphys-tf/tiphys/internal/engine/enginetest"
	"github.com/tiphys-tf/tiphys/internal/schema"
)

// tokenFixture is one kind of token on one backend, with its own project or account.
type tokenFixture struct {
	*enginetest.Driver
	t     *testing.T
	lab   *acctest.Lab
	proxy *faults.Proxy
	kind  tokenKind
	// name is that of the project or the account, and ownerHCL the HCL that names it.
	name, ownerHCL string
}

func runOnTokenKinds(t *testing.T, behavior string, test func(t *testing.T, f tokenFixture)) {
	for _, kind := range []tokenKind{newProjectTokenKind(), newAccountTokenKind()} {
		for _, backend := range []string{"api", "core"} {
			t.Run(behavior+"/"+kind.name+"/"+backend, func(t *testing.T) {
				t.Parallel()
				test(t, newTokenFixture(t, kind, backend))
			})
		}
	}
}

func newTokenFixture(t *testing.T, kind tokenKind, backend string) tokenFixture {
	base := newFixture(t, backend == "core")
	lab := base.Lab
	f := tokenFixture{t: t, lab: lab, kind: kind, name: acctest.GenerateName("owner")}
	f.Driver, f.proxy = base.connectThroughProxy()
	if f.isProjectToken() {
		f.ownerHCL = fmt.Sprintf("project = %q\nrole = \"ci\"\n", f.name)
		lab.Argo.Create("/api/v1/projects", `project: {metadata: {name: `+f.name+`}, spec: {roles: [{name: ci}]}}`)
		return f
	}
	f.ownerHCL = fmt.Sprintf("account = %q\n", f.name)
	lab.Kube.Patch(acctest.BuildPath("v1", "configmaps", "argocd", "argocd-cm"), `data: {accounts.`+f.name+`: apiKey}`)
	acctest.WaitUntil(t, "the server knows the account", func() bool { return lab.Argo.Exists("/api/v1/account/" + f.name) })
	return f
}

func (f tokenFixture) isProjectToken() bool { return f.kind.name == newProjectTokenKind().name }

func (f tokenFixture) createToken(extra string) *enginetest.Resource {
	f.t.Helper()
	r := f.NewResource(f.kind.name)
	r.MustApply(f.ownerHCL + extra)
	return r
}

// waitForTokenIDs waits until the server lists exactly these tokens for the owner.
func (f tokenFixture) waitForTokenIDs(ids ...string) {
	f.t.Helper()
	acctest.WaitUntil(f.t, fmt.Sprint("the owner has the tokens ", ids), func() bool {
		var listed []any
		if f.isProjectToken() {
			listed = f.lab.Argo.Get("/api/v1/projects/"+f.name).GetList("spec", "roles", 0, "jwtTokens")
		} else {
			listed = f.lab.Argo.Get("/api/v1/account/" + f.name).GetList("tokens")
		}
		all := fmt.Sprint(listed)
		return len(listed) == len(ids) && !slices.ContainsFunc(ids, func(id string) bool { return !strings.Contains(all, id) })
	})
}

// waitForAcceptance waits until the server does, or does not, accept a token.
func (f tokenFixture) waitForAcceptance(jwt string, expected bool) {
	f.t.Helper()
	bearer := f.lab.Argo
	bearer.Token = jwt
	acctest.WaitUntil(f.t, fmt.Sprint("the server's acceptance of the token is ", expected), func() bool {
		status, _ := bearer.SendRequest(http.MethodGet, "/api/v1/account/can-i/projects/get/none", nil)
		return (status == http.StatusOK) == expected
	})
}

// rejectWritesAfter forwards the first allowed successful writes, and rejects all later ones with 403.
func (f tokenFixture) rejectWritesAfter(allowed int32) {
	var writes atomic.Int32
	f.proxy.Reset()
	f.proxy.Inject(faults.Rule{Fault: func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		switch {
		case r.Method == http.MethodGet:
			next.ServeHTTP(w, r)
		case writes.Load() >= allowed:
			faults.Respond(http.StatusForbidden, "application/json", `{"code": 7, "message": "permission denied"}`)(w, r, next)
		default:
			response := httptest.NewRecorder()
			if next.ServeHTTP(response, r); response.Code == http.StatusOK { // A conflict with another test does not count.
				writes.Add(1)
			}
			copyResponse(w, response)
		}
	}})
}

func copyResponse(w http.ResponseWriter, response *httptest.ResponseRecorder) {
	maps.Copy(w.Header(), response.Header())
	w.WriteHeader(response.Code)
	_, _ = response.Body.WriteTo(w)
}

func TestTokenResources(t *testing.T) {
	t.Parallel()

	runOnTokenKinds(t, "a new lifetime renews in place, a new schedule does not", func(t *testing.T, f tokenFixture) {
		r := f.createToken(`expires_in = "1h"`)
		first := r.Attr("jwt")
		r.MustApply(f.ownerHCL + "expires_in = \"60m\"\nrenew_before = \"10m\"")
		if r.Attr("jwt") != first {
			t.Error("the token was renewed early")
		}
		if plan := r.RequireNonEmptyPlan(f.ownerHCL+`expires_in = "2h"`, "jwt"); plan.Replace {
			t.Error("a replacement would revoke the old token first")
		}
		r.MustApply(f.ownerHCL + `expires_in = "2h"`)
		f.waitForAcceptance(r.Attr("jwt"), true)
		f.waitForAcceptance(first, false)
		r.MustDestroy()
		f.waitForTokenIDs()
	})

	runOnTokenKinds(t, "a renewal that fails leaves a working token and no orphan", func(t *testing.T, f tokenFixture) {
		r := f.createToken("")
		old, renewed := r.Attr("id"), f.ownerHCL+`expires_in = "2h"`
		f.rejectWritesAfter(0)
		r.RequireError(renewed, "(?i)denied|forbidden")
		acctest.AssertEqual(t, r.Attr("id"), `"`+old+`"`)
		f.waitForTokenIDs(old)

		f.rejectWritesAfter(1)
		r.RequireError(renewed, old+" is not revoked yet")
		current := r.Attr("id")
		f.waitForTokenIDs(old, current)

		f.proxy.Reset()
		r.MustApply(renewed)
		f.waitForTokenIDs(current)
	})

	runOnTokenKinds(t, "an import is kept, and a revoked token is issued again", func(t *testing.T, f tokenFixture) {
		const lifetime = `expires_in = "1h"`
		r := f.createToken(lifetime)
		id := f.name + ":" + r.Attr("id")
		if f.isProjectToken() {
			id = f.name + ":ci:" + r.Attr("id")
		}
		byID, byIdentity := f.NewResource(f.kind.name), f.NewResource(f.kind.name)
		byID.MustImport(id)
		byID.RequireEmptyPlan(f.ownerHCL)
		requireNoError(t, byIdentity.ImportIdentity(r.Identity))
		byIdentity.MustApply(f.ownerHCL + lifetime)
		f.waitForTokenIDs(r.Attr("id"))

		byID.MustDestroy()
		f.waitForTokenIDs()
		r.MustApply(f.ownerHCL + lifetime)
		f.waitForAcceptance(r.Attr("jwt"), true)
	})

	runOnTokenKinds(t, "a token that another key signed is renewed", func(t *testing.T, f tokenFixture) {
		r := f.createToken("")
		invalidated := r.Attr("id")
		requireNoError(t, r.LoadState(0, []byte(strings.Replace(string(r.EncodeState()), r.Attr("jwt"), resignToken(t, r.Attr("jwt"), []byte("an earlier key")), 1))))
		r.RequireNonEmptyPlan(f.ownerHCL, "jwt")
		r.MustApply(f.ownerHCL)
		f.waitForAcceptance(r.Attr("jwt"), true)
		if f.waitForTokenIDs(r.Attr("id")); r.Attr("id") == invalidated {
			t.Error("the token was not renewed")
		}
	})

	runOnTokenKinds(t, "a token whose creation is unconfirmed is in state", func(t *testing.T, f tokenFixture) {
		f.proxy.Inject(faults.Rule{Fault: func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			response := httptest.NewRecorder()
			if next.ServeHTTP(response, r); r.Method == http.MethodGet || response.Code != http.StatusOK {
				copyResponse(w, response)
				return
			}
			f.proxy.Reset()
			f.proxy.Inject(faults.Rule{Fault: faults.Respond(http.StatusForbidden, "application/json", `{"code": 7, "message": "permission denied"}`)})
			faults.DropRequest(w, r, next)
		}})
		r := f.NewResource(f.kind.name)
		if err := r.Apply(f.ownerHCL); err == nil || !r.Exists() {
			t.Fatalf("in state: %t, with the error %v", r.Exists(), err)
		}
		f.waitForTokenIDs(r.Attr("id"))
		f.proxy.Reset()
		r.MustDestroy()
		f.waitForTokenIDs()
	})

	runOnTokenKinds(t, "an ephemeral token is revoked after the run unless it is kept", func(t *testing.T, f tokenFixture) {
		checkEphemeral := func(extra string, isKept bool) {
			result, closeToken, err := f.OpenEphemeral(f.kind.name, f.ownerHCL+extra)
			requireNoError(t, err)
			token := enginetest.Flatten(result)
			if schema.StringValue(token["expires_at"]).AsInt() == 0 {
				t.Error("the token would never expire after a killed run")
			}
			f.waitForAcceptance(token["jwt"], true)
			requireNoError(t, closeToken())
			if f.waitForAcceptance(token["jwt"], isKept); isKept {
				f.waitForTokenIDs(token["id"])
			}
		}
		checkEphemeral("", false)
		checkEphemeral("keep = true\nexpires_in = \"1h\"", true)
	})
}

func TestAccountTokenIsRenewedAfterAPasswordChange(t *testing.T) {
	t.Parallel()
	for _, backend := range []string{"api", "core"} {
		f := newTokenFixture(t, newAccountTokenKind(), backend)
		r := f.createToken("")
		changedAt := time.Unix(schema.StringValue(r.Attr("issued_at")).AsInt()+1, 0)
		f.lab.Kube.Patch(acctest.BuildPath("v1", "secrets", "argocd", "argocd-secret"),
			map[string]any{"stringData": map[string]string{"accounts." + f.name + ".passwordMtime": changedAt.Format(time.RFC3339)}})
		f.waitForAcceptance(r.Attr("jwt"), false)
		time.Sleep(time.Until(changedAt))
		r.MustApply(f.ownerHCL)
		f.waitForAcceptance(r.Attr("jwt"), true)
	}
}

func TestRevocationFailsIfTheTokenWouldStayValid(t *testing.T) {
	t.Parallel()
	f := newTokenFixture(t, newProjectTokenKind(), "api")
	r := f.createToken("")
	f.lab.Kube.Patch(acctest.BuildArgoPath("appprojects", f.name), fmt.Sprintf(
		`spec: {roles: [{name: ci, jwtTokens: [{id: %q, iat: %[2]s}, {id: sibling, iat: %[2]s}]}]}`, r.Attr("id"), r.Attr("issued_at")))
	f.proxy.Inject(faults.Rule{Method: http.MethodPut, Fault: faults.Respond(http.StatusForbidden, "application/json", `{"code": 7, "message": "permission denied"}`)})
	if err := r.Destroy(); !strings.Contains(fmt.Sprint(err), "same issue time") || !r.Exists() {
		t.Errorf("in state: %t, with the error %v", r.Exists(), err)
	}
	jwt := r.Attr("jwt")
	f.proxy.Reset()
	r.MustDestroy()
	f.waitForAcceptance(jwt, false)
}

func TestTokenWithoutAnAccountStaysWithTheOneThatIssuedIt(t *testing.T) {
	t.Parallel()
	f := newTokenFixture(t, newAccountTokenKind(), "core")
	accountDriver := enginetest.New(t, Provider(), buildAPIBlock(f.lab.ArgoAddr, f.createToken("").Attr("jwt")))
	acctest.WaitUntil(t, "the server lists the first token", func() bool { return len(f.lab.Argo.Get("/api/v1/account/"+f.name).GetList("tokens")) == 1 })
	r := accountDriver.NewResource(f.kind.name)
	r.MustApply("")
	jwt := r.Attr("jwt")

	r = r.WithDriver(f.Driver)
	r.RequireEmptyPlan("")
	r.MustDestroy()
	f.waitForAcceptance(jwt, false)
}

func TestTokenStateOfThePeerIsKept(t *testing.T) {
	t.Parallel()
	runOnTokenKinds(t, "no reissue", func(t *testing.T, f tokenFixture) {
		created := f.createToken("")
		rest := `"account": %q, "expires_at": null, "expires_in": null, "renew_after": "", "renew_before": null`
		if f.isProjectToken() {
			rest = `"project": %q, "role": "ci", "description": null, "expires_at": "0", "expires_in": null, "renew_after": null, "renew_before": null`
		}
		r := f.NewResource(f.kind.name)
		state := fmt.Appendf(nil, `{"id": %q, "jwt": %q, "issued_at": %q, `+rest+`}`, created.Attr("id"), created.Attr("jwt"), created.Attr("issued_at"), f.name)
		requireNoError(t, r.LoadState(0, state))
		r.RequireEmptyPlan(f.ownerHCL)
		acctest.AssertEqual(t, r.Attr("expires_at"), fmt.Sprintf("%q", created.Attr("expires_at")))
	})
}

func TestTokenArgumentsAreChecked(t *testing.T) {
	t.Parallel()
	const role = "project = \"shop\"\nrole = \"ci\"\n"
	driver := enginetest.New(t, Provider(), "")
	for body, pattern := range map[string]string{
		role + `expires_in = "500ms"`:                       "at least one second",
		role + `expires_in = "30d"`:                         "must be a duration",
		role + `renew_before = "1h"`:                        "requires expires_in",
		role + "expires_in = \"1h\"\nrenew_before = \"2h\"": "cannot be greater",
		"project = \"\"\nrole = \"\"":                       "must not be empty",
	} {
		driver.NewResource("argocd_project_token").RequireError(body, pattern)
	}
	if _, _, err := driver.OpenEphemeral("argocd_project_token", role+"keep = true"); !strings.Contains(fmt.Sprint(err), "must be set for a token that is kept") {
		t.Errorf("keeping a token with no expiry gave %v", err)
	}
	if err := driver.NewResource("argocd_project_token").Import("shop:ci"); !strings.Contains(fmt.Sprint(err), "project:role:id") {
		t.Errorf("a short import ID gave %v", err)
	}
}

func TestIsRenewalDue(t *testing.T) {
	type attributes = map[string]string
	for _, tc := range []struct {
		name          string
		prior, config attributes
		now           int64
		expected      bool
	}{
		{"never, with no schedule", nil, nil, 1e9, false},
		{"not at the age of renew_after", nil, attributes{"renew_after": "1m"}, 1060, false},
		{"past that age", nil, attributes{"renew_after": "1m"}, 1061, true},
		{"at once with a renew_after of zero", nil, attributes{"renew_after": "0s"}, 1001, true},
		{"on expiry", attributes{"expires_at": "1100"}, nil, 1100, true},
		{"not with renew_before left", attributes{"expires_at": "1100"}, attributes{"renew_before": "1m"}, 1040, false},
		{"with less left", attributes{"expires_at": "1100"}, attributes{"renew_before": "1m"}, 1041, true},
		{"when its lifetime is removed", attributes{"expires_at": "1100", "expires_in": "100s"}, nil, 1000, true},
		{"on a new description", nil, attributes{"description": "new"}, 1000, true},
		{"not for describing an import", attributes{"jwt": "", "expires_at": "1100"}, attributes{"description": "new", "expires_in": "100s"}, 1000, false},
	} {
		t.Run(tc.name, func(t *testing.T) {
			prior := attributes{"issued_at": "1000", "jwt": "signed"}
			maps.Copy(prior, tc.prior)
			if actual := isRenewalDue(schema.StringMapValue(prior), schema.StringMapValue(tc.config), time.Unix(tc.now, 0)); actual != tc.expected {
				t.Errorf("due = %t, expected %t", actual, tc.expected)
			}
		})
	}
}
