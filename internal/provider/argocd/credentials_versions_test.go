package argocd

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"golang.org/x/mod/semver"

	"github.com/tiphys-tf/tiphys/internal/acctest"
)

func (f *credentialFixture) isVersionBelow(version string) bool {
	return semver.Compare("v"+f.ArgoVersion, "v"+version) < 0
}

func (f *credentialFixture) skipIfVersionBelow(version string) {
	f.t.Helper()
	if f.isVersionBelow(version) {
		f.t.Skipf("needs Argo CD %s, and the lab runs %s", version, f.ArgoVersion)
	}
}

// azureServicePrincipal has a password too, which Argo CD prefers, so that it
// attempts no Azure login. The endpoint is on loopback for the same reason.
const azureServicePrincipal = gitLogin + `
	azure_service_principal_client_id                = "client"
	azure_service_principal_tenant_id                = "tenant"
	azure_active_directory_endpoint                  = "https://127.0.0.1:1"
	azure_service_principal_client_secret_wo         = "canary-azure"
	azure_service_principal_client_secret_wo_version = 1`

func TestCredentialFieldsOfArgoCD35(t *testing.T) {
	t.Parallel()
	shared := map[string]string{"azureServicePrincipalClientSecret": "canary-azure", "azureActiveDirectoryEndpoint": "https://127.0.0.1:1"}
	runWithCredentialFixtures(t, "a repository stores them and keeps them through an update", func(t *testing.T, f *credentialFixture) {
		f.skipIfVersionBelow("3.5")
		repo, r := f.BuildRepoURL(acctest.GenerateName("repo")), f.NewResource("argocd_repository")
		expected := map[string]string{
			"azureServicePrincipalClientId": "client", "azureServicePrincipalTenantId": "tenant", "webhookManifestCacheWarmDisabled": "true",
		}
		maps.Copy(expected, shared)
		for _, name := range []string{`name = "one"`, `name = "two"`} {
			body := buildRepositoryBody(repo, name, azureServicePrincipal, "webhook_manifest_cache_warm_disabled = true")
			r.MustApply(body)
			f.requireSecret(repo, expected)
			f.requireEmptyPlanOnOtherBackend(r, body)
		}
		if strings.Contains(string(r.EncodeState()), "canary") {
			t.Errorf("state contains the client secret: %s", r.EncodeState())
		}
	})
	runWithCredentialFixtures(t, "a template stores them, and a repository inherits them without a copy", func(t *testing.T, f *credentialFixture) {
		f.skipIfVersionBelow("3.5")
		prefix := f.GitURL + "/private/" + acctest.GenerateName("team")
		f.NewResource("argocd_repository_credentials").MustApply(buildTemplateBody(prefix, azureServicePrincipal))
		expected := map[string]string{"azureServicePrincipalClientID": "client", "azureServicePrincipalTenantID": "tenant"}
		maps.Copy(expected, shared)
		f.requireSecret(prefix, expected)

		repo, r := prefix+"/apps.git", f.NewResource("argocd_repository")
		r.MustApply(buildRepositoryBody(repo))
		r.MustApply(buildRepositoryBody(repo, `name = "two"`))
		f.requireSecret(repo, map[string]string{
			"name": "two", "username": "", "azureServicePrincipalClientId": "", "azureServicePrincipalTenantId": "", "azureActiveDirectoryEndpoint": "",
		})
		f.requireEmptyPlanOnOtherBackend(r, buildRepositoryBody(repo, `name = "two"`))
		assertValues(t, f.MustReadDataSource("argocd_repository", buildRepositoryBody(repo)), map[string]string{"azure_service_principal_tenant_id": "tenant"})
	})
	runWithCredentialFixtures(t, "a cluster stores an exec plugin's config whole, and has the server's hash", func(t *testing.T, f *credentialFixture) {
		f.skipIfVersionBelow("3.6")
		server, r := f.CreateClusterURL(), f.NewResource("argocd_cluster")
		credential := fmt.Sprintf(`{"apiVersion":"client.authentication.k8s.io/v1beta1","kind":"ExecCredential","status":{"token":%q}}`, f.KubeToken)
		for _, config := range []string{`{"name": "<a>", "zone": "north"}`, `{"zone": null}`} {
			body := buildCustomClusterBody(server, "", insecureTLSBlock, fmt.Sprintf(`exec_provider_config {
				api_version          = "client.authentication.k8s.io/v1beta1"
				command              = "echo"
				args                 = [%q]
				provide_cluster_info = true
				config               = %q
			}`, credential, config))
			r.MustApply(body)
			acctest.AssertEqual(t, f.readClusterConfig(server).Get("execProviderConfig", "config"), config)
			acctest.AssertEqual(t, f.readClusterConfig(server).Get("execProviderConfig", "provideClusterInfo"), "true")
			f.reloadServerCache()
			hash := f.otherDriver.MustReadDataSource("argocd_cluster", fmt.Sprintf("server = %q", server))["config_hash"]
			if hash == "" || hash != r.Attr("config_hash") {
				t.Errorf("config_hash is %q, and %q through the other backend", r.Attr("config_hash"), hash)
			}
		}
	})
	t.Run("an older server rejects them", func(t *testing.T) {
		t.Parallel()
		f := newCredentialFixture(t, false)
		driver := f.connectToOldServer()
		for kind, body := range map[string]string{
			"argocd_repository":             buildRepositoryBody(f.BuildRepoURL(acctest.GenerateName("repo")), "webhook_manifest_cache_warm_disabled = true"),
			"argocd_repository_credentials": buildTemplateBody("https://git.invalid", `azure_service_principal_client_secret_wo = "secret"`),
			"argocd_cluster":                buildCustomClusterBody("https://127.0.0.1:1", "", "exec_provider_config {\nprovide_cluster_info = true\n}"),
		} {
			driver.NewResource(kind).RequireError(body, `needs Argo CD 3\.5`)
		}
	})
}
