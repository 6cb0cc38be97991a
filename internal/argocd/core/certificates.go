package core

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/tiphys-tf/tiphys/internal/argocd"
	"github.com/tiphys-tf/tiphys/internal/argocd/credential"
)

// Certificates implements argocd.Backend.
func (b *Backend) Certificates() argocd.Certificates { return certificates{b} }

type certificates struct{ backend *Backend }

// knownHostsKey is the ConfigMap key of all SSH host keys, one per line. TLS uses one key per host.
const knownHostsKey = "ssh_known_hosts"

func getCertificateConfigMap(ref credential.CertificateRef) string {
	if ref.Type == credential.SSH {
		return "argocd-ssh-known-hosts-cm"
	}
	return "argocd-tls-certs-cm"
}

// parseHostKeyLine returns the key in a line of known_hosts, if the line is for ref.
func parseHostKeyLine(line string, ref credential.CertificateRef) (key string, ok bool) {
	fields := strings.Fields(line)
	if len(fields) < 3 || fields[0] != ref.Host || fields[1] != ref.KeyType {
		return "", false
	}
	return fields[2], true
}

// listStoredCertificates returns the TLS chain for ref, or each of its SSH keys.
func listStoredCertificates(r record, ref credential.CertificateRef) (stored []string) {
	if chain, ok := r.Data[ref.Host]; ok && ref.Type == credential.HTTPS {
		return []string{chain}
	}
	for line := range strings.Lines(r.Data[knownHostsKey]) {
		if key, ok := parseHostKeyLine(line, ref); ok {
			stored = append(stored, key)
		}
	}
	return stored
}

// removeCertificate keeps every other line of known_hosts, comments included.
func removeCertificate(r *record, ref credential.CertificateRef) {
	if ref.Type == credential.HTTPS {
		delete(r.Data, ref.Host)
		return
	}
	r.Data[knownHostsKey] = strings.Join(slices.DeleteFunc(slices.Collect(strings.Lines(r.Data[knownHostsKey])), func(line string) bool {
		_, ok := parseHostKeyLine(line, ref)
		return ok
	}), "")
}

func addCertificate(r *record, certificate credential.Certificate) error {
	if certificate.Type == credential.HTTPS {
		r.Data[certificate.Host] = certificate.Data
		return nil
	}
	var hosts strings.Builder
	keyCount := 1
	for line := range strings.Lines(r.Data[knownHostsKey]) {
		hosts.WriteString(strings.TrimSuffix(line, "\n") + "\n")
		if fields := strings.Fields(line); len(fields) >= 3 && fields[0][0] != '#' {
			keyCount++
		}
	}
	r.Data[knownHostsKey] = hosts.String() + certificate.Host + " " + certificate.KeyType + " " + certificate.Data + "\n"
	return credential.CheckHostKeyCount(keyCount)
}

func (c certificates) Get(ctx context.Context, ref credential.CertificateRef) (credential.Certificate, error) {
	r, err := c.backend.configMaps.get(ctx, getCertificateConfigMap(ref))
	if err != nil {
		return credential.Certificate{}, err
	}
	stored := listStoredCertificates(r, ref)
	if len(stored) == 0 {
		return credential.Certificate{}, argocd.ErrNotFound
	}
	found := credential.Certificate{CertificateRef: ref}
	for _, data := range stored {
		parsed, _ := credential.ParseCertificate(ref, data) // A corrupt one has no summaries, and so matches nothing.
		found.Data, found.Summaries = cmp.Or(found.Data, parsed.Data), append(found.Summaries, parsed.Summaries...)
	}
	return found, nil
}

func (c certificates) Create(ctx context.Context, certificate credential.Certificate) error {
	return c.backend.addSettingsEntry(ctx, getCertificateConfigMap(certificate.CertificateRef),
		func(r record) bool { return len(listStoredCertificates(r, certificate.CertificateRef)) > 0 },
		func(r *record) error { return addCertificate(r, certificate) })
}

func (c certificates) Put(ctx context.Context, certificate credential.Certificate) error {
	return c.backend.editSettings(ctx, getCertificateConfigMap(certificate.CertificateRef), func(r *record) error {
		removeCertificate(r, certificate.CertificateRef)
		return addCertificate(r, certificate)
	})
}

func (c certificates) Delete(ctx context.Context, ref credential.CertificateRef) error {
	return c.backend.removeSettingsEntry(ctx, getCertificateConfigMap(ref), func(r *record) { removeCertificate(r, ref) })
}
