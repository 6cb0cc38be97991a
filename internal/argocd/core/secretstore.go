package core

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"maps"
	"slices"

	"github.com/tiphys-tf/tiphys/internal/argocd"
)

// The annotation on the Secrets that argocd-server may delete (deleteSecret in util/db/secrets.go).
const (
	managedByAnnotation = "managed-by"
	managedByArgoCD     = "argocd.argoproj.io"
)

// secretKind is the Secret format of one kind of object.
type secretKind struct {
	// typeLabel is the value of secretTypeLabel.
	typeLabel string
	// getSecretName returns the name that argocd-server would give the Secret.
	getSecretName func(argocd.Address) string
	getAddress    func(argocd.Object) argocd.Address
	// hasAddress reports whether the Secret contains the object at the address.
	hasAddress func(record, argocd.Address) bool
	decode     func(record) (argocd.Object, error)
	encode     func(argocd.Object, *record) error
	// sanitize reduces objects to the fields that argocd-server would return.
	sanitize func(context.Context, ...argocd.Object) ([]argocd.Object, error)
}

// secretStore is an argocd.SecretStore. It reads the secret fields, so an update preserves every field
// that it does not modify.
type secretStore struct {
	secrets *recordStore
	kind    secretKind
}

// buildHashedName follows URIToSecretName in util/db/secrets.go.
func buildHashedName(prefix, text string) string {
	hash := fnv.New32a()
	hash.Write([]byte(text))
	return fmt.Sprintf("%s-%d", prefix, hash.Sum32())
}

func (s secretStore) matchesAddress(r record, address argocd.Address) bool {
	return r.Labels[secretTypeLabel] == s.kind.typeLabel && s.kind.hasAddress(r, address)
}

// find reads the Secret with the generated name, and searches only if that does not match.
func (s secretStore) find(ctx context.Context, address argocd.Address) (record, error) {
	r, err := s.secrets.get(ctx, s.kind.getSecretName(address))
	if err == nil && s.matchesAddress(r, address) || err != nil && !errors.Is(err, argocd.ErrNotFound) {
		return r, err
	}
	return s.search(ctx, address)
}

func (s secretStore) listRecords(ctx context.Context) ([]record, error) {
	return s.secrets.list(ctx, secretTypeLabel+"="+s.kind.typeLabel)
}

func (s secretStore) search(ctx context.Context, address argocd.Address) (record, error) {
	records, err := s.listRecords(ctx)
	if err != nil {
		return record{}, err
	}
	if i := slices.IndexFunc(records, func(r record) bool { return s.matchesAddress(r, address) }); i >= 0 {
		return records[i], nil
	}
	return record{}, argocd.ErrNotFound
}

func (s secretStore) buildEntry(ctx context.Context, r record) (argocd.Entry, error) {
	stored, err := s.kind.decode(r)
	if err != nil {
		return argocd.Entry{}, err
	}
	visible, err := s.kind.sanitize(ctx, maps.Clone(stored))
	return argocd.Entry{Visible: visible[0], Stored: stored, UID: r.UID}, err
}

func (s secretStore) Get(ctx context.Context, address argocd.Address) (argocd.Entry, error) {
	r, err := s.find(ctx, address)
	if err != nil {
		return argocd.Entry{}, err
	}
	return s.buildEntry(ctx, r)
}

func (s secretStore) List(ctx context.Context) ([]argocd.Object, error) {
	records, err := s.listRecords(ctx)
	if err != nil {
		return nil, err
	}
	objects := make([]argocd.Object, 0, len(records))
	for _, r := range records {
		if object, err := s.kind.decode(r); err == nil { // Argo CD also ignores an invalid Secret.
			objects = append(objects, object)
		}
	}
	return s.kind.sanitize(ctx, objects...)
}

func (s secretStore) encodeSecret(object argocd.Object, r *record) error {
	err := s.kind.encode(object, r)
	r.Labels[secretTypeLabel], r.Annotations[managedByAnnotation] = s.kind.typeLabel, managedByArgoCD
	return err
}

func (s secretStore) Create(ctx context.Context, object argocd.Object) (argocd.Object, error) {
	address := s.kind.getAddress(object)
	if _, err := s.search(ctx, address); !errors.Is(err, argocd.ErrNotFound) {
		return nil, cmp.Or(err, argocd.ErrExists)
	}
	desired := record{Name: s.kind.getSecretName(address), Labels: map[string]string{}, Annotations: map[string]string{}}
	if err := s.encodeSecret(object, &desired); err != nil {
		return nil, err
	}
	created, err := s.secrets.create(ctx, desired)
	if errors.Is(err, argocd.ErrExists) {
		if _, searchErr := s.search(ctx, address); errors.Is(searchErr, argocd.ErrNotFound) {
			return nil, fmt.Errorf("an unrelated Secret already has the name %q, which Argo CD generates for this URL: delete or rename it", desired.Name)
		}
	}
	if err != nil {
		return nil, err
	}
	entry, err := s.buildEntry(ctx, created)
	return entry.Visible, err
}

func (s secretStore) Update(ctx context.Context, address argocd.Address, change argocd.Change) (argocd.Object, error) {
	edit := func(r *record) error {
		if !s.matchesAddress(*r, address) {
			return argocd.ErrNotFound
		}
		live, err := s.kind.decode(*r)
		if err != nil {
			return err
		}
		// No plan can show that a write-only secret is missing, so it is restored here.
		return s.encodeSecret(change.Apply(live, append(argocd.ListSecretFields(), argocd.ListClusterSecretPaths()...)...), r)
	}
	r, err := s.secrets.edit(ctx, s.kind.getSecretName(address), edit)
	if errors.Is(err, argocd.ErrNotFound) {
		if r, err = s.search(ctx, address); err == nil {
			r, err = s.secrets.edit(ctx, r.Name, edit)
		}
	}
	if err != nil {
		return nil, err
	}
	entry, err := s.buildEntry(ctx, r)
	return entry.Visible, err
}

// Delete removes the Secret regardless of its managed-by annotation, so that no credentials remain.
func (s secretStore) Delete(ctx context.Context, address argocd.Address, deletion argocd.Deletion) error {
	r, err := s.find(ctx, address)
	if err == nil && deletion.Verify != nil {
		var entry argocd.Entry
		if entry, err = s.buildEntry(ctx, r); err == nil {
			err = deletion.Verify(entry)
		}
	}
	if err == nil {
		err = s.secrets.delete(ctx, r)
	}
	return argocd.IgnoreNotFound(err)
}

func selectFields(object argocd.Object, fields ...string) argocd.Object {
	selected := argocd.Object{}
	for _, field := range fields {
		if value, ok := object[field]; ok {
			selected[field] = value
		}
	}
	return selected
}
