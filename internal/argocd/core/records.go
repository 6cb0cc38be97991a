package core

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"strings"

	"github.com/tiphys-tf/tiphys/internal/argocd"
	"github.com/tiphys-tf/tiphys/internal/jsonobject"
	"github.com/tiphys-tf/tiphys/internal/kube"
)

// record is a Secret or a ConfigMap in the control plane namespace.
// After a read, none of its maps is nil.
type record struct {
	Name, UID                 string
	Labels, Annotations, Data map[string]string
}

// recordStore reads and writes Secrets or ConfigMaps as records.
type recordStore struct {
	objects  *store
	isBase64 bool // The data is in base64, as a Secret's is.
}

func (s *recordStore) get(ctx context.Context, name string) (record, error) {
	return s.decodeResult(s.objects.get(ctx, s.objects.getRef("", name)))
}

func (s *recordStore) list(ctx context.Context, selector string) ([]record, error) {
	objects, err := s.objects.list(ctx, kube.ListOptions{Namespace: s.objects.backend.namespace, LabelSelector: selector})
	if err != nil {
		return nil, err
	}
	records := make([]record, len(objects))
	for i, object := range objects {
		if records[i], err = s.decode(object); err != nil {
			return nil, err
		}
	}
	return records, nil
}

func (s *recordStore) create(ctx context.Context, r record) (record, error) {
	object := argocd.Object{"metadata": argocd.Object{"name": r.Name, "namespace": s.objects.backend.namespace}}
	s.encode(r, object)
	return s.decodeResult(s.objects.create(ctx, object))
}

// edit applies change to the live record, and writes it if it differs. After a conflict change runs
// again, possibly on its own result.
func (s *recordStore) edit(ctx context.Context, name string, change func(*record) error) (record, error) {
	return s.decodeResult(s.objects.modify(ctx, s.objects.getRef("", name), func(_ context.Context, live argocd.Object) (bool, error) {
		before, err := s.decode(live)
		if err != nil {
			return false, err
		}
		after := before
		after.Labels, after.Annotations, after.Data = maps.Clone(before.Labels), maps.Clone(before.Annotations), maps.Clone(before.Data)
		if err := change(&after); err != nil {
			return false, err
		}
		s.encode(after, live)
		return !reflect.DeepEqual(before, after), nil
	}))
}

// delete skips an object whose UID differs from r.UID.
func (s *recordStore) delete(ctx context.Context, r record) error {
	return s.objects.delete(ctx, s.objects.getRef("", r.Name), r.UID)
}

func (s *recordStore) decodeResult(object argocd.Object, err error) (record, error) {
	if err != nil {
		return record{}, err
	}
	return s.decode(object)
}

func (s *recordStore) decode(object argocd.Object) (record, error) {
	r := record{
		Name:        jsonobject.GetString(object, "metadata", "name"),
		UID:         jsonobject.GetString(object, "metadata", "uid"),
		Labels:      argocd.GetStringMap(object, "metadata", "labels"),
		Annotations: argocd.GetStringMap(object, "metadata", "annotations"),
		Data:        argocd.GetStringMap(object, "data"),
	}
	if !s.isBase64 {
		return r, nil
	}
	for key, value := range r.Data {
		decoded, err := base64.StdEncoding.DecodeString(value)
		if err != nil {
			return record{}, fmt.Errorf("key %s of Secret %q: %w", key, r.Name, err)
		}
		r.Data[key] = string(decoded)
	}
	return r, nil
}

func (s *recordStore) encode(r record, object argocd.Object) {
	data := convertToObject(r.Data)
	if s.isBase64 {
		for key, value := range r.Data {
			data[key] = base64.StdEncoding.EncodeToString([]byte(value))
		}
	}
	metadata := jsonobject.EnsureObject(object, "metadata")
	metadata["labels"], metadata["annotations"], object["data"] = convertToObject(r.Labels), convertToObject(r.Annotations), data
	// Kubernetes omits an empty map, and a write with a lost response is confirmed by comparing content.
	deleteEmptyObjects(metadata, "labels", "annotations")
	deleteEmptyObjects(object, "data")
}

func convertToObject(values map[string]string) argocd.Object {
	object := make(argocd.Object, len(values))
	for key, value := range values {
		object[key] = value
	}
	return object
}

// getSettings returns the data of argocd-cm.
func (b *Backend) getSettings(ctx context.Context) (map[string]string, error) {
	settings, err := b.configMaps.get(ctx, settingsConfigMap)
	if errors.Is(err, argocd.ErrNotFound) {
		err = b.newNotInstalledError()
	}
	return settings.Data, err
}

// editSettings edits the ConfigMap name, and first creates it if it does not exist.
func (b *Backend) editSettings(ctx context.Context, name string, change func(*record) error) error {
	_, err := b.configMaps.edit(ctx, name, change)
	if !errors.Is(err, argocd.ErrNotFound) {
		return err
	}
	_, err = b.configMaps.create(ctx, record{Name: name, Labels: map[string]string{"app.kubernetes.io/part-of": "argocd"}})
	if err == nil || errors.Is(err, argocd.ErrExists) {
		_, err = b.configMaps.edit(ctx, name, change)
	}
	return err
}

// addSettingsEntry calls add on the ConfigMap name, or returns ErrExists if hasEntry is true.
// After a lost response the edit runs on its own result, which is not reported as ErrExists.
func (b *Backend) addSettingsEntry(ctx context.Context, name string, hasEntry func(record) bool, add func(*record) error) error {
	isAdded := false
	return b.editSettings(ctx, name, func(r *record) error {
		switch {
		case !hasEntry(*r):
			isAdded = true
			return add(r)
		case isAdded:
			return nil
		}
		return argocd.ErrExists
	})
}

// removeSettingsEntry calls remove on the ConfigMap name, if that exists.
func (b *Backend) removeSettingsEntry(ctx context.Context, name string, remove func(*record)) error {
	_, err := b.configMaps.edit(ctx, name, func(r *record) error {
		remove(r)
		return nil
	})
	return argocd.IgnoreNotFound(err)
}

// splitList parses a comma-separated setting.
func splitList(text string) []string { return strings.Fields(strings.ReplaceAll(text, ",", " ")) }
