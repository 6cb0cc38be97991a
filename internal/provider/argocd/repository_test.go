package argocd

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tiphys-tf/tiphys/internal/acctest"
	"github.com/tiphys-tf/tiphys/internal/argocd"
	"github.com/tiphys-tf/tiphys/internal/engine/enginetest"
)

func buildRepositoryBody(repo string, lines ...string) string {
	return fmt.Sprintf("repo = %q\n", repo) + strings.Join(lines, "\n")
}

func buildTemplateBody(prefix string, lines ...string) string {
	return fmt.Sprintf("url = %q\n", prefix) + strings.Join(lines, "\n")
}

const gitLogin = "username = \"git\"\npassword = \"letmein\""

func TestRepository(t *testing.T) {
	t.Parallel()
	runWithCredentialFixtures(t, "keeps its secrets through an update, and drops what is removed", func(t *testing.T, f *credentialFixture) {
		repo, r := f.BuildRepoURL("private/"+acctest.GenerateName("repo")), f.NewResource("argocd_repository")
		r.MustApply(buildRepositoryBody(repo, gitLogin, `name = "one"`, `no_proxy = "a"`, `insecure_ignore_host_key = true`, `githubapp_id = "7"`))
		body := buildRepositoryBody(repo, gitLogin, `name = "two"`, `insecure_ignore_host_key = true`)
		r.MustApply(body)
		secret := f.requireSecret(repo, map[string]string{"name": "two", "username": "git", "password": "letmein", "noProxy": "", "insecure": ""})
		if id := secret.data["githubAppID"]; id != "" && id != "0" {
			t.Errorf("the GitHub App is still %s", id)
		}
		if status := r.State.GetAttr("connection_state_status"); status.IsNull() != f.isCore || !f.isCore && status.AsString() != "Successful" {
			t.Errorf("connection_state_status is %#v", status)
		}
		f.requireEmptyPlanOnOtherBackend(r, body)
		f.Kube.Patch(secret.path, `{stringData: {name: by-hand}}`)
		f.syncBackendCache()
		r.RequireNonEmptyPlan(body, "by-hand")
		r.MustDestroy()
		f.requireNoSecret(repo)
	})
	runWithCredentialFixtures(t, "works with any character in its URL", func(_ *testing.T, f *credentialFixture) {
		repo, r := f.BuildRepoURL(acctest.GenerateName("repo")+"/My%20Team/a+b"), f.NewResource("argocd_repository")
		r.MustApply(buildRepositoryBody(repo+"\n", `project = "default"`))
		r.MustApply(buildRepositoryBody(repo, `project = "default"`, `name = "two"`))
		f.requireSecret(repo, map[string]string{"name": "two"})
		r.MustDestroy()
		f.requireNoSecret(repo)
	})
	runWithCredentialFixtures(t, "preserves a project's entry when the global one has been deleted", func(t *testing.T, f *credentialFixture) {
		repo, global, scoped := f.BuildRepoURL(acctest.GenerateName("repo")), f.NewResource("argocd_repository"), f.NewResource("argocd_repository")
		global.MustApply(buildRepositoryBody(repo))
		path := f.requireSecret(repo, nil).path
		scoped.MustApply(buildRepositoryBody(repo, `project = "default"`))
		f.destroyAfter(global, func() {
			f.Kube.Delete(path)
			f.syncBackendCache()
		})
		f.requireSecret(repo, map[string]string{"project": "default"})
		imported := f.NewResource("argocd_repository")
		imported.MustImport(scoped.Attr("id"))
		imported.RequireEmptyPlan(buildRepositoryBody(repo, `project = "default"`))
		if imported.Attr("id") != repo+"|default" {
			t.Errorf("the ID is %q", imported.Attr("id"))
		}
	})
	runWithCredentialFixtures(t, "is rejected if an equivalent URL exists", func(_ *testing.T, f *credentialFixture) {
		repo := f.BuildRepoURL(acctest.GenerateName("repo"))
		f.createSecret("repository", map[string]string{"url": strings.TrimSuffix(repo, ".git")})
		f.NewResource("argocd_repository").RequireError(buildRepositoryBody(strings.TrimSuffix(repo, ".git")+".git"), "already exists")
	})
	runWithCredentialFixtures(t, "never stores a copy of what it inherits", func(t *testing.T, f *credentialFixture) {
		prefix := "private/" + acctest.GenerateName("team")
		repo, r := f.BuildRepoURL(prefix+"/apps"), f.NewResource("argocd_repository")
		f.NewResource("argocd_repository_credentials").MustApply(buildTemplateBody(strings.TrimSuffix(f.BuildRepoURL(prefix), ".git"),
			gitLogin, `githubapp_id = "7"`, `no_proxy = "a"`, `force_http_basic_auth = true`))
		r.MustApply(buildRepositoryBody(repo))
		r.MustApply(buildRepositoryBody(repo, `name = "two"`))
		assertValues(t, enginetest.Flatten(r.State), map[string]string{"inherited_creds": "true", "githubapp_id": "7", "no_proxy": ""})
		f.requireSecret(repo, map[string]string{"name": "two", "username": "", "password": "", "githubAppID": "", "noProxy": "", "forceHttpBasicAuth": ""})
		f.requireEmptyPlanOnOtherBackend(r, buildRepositoryBody(repo, `name = "two"`))
		assertValues(t, enginetest.Flatten(r.GenerateConfig()), map[string]string{"name": "two", "githubapp_id": ""})
		r.MustApply(buildRepositoryBody(repo, gitLogin))
		assertValues(t, enginetest.Flatten(r.State), map[string]string{"inherited_creds": "false", "githubapp_id": ""})
	})
	runWithCredentialFixtures(t, "keeps a write-only secret out of state", func(t *testing.T, f *credentialFixture) {
		repo, r := f.BuildRepoURL(acctest.GenerateName("repo")), f.NewResource("argocd_repository")
		for _, step := range []struct{ lines, stored string }{
			{`password = "plain"`, "plain"},
			{"password_wo = \"canary-1\"\npassword_wo_version = 1", "canary-1"},
			{"password_wo = \"canary-1\"\npassword_wo_version = 1\nname = \"two\"", "canary-1"},
			{"password_wo = \"canary-2\"\npassword_wo_version = 2", "canary-2"},
			{"", ""},
		} {
			r.MustApply(buildRepositoryBody(repo, `username = "git"`, step.lines))
			f.requireSecret(repo, map[string]string{"password": step.stored})
			if strings.Contains(string(r.EncodeState())+string(r.Private), "canary") {
				t.Fatalf("state contains the password: %s", r.EncodeState())
			}
		}
	})
	runWithCredentialFixtures(t, "never erases a secret that the configuration lacks", func(_ *testing.T, f *credentialFixture) {
		// The server can name the secrets of a public one, and fails the connection test of a private one.
		for name, expectedError := range map[string]string{"public/": "erase the stored value of.* password", "private/": "erase any credentials"} {
			repo, r := f.BuildRepoURL(name+acctest.GenerateName("repo")), f.NewResource("argocd_repository")
			f.createSecret("repository", map[string]string{"url": repo, "username": "git", "password": "letmein", "future": "kept"})
			r.MustImport(repo)
			r.RequireEmptyPlan(buildRepositoryBody(repo))
			if body := buildRepositoryBody(repo, `name = "two"`); f.isCore {
				r.MustApply(body)
			} else {
				r.RequireError(body, expectedError)
			}
			f.requireSecret(repo, map[string]string{"username": "git", "password": "letmein", "future": "kept"})
			r.MustApply(buildRepositoryBody(repo, gitLogin, `name = "three"`))
			f.requireSecret(repo, map[string]string{"name": "three", "password": "letmein", "future": "kept"})
		}
	})
	runWithCredentialFixtures(t, "keeps a write-only secret that a later run does not supply", func(_ *testing.T, f *credentialFixture) {
		repo, r := f.BuildRepoURL(acctest.GenerateName("repo")), f.NewResource("argocd_repository")
		r.MustApply(buildRepositoryBody(repo, `password_wo = "letmein"`, `password_wo_version = 1`))
		if body := buildRepositoryBody(repo, `password_wo_version = 1`, `name = "two"`); f.isCore {
			r.MustApply(body)
		} else {
			r.RequireError(body, "erase the stored value of password")
		}
		f.requireSecret(repo, map[string]string{"password": "letmein"})
	})
	runWithCredentialFixtures(t, "is listed, imported and updated when it has no secrets", func(t *testing.T, f *credentialFixture) {
		repo, project := f.BuildRepoURL(acctest.GenerateName("repo")), acctest.GenerateName("project")
		f.createSecret("repository", map[string]string{"url": repo, "project": project, "name": "found", "enableLfs": "true"})
		filter := fmt.Sprintf("projects = [%q]\n", project)
		found, err := f.ListResources("argocd_repository", filter)
		if err != nil || len(found) != 1 {
			t.Fatalf("found %v: %v", found, err)
		}
		r := f.NewResource("argocd_repository")
		requireNoError(t, r.ImportIdentity(found[repo+"|"+project].Identity))
		r.RequireEmptyPlanForValue(found[repo+"|"+project].GenerateConfig())
		scope := fmt.Sprintf("project = %q", project)
		assertValues(t, f.MustReadDataSource("argocd_repository", buildRepositoryBody(repo, scope)), map[string]string{"name": "found", "type": "git", "enable_lfs": "true", "depth": "0"})
		assertValues(t, f.MustReadDataSource("argocd_repositories", filter), map[string]string{"items.0.repo": repo, "items.1.repo": ""})
		assertValues(t, f.MustReadDataSource("argocd_repositories", filter+`type = "helm"`), map[string]string{"items.0.repo": ""})
		if _, err := f.ReadDataSource("argocd_repository", buildRepositoryBody(repo)); err == nil || !strings.Contains(err.Error(), "does not exist") {
			t.Errorf("reading it without its project: %v", err)
		}
		r.MustApply(buildRepositoryBody(repo, scope, `name = "two"`))
		f.requireSecret(repo, map[string]string{"name": "two"})
	})
	t.Run("accepts the fields of newer servers only where they are stored", func(t *testing.T) {
		t.Parallel()
		f := newCredentialFixture(t, false)
		repo, r := f.BuildRepoURL(acctest.GenerateName("repo")), f.NewResource("argocd_repository")
		body := buildRepositoryBody(repo, `project = "default"`, `depth = 1`, `bearer_token = "token\n"`, `insecure_oci_force_http = true`)
		if strings.HasPrefix(f.ArgoVersion, "2.") {
			r.RequireError(body, `needs Argo CD 3\.3`)
			return
		}
		r.MustApply(body)
		f.requireSecret(repo, map[string]string{"depth": "1", "bearerToken": "token", "insecureOCIForceHttp": "true"})
	})
	runWithCredentialFixtures(t, "keeps a setting of its own that looks inherited", func(_ *testing.T, f *credentialFixture) {
		prefix, r := f.GitURL+"/"+acctest.GenerateName("team"), f.NewResource("argocd_repository")
		repo := prefix + "/apps.git"
		f.createSecret("repo-creds", map[string]string{"url": prefix, "username": "team", "password": "inherited", "noProxy": "template"})
		r.MustApply(buildRepositoryBody(repo))
		f.Kube.Patch(f.requireSecret(repo, nil).path, `stringData: {noProxy: own}`)
		f.syncBackendCache()
		r.MustApply(buildRepositoryBody(repo, `name = "two"`))
		f.requireSecret(repo, map[string]string{"name": "two", "noProxy": "own", "username": ""})
	})
	runWithCredentialFixtures(t, "never stores the derived insecure, and removes a flag that was set externally", func(_ *testing.T, f *credentialFixture) {
		repo, r := f.BuildRepoURL(acctest.GenerateName("repo")), f.NewResource("argocd_repository")
		f.createSecret("repository", map[string]string{"url": repo, "insecureIgnoreHostKey": "true"})
		r.MustImport(repo)
		r.MustApply(buildRepositoryBody(repo, `insecure_ignore_host_key = true`, `name = "two"`))
		f.requireSecret(repo, map[string]string{"insecureIgnoreHostKey": "true", "insecure": ""})
		r.MustApply(buildRepositoryBody(repo))
		f.Kube.Patch(f.requireSecret(repo, nil).path, `stringData: {insecureIgnoreHostKey: "true"}`)
		f.syncBackendCache()
		r.MustApply(buildRepositoryBody(repo, fmt.Sprintf("overwrite_credentials = %t", !f.isCore)))
		if f.requireSecret(repo, nil).data["insecureIgnoreHostKey"] == "true" {
			f.t.Error("insecureIgnoreHostKey is still set")
		}
	})
	runWithCredentialFixtures(t, "restores its credentials when it has begun to inherit", func(_ *testing.T, f *credentialFixture) {
		prefix, r := f.GitURL+"/"+acctest.GenerateName("team"), f.NewResource("argocd_repository")
		repo := prefix + "/apps.git"
		f.createSecret("repo-creds", map[string]string{"url": prefix, "username": "team", "password": "inherited"})
		r.MustApply(buildRepositoryBody(repo, gitLogin))
		f.Kube.Patch(f.requireSecret(repo, nil).path, `data: {username: null, password: null}`)
		f.syncBackendCache()
		r.MustApply(buildRepositoryBody(repo, gitLogin))
		f.requireSecret(repo, map[string]string{"username": "git", "password": "letmein"})
	})
	t.Run("a refresh never reuses an earlier list", func(t *testing.T) {
		t.Parallel()
		f := newCredentialFixture(t, false)
		store, address := f.connectBackend(f.ArgoAddr).Repositories(), argocd.Address{URL: f.BuildRepoURL(acctest.GenerateName("repo"))}
		f.createSecret("repository", map[string]string{"url": address.URL})
		for _, name := range []string{"one", "two"} {
			f.Kube.Patch(f.requireSecret(address.URL, nil).path, `stringData: {name: `+name+`}`)
			f.syncBackendCache()
			if entry, err := store.Get(t.Context(), address); entry.Visible["name"] != name {
				t.Errorf("read %v, expected the name %s: %v", entry.Visible, name, err)
			}
		}
	})
}

