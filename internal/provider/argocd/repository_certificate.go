package argocd

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tiphys-tf/tiphys/internal/argocd"
	"github.com/tiphys-tf/tiphys/internal/argocd/credential"
	"github.com/tiphys-tf/tiphys/internal/engine"
	"github.com/tiphys-tf/tiphys/internal/schema"
)

func newCertificateBlock(kind credential.CertificateType, doc, hostDoc, dataDoc string, extraFields ...*schema.Field) *schema.Field {
	parse := func(data string) (credential.Certificate, error) {
		return credential.ParseCertificate(credential.CertificateRef{Type: kind}, data)
	}
	host := newNormalizedField("server_name", hostDoc, credential.CleanToken).Required().ForceNew().WithValidator(func(v schema.Value) error {
		return credential.CheckHost(kind, credential.CleanToken(v.AsString()))
	})
	data := schema.String("cert_data", dataDoc).Required().
		WithValidator(func(v schema.Value) error {
			if _, err := parse(v.AsString()); err != nil {
				return fmt.Errorf("cannot be used: %w", err)
			}
			return nil
		}).
		WithNormalizer(func(data string) string {
			if parsed, err := parse(data); err == nil {
				return parsed.Data
			}
			return data
		})
	return schema.Block(string(kind), doc, append([]*schema.Field{host, data}, extraFields...)...)
}

func newCertificateResource() *resource {
	return &resource{
		Name: "argocd_repository_certificate",
		Doc:  "A TLS certificate or SSH host key by which Argo CD recognises a repository's server. Set either `https` or `ssh`.",
		Fields: schema.NewFields(
			schema.String("id", "`https/HOST` or `ssh/KEY_TYPE/HOST`.").StateOnly().Computed(),
			newCertificateBlock(credential.HTTPS, "The TLS certificates to trust for a host.",
				"The host, with no scheme or port.", "One or more certificates, in PEM form.",
				schema.String("cert_subtype", "Algorithm of the first certificate's key.").ComputedOnUpdate(),
				schema.String("cert_info", "Subject of the first certificate.").ComputedOnUpdate()),
			newCertificateBlock(credential.SSH, "One of a host's SSH keys.",
				"The host, or `[HOST]:PORT` for a port other than 22.", "The public key in base64, as `ssh-keyscan` prints it.",
				newNormalizedField("cert_subtype", "Type of the key, such as `ssh-ed25519`.", credential.CleanToken).Required().ForceNew(),
				schema.String("cert_info", "SHA-256 fingerprint of the key.").ComputedOnUpdate()),
		),
		Validate: validateCertificate,
		Plan:     planCertificate,
		Create: func(ctx context.Context, backend argocd.Backend, op *engine.Operation) error {
			return writeCertificate(ctx, backend, op, backend.Certificates().Create)
		},
		Update: func(ctx context.Context, backend argocd.Backend, op *engine.Operation) error {
			return writeCertificate(ctx, backend, op, backend.Certificates().Put)
		},
		Read:   readCertificate,
		Delete: deleteCertificate,
		ObjectKey: func(_ context.Context, _ argocd.Backend, state schema.Value) (string, error) {
			if ref := getCertificateRef(state); ref.Host != "" && (ref.Type == credential.HTTPS || ref.KeyType != "") {
				return "certificate " + formatCertificateID(ref), nil
			}
			return "", nil
		},
		Import: func(id string) (schema.Value, error) {
			_, err := parseCertificateID(id)
			return newStringObject("id", id), err
		},
		Identity: newIDIdentity("`https/HOST` or `ssh/KEY_TYPE/HOST`."),
	}
}

func validateCertificate(config schema.Value) error {
	https, ssh := config.Get("https"), config.Get("ssh")
	if https.IsUnknown() || ssh.IsUnknown() {
		return nil
	}
	if len(https.Items())+len(ssh.Items()) != 1 {
		return errors.New("exactly one block is required, either https or ssh")
	}
	if keyType := ssh.Get("cert_subtype"); !ssh.IsNull() && !keyType.IsUnknown() {
		if text := credential.CleanToken(keyType.AsString()); text == "" || strings.ContainsAny(text, " \t\r\n/*") {
			return schema.Attr("ssh").Index(0).Attr("cert_subtype").Errorf("must be a key type such as ssh-ed25519, got %q", keyType.AsString())
		}
	}
	return nil
}

func formatCertificateID(ref credential.CertificateRef) string {
	if ref.Type == credential.SSH {
		return "ssh/" + ref.KeyType + "/" + ref.Host
	}
	return "https/" + ref.Host
}

func parseCertificateID(id string) (credential.CertificateRef, error) {
	switch parts := strings.Split(id, "/"); {
	case slices.Contains(parts, ""):
	case len(parts) == 2 && parts[0] == string(credential.HTTPS):
		return credential.CertificateRef{Type: credential.HTTPS, Host: parts[1]}, nil
	case len(parts) == 3 && parts[0] == string(credential.SSH):
		return credential.CertificateRef{Type: credential.SSH, KeyType: parts[1], Host: parts[2]}, nil
	}
	return credential.CertificateRef{}, fmt.Errorf("the ID must be https/HOST or ssh/KEY_TYPE/HOST, got %q", id)
}

