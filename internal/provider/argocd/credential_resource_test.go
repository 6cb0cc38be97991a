package argocd

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/tiphys-tf/tiphys/internal/acctest"
	"github.com/tiphys-tf/tiphys/internal/acctest/faults"
	"github.com/tiphys-tf/tiphys/internal/engine/enginetest"
)

const overwriteCredentials = "overwrite_credentials = true"

// credentialKindFixture is a repository, a template or a cluster at a new URL, with one secret.
type credentialKindFixture struct {
	*credentialFixture
	kind, secretType, url string
	// secret is the configured value, and otherSecret is one that is valid too.
	secret, otherSecret string
}

func runOnCredentialKinds(t *testing.T, behavior string, test func(t *testing.T, f credentialKindFixture)) {
	t.Helper()
	for kind, secretType := range map[string]string{"argocd_repository": "repository", "argocd_repository_credentials": "repo-creds", "argocd_cluster": "cluster"} {
		runWithCredentialFixtures(t, behavior+"/"+kind, func(t *testing.T, base *credentialFixture) {
			f := credentialKindFixture{credentialFixture: base, kind: kind, secretType: secretType, url: base.BuildRepoURL(acctest.GenerateName("repo")), secret: "canary-one", otherSecret: "canary-two"}
			if f.isCluster() {
				f.url, f.secret, f.otherSecret = f.CreateClusterURL(), f.KubeToken, f.TenantToken
			}
			test(t, f)
		})
	}
}

func (f credentialKindFixture) isCluster() bool { return f.secretType == "cluster" }

// buildBody returns a configuration. isUpdated changes a setting that the API
// server writes together with the secrets. In secretLines, SECRET is the secret's attribute name.
func (f credentialKindFixture) buildBody(isUpdated bool, secretLines, options string) string {
	if f.isCluster() {
		return buildCustomClusterBody(f.url, options, insecureTLSBlock, strings.ReplaceAll(secretLines, "SECRET", "bearer_token"), fmt.Sprintf("disable_compression = %t", isUpdated))
	}
	lines := []string{options, strings.ReplaceAll(secretLines, "SECRET", "password"), fmt.Sprintf("force_http_basic_auth = %t", isUpdated)}
	if f.secretType == "repository" {
		return buildRepositoryBody(f.url, lines...)
	}
	return buildTemplateBody(f.url, lines...)
}

func (f credentialKindFixture) buildSecretLine() string { return fmt.Sprintf("SECRET = %q", f.secret) }

// buildSecretData returns the data of a Secret that has this secret.
func (f credentialKindFixture) buildSecretData(secret string) map[string]string {
	if f.isCluster() {
		return map[string]string{"server": f.url, "config": fmt.Sprintf(`{"bearerToken": %q, "tlsClientConfig": {"insecure": true}}`, secret)}
	}
	return map[string]string{"url": f.url, "password": secret}
}

func (f credentialKindFixture) setSecretExternally(secret string) {
	f.t.Helper()
	f.Kube.Patch(f.requireSecret(f.url, nil).path, map[string]any{"stringData": f.buildSecretData(secret)})
	f.syncBackendCache()
}

func (f credentialKindFixture) requireStored(secret string, isUpdated bool) {
	f.t.Helper()
	data := f.requireSecret(f.url, nil).data
	actual := fmt.Sprint(data["password"], data["forceHttpBasicAuth"] == "true")
	if f.isCluster() {
		config := f.readClusterConfig(f.url)
		actual = fmt.Sprint(config.GetString("bearerToken"), config.Get("disableCompression") == true)
	}
	if expected := fmt.Sprint(secret, isUpdated); actual != expected {
		f.t.Fatalf("the stored secret and setting are %s, expected %s", actual, expected)
	}
}

// requireSecretKept applies an update, which core mode makes and the API server must reject.
func (f credentialKindFixture) requireSecretKept(r *enginetest.Resource, body, secret string) {
	f.t.Helper()
	if f.isCore {
		r.MustApply(body)
	} else {
		r.RequireError(body, "(?s)would erase.*overwrite_credentials")
	}
	f.requireStored(secret, f.isCore)
}

