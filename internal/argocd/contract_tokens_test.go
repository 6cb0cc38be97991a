package argocd_test

import (
	"net/http"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tiphys-tf/tiphys/internal/acctest"
	"github.com/tiphys-tf/tiphys/internal/argocd"
)

func (f fixture) createRole() argocd.TokenOwner {
	f.createProject(`roles: [{name: ci}, {name: other}]`)
	return argocd.TokenOwner{Project: f.name, Role: "ci"}
}

func (f fixture) createAccount(capabilities string) argocd.TokenOwner {
	f.lab.Kube.Patch(acctest.BuildPath("v1", "configmaps", "argocd", "argocd-cm"), `data: {accounts.`+f.name+`: `+capabilities+`}`)
	acctest.WaitUntil(f.t, "the server knows the account", func() bool { return f.lab.Argo.Exists("/api/v1/account/" + f.name) })
	return argocd.TokenOwner{Account: f.name}
}

func (f fixture) issueToken(owner argocd.TokenOwner) argocd.Token {
	f.t.Helper()
	token, err := f.Tokens().Issue(f.t.Context(), owner, time.Hour)
	requireNoError(f.t, err)
	return token
}

// waitForStatus waits until argocd-server responds with the status expected to a request with token.
func (f fixture) waitForStatus(token argocd.Token, expected int) {
	f.t.Helper()
	bearer := f.lab.Argo
	bearer.Token = token.JWT
	acctest.WaitUntil(f.t, "the server responds to the token with "+http.StatusText(expected), func() bool {
		status, _ := bearer.SendRequest(http.MethodGet, "/api/v1/account/can-i/projects/get/none", nil)
		return status == expected
	})
}

// waitForTokenCount waits until argocd-server lists the expected number of tokens for owner.
func (f fixture) waitForTokenCount(owner argocd.TokenOwner, expected int) {
	f.t.Helper()
	acctest.WaitUntil(f.t, "the owner has the expected number of tokens", func() bool {
		if owner.IsRole() {
			return len(f.lab.Argo.Get("/api/v1/projects/"+owner.Project).GetList("status", "jwtTokensByRole", owner.Role, "items")) == expected
		}
		return len(f.lab.Argo.Get("/api/v1/account/"+owner.Account).GetList("tokens")) == expected
	})
}

