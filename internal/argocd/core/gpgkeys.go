package core

import (
	"context"
	"fmt"

	"github.com/tiphys-tf/tiphys/internal/argocd"
	"github.com/tiphys-tf/tiphys/internal/argocd/credential"
)

// GPGKeys implements argocd.Backend.
func (b *Backend) GPGKeys() argocd.GPGKeys { return gpgKeys{b} }

type gpgKeys struct{ backend *Backend }

// gpgKeysConfigMap contains each key under its ID.
const gpgKeysConfigMap = "argocd-gpg-keys-cm"

func (g gpgKeys) Describe(ctx context.Context, id string) (credential.GPGKey, error) {
	key, err := g.Get(ctx, id)
	key.Data = ""
	return key, err
}

func (g gpgKeys) Get(ctx context.Context, id string) (credential.GPGKey, error) {
	r, err := g.backend.configMaps.get(ctx, gpgKeysConfigMap)
	if err != nil {
		return credential.GPGKey{}, err
	}
	data, ok := r.Data[id]
	if !ok {
		return credential.GPGKey{}, argocd.ErrNotFound
	}
	key, err := credential.ParseGPGKey(data)
	if err != nil {
		return key, fmt.Errorf("entry %s of the ConfigMap %s: %w", id, gpgKeysConfigMap, err)
	}
	return key, nil
}

func (g gpgKeys) Create(ctx context.Context, key credential.GPGKey) (credential.GPGKey, error) {
	err := g.backend.addSettingsEntry(ctx, gpgKeysConfigMap,
		func(r record) bool { return r.Data[key.ID] != "" },
		func(r *record) error {
			r.Data[key.ID] = key.Data
			return nil
		})
	if err != nil {
		return credential.GPGKey{}, err
	}
	return key, nil
}

func (g gpgKeys) Delete(ctx context.Context, id string) error {
	return g.backend.removeSettingsEntry(ctx, gpgKeysConfigMap, func(r *record) { delete(r.Data, id) })
}