func TestUpdateKeepsSecretsThatThePlanDoesNotChange(t *testing.T) {
	t.Parallel()
	runOnCredentialKinds(t, "added externally", func(_ *testing.T, f credentialKindFixture) {
		r := f.NewResource(f.kind)
		r.MustApply(f.buildBody(false, "", ""))
		f.setSecretExternally(f.otherSecret)
		r.RequireEmptyPlan(f.buildBody(false, "", ""))
		f.requireSecretKept(r, f.buildBody(true, "", ""), f.otherSecret)
		if !f.isCore {
			r.MustApply(f.buildBody(true, "", overwriteCredentials))
			f.requireStored("", true)
		}
	})
	runOnCredentialKinds(t, "rotated externally", func(t *testing.T, f credentialKindFixture) {
		r, updated := f.NewResource(f.kind), f.buildBody(true, f.buildSecretLine(), "")
		r.MustApply(f.buildBody(false, f.buildSecretLine(), ""))
		plan, err := r.Plan(updated)
		requireNoError(t, err)
		f.setSecretExternally(f.otherSecret)
		if err := r.ApplyPlan(plan, r.ParseConfig(updated)); f.isCore != (err == nil) || err != nil && !strings.Contains(err.Error(), "would erase") {
			t.Fatalf("applying the saved plan: %v", err)
		}
		f.requireStored(f.otherSecret, f.isCore)
		if f.isCore { // Core mode can see the drift, and plans to revert it.
			r.RequireNonEmptyPlan(updated)
			if strings.Contains(string(r.EncodeState()), f.otherSecret) {
				t.Errorf("state contains the other client's secret: %s", r.EncodeState())
			}
			r.MustApply(updated)
			f.requireStored(f.secret, true)
		}
	})
	runOnCredentialKinds(t, "imported", func(t *testing.T, f credentialKindFixture) {
		f.createSecret(f.secretType, f.buildSecretData(f.otherSecret))
		path, r := f.requireSecret(f.url, nil).path, f.NewResource(f.kind)
		r.MustImport(f.url)
		f.requireSecretKept(r, f.buildBody(true, "", ""), f.otherSecret)
		if !f.isCore && f.secretType == "repo-creds" {
			r.MustApply(f.buildBody(true, f.buildSecretLine(), overwriteCredentials))
			r.MustApply(f.buildBody(false, f.buildSecretLine(), "")) // Argo CD has named the Secret now.
			f.requireStored(f.secret, false)
			return
		}
		r.MustDestroy()
		if f.Kube.Exists(path) {
			t.Errorf("the destroy left the credentials in %s", path)
		}
	})
	runOnCredentialKinds(t, "a write-only value whose version is unchanged", func(_ *testing.T, f credentialKindFixture) {
		buildLines := func(secret string, version int) string {
			return fmt.Sprintf("SECRET_wo = %q\nSECRET_wo_version = %d", secret, version)
		}
		r := f.NewResource(f.kind)
		r.MustApply(f.buildBody(false, buildLines(f.secret, 1), ""))
		f.requireSecretKept(r, f.buildBody(true, buildLines(f.otherSecret, 1), ""), f.secret)
		r.MustApply(f.buildBody(true, buildLines(f.otherSecret, 2), ""))
		f.requireStored(f.otherSecret, true)
		r.MustApply(f.buildBody(false, buildLines(f.otherSecret, 2), ""))
		f.requireStored(f.otherSecret, false)
	})
	t.Run("an imported cluster whose hash matches the configuration needs no opt-in", func(t *testing.T) {
		t.Parallel()
		base := newCredentialFixture(t, false)
		base.skipIfVersionBelow("3.6")
		f := credentialKindFixture{credentialFixture: base, kind: "argocd_cluster", secretType: "cluster", url: base.CreateClusterURL(), secret: base.KubeToken}
		f.createSecret("cluster", f.buildSecretData(f.secret))
		r := f.NewResource(f.kind)
		r.MustImport(f.url)
		r.MustApply(f.buildBody(false, f.buildSecretLine(), ""))
		r.MustApply(f.buildBody(true, f.buildSecretLine(), ""))
		f.requireStored(f.secret, true)
	})
}

