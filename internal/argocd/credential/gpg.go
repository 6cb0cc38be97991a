package credential

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
)

// GPGKey is an OpenPGP public key, with the field values that GnuPG reports.
type GPGKey struct {
	ID          string `json:"keyID,omitempty"`
	Fingerprint string `json:"fingerprint,omitempty"`
	Owner       string `json:"owner,omitempty"`
	Trust       string `json:"trust,omitempty"`
	Algorithm   string `json:"subType,omitempty"`
	// Data is the key in ASCII armor.
	Data string `json:"keyData,omitempty"`
}

// ParseGPGKey parses one ASCII-armored public key.
func ParseGPGKey(armored string) (GPGKey, error) {
	armored = CleanPEM(armored)
	ring, err := openpgp.ReadArmoredKeyRing(strings.NewReader(armored))
	switch {
	case err != nil:
		return GPGKey{}, fmt.Errorf("expected a public key as `gpg --armor --export` prints it: %w", err)
	case len(ring) != 1 || strings.Count(armored, "-----BEGIN PGP") != 1:
		return GPGKey{}, errors.New("expected exactly one key: export each key separately")
	case ring[0].PrivateKey != nil:
		return GPGKey{}, errors.New("this is a private key: export the public one with `gpg --armor --export`")
	case ring[0].PrimaryKey.Version != 4 || ring[0].PrimaryIdentity() == nil:
		return GPGKey{}, errors.New("only a version 4 key with a user ID can be read by Argo CD")
	}
	key := ring[0]
	return GPGKey{
		ID:          key.PrimaryKey.KeyIdString(),
		Fingerprint: fmt.Sprintf("%X", key.PrimaryKey.Fingerprint),
		Owner:       key.PrimaryIdentity().Name,
		Trust:       computeGPGTrust(key, time.Now()),
		Algorithm:   formatGPGAlgorithm(key.PrimaryKey),
		Data:        armored,
	}, nil
}

// CanonicalizeGPGKey returns a string that is equal for two exports of one key, regardless of their
// armor, framing and packet order.
func CanonicalizeGPGKey(armored string) string {
	block, err := armor.Decode(strings.NewReader(CleanPEM(armored)))
	if err != nil {
		return armored
	}
	var packets []string
	for reader := packet.NewOpaqueReader(block.Body); ; {
		next, err := reader.Next()
		if err != nil {
			slices.Sort(packets)
			return "key" + strings.Join(packets, "")
		}
		packets = append(packets, fmt.Sprintf(" %d:%x", next.Tag, next.Contents))
	}
}

// computeGPGTrust returns the validity of a key in an otherwise empty key ring.
func computeGPGTrust(key *openpgp.Entity, now time.Time) string {
	switch signature := key.PrimaryIdentity().SelfSignature; {
	case key.Revoked(now):
		return "revoked"
	case signature != nil && key.PrimaryKey.CreationTime.Before(now) && key.PrimaryKey.KeyExpired(signature, now):
		return "expired"
	default:
		return "unknown"
	}
}

func formatGPGAlgorithm(key *packet.PublicKey) string {
	if curve, err := key.Curve(); err == nil {
		return strings.NewReplacer("Curve", "ed", "BrainpoolP", "brainpoolP", "P", "nistp", "SecP", "secp").Replace(string(curve))
	}
	bits, _ := key.BitLength() // known for every algorithm that is not a curve
	if key.PubKeyAlgo == packet.PubKeyAlgoDSA {
		return fmt.Sprintf("dsa%d", bits)
	}
	return fmt.Sprintf("rsa%d", bits)
}
