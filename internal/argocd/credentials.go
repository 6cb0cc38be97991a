package argocd

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/tiphys-tf/tiphys/internal/argocd/credential"
	"github.com/tiphys-tf/tiphys/internal/jsonobject"
)

// Address identifies a repository, a credential template or a cluster.
type Address struct {
	URL string
	// Project is part of a repository's identity. For a cluster it is the last known project, which
	// distinguishes "not found" from "forbidden".
	Project string
}

// SecretStore reads and writes one kind of object that contains secrets. The
// objects that it returns have only the fields that argocd-server returns.
type SecretStore interface {
	Get(ctx context.Context, address Address) (Entry, error)
	List(ctx context.Context) ([]Object, error)
	// Create returns the object whenever the write was committed, also with an error.
	Create(ctx context.Context, object Object) (Object, error)
	// Update returns ErrNotFound rather than create the object or modify another,
	// and a *WouldEraseError rather than overwrite a field that change does not modify.
	Update(ctx context.Context, address Address, change Change) (Object, error)
	// Delete succeeds if the object does not exist.
	Delete(ctx context.Context, address Address, deletion Deletion) error
}

// Entry is an object of a SecretStore.
type Entry struct {
	// Visible has the fields that argocd-server returns, inherited ones included.
	Visible Object
	// Stored has every field of the Secret, and UID identifies the Secret. Only core mode sets them.
	Stored Object
	UID    string
}

// Deletion has the options of SecretStore.Delete.
type Deletion struct {
	// Verify, if not nil, is called with the live entry before each attempt. An
	// error cancels the deletion, and ErrNotFound makes that a success.
	Verify func(Entry) error
	// Imported is Change.Imported.
	Imported bool
}

// ErrSecretRetained reports that the object was deleted from Argo CD, but that its Secret may remain.
// argocd-server deletes only a Secret that it has written, and removes the type label from any other
// (deleteSecret in util/db/secrets.go).
var ErrSecretRetained = errors.New("its Secret may remain")

// Certificates reads and writes the TLS certificates and SSH host keys that Argo CD trusts.
type Certificates interface {
	// Get sets Data only in core mode.
	Get(ctx context.Context, ref credential.CertificateRef) (credential.Certificate, error)
	Create(ctx context.Context, certificate credential.Certificate) error
	// Put atomically replaces the certificate or key of a host.
	Put(ctx context.Context, certificate credential.Certificate) error
	Delete(ctx context.Context, ref credential.CertificateRef) error
}

// GPGKeys reads and writes the keys that commits may be signed with.
type GPGKeys interface {
	// Describe is Get without the key's Data, which can be far cheaper.
	Describe(ctx context.Context, id string) (credential.GPGKey, error)
	Get(ctx context.Context, id string) (credential.GPGKey, error)
	// Create takes a key from ParseGPGKey.
	Create(ctx context.Context, key credential.GPGKey) (credential.GPGKey, error)
	Delete(ctx context.Context, id string) error
}

// WouldEraseError reports an update that was not sent, because argocd-server
// would have overwritten stored fields that the update does not modify.
type WouldEraseError struct {
	// Fields are JSON field names. It is empty if the stored values could not be compared.
	Fields []string
	// Cause is the reason why they could not be compared.
	Cause error
}

func (e *WouldEraseError) Error() string {
	if len(e.Fields) == 0 {
		return fmt.Sprintf("the update would erase any credentials that are stored in Argo CD and not in the configuration, "+
			"and the two could not be compared: %v", e.Cause)
	}
	return fmt.Sprintf("the update would erase the stored value of %s, which differs from the configuration", strings.Join(e.Fields, ", "))
}

// Change is an update to an object that cannot be read in full. Old and New
// contain every field that the caller knows, secrets included, and omit unset fields.
type Change struct {
	Old, New Object
	// Imported is set if the object's Secret may have been written without Argo
	// CD, and so may have any name and lack Argo CD's managed-by annotation.
	Imported bool
	// Overwrite allows argocd-server to replace stored fields that are in neither Old nor New.
	Overwrite bool
	// Superseded has the DigestClusterField of each field that the previous update
	// replaced. It is set only for a cluster.
	Superseded map[string]string
}

// Modifies reports whether the field at a dotted path differs between Old and New.
func (c Change) Modifies(path string) bool {
	keys := strings.Split(path, ".")
	return !reflect.DeepEqual(jsonobject.Get[any](c.Old, keys...), jsonobject.Get[any](c.New, keys...))
}

// ListModifiedFields returns the top-level fields that differ between Old and New, sorted.
func (c Change) ListModifiedFields() []string {
	fields := slices.AppendSeq(slices.Collect(maps.Keys(c.Old)), maps.Keys(c.New))
	slices.Sort(fields)
	return slices.DeleteFunc(slices.Compact(fields), func(field string) bool { return reflect.DeepEqual(c.Old[field], c.New[field]) })
}

// Apply returns a copy of live in which only the fields that differ between Old
// and New have changed. Each of the dotted restorePaths that is then unset gets
// its value from New: argocd-server omits secrets from live.
func (c Change) Apply(live Object, restorePaths ...string) Object {
	result := c.applyAt("", live)
	for _, path := range restorePaths {
		if keys := strings.Split(path, "."); !jsonobject.IsSet(result, keys...) && jsonobject.IsSet(c.New, keys...) {
			result = copyWithField(result, keys, jsonobject.Get[any](c.New, keys...))
		}
	}
	return result
}

func (c Change) applyAt(parentPath string, live Object) Object {
	result := Object{}
	maps.Copy(result, live)
	for _, field := range c.ListModifiedFields() {
		path, value := parentPath+field, c.New[field]
		inner := Change{Old: jsonobject.GetObject(c.Old, field), New: jsonobject.GetObject(c.New, field)}
		// These are replaced whole: the caller may not know the keys of env, and a null in config is data.
		isAtomic := path == execProviderPath+".env" || path == execProviderPath+".config"
		if (inner.Old != nil || inner.New != nil) && !isAtomic {
			value = nil
			if merged := inner.applyAt(path+".", jsonobject.GetObject(live, field)); len(merged) > 0 {
				value = merged
			}
		}
		if value == nil {
			delete(result, field)
		} else {
			result[field] = value
		}
	}
	return result
}

// copyWithField sets the value at keys in a copy of object, and copies only the objects on that path.
func copyWithField(object Object, keys []string, value any) Object {
	result := Object{}
	maps.Copy(result, object)
	if len(keys) > 1 {
		value = copyWithField(jsonobject.GetObject(object, keys[0]), keys[1:], value)
	}
	result[keys[0]] = value
	return result
}