func TestTokenContract(t *testing.T) {
	t.Parallel()
	for kind, tc := range map[string]struct {
		owner      func(fixture) argocd.TokenOwner
		tokenCount int
	}{
		"role":    {fixture.createRole, 20},
		"account": {func(f fixture) argocd.TokenOwner { return f.createAccount("apiKey") }, 5}, // Each write blocks the server briefly.
	} {
		runOnBothBackends(t, kind+": the server accepts a token until it is revoked", func(t *testing.T, f fixture) {
			owner := tc.owner(f)
			token := f.issueToken(owner)
			record, err := f.Tokens().Get(t.Context(), owner, token.ID)
			requireNoError(t, err)
			if token.Owner != owner || token.ExpiresAt-token.IssuedAt != 3600 || record.ExpiresAt-record.IssuedAt != 3600 {
				t.Errorf("got %v with %+v, listed as %+v", token.Owner, token.TokenRecord, record)
			}
			f.waitForStatus(token, http.StatusOK)

			requireNoError(t, f.Tokens().Revoke(t.Context(), owner, token.ID))
			f.waitForStatus(token, http.StatusUnauthorized)
			requireErrorIs(t, getError(f.Tokens().Get(t.Context(), owner, token.ID)), argocd.ErrNotFound)
		})

		runOnBothBackends(t, kind+": lost responses neither duplicate a token nor revoke another", func(t *testing.T, f fixture) {
			owner := tc.owner(f)
			f.dropNextWriteResponse()
			kept := f.issueToken(owner)
			f.waitForTokenCount(owner, 1)
			revoked := f.issueToken(owner)
			f.dropNextWriteResponse()
			requireNoError(t, f.Tokens().Revoke(t.Context(), owner, revoked.ID))
			requireNoError(t, f.Tokens().Revoke(t.Context(), owner, revoked.ID))
			f.waitForTokenCount(owner, 1)
			requireNoError(t, getError(f.Tokens().Get(t.Context(), owner, kept.ID)))
			f.waitForStatus(kept, http.StatusOK)
		})

		runOnBothBackends(t, kind+": many are issued and revoked at once", func(t *testing.T, f fixture) {
			owner := tc.owner(f)
			tokens := make([]argocd.Token, tc.tokenCount)
			var issuing, revoking errgroup.Group
			for i := range tokens {
				issuing.Go(func() (err error) {
					tokens[i], err = f.Tokens().Issue(t.Context(), owner, 0)
					return err
				})
			}
			requireNoError(t, issuing.Wait())
			f.waitForTokenCount(owner, tc.tokenCount)
			kept := f.issueToken(owner)
			f.proxy.Reset()
			for _, token := range tokens {
				revoking.Go(func() error { return f.Tokens().Revoke(t.Context(), owner, token.ID) })
			}
			requireNoError(t, revoking.Wait())
			f.waitForTokenCount(owner, 1)
			f.waitForStatus(kept, http.StatusOK)
			if requests := f.proxy.CountRequests("", ""); owner.IsRole() && requests >= tc.tokenCount {
				t.Errorf("revoking %d tokens of one role took %d requests", tc.tokenCount, requests)
			}
		})
	}

	runOnBothBackends(t, "a revoked token stops working although its role has another of the same second", func(t *testing.T, f fixture) {
		owner := f.createRole()
		revoked, kept := f.issueToken(owner), f.issueToken(owner)
		for revoked.IssuedAt != kept.IssuedAt {
			revoked, kept = kept, f.issueToken(owner)
		}
		f.waitForStatus(revoked, http.StatusOK)
		requireNoError(t, f.Tokens().Revoke(t.Context(), owner, revoked.ID))
		f.waitForStatus(revoked, http.StatusUnauthorized)
		f.waitForStatus(kept, http.StatusOK)
		requireNoError(t, f.Tokens().Revoke(t.Context(), owner, kept.ID))
		f.waitForStatus(kept, http.StatusUnauthorized)
	})

	runOnBothBackends(t, "an owner that does not exist has no tokens", func(t *testing.T, f fixture) {
		f.createRole()
		for _, owner := range []argocd.TokenOwner{{Project: f.name, Role: "missing"}, {Project: f.name + "-missing", Role: "ci"}, {Account: f.name}} {
			requireErrorIs(t, getError(f.Tokens().Get(t.Context(), owner, "id")), argocd.ErrNotFound)
			requireNoError(t, f.Tokens().Revoke(t.Context(), owner, "id"))
			if _, err := f.Tokens().Issue(t.Context(), owner, 0); err == nil {
				t.Errorf("%s got a token", owner)
			}
		}
	})

	runOnBothBackends(t, "an account needs the capability", func(t *testing.T, f fixture) {
		requireErrorMatches(t, getError(f.Tokens().Issue(t.Context(), f.createAccount("login"), 0)), "apiKey capability")
	})

	runOnBothBackends(t, "a project update keeps tokens, unless their role is removed", func(t *testing.T, f fixture) {
		owner := f.createRole()
		token := f.issueToken(owner)
		f.issueToken(argocd.TokenOwner{Project: f.name, Role: "other"})
		roles := []any{argocd.Object{"name": "new"}, argocd.Object{"name": "ci"}}
		requireNoError(t, getError(f.Projects().Update(t.Context(), f.name, setField(roles, "spec", "roles"))))
		live := f.getLive("appprojects")
		acctest.AssertEqual(t, []any{live.Get("spec", "roles", 1, "jwtTokens", 0, "id"), live.Get("status", "jwtTokensByRole", "other")}, `["`+token.ID+`", null]`)
		f.waitForStatus(token, http.StatusOK)
	})
}

func TestTokensAreSharedBetweenBackends(t *testing.T) {
	t.Parallel()
	restFixture, coreFixture := newRESTFixture(t), newCoreFixture(t)
	for _, owner := range []argocd.TokenOwner{restFixture.createRole(), restFixture.createAccount("apiKey")} {
		served := restFixture.issueToken(owner)
		signed := coreFixture.issueToken(owner)
		restFixture.waitForTokenCount(owner, 2)
		requireNoError(t, getError(coreFixture.Tokens().Get(t.Context(), owner, served.ID)))
		requireNoError(t, getError(restFixture.Tokens().Get(t.Context(), owner, signed.ID)))
		requireNoError(t, restFixture.Tokens().Revoke(t.Context(), owner, signed.ID))
		requireNoError(t, coreFixture.Tokens().Revoke(t.Context(), owner, served.ID))
		restFixture.waitForTokenCount(owner, 0)
	}
}