func TestCredentialCreatesAndDeletes(t *testing.T) {
	t.Parallel()
	runOnCredentialKinds(t, "a saved destroy preserves another client's object", func(t *testing.T, f credentialKindFixture) {
		r := f.NewResource(f.kind)
		r.MustApply(f.buildBody(false, f.buildSecretLine(), ""))
		plan, err := r.PlanValue(newNullState(r))
		requireNoError(t, err)
		f.Kube.Delete(f.requireSecret(f.url, nil).path)
		data := f.buildSecretData(f.otherSecret)
		data["name"], data["username"] = "theirs", "them"
		f.createSecret(f.secretType, data)
		if err := r.ApplyPlan(plan, newNullState(r)); f.isCore != (err == nil) || err != nil && !strings.Contains(err.Error(), "another client") {
			t.Errorf("applying the destroy: %v", err)
		}
		f.requireStored(f.otherSecret, false)
	})
	t.Run("core mode preserves a Secret that is replaced between its read and its deletion", func(t *testing.T) {
		t.Parallel()
		f := newCredentialFixture(t, true)
		proxy, prefix := f.routeThroughProxy(), f.GitURL+"/"+acctest.GenerateName("team")
		r := f.NewResource("argocd_repository_credentials")
		r.MustApply(buildTemplateBody(prefix, gitLogin))
		original := f.requireSecret(prefix, nil)
		proxy.Inject(faults.Rule{Method: http.MethodDelete, FaultCount: 1, Fault: func(w http.ResponseWriter, request *http.Request, next http.Handler) {
			f.Kube.Delete(original.path)
			f.Kube.Create(acctest.BuildPath("v1", "secrets", "argocd", ""), map[string]any{
				"metadata":   map[string]any{"name": original.object.Get("metadata", "name"), "labels": original.object.Get("metadata", "labels")},
				"stringData": map[string]string{"url": prefix, "password": "theirs"},
			})
			next.ServeHTTP(w, request)
		}})
		r.MustDestroy()
		f.requireSecret(prefix, map[string]string{"password": "theirs"})
	})
	runOnCredentialKinds(t, "a create whose outcome is unknown is in state", func(t *testing.T, f credentialKindFixture) {
		proxy := f.routeThroughProxy()
		proxy.Inject(faults.Rule{Method: http.MethodPost, FaultCount: 1, Fault: func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			proxy.Inject(faults.Rule{Method: http.MethodGet, Fault: faults.Respond(http.StatusForbidden, "application/json", `{"code": 7, "message": "permission denied"}`)})
			faults.DropResponse(w, r.WithContext(context.WithoutCancel(r.Context())), next)
		}})
		r := f.NewResource(f.kind)
		if err := r.Apply(f.buildBody(false, f.buildSecretLine(), "")); err == nil || !r.Exists() {
			t.Fatalf("in state: %t, with the error %v", r.Exists(), err)
		}
		f.requireStored(f.secret, false)
		proxy.Reset()
		r.MustDestroy()
		f.requireNoSecret(f.url)
	})
}

