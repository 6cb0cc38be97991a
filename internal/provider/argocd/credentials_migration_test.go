package argocd

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/golang-jwt/jwt/v5"
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tiphys-tf/tiphys/internal/acctest"
	"github.com/tiphys-tf/tiphys/internal/engine/enginetest"
)

// recordedInstance is a resource's configuration, and the state that argoproj-labs/argocd wrote for it.
type recordedInstance struct {
	kind, body string
	state      json.RawMessage
}

// loadRecordedCredentials returns the recorded instances, in order, rewritten for the lab.
func (f *credentialFixture) loadRecordedCredentials(account string) (instances []recordedInstance) {
	f.t.Helper()
	move := strings.NewReplacer(
		"https://127.0.1.1:6443", f.CreateClusterURL(), "https://127.0.1.2:6443", f.CreateClusterURL(), "https://127.0.1.3:6443", f.CreateClusterURL(),
		"http://127.0.0.1:8000", f.GitURL, "recorded", f.name, `"test"`, strconv.Quote(account),
		"KUBE-TOKEN", f.KubeToken, `"KUBE-CA"`, strconv.Quote(f.readCertificatePEM()),
	)
	config := move.Replace(mustReadText(f.t, "testdata/peer-credentials/main.tf"))
	var states map[string]json.RawMessage
	requireNoError(f.t, json.Unmarshal([]byte(move.Replace(mustReadText(f.t, "testdata/peer-credentials/instances.json"))), &states))
	file, diagnostics := hclsyntax.ParseConfig([]byte(config), "main.tf", hcl.InitialPos)
	body, ok := file.Body.(*hclsyntax.Body)
	if diagnostics.HasErrors() || !ok || len(body.Blocks) != len(states) {
		f.t.Fatalf("the configuration does not match its %d states: %v", len(states), diagnostics)
	}
	for _, block := range body.Blocks {
		instances = append(instances, recordedInstance{
			kind:  block.Labels[0],
			body:  config[block.OpenBraceRange.End.Byte:block.CloseBraceRange.Start.Byte],
			state: resignTokens(f.t, f.Lab, states[strings.Join(block.Labels, ".")]),
		})
	}
	return instances
}

// resignToken returns the JWT with a signature made by key.
func resignToken(t *testing.T, token string, key []byte) string {
	t.Helper()
	unsigned, _, _ := strings.CutLast(token, ".")
	signature, err := jwt.SigningMethodHS256.Sign(unsigned, key)
	requireNoError(t, err)
	return unsigned + "." + base64.RawURLEncoding.EncodeToString(signature)
}

// resignTokens signs each JWT in a recorded state with the lab's key, because a refresh verifies it.
func resignTokens(t *testing.T, lab *acctest.Lab, state []byte) []byte {
	t.Helper()
	key, err := base64.StdEncoding.DecodeString(lab.Kube.Get(acctest.BuildPath("v1", "secrets", "argocd", "argocd-secret")).GetString("data", "server.secretkey"))
	requireNoError(t, err)
	return regexp.MustCompile(`eyJ[\w-]+\.[\w-]+\.[\w-]+`).ReplaceAllFunc(state, func(token []byte) []byte { return []byte(resignToken(t, string(token), key)) })
}

// registerTokens adds the recorded tokens to the lab's project and account.
func (f *credentialFixture) registerTokens(account string, instances []recordedInstance) {
	f.t.Helper()
	records := map[string][]string{}
	for _, instance := range instances {
		var token struct {
			ID       string `json:"id"`
			IssuedAt string `json:"issued_at"`
		}
		requireNoError(f.t, json.Unmarshal(instance.state, &token))
		records[instance.kind] = append(records[instance.kind], fmt.Sprintf(`{"id": %q, "iat": %s}`, token.ID, token.IssuedAt))
	}
	list := func(kind string) string { return "[" + strings.Join(records[kind], ",") + "]" }
	f.createExternally("AppProject", "", `spec: {roles: [{name: deploy, jwtTokens: `+list("argocd_project_token")+`}]}`)
	f.Kube.Patch(acctest.BuildPath("v1", "secrets", "argocd", "argocd-secret"),
		map[string]any{"stringData": map[string]string{"accounts." + account + ".tokens": list("argocd_account_token")}})
	f.syncBackendCache()
}

func TestPeerCredentialStatesMigrate(t *testing.T) {
	runSeriallyWithCredentialFixtures(t, "with an empty plan, and secrets that survive an update", func(t *testing.T, f *credentialFixture) {
		account := f.CreateAccount().Name
		instances := f.loadRecordedCredentials(account)
		f.registerTokens(account, instances)
		var loaded []*enginetest.Resource
		for _, instance := range instances {
			if !strings.HasSuffix(instance.kind, "_token") {
				requireNoError(t, f.NewResource(instance.kind).Apply(instance.body))
			}
			r := f.NewResource(instance.kind)
			requireNoError(t, r.LoadState(0, instance.state))
			id, token := r.Attr("id"), r.Attr("jwt")
			r.RequireEmptyPlan(instance.body)
			r.MustApply(strings.ReplaceAll(instance.body, `"before"`, `"after"`))
			assertValues(t, enginetest.Flatten(r.State), map[string]string{"id": id, "jwt": token})
			loaded = append(loaded, r)
		}
		acctest.AssertEqual(t, f.readClusterConfig(loaded[0].Attr("server")).Get("bearerToken"), f.KubeToken)
		repo := f.GitURL + "/" + f.name
		f.requireSecret(repo+"-own.git", map[string]string{"name": "after", "username": "git", "password": "letmein"})
		f.requireSecret(repo+"-app", map[string]string{"username": "after", "password": "letmein", "githubAppID": "11"})
		f.requireSecret(repo+"-app-heir.git", map[string]string{"name": "after", "password": "", "githubAppID": ""})
		if len(f.Warnings) > 0 {
			t.Errorf("warnings: %q", f.Warnings)
		}
		for _, r := range loaded {
			r.MustDestroy()
		}
	})
}
