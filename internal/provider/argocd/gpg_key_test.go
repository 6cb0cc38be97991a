package argocd

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"
	"github.com/ProtonMail/go-crypto/openpgp/packet"

	"github.com/tiphys-tf/tiphys/internal/acctest"
	"github.com/tiphys-tf/tiphys/internal/acctest/faults"
	"github.com/tiphys-tf/tiphys/internal/argocd/credential"
	"github.com/tiphys-tf/tiphys/internal/engine/enginetest"
)

func newSigningKey(t *testing.T, config packet.Config) (public, private string) {
	t.Helper()
	key, err := openpgp.NewEntity("Release Signing", "", "release@example.com", &config)
	requireNoError(t, err)
	var publicText, privateText strings.Builder
	publicArmor, publicErr := armor.Encode(&publicText, openpgp.PublicKeyType, nil)
	privateArmor, privateErr := armor.Encode(&privateText, openpgp.PrivateKeyType, nil)
	requireNoError(t, errors.Join(publicErr, privateErr, key.Serialize(publicArmor), key.SerializePrivate(privateArmor, nil), publicArmor.Close(), privateArmor.Close()))
	return publicText.String() + "\n", privateText.String()
}

func getGPGKeyID(t *testing.T, publicKey string) string {
	t.Helper()
	keyRing, err := openpgp.ReadArmoredKeyRing(strings.NewReader(publicKey))
	requireNoError(t, err)
	return keyRing[0].PrimaryKey.KeyIdString()
}

func buildGPGKeyBody(key string) string { return fmt.Sprintf("public_key = %q", key) }

func TestGPGKey(t *testing.T) {
	const kind = "argocd_gpg_key"
	eddsa := packet.Config{Algorithm: packet.PubKeyAlgoEdDSA}
	runSeriallyWithCredentialFixtures(t, "is imported with no change, and is recreated when deleted externally", func(t *testing.T, f *credentialFixture) {
		key, _ := newSigningKey(t, eddsa)
		body, r, imported := buildGPGKeyBody(addBOMAndCRLF(key)), f.NewResource(kind), f.NewResource(kind)
		r.MustApply(body)
		f.NewResource(kind).RequireError(body, "already exists")
		imported.MustImport(strings.ToLower(r.Attr("fingerprint")))
		imported.RequireEmptyPlan(body)
		path, _ := f.readConfigMap("argocd-gpg-keys-cm")
		deleteKey := func() {
			f.Kube.Patch(path, map[string]any{"data": map[string]any{imported.Attr("id"): nil}})
			f.syncBackendCache()
		}
		deleteKey()
		r.RequireNonEmptyPlan(body)
		r.MustApply(body)
		f.destroyAfter(r, deleteKey)
	})
	t.Run("core mode describes a key as GnuPG does", func(t *testing.T) {
		f := newCredentialFixture(t, true)
		for algorithm, config := range map[string]packet.Config{
			"ed25519":  eddsa,
			"rsa2048":  {Algorithm: packet.PubKeyAlgoRSA, RSABits: 2048},
			"nistp256": {Algorithm: packet.PubKeyAlgoECDSA, Curve: packet.CurveNistP256},
		} {
			key, _ := newSigningKey(t, config)
			r, imported := f.NewResource(kind), f.otherDriver.NewResource(kind)
			r.MustApply(buildGPGKeyBody(key))
			f.reloadServerCache()
			imported.MustImport(r.Attr("id"))
			described := enginetest.Flatten(imported.State)
			described["public_key"], described["sub_type"] = key, algorithm
			assertValues(t, enginetest.Flatten(r.State), described)
			acctest.AssertEqual(t, imported.Attr("sub_type"), algorithm)
			r.MustDestroy()
		}
		f.reloadServerCache()
	})
	runSeriallyWithCredentialFixtures(t, "many are written and read at once, even when a response is lost", func(t *testing.T, f *credentialFixture) {
		p := f.StartProxy(f.Argo.URL)
		p.Inject(faults.Rule{Method: http.MethodPost, FaultCount: 1, Fault: faults.DropResponse})
		store, keys := f.connectBackend(p.Addr).GPGKeys(), make([]credential.GPGKey, 5)
		for i := range keys {
			text, _ := newSigningKey(t, eddsa)
			keys[i], _ = credential.ParseGPGKey(text)
		}
		runConcurrently(t, len(keys), func(i int) error {
			_, err := store.Create(t.Context(), keys[i])
			return err
		})
		runConcurrently(t, len(keys), func(i int) error {
			_, err := store.Describe(t.Context(), keys[i].ID)
			return errors.Join(err, store.Delete(t.Context(), keys[i].ID))
		})
		_, data := f.readConfigMap("argocd-gpg-keys-cm")
		for _, key := range keys {
			if data[key.ID] != nil {
				t.Errorf("%s is still stored", key.ID)
			}
		}
	})
	t.Run("only one public key is accepted", func(t *testing.T) {
		r := newCredentialFixture(t, true).NewResource(kind)
		public, private := newSigningKey(t, eddsa)
		for text, expectedError := range map[string]string{"": "expected a public key", private: "this is a private key", public + public: "exactly one key"} {
			r.RequireError(buildGPGKeyBody(text), expectedError)
		}
	})
}
