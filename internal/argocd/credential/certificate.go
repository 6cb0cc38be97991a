package credential

import (
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
)

// CertificateType is the protocol that a Certificate is trusted for.
type CertificateType string

// The types of certificate.
const (
	HTTPS CertificateType = "https"
	SSH   CertificateType = "ssh"
)

// CertificateRef identifies the TLS certificates of a host, or one of its SSH keys.
type CertificateRef struct {
	Type CertificateType
	Host string
	// KeyType, such as "ssh-ed25519", is set for SSH only.
	KeyType string
}

// Certificate is a chain of TLS certificates or an SSH host key.
type Certificate struct {
	CertificateRef
	// Data is PEM, or the key in base64.
	Data string
	// Summaries has one item for an SSH key, and one for each certificate of a chain.
	Summaries []CertificateSummary
}

// Contains reports whether the live certificate c matches expected, in the fields that the
// backend returns. A host may have a second SSH key of one type during a rotation.
func (c Certificate) Contains(expected Certificate) bool {
	if c.Type == SSH {
		return len(expected.Summaries) == 1 && slices.Contains(c.Summaries, expected.Summaries[0])
	}
	return slices.Equal(c.Summaries, expected.Summaries) && (c.Data == "" || c.Data == expected.Data)
}

// CertificateSummary contains the fields of a certificate that argocd-server returns.
type CertificateSummary struct {
	// Algorithm is that of the public key.
	Algorithm string
	// Info is a TLS certificate's subject or an SSH key's fingerprint.
	Info string
}

// Above these limits Argo CD fails to read any certificate (ParseTLSCertificatesFromStream and
// ParseSSHKnownHostsFromStream in util/cert/cert.go).
const (
	maxCertificates     = 256
	maxCertificateLines = 128
)

// CheckHostKeyCount rejects a number of SSH host keys that Argo CD would store
// and then be unable to list or delete.
func CheckHostKeyCount(count int) error {
	if count > maxCertificates {
		return fmt.Errorf("too many SSH host keys: Argo CD can read at most %d, got %d", maxCertificates, count)
	}
	return nil
}

// CheckHost rejects a host that Argo CD cannot store a certificate for.
func CheckHost(certificateType CertificateType, host string) error {
	name := host
	if match := regexp.MustCompile(`^\[(.*)\]:\d+$`).FindStringSubmatch(host); match != nil && certificateType == SSH {
		name = match[1]
	}
	if _, err := netip.ParseAddr(name); err == nil && certificateType == SSH {
		return nil
	}
	if regexp.MustCompile(`^\w([\w-]*\w)?(\.\w([\w-]*\w)?)*\.?$`).MatchString(name) {
		return nil
	}
	if certificateType == SSH {
		return fmt.Errorf("%q is not a host name: write HOST, or [HOST]:PORT for a port other than 22", host)
	}
	return fmt.Errorf("%q is not a host name: leave out any scheme, port and path", host)
}

// ParseCertificate parses data, and returns it in the format that Argo CD requires.
func ParseCertificate(ref CertificateRef, data string) (Certificate, error) {
	if ref.Type == SSH {
		return parseHostKey(ref, data)
	}
	return parseChain(ref, CleanPEM(data))
}

// parseHostKey accepts the base64 key alone, or a whole line of a .pub or known_hosts file.
func parseHostKey(ref CertificateRef, data string) (Certificate, error) {
	var keys []ssh.PublicKey
	for field := range strings.FieldsSeq(CleanToken(data)) {
		if wire, err := base64.StdEncoding.DecodeString(field); err == nil {
			if key, err := ssh.ParsePublicKey(wire); err == nil {
				keys = append(keys, key)
			}
		}
	}
	if len(keys) != 1 {
		return Certificate{}, fmt.Errorf("expected one SSH public key in base64, as ssh-keyscan prints it, got %d", len(keys))
	}
	return Certificate{
		CertificateRef: ref,
		Data:           base64.StdEncoding.EncodeToString(keys[0].Marshal()),
		Summaries:      []CertificateSummary{{Algorithm: ref.KeyType, Info: ssh.FingerprintSHA256(keys[0])}},
	}, nil
}

// parseChain keeps only the certificates, because a private key in data
// would be stored in a ConfigMap.
func parseChain(ref CertificateRef, data string) (Certificate, error) {
	chain := Certificate{CertificateRef: ref}
	var encoded strings.Builder
	for block, rest := pem.Decode([]byte(data)); block != nil; block, rest = pem.Decode(rest) {
		if block.Type != "CERTIFICATE" {
			continue
		}
		position := len(chain.Summaries) + 1
		certificate, err := x509.ParseCertificate(block.Bytes)
		if err != nil {
			return Certificate{}, fmt.Errorf("certificate %d cannot be parsed: %w", position, err)
		}
		text := string(pem.EncodeToMemory(block))
		if position > maxCertificates || strings.Count(text, "\n") > maxCertificateLines {
			return Certificate{}, fmt.Errorf("certificate %d exceeds Argo CD's limit of %d certificates of %d lines for a host", position, maxCertificates, maxCertificateLines)
		}
		encoded.WriteString(text)
		chain.Summaries = append(chain.Summaries, CertificateSummary{
			Algorithm: strings.ToLower(certificate.PublicKeyAlgorithm.String()),
			Info:      certificate.Subject.String(),
		})
	}
	if len(chain.Summaries) == 0 || len(chain.Summaries) != strings.Count(data, "-----BEGIN CERTIFICATE-----") {
		return Certificate{}, errors.New("expected complete certificates in PEM format, from BEGIN CERTIFICATE to END CERTIFICATE")
	}
	chain.Data = encoded.String()
	return chain, nil
}