func TestRepositoryCredentials(t *testing.T) {
	t.Parallel()
	const kind = "argocd_repository_credentials"
	newPrefix := func() string { return "https://" + acctest.GenerateName("git") + ".invalid/org" }
	runWithCredentialFixtures(t, "stores keys normalized, and updates in place", func(_ *testing.T, f *credentialFixture) {
		prefix, r, pem := newPrefix(), f.NewResource(kind), f.readCertificatePEM()
		keys := fmt.Sprintf("ssh_private_key = %[1]q\ntls_client_cert_data = %[1]q", addBOMAndCRLF(pem))
		r.MustApply(buildTemplateBody(prefix, keys, `password = " one \r\n"`, `proxy = "http://proxy.invalid"`))
		uid := f.requireSecret(prefix, map[string]string{"password": " one ", "sshPrivateKey": pem, "tlsClientCertData": pem}).object.GetString("metadata", "uid")
		body := buildTemplateBody(prefix, keys, `username = "two"`, `type = "helm"`, `enable_oci = true`)
		r.MustApply(body)
		secret := f.requireSecret(prefix, map[string]string{"username": "two", "password": "", "proxy": "", "sshPrivateKey": pem, "type": "helm", "enableOCI": "true"})
		acctest.AssertEqual(f.t, secret.object.Get("metadata", "uid"), uid)
		f.requireWarning("password is trimmed")
		f.requireEmptyPlanOnOtherBackend(r, body)
	})
	runWithCredentialFixtures(t, "never writes to a broader template when it has been deleted", func(t *testing.T, f *credentialFixture) {
		broad, r := newPrefix(), f.NewResource(kind)
		narrow := broad + "/team"
		f.createSecret("repo-creds", map[string]string{"url": broad, "password": "broad"})
		r.MustApply(buildTemplateBody(narrow, gitLogin))
		changed := buildTemplateBody(narrow, `password = "new"`)
		update, err := r.Plan(changed)
		requireNoError(t, err)
		f.destroyAfter(r, func() {
			f.deleteSecret(narrow)
			if err := r.ApplyPlan(update, r.ParseConfig(changed)); err == nil || !strings.Contains(err.Error(), "deleted after the plan") {
				t.Errorf("updating it: %v", err)
			}
		})
		f.requireSecret(broad, map[string]string{"password": "broad"})
		f.requireNoSecret(narrow)
	})
	runWithCredentialFixtures(t, "imports an existing template without losing or duplicating it", func(_ *testing.T, f *credentialFixture) {
		prefix, r := newPrefix(), f.NewResource(kind)
		f.createSecret("repo-creds", map[string]string{"url": prefix, "username": "git", "password": "old"})
		f.NewResource(kind).RequireError(buildTemplateBody(prefix, gitLogin), "already exists")
		r.MustImport(prefix)
		r.RequireEmptyPlan(buildTemplateBody(prefix, `username = "git"`))
		if body := buildTemplateBody(prefix, `username = "two"`); f.isCore {
			r.MustApply(body)
		} else {
			r.RequireError(body, "would erase")
		}
		f.requireSecret(prefix, map[string]string{"password": "old"})
		r.MustApply(buildTemplateBody(prefix, gitLogin, overwriteCredentials))
		f.requireSecret(prefix, map[string]string{"username": "git", "password": "letmein"})
	})
}
