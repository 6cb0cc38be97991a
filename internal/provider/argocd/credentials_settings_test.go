package argocd

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"math/big"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/ProtonMail/go-crypto/openpgp/packet"

	"github.com/tiphys-tf/tiphys/internal/acctest"
	"github.com/tiphys-tf/tiphys/internal/acctest/faults"
)

// revertNextWrite restores one key of a Secret or ConfigMap after the next
// successful write through proxy, as an overlapping request to argocd-server can.
func revertNextWrite(lab *acctest.Lab, proxy *faults.Proxy, path, key string) *atomic.Bool {
	isReverted := new(atomic.Bool)
	before := lab.Kube.Get(path)
	proxy.Reset()
	proxy.Inject(faults.Rule{Fault: func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		response := httptest.NewRecorder()
		next.ServeHTTP(response, r)
		if r.Method != http.MethodGet && response.Code == http.StatusOK && !isReverted.Swap(true) {
			lab.Kube.Patch(path, map[string]any{"data": map[string]any{key: before.Get("data", key)}})
		}
		copyResponse(w, response)
	}})
	return isReverted
}

func TestRevertedSettingsWritesAreRepeated(t *testing.T) {
	runSeriallyWithCredentialFixtures(t, "certificates, GPG keys and account tokens", func(t *testing.T, f *credentialFixture) {
		host, account := acctest.GenerateName("git")+".invalid", f.CreateAccount().Name
		publicKey, _ := newSigningKey(t, packet.Config{Algorithm: packet.PubKeyAlgoEdDSA})
		proxy := f.routeThroughProxy()
		for _, tc := range []struct{ kind, body, plural, name, key string }{
			{"argocd_repository_certificate", buildChainBody(host, f.readCertificatePEM()), "configmaps", "argocd-tls-certs-cm", host},
			{"argocd_gpg_key", buildGPGKeyBody(publicKey), "configmaps", "argocd-gpg-keys-cm", getGPGKeyID(t, publicKey)},
			{"argocd_account_token", `account = "` + account + `"`, "secrets", "argocd-secret", "accounts." + account + ".tokens"},
		} {
			path, r := acctest.BuildPath("v1", tc.plural, "argocd", tc.name), f.NewResource(tc.kind)
			original := f.Kube.Get(path).GetString("data", tc.key)
			isReverted := revertNextWrite(f.Lab, proxy, path, tc.key)
			r.MustApply(tc.body)
			if stored := f.Kube.Get(path).GetString("data", tc.key); !isReverted.Load() || stored == original {
				t.Errorf("%s: the reverted create was not repeated", tc.kind)
			}
			r.RequireEmptyPlan(tc.body)
			isReverted = revertNextWrite(f.Lab, proxy, path, tc.key)
			r.MustDestroy()
			if stored := f.Kube.Get(path).GetString("data", tc.key); !isReverted.Load() || len(stored) > len(original) {
				t.Errorf("%s: the reverted delete was not repeated, and left %s", tc.kind, stored)
			}
		}
	})
}

// newCertificatePEM returns a self-signed certificate with a new key.
func newCertificatePEM(t *testing.T, commonName string) string {
	t.Helper()
	public, private, err := ed25519.GenerateKey(nil)
	requireNoError(t, err)
	template := &x509.Certificate{SerialNumber: big.NewInt(1), Subject: pkix.Name{CommonName: commonName}}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	requireNoError(t, err)
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))
}

func TestAnotherClientsCertificateOrKey(t *testing.T) {
	runSeriallyWithCredentialFixtures(t, "is preserved by a saved destroy", func(t *testing.T, f *credentialFixture) {
		host, r := acctest.GenerateName("git")+".invalid", f.NewResource("argocd_repository_certificate")
		r.MustApply(buildChainBody(host, newCertificatePEM(t, "ours")))
		plan, err := r.PlanValue(newNullState(r))
		requireNoError(t, err)
		path, _ := f.readConfigMap("argocd-tls-certs-cm")
		theirs := newCertificatePEM(t, "theirs")
		f.Kube.Patch(path, map[string]any{"data": map[string]any{host: theirs}})
		f.syncBackendCache()
		if err := r.ApplyPlan(plan, newNullState(r)); err == nil || !strings.Contains(err.Error(), "another client replaced it") {
			t.Errorf("applying the destroy: %v", err)
		}
		if _, data := f.readConfigMap("argocd-tls-certs-cm"); data.GetString(host) != theirs {
			t.Errorf("the stored certificate is %q", data.GetString(host))
		}
		r.MustDestroy()
	})
	t.Run("with the same subject is drift in core mode", func(t *testing.T) {
		f := newCredentialFixture(t, true)
		host, r := acctest.GenerateName("git")+".invalid", f.NewResource("argocd_repository_certificate")
		body := buildChainBody(host, newCertificatePEM(t, "same"))
		r.MustApply(body)
		path, _ := f.readConfigMap("argocd-tls-certs-cm")
		f.Kube.Patch(path, map[string]any{"data": map[string]any{host: newCertificatePEM(t, "same")}})
		r.RequireNonEmptyPlan(body, "cert_data")
		r.MustDestroy()
	})
	runSeriallyWithCredentialFixtures(t, "is not adopted after a lost response", func(t *testing.T, f *credentialFixture) {
		publicKey, _ := newSigningKey(t, packet.Config{Algorithm: packet.PubKeyAlgoEdDSA})
		theirs := f.NewResource("argocd_gpg_key")
		theirs.MustApply(buildGPGKeyBody(publicKey))
		f.routeThroughProxy().Inject(faults.Rule{Method: http.MethodPost, FaultCount: 1, Fault: faults.DropResponse})
		f.NewResource("argocd_gpg_key").RequireError(buildGPGKeyBody(publicKey), "already exists")
		theirs.MustDestroy()
	})
}