func TestURLCredentialsStayOutOfOutput(t *testing.T) {
	t.Parallel()
	for _, userinfo := range []string{"ci:canary-url", "canary-url"} {
		runOnCredentialKinds(t, userinfo, func(t *testing.T, f credentialKindFixture) {
			requireNoCanary := func(what string, value any) {
				t.Helper()
				if text := fmt.Sprint(value); strings.Contains(text, "canary-url") {
					t.Errorf("%s contains the credentials: %s", what, text)
				}
			}
			publicURL := f.url
			f.url = strings.Replace(f.url, "://", "://"+userinfo+"@", 1)
			r, imported, body := f.NewResource(f.kind), f.NewResource(f.kind), f.buildBody(false, "", "")
			r.MustApply(body)
			f.requireSecret(f.url, nil)
			assertValues(t, enginetest.Flatten(r.State), map[string]string{"id": publicURL})
			requireNoCanary("the name", r.Attr("name"))
			requireNoCanary("the identity", string(r.Identity.IdentityData.MsgPack))
			err := f.NewResource(f.kind).Apply(body)
			if err == nil {
				t.Error("a second resource was created")
			}
			requireNoCanary("the error", err)

			requireNoError(t, imported.ImportIdentity(r.Identity))
			imported.RequireEmptyPlan(body)
			requireNoError(t, imported.LoadState(0, []byte(strings.Replace(string(r.EncodeState()), `"`+publicURL+`"`, `"`+f.url+`"`, 1))))
			requireNoCanary("an ID from an earlier state", imported.Attr("id"))

			if plural := map[string]string{"repository": "argocd_repositories", "cluster": "argocd_clusters"}[f.secretType]; plural != "" {
				requireNoCanary("the data source", f.MustReadDataSource(plural, ""))
				found, err := f.ListResources(f.kind, "")
				if err != nil || found[publicURL] == nil {
					t.Fatalf("the list lacks %s: %v", publicURL, err)
				}
				requireNoCanary("the list result", enginetest.Flatten(found[publicURL].State))
				requireNoError(t, f.NewResource(f.kind).ImportIdentity(found[publicURL].Identity))
			}
			r.MustDestroy()
			f.requireNoSecret(f.url)
		})
	}
	runWithCredentialFixtures(t, "a proxy that was set externally", func(t *testing.T, f *credentialFixture) {
		repo, r := f.BuildRepoURL(acctest.GenerateName("repo")), f.NewResource("argocd_repository")
		f.createSecret("repository", map[string]string{"url": repo, "project": "default", "proxy": "http://ci:canary-url@127.0.0.1:1"})
		r.MustImport(repo + "|default")
		assertValues(t, enginetest.Flatten(r.State), map[string]string{"proxy": "http://127.0.0.1:1"})
		r.MustApply(buildRepositoryBody(repo, `project = "default"`, `proxy = "http://127.0.0.1:1"`, `name = "two"`))
		f.requireSecret(repo, map[string]string{"name": "two", "proxy": "http://ci:canary-url@127.0.0.1:1"})
		r.MustDestroy()
	})
}

func TestBlankScopesAreRejected(t *testing.T) {
	t.Parallel()
	driver := enginetest.New(t, Provider(), "")
	for _, tc := range []struct{ kind, body, attribute string }{
		{"argocd_cluster", buildCustomClusterBody("https://127.0.0.1:1", `namespaces = [""]`), "namespaces"},
		{"argocd_cluster", buildCustomClusterBody("https://127.0.0.1:1", `namespaces = [null]`), "namespaces"},
		{"argocd_cluster", buildCustomClusterBody("https://127.0.0.1:1", `project = ""`), "project"},
		{"argocd_repository", buildRepositoryBody("http://127.0.0.1:1/apps.git", `project = ""`), "project"},
		{"argocd_account_token", `account = ""`, "account"},
		{"argocd_account_token", `expires_in = ""`, "expires_in"},
		{"argocd_project_token", "project = \"shop\"\nrole = \"ci\"\nexpires_in = \"\"", "expires_in"},
		{"argocd_project_token", "project = \"shop\"\nrole = \"\"", "role"},
	} {
		driver.NewResource(tc.kind).RequireError(tc.body, "Invalid "+tc.attribute)
		if strings.HasSuffix(tc.kind, "_token") {
			if _, _, err := driver.OpenEphemeral(tc.kind, tc.body); !strings.Contains(fmt.Sprint(err), "Invalid "+tc.attribute) {
				t.Errorf("the ephemeral %s with %s: %v", tc.kind, tc.body, err)
			}
		}
	}
}
