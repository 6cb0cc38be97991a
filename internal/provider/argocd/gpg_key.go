package argocd

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/tiphys-tf/tiphys/internal/argocd"
	"github.com/tiphys-tf/tiphys/internal/argocd/credential"
	"github.com/tiphys-tf/tiphys/internal/engine"
	"github.com/tiphys-tf/tiphys/internal/schema"
)

func newGPGKeyResource() *resource {
	return &resource{
		Name: "argocd_gpg_key",
		Doc:  "An OpenPGP public key that projects can require commits to be signed with.",
		Fields: schema.NewFields(
			schema.String("id", "The key's ID of 16 hexadecimal digits.").Computed(),
			schema.String("public_key", "One key, as `gpg --armor --export` prints it.").Required().ForceNew().WithNormalizer(credential.CanonicalizeGPGKey),
			schema.String("fingerprint", "The key's fingerprint.").Computed(),
			schema.String("owner", "Primary user ID of the key.").Computed(),
			schema.String("sub_type", "Algorithm of the key, such as `rsa4096` or `ed25519`.").Computed(),
			schema.String("trust", "Validity of the key, which is `unknown` until it expires or is revoked.").Computed(),
		),
		Validate: func(config schema.Value) error {
			if key := config.Get("public_key"); !key.IsUnknown() {
				if _, err := credential.ParseGPGKey(key.AsString()); err != nil {
					return schema.Attr("public_key").Errorf("cannot be used: %w", err)
				}
			}
			return nil
		},
		Create: createGPGKey,
		Read:   readGPGKey,
		Delete: deleteGPGKey,
		ObjectKey: func(_ context.Context, _ argocd.Backend, state schema.Value) (string, error) {
			if key, err := credential.ParseGPGKey(state.Get("public_key").AsString()); err == nil {
				return "GPG key " + key.ID, nil
			}
			return "", nil
		},
		Import: func(id string) (schema.Value, error) {
			match := regexp.MustCompile(`^(?:0X)?(?:[0-9A-F]{24})?([0-9A-F]{16})$`).FindStringSubmatch(strings.ToUpper(strings.ReplaceAll(id, " ", "")))
			if match == nil {
				return schema.Value{}, fmt.Errorf("the ID must be a key ID of 16 hexadecimal digits or a fingerprint, got %q", id)
			}
			return newStringObject("id", match[1]), nil
		},
		Identity: newIDIdentity("The key's ID."),
	}
}

func encodeGPGKey(key credential.GPGKey) argocd.Object {
	return argocd.Object{
		"id": key.ID, "publicKey": key.Data, "fingerprint": key.Fingerprint, "owner": key.Owner, "subType": key.Algorithm, "trust": key.Trust,
	}
}

func createGPGKey(ctx context.Context, backend argocd.Backend, op *engine.Operation) error {
	key, err := credential.ParseGPGKey(op.Planned.Get("public_key").AsString())
	if err != nil {
		return err
	}
	store := backend.GPGKeys()
	var created credential.GPGKey
	err = argocd.WriteAndConfirm(ctx, func(ctx context.Context) (err error) {
		if created, err = store.Create(ctx, key); argocd.IsUnconfirmedWrite(err) {
			created = key
		}
		return err
	}, func(ctx context.Context) (bool, error) { return checkExists(store.Describe(ctx, key.ID)) })
	if created.ID != "" {
		op.SaveState(encodeGPGKey(created))
	}
	return wrapObjectError(err, "GPG key "+key.ID, key.ID)
}

func deleteGPGKey(ctx context.Context, backend argocd.Backend, op *engine.Operation) error {
	store, id := backend.GPGKeys(), op.Prior.Get("id").AsString()
	return argocd.WriteAndConfirm(ctx,
		func(ctx context.Context) error { return store.Delete(ctx, id) },
		func(ctx context.Context) (bool, error) { return checkAbsent(store.Describe(ctx, id)) })
}

func readGPGKey(ctx context.Context, backend argocd.Backend, op *engine.Operation) error {
	read, known := backend.GPGKeys().Describe, op.Prior.Get("public_key").AsString()
	if known == "" {
		read = backend.GPGKeys().Get
	}
	key, err := read(ctx, op.Prior.Get("id").AsString())
	if err != nil {
		return translateReadError(err)
	}
	key.Data = cmp.Or(known, key.Data)
	op.SaveState(encodeGPGKey(key))
	return nil
}
