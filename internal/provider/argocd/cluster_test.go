package argocd

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/tiphys-tf/tiphys/internal/acctest"
	"github.com/tiphys-tf/tiphys/internal/engine/enginetest"
)

const insecureTLSBlock = "tls_client_config {\ninsecure = true\n}"

func buildCustomClusterBody(server, extra string, config ...string) string {
	return fmt.Sprintf("server = %q\n%s\nconfig {\n%s\n}", server, extra, strings.Join(config, "\n"))
}

func (f *credentialFixture) buildClusterBody(server, extra string) string {
	return buildCustomClusterBody(server, extra, fmt.Sprintf("bearer_token = %q", f.KubeToken), insecureTLSBlock)
}

// readClusterConfig returns the connection settings that are stored for a cluster.
func (f *credentialFixture) readClusterConfig(server string) (config acctest.Object) {
	f.t.Helper()
	requireNoError(f.t, json.Unmarshal([]byte(f.requireSecret(server, nil).data["config"]), &config))
	return config
}

func TestCluster(t *testing.T) {
	t.Parallel()
	const kind = "argocd_cluster"
	runWithCredentialFixtures(t, "stores every setting, and drops what is removed", func(t *testing.T, f *credentialFixture) {
		server, r, pem := f.CreateClusterURL(), f.NewResource(kind), f.readCertificatePEM()
		body := buildCustomClusterBody(server+"/", `
			name              = "fleet:north/blue"
			project           = "default"
			shard             = "0"
			namespaces        = ["team-a", "", null, "team-b"]
			cluster_resources = true
			metadata {
				labels      = { tier = "gold" }
				annotations = { note = "" }
			}`,
			"disable_compression = true",
			fmt.Sprintf("tls_client_config {\nserver_name = \"localhost\"\nca_data = %[1]q\ncert_data = %[1]q\nkey_data = %q\n}",
				addBOMAndCRLF(pem), addBOMAndCRLF(mustReadText(t, f.KeyFile))))
		r.MustApply(body)
		f.requireSecret(server, map[string]string{"name": "fleet:north/blue", "project": "default", "shard": "0", "namespaces": "team-a,team-b", "clusterResources": "true"})
		acctest.AssertEqual(t, f.readClusterConfig(server).Get("tlsClientConfig", "caData"), base64.StdEncoding.EncodeToString([]byte(pem)))
		f.requireEmptyPlanOnOtherBackend(r, body)
		imported := f.NewResource(kind)
		imported.MustImport(server + "/fleet:north/blue")
		assertValues(t, enginetest.Flatten(imported.State), map[string]string{"id": r.Attr("id"), "server": server, "metadata.0.labels.tier": "gold"})

		r.MustApply(f.buildClusterBody(server, ""))
		secret := f.requireSecret(server, map[string]string{"name": server, "project": "", "shard": "", "namespaces": "", "clusterResources": ""})
		acctest.AssertEqual(t, secret.object.Get("metadata", "labels"), `{argocd.argoproj.io/secret-type: cluster}`)
		acctest.AssertEqual(t, f.readClusterConfig(server), fmt.Sprintf(`{bearerToken: %q, tlsClientConfig: {insecure: true}}`, f.KubeToken))
		r.MustDestroy() // under its new name
		f.requireNoSecret(server)
	})
	runWithCredentialFixtures(t, "is destroyed without another of its name", func(t *testing.T, f *credentialFixture) {
		name, deleted, retained := acctest.GenerateName("duplicate"), f.CreateClusterURL(), f.CreateClusterURL()
		r, named := f.NewResource(kind), fmt.Sprintf("name = %q", name)
		r.MustApply(f.buildClusterBody(deleted, named))
		f.NewResource(kind).MustApply(f.buildClusterBody(retained, named))
		if _, err := f.ReadDataSource(kind, named); err == nil || !strings.Contains(err.Error(), "2 clusters are named") {
			t.Errorf("reading by an ambiguous name: %v", err)
		}
		r.MustDestroy()
		f.requireNoSecret(deleted)
		assertValues(t, f.MustReadDataSource(kind, named), map[string]string{"server": retained, "config.tls_client_config.insecure": "true"})
	})
	runWithCredentialFixtures(t, "is listed and imported, and keeps credentials that the configuration lacks", func(t *testing.T, f *credentialFixture) {
		server, fleet := f.CreateClusterURL(), acctest.GenerateName("fleet")
		f.createSecret("cluster", map[string]string{
			"server": server, "name": "found", "config": fmt.Sprintf(`{"bearerToken": %q, "tlsClientConfig": {"insecure": true}}`, f.KubeToken),
		})
		f.Kube.Patch(f.requireSecret(server, nil).path, fmt.Sprintf(`{metadata: {labels: {fleet: %s}}}`, fleet))
		f.syncBackendCache()
		f.NewResource(kind).RequireError(f.buildClusterBody(server, ""), "already exists")
		filter := fmt.Sprintf("label_selector = \"fleet=%s\"\n", fleet)
		found, err := f.ListResources(kind, filter)
		if err != nil || len(found) != 1 {
			t.Fatalf("found %v: %v", found, err)
		}
		assertValues(t, f.MustReadDataSource("argocd_clusters", filter), map[string]string{"items.0.name": "found", "items.0.metadata.labels.fleet": fleet})
		assertValues(t, f.MustReadDataSource("argocd_clusters", filter+`projects = ["other"]`), map[string]string{"items.0.name": ""})
		r := f.NewResource(kind)
		r.MustImport(server)
		r.RequireEmptyPlanForValue(found[server+"/found"].GenerateConfig())

		r.MustApply(buildCustomClusterBody(server, `name = "renamed"`, insecureTLSBlock))
		if body := buildCustomClusterBody(server, `name = "renamed"`, insecureTLSBlock, "disable_compression = true"); f.isCore {
			r.MustApply(body)
		} else {
			r.RequireError(body, "would erase")
		}
		f.requireSecret(server, map[string]string{"name": "renamed"})
		acctest.AssertEqual(t, f.readClusterConfig(server).Get("bearerToken"), f.KubeToken)
	})
	runWithCredentialFixtures(t, "sends a write-only secret again only when its version changes", func(t *testing.T, f *credentialFixture) {
		server, r := f.CreateClusterURL(), f.NewResource(kind)
		for _, step := range []struct {
			name, token string
			version     int
			stored      string
		}{
			{"one", f.KubeToken, 1, f.KubeToken},
			{"two", f.TenantToken, 1, f.KubeToken},
			{"two", f.TenantToken, 2, f.TenantToken},
		} {
			r.MustApply(buildCustomClusterBody(server, fmt.Sprintf("name = %q", step.name), insecureTLSBlock,
				fmt.Sprintf("bearer_token_wo = %q\nbearer_token_wo_version = %d", step.token, step.version)))
			acctest.AssertEqual(t, f.readClusterConfig(server).Get("bearerToken"), step.stored)
			if strings.Contains(string(r.EncodeState()), step.token) {
				t.Fatalf("state contains the token: %s", r.EncodeState())
			}
		}
	})
	runWithCredentialFixtures(t, "keeps a write-only secret that a run omits while it changes another", func(t *testing.T, f *credentialFixture) {
		server, r := f.CreateClusterURL(), f.NewResource(kind)
		body := func(token, key string) string {
			return buildCustomClusterBody(server, "", fmt.Sprintf("bearer_token = %q\ntls_client_config {\ninsecure = true\ncert_data = %q\n"+
				"key_data_wo = %s\nkey_data_wo_version = 1\n}", token, f.readCertificatePEM(), key))
		}
		r.MustApply(body(f.KubeToken, fmt.Sprintf("%q", mustReadText(t, f.KeyFile))))
		if bodyWithoutKey := body(f.TenantToken, "null"); f.isCore {
			r.MustApply(bodyWithoutKey)
		} else {
			r.RequireError(bodyWithoutKey, "would erase")
		}
		if f.readClusterConfig(server).GetString("tlsClientConfig", "keyData") == "" {
			t.Error("the key was erased")
		}
	})
	runWithCredentialFixtures(t, "replaces a command's write-only environment as a whole", func(t *testing.T, f *credentialFixture) {
		server, r := f.CreateClusterURL(), f.NewResource(kind)
		credential := fmt.Sprintf(`{"apiVersion":"client.authentication.k8s.io/v1beta1","kind":"ExecCredential","status":{"token":%q}}`, f.KubeToken)
		for version, name := range []string{"FIRST", "SECOND"} {
			body := buildCustomClusterBody(server, "", insecureTLSBlock, fmt.Sprintf(`exec_provider_config {
				api_version    = "client.authentication.k8s.io/v1beta1"
				command        = "echo"
				args           = [%q]
				env_wo         = { %s = "x" }
				env_wo_version = %d
			}`, credential, name, version))
			r.MustApply(body)
			acctest.AssertEqual(t, f.readClusterConfig(server).Get("execProviderConfig", "env"), fmt.Sprintf(`{%s: x}`, name))
		}
		r.MustApply(f.buildClusterBody(server, "metadata {}"))
		acctest.AssertEqual(t, f.readClusterConfig(server).Get("execProviderConfig"), "null")
	})
	// The server writes what its cache has, so restoring the Secret has the effect of a stale cache.
	t.Run("a stale cache does not undo the previous update", func(t *testing.T) {
		t.Parallel()
		f := newCredentialFixture(t, false)
		server, r := f.CreateClusterURL(), f.NewResource(kind)
		applyOverStaleCache := func(previous, next string) error {
			stale := f.requireSecret(server, nil)
			r.MustApply(previous)
			plan, err := r.Plan(next)
			requireNoError(t, err)
			f.Kube.Patch(stale.path, map[string]any{"data": stale.object.Get("data")})
			f.syncBackendCache()
			return r.ApplyPlan(plan, r.ParseConfig(next))
		}
		r.MustApply(f.buildClusterBody(server, `namespaces = ["shop", "billing"]`))
		const settings = "namespaces = [\"shop\"]\n"
		requireNoError(t, applyOverStaleCache(f.buildClusterBody(server, settings), f.buildClusterBody(server, settings+`shard = "1"`)))
		f.requireSecret(server, map[string]string{"namespaces": "shop", "shard": "1"})

		f.skipIfVersionBelow("3.6")
		token := fmt.Sprintf("bearer_token = %q", f.TenantToken)
		err := applyOverStaleCache(buildCustomClusterBody(server, settings+`shard = "1"`, insecureTLSBlock, token), buildCustomClusterBody(server, settings+`shard = "2"`, insecureTLSBlock, token))
		if !strings.Contains(fmt.Sprint(err), "config.bearerToken") {
			t.Errorf("the update over a superseded token gave %v", err)
		}
	})
	runWithCredentialFixtures(t, "neither shows nor removes another tool's copy of its Secret", func(t *testing.T, f *credentialFixture) {
		const annotation, secretCopy = "kapp.k14s.io/original", `{"stringData": {"config": "canary"}}`
		server, r := f.CreateClusterURL(), f.NewResource(kind)
		r.MustApply(f.buildClusterBody(server, ""))
		f.Kube.Patch(f.requireSecret(server, nil).path, map[string]any{"metadata": map[string]any{"annotations": map[string]string{annotation: secretCopy}}})
		f.syncBackendCache()
		r.MustApply(f.buildClusterBody(server, "metadata {\nannotations = { note = \"new\" }\n}"))
		if shown := fmt.Sprint(string(r.EncodeState()), f.MustReadDataSource(kind, fmt.Sprintf("server = %q", server))); strings.Contains(shown, "canary") {
			t.Errorf("state or the data source contains the copy: %s", shown)
		}
		if stored := f.requireSecret(server, nil).object.GetString("metadata", "annotations", annotation); stored != secretCopy {
			t.Errorf("the stored annotation is %q", stored)
		}
	})
	runWithCredentialFixtures(t, "may declare the label and annotation that Argo CD omits", func(_ *testing.T, f *credentialFixture) {
		body := f.buildClusterBody(f.CreateClusterURL(), `metadata {
			labels      = { "argocd.argoproj.io/secret-type" = "cluster" }
			annotations = { managed-by = "argocd.argoproj.io" }
		}`)
		r := f.NewResource(kind)
		r.MustApply(body)
		r.RequireEmptyPlan(body)
	})
	t.Run("rejects a server that is not a URL", func(t *testing.T) {
		t.Parallel()
		r := newCredentialFixture(t, true).NewResource(kind)
		r.RequireError(buildCustomClusterBody("10.0.0.1:6443", ""), "begins with https://")
		r.RequireError("config {}", "server must not be empty")
	})
}

// Not parallel: every application in the lab deploys to this cluster.
func TestArgoCDsOwnCluster(t *testing.T) {
	for _, isCore := range []bool{false, true} {
		f := newCredentialFixture(t, isCore)
		assertValues(t, f.MustReadDataSource("argocd_cluster", `name = "in-cluster"`), map[string]string{"server": acctest.InClusterURL})
		body := buildCustomClusterBody(acctest.InClusterURL, "name = \"in-cluster\"\nmetadata {\nlabels = { tier = \"hub\" }\n}")
		created, imported := f.NewResource("argocd_cluster"), f.NewResource("argocd_cluster")
		created.MustApply(body)
		f.NewResource("argocd_cluster").RequireError(body, "already exists")
		created.MustDestroy()
		imported.MustImport(acctest.InClusterURL)
		imported.MustApply(body)
		f.requireSecret(acctest.InClusterURL, map[string]string{"name": "in-cluster"})
		imported.MustDestroy()
		f.requireNoSecret(acctest.InClusterURL)
	}
}
