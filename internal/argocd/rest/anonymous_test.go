package rest_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/tiphys-tf/tiphys/internal/acctest"
	"github.com/tiphys-tf/tiphys/internal/acctest/faults"
	"github.com/tiphys-tf/tiphys/internal/argocd"
	"github.com/tiphys-tf/tiphys/internal/argocd/rest"
)

// allowAnonymousAccess makes the proxy serve a request without the lab's token
// as an account that has no permissions, as users.anonymous.enabled would. The
// setting itself is global, so it would affect other tests. It returns the
// function that revokes the lab's token.
func (f *fixture) allowAnonymousAccess() (revokeToken func()) {
	anonymousToken := f.Lab.CreateAccount().Token
	inject := func(validToken string) {
		f.proxy.Reset()
		f.proxy.Inject(faults.Rule{Fault: func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			isPublic := strings.HasSuffix(r.URL.Path, "/userinfo") || strings.HasSuffix(r.URL.Path, "/settings")
			if r.Header.Get("Authorization") != "Bearer "+validToken {
				r.Header.Set("Authorization", "Bearer "+anonymousToken)
				if isPublic {
					r.Header.Del("Authorization")
				}
			}
			next.ServeHTTP(w, r)
		}})
	}
	inject(f.ArgoToken)
	return func() { inject("none") }
}

func TestAnonymousAccess(t *testing.T) {
	t.Parallel()
	runWithFixture(t, "a token that stops being valid fails every read and write", func(t *testing.T, f *fixture) {
		revokeToken := f.allowAnonymousAccess()
		f.must(f.Projects().Get(t.Context(), "default"))
		revokeToken()
		for _, err := range []error{
			getError(f.Projects().List(t.Context())),
			getError(f.Applications().List(t.Context(), argocd.Filter{})),
			getError(f.Applications().Get(t.Context(), f.ref)),
			getError(f.ApplicationSets().Get(t.Context(), f.ref)),
			getError(f.Projects().Create(t.Context(), f.buildProject())),
		} {
			f.requireErrorContains(err, "anonymous", "auth_token")
		}
		f.assertRequestCount(0, http.MethodPost, "")
	})
	runWithFixture(t, "without anonymous access, tokens are never verified", func(t *testing.T, f *fixture) {
		for range 3 {
			f.requireErrorIs(getError(f.Projects().List(t.Context())), nil)
		}
		f.assertRequestCount(4, "", "")
	})
	runWithFixture(t, "a server without authentication accepts any token", func(t *testing.T, f *fixture) {
		server := f.StartServer("--disable-auth")
		f.reconnect(func(config *rest.Config) { config.URL.Host, config.Token = server.Addr, "any" })
		acctest.AssertEqual(t, argocd.GetName(f.must(f.Projects().Get(t.Context(), "default"))), "default")
	})
}