func getCertificateRef(v schema.Value) credential.CertificateRef {
	ref := credential.CertificateRef{Type: credential.HTTPS}
	if !v.Get("ssh").IsNull() {
		ref = credential.CertificateRef{Type: credential.SSH, KeyType: credential.CleanToken(v.Get("ssh", "cert_subtype").AsString())}
	}
	ref.Host = credential.CleanToken(v.Get(string(ref.Type), "server_name").AsString())
	return ref
}

func parseCertificateBlock(v schema.Value) (credential.Certificate, error) {
	ref := getCertificateRef(v)
	if err := credential.CheckHost(ref.Type, ref.Host); err != nil {
		return credential.Certificate{}, err
	}
	return credential.ParseCertificate(ref, v.Get(string(ref.Type), "cert_data").AsString())
}

func encodeCertificate(certificate credential.Certificate) argocd.Object {
	var first credential.CertificateSummary
	if len(certificate.Summaries) > 0 {
		first = certificate.Summaries[0]
	}
	if certificate.Type == credential.SSH {
		first.Algorithm = certificate.KeyType
	}
	return argocd.Object{string(certificate.Type): argocd.Object{
		"serverName": certificate.Host, "certData": certificate.Data, "certSubtype": first.Algorithm, "certInfo": first.Info,
	}}
}

func writeCertificate(ctx context.Context, backend argocd.Backend, op *engine.Operation, write func(context.Context, credential.Certificate) error) error {
	certificate, err := parseCertificateBlock(op.Config)
	if err != nil {
		return err
	}
	mayBeCommitted := false
	err = argocd.WriteAndConfirm(ctx, func(ctx context.Context) error {
		err := write(ctx, certificate)
		mayBeCommitted = err == nil || op.Prior.IsNull() && argocd.IsUnconfirmedWrite(err)
		return err
	}, func(ctx context.Context) (bool, error) {
		live, err := backend.Certificates().Get(ctx, certificate.CertificateRef)
		return err == nil && live.Contains(certificate), argocd.IgnoreNotFound(err)
	})
	id := formatCertificateID(certificate.CertificateRef)
	if mayBeCommitted {
		op.SaveState(encodeCertificate(certificate))
		op.SetAttribute(op.Prior.Get("id").Or(schema.StringValue(id)), "id")
	}
	return wrapObjectError(err, fmt.Sprintf("certificate %q", id), id)
}

func getLiveCertificate(ctx context.Context, backend argocd.Backend, op *engine.Operation) (credential.Certificate, error) {
	ref, err := parseCertificateID(op.Prior.Get("id").AsString())
	if err != nil {
		return credential.Certificate{}, err
	}
	return backend.Certificates().Get(ctx, ref)
}

// readCertificate keeps cert_data while it matches the live certificate. Otherwise
// it takes the live data, which is empty through the API server.
func readCertificate(ctx context.Context, backend argocd.Backend, op *engine.Operation) error {
	live, err := getLiveCertificate(ctx, backend, op)
	if err != nil {
		return translateReadError(err)
	}
	if known, err := parseCertificateBlock(op.Prior); err == nil && live.Contains(known) {
		live = known
	}
	op.SaveState(encodeCertificate(live))
	return nil
}

func deleteCertificate(ctx context.Context, backend argocd.Backend, op *engine.Operation) error {
	live, err := getLiveCertificate(ctx, backend, op)
	if err != nil {
		return argocd.IgnoreNotFound(err)
	}
	if err := verifyCertificateOwner(op.Prior, live); err != nil {
		return fmt.Errorf("certificate %q was not deleted: %w", op.Prior.Get("id").AsString(), err)
	}
	store, ref := backend.Certificates(), live.CertificateRef
	return argocd.WriteAndConfirm(ctx,
		func(ctx context.Context) error { return store.Delete(ctx, ref) },
		func(ctx context.Context) (bool, error) {
			live, err := store.Get(ctx, ref)
			if isForeign := err == nil && verifyCertificateOwner(op.Prior, live) != nil; isForeign { // Another client has added its own.
				return true, nil
			}
			return checkAbsent(live, err)
		})
}

// verifyCertificateOwner fails if deleting live would remove a certificate other than the one in state.
func verifyCertificateOwner(state schema.Value, live credential.Certificate) error {
	known, err := parseCertificateBlock(state)
	isReplaced := err == nil && !live.Contains(known)
	if err != nil && len(live.Summaries) > 0 { // State has no cert_data after an import or drift.
		isReplaced = live.Summaries[0].Info != state.Get(string(live.Type), "cert_info").AsString()
	}
	switch {
	case isReplaced:
		return errors.New("another client replaced it after the last refresh; plan again to delete it anyway, or remove it from the state")
	case live.Type == credential.SSH && len(slices.Compact(slices.Clone(live.Summaries))) > 1:
		return errors.New("the host has a second key of this type, which Argo CD would delete too; remove the key from the ConfigMap argocd-ssh-known-hosts-cm")
	}
	return nil
}

// planCertificate plans no update for an imported SSH key whose fingerprint matches the
// configured key. A TLS certificate has no such check, because its subject is not unique.
func planCertificate(_ context.Context, p *plan) error {
	stored := p.Prior.Get("ssh", "cert_data")
	if stored.IsNull() || stored.AsString() != "" {
		return nil
	}
	if desired, err := parseCertificateBlock(p.Config); err == nil && desired.Summaries[0].Info == p.Prior.Get("ssh", "cert_info").AsString() {
		p.Planned = p.Planned.With(stored, "ssh", "cert_data")
	}
	return nil
}
