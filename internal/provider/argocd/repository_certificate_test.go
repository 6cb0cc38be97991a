package argocd

import (
	"crypto/ed25519"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/tiphys-tf/tiphys/internal/acctest"
	"github.com/tiphys-tf/tiphys/internal/acctest/faults"
	"github.com/tiphys-tf/tiphys/internal/argocd/credential"
	"github.com/tiphys-tf/tiphys/internal/engine/enginetest"
	"github.com/tiphys-tf/tiphys/internal/jsonobject"
)

func newHostKey(t *testing.T) (data, fingerprint string) {
	t.Helper()
	public, _, err := ed25519.GenerateKey(nil)
	requireNoError(t, err)
	key, err := ssh.NewPublicKey(public)
	requireNoError(t, err)
	return base64.StdEncoding.EncodeToString(key.Marshal()), ssh.FingerprintSHA256(key)
}

func buildHostKeyBody(host, data string) string {
	return fmt.Sprintf("ssh {\nserver_name = %q\ncert_subtype = \"ssh-ed25519\"\ncert_data = %q\n}", host, data)
}

func buildChainBody(host, data string) string {
	return fmt.Sprintf("https {\nserver_name = %q\ncert_data = %q\n}", host, data)
}

func (f *credentialFixture) readConfigMap(name string) (path string, data acctest.Object) {
	f.t.Helper()
	path = acctest.BuildPath("v1", "configmaps", "argocd", name)
	return path, jsonobject.GetObject(f.Kube.Get(path), "data")
}

// runSeriallyWithCredentialFixtures is for the ConfigMaps, in which
// argocd-server loses writes that overlap with another client's.
func runSeriallyWithCredentialFixtures(t *testing.T, behavior string, test func(t *testing.T, f *credentialFixture)) {
	t.Helper()
	t.Run(behavior+"/core", func(t *testing.T) {
		f := newCredentialFixture(t, true)
		test(t, f)
		f.reloadServerCache()
	})
	t.Run(behavior+"/api", func(t *testing.T) { test(t, newCredentialFixture(t, false)) })
}

func TestRepositoryCertificate(t *testing.T) {
	const kind = "argocd_repository_certificate"
	runSeriallyWithCredentialFixtures(t, "an SSH key is imported by its fingerprint and changed in place", func(t *testing.T, f *credentialFixture) {
		host, r := "["+acctest.GenerateName("git")+".invalid]:2222", f.NewResource(kind)
		key, fingerprint := newHostKey(t)
		body := buildHostKeyBody(host, addBOMAndCRLF("ssh-ed25519 "+key+" root@host\n"))
		r.MustApply(body)
		assertValues(t, enginetest.Flatten(r.State), map[string]string{"id": "ssh/ssh-ed25519/" + host, "ssh.0.cert_info": fingerprint})
		f.requireEmptyPlanOnOtherBackend(r, body)
		f.NewResource(kind).RequireError(body, "already exists")
		imported := f.NewResource(kind)
		imported.MustImport(r.Attr("id"))
		imported.RequireEmptyPlan(body)

		next, _ := newHostKey(t)
		imported.MustApply(buildHostKeyBody(host, next))
		if r.RequireNonEmptyPlan(body, "cert_data").Replace {
			t.Error("another key would be replaced, leaving the host untrusted in between")
		}
		r.MustApply(body)
		if _, data := f.readConfigMap("argocd-ssh-known-hosts-cm"); !strings.Contains(data.GetString("ssh_known_hosts"), host+" ssh-ed25519 "+key+"\n") {
			t.Errorf("known_hosts is %v", data)
		}
		r.MustDestroy()
		if _, data := f.readConfigMap("argocd-ssh-known-hosts-cm"); strings.Contains(data.GetString("ssh_known_hosts"), host) {
			t.Errorf("known_hosts is still %v", data)
		}
	})
	runSeriallyWithCredentialFixtures(t, "a chain is stored normalized, and its drift is reverted", func(t *testing.T, f *credentialFixture) {
		host, r, pem := acctest.GenerateName("git")+".invalid", f.NewResource(kind), f.readCertificatePEM()
		body := buildChainBody(host, addBOMAndCRLF(pem+mustReadText(t, f.KeyFile)+pem))
		r.MustApply(body)
		f.requireEmptyPlanOnOtherBackend(r, body)
		path, _ := f.readConfigMap("argocd-tls-certs-cm")
		for _, externalValue := range []any{pem, nil} {
			f.Kube.Patch(path, map[string]any{"data": map[string]any{host: externalValue}})
			f.syncBackendCache()
			r.MustApply(body)
			if _, data := f.readConfigMap("argocd-tls-certs-cm"); data.GetString(host) != pem+pem {
				t.Fatalf("stored %q", data.GetString(host))
			}
		}
		r.MustDestroy()
	})
	runSeriallyWithCredentialFixtures(t, "many are written at once, even when a response is lost", func(t *testing.T, f *credentialFixture) {
		const count = 6
		p := f.StartProxy(f.Argo.URL)
		p.Inject(faults.Rule{Method: http.MethodGet, FaultCount: 1, Fault: faults.Delay(200 * time.Millisecond)})
		p.Inject(faults.Rule{Method: http.MethodPost, FaultCount: 1, Fault: faults.DropResponse})
		store, name := f.connectBackend(p.Addr).Certificates(), acctest.GenerateName("git")
		key, _ := newHostKey(t)
		buildRef := func(i int) credential.CertificateRef {
			return credential.CertificateRef{Type: credential.SSH, KeyType: "ssh-ed25519", Host: fmt.Sprintf("%s-%d.invalid", name, i)}
		}
		requireKeyCount := func(expected int) {
			t.Helper()
			if _, data := f.readConfigMap("argocd-ssh-known-hosts-cm"); strings.Count(data.GetString("ssh_known_hosts"), name) != expected {
				t.Fatalf("expected %d keys in %v", expected, data)
			}
		}
		runConcurrently(t, count, func(i int) error {
			certificate, err := credential.ParseCertificate(buildRef(i), key)
			return errors.Join(err, store.Create(t.Context(), certificate))
		})
		requireNoError(t, store.Delete(t.Context(), credential.CertificateRef{Type: credential.SSH, KeyType: "ssh-ed25519", Host: name + "*"}))
		requireKeyCount(count)
		if posts := p.CountRequests(http.MethodPost, "/certificates"); posts >= count {
			t.Errorf("%d certificates took %d writes", count, posts)
		}
		runConcurrently(t, count, func(i int) error { return store.Delete(t.Context(), buildRef(i)) })
		requireKeyCount(0)
	})
	t.Run("bad input is rejected", func(t *testing.T) {
		f := newCredentialFixture(t, true)
		key, _ := newHostKey(t)
		for body, expectedError := range map[string]string{
			"": "exactly one block",
			buildChainBody("a.invalid", f.readCertificatePEM()) + "\n" + buildHostKeyBody("a.invalid", key): "exactly one block",
			buildChainBody("https://a.invalid", f.readCertificatePEM()):                                     "leave out any scheme",
			buildChainBody("", f.readCertificatePEM()):                                                      "not a host name",
			buildChainBody("a.invalid", "text"):                                                             "PEM",
			buildHostKeyBody("a.invalid:22", key):                                                           `\[HOST\]:PORT`,
			buildHostKeyBody("a.invalid", key+"\n"+key):                                                     "one SSH public key",
		} {
			f.NewResource(kind).RequireError(body, expectedError)
		}
		if err := f.NewResource(kind).Import("https/"); err == nil {
			t.Error("an ID with no host was imported")
		}
	})
}
