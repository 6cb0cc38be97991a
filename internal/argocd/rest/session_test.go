package rest_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/tiphys-tf/tiphys/internal/acctest/faults"
	"github.com/tiphys-tf/tiphys/internal/argocd/rest"
)

// readInParallel returns the errors of several simultaneous reads.
func (f *fixture) readInParallel() []error {
	results, errs := make(chan error), make([]error, 5)
	for range errs {
		go func() { results <- getError(f.Projects().Get(f.t.Context(), "default")) }()
	}
	for i := range errs {
		errs[i] = <-results
	}
	return errs
}

func (f *fixture) usePassword(username, password string) {
	f.reconnect(func(config *rest.Config) { config.Token, config.Username, config.Password = "", username, password })
}

func TestSession(t *testing.T) {
	t.Parallel()
	expired := faults.Respond(http.StatusUnauthorized, "application/json", `{"code":16,"message":"invalid session: token is expired"}`)

	runWithFixture(t, "one login serves a run, and one more an expired session", func(_ *testing.T, f *fixture) {
		f.usePassword("admin", f.ArgoPassword)
		for logins := 1; logins <= 2; logins++ {
			for _, err := range f.readInParallel() {
				f.requireErrorIs(err, nil)
			}
			f.assertRequestCount(logins, http.MethodPost, "/session")
			f.proxy.Inject(faults.Rule{Path: "/projects", FaultCount: 1, Fault: expired})
		}
	})
	runWithFixture(t, "a session that never works is renewed only once", func(_ *testing.T, f *fixture) {
		f.usePassword("admin", f.ArgoPassword)
		f.proxy.Inject(faults.Rule{Path: "/projects", Fault: expired})
		for _, err := range f.readInParallel() {
			f.requireErrorContains(err, "rejected the token")
		}
		f.assertRequestCount(2, http.MethodPost, "/session")
	})
	runWithFixture(t, "a wrong password is tried once", func(_ *testing.T, f *fixture) {
		f.usePassword(f.name, "mistyped")
		for _, err := range f.readInParallel() {
			f.requireErrorContains(err, "check username and password")
		}
		f.assertRequestCount(1, "", "")
	})
	runWithFixture(t, "lost logins stop before they lock the account", func(t *testing.T, f *fixture) {
		f.usePassword(f.name, "mistyped")
		f.proxy.Inject(faults.Rule{Path: "/session", Fault: faults.DropRequest})
		f.requireErrorContains(getError(f.Projects().List(t.Context())), "cannot reach")
		f.assertRequestCount(4, http.MethodPost, "/session")
	})
	runWithFixture(t, "a server error at login is neither reported as a wrong password nor cached for the run", func(t *testing.T, f *fixture) {
		f.usePassword("admin", f.ArgoPassword)
		f.proxy.Inject(faults.Rule{Path: "/session", FaultCount: 1, Fault: faults.Respond(http.StatusInternalServerError, "application/json",
			`{"code":2,"message":"redis is down"}`)})
		err := getError(f.Projects().List(t.Context()))
		f.requireErrorContains(err, "redis is down")
		if strings.Contains(err.Error(), "check username") {
			t.Errorf("got %v", err)
		}
		f.proxy.Inject(faults.Rule{Path: "/session", FaultCount: 5, Fault: faults.Respond(http.StatusServiceUnavailable, "application/json",
			`{"code":14,"message":"closing"}`)})
		f.requireErrorIs(getError(f.Projects().List(t.Context())), nil)
	})
	runWithFixture(t, "a rejected token names the setting", func(t *testing.T, f *fixture) {
		token, err := jwt.NewWithClaims(jwt.SigningMethodHS256, jwt.RegisteredClaims{
			Issuer: "argocd", Subject: "admin", ExpiresAt: jwt.NewNumericDate(time.Now().Add(-time.Hour)),
		}).SignedString([]byte("another server's key"))
		f.requireErrorIs(err, nil)
		f.reconnect(func(config *rest.Config) { config.Token = token })
		f.requireErrorContains(getError(f.Applications().Get(t.Context(), f.ref)), "invalid session", "auth_token")
	})
	runWithFixture(t, "a gateway may use the Authorization header", func(t *testing.T, f *fixture) {
		f.reconnect(func(config *rest.Config) { config.Header = http.Header{"Authorization": {"Basic Z2F0ZQ=="}} })
		f.must(f.Projects().Get(t.Context(), "default"))
	})
}
