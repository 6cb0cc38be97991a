package managedfields

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v7/fieldpath"

	"github.com/tiphys-tf/tiphys/internal/jsonobject"
	"github.com/tiphys-tf/tiphys/internal/kube"
)

// unknownManager owns the fields that an object had before the server tracked owners.
const unknownManager = "before-first-apply"

// Entry is the fields that one manager owns through one type of operation.
type Entry struct {
	Manager   string
	Operation metav1.ManagedFieldsOperationType
	// Subresource is empty for writes to the object itself.
	Subresource string
	Fields      *fieldpath.Set

	stored       kube.Object
	storedFields *fieldpath.Set
}

// IsApply reports whether the manager declared the fields in a server-side apply.
func (e *Entry) IsApply() bool { return e.Operation == metav1.ManagedFieldsOperationApply }

// IsKubectl reports whether the entry records a kubectl command, or the fields
// that an object had before the server tracked owners.
func (e *Entry) IsKubectl() bool {
	return e.Subresource == "" && (e.Manager == "kubectl" || strings.HasPrefix(e.Manager, "kubectl-") || e.Manager == unknownManager)
}

// Select returns the entry's fields at and below path.
func (e *Entry) Select(path Path) *fieldpath.Set {
	selected, below := fieldpath.NewSet(), e.Fields
	if e.Fields.Has(path) {
		selected.Insert(path)
	}
	for _, element := range path {
		below = below.WithPrefix(element)
	}
	for suffix := range below.All() {
		selected.Insert(slices.Concat(path, suffix))
	}
	return selected
}

// Remove releases the fields at and below path.
func (e *Entry) Remove(path Path) { e.Fields = e.Fields.Difference(e.Select(path)) }

// Record is the managedFields of one object.
type Record struct {
	Entries []*Entry

	apiVersion string
}

// Parse reads the managedFields of object. Changes reach object only through Store.
func Parse(object kube.Object) (*Record, error) {
	record := &Record{apiVersion: jsonobject.GetString(object, "apiVersion")}
	for _, stored := range jsonobject.GetObjects(object, "metadata", "managedFields") {
		entry := &Entry{
			Manager:      jsonobject.GetString(stored, "manager"),
			Operation:    metav1.ManagedFieldsOperationType(jsonobject.GetString(stored, "operation")),
			Subresource:  jsonobject.GetString(stored, "subresource"),
			stored:       stored,
			storedFields: fieldpath.NewSet(),
		}
		text, err := json.Marshal(stored["fieldsV1"])
		if err == nil {
			err = entry.storedFields.FromJSON(bytes.NewReader(text))
		}
		if err != nil {
			return nil, fmt.Errorf("parsing the managedFields entry of %q: %w", entry.Manager, err)
		}
		entry.Fields = entry.storedFields.Copy()
		record.Entries = append(record.Entries, entry)
	}
	return record, nil
}

// FindOwners returns the entries that own exactly the field at path.
func (r *Record) FindOwners(path Path) []*Entry {
	return slices.DeleteFunc(slices.Clone(r.Entries), func(entry *Entry) bool { return !entry.Fields.Has(path) })
}

// ListManagers returns the distinct known managers that own exactly the field at path.
func (r *Record) ListManagers(path Path) (managers []string) {
	for _, entry := range r.FindOwners(path) {
		if entry.Manager != unknownManager && !slices.Contains(managers, entry.Manager) {
			managers = append(managers, entry.Manager)
		}
	}
	return managers
}

// EnsureEntry returns the entry of manager for operation on the object itself, and adds it if it is missing.
func (r *Record) EnsureEntry(manager string, operation metav1.ManagedFieldsOperationType) *Entry {
	for _, entry := range r.Entries {
		if entry.Manager == manager && entry.Operation == operation && entry.Subresource == "" {
			return entry
		}
	}
	entry := &Entry{
		Manager: manager, Operation: operation, Fields: fieldpath.NewSet(), storedFields: fieldpath.NewSet(),
		stored: kube.Object{"manager": manager, "operation": string(operation), "apiVersion": r.apiVersion, "fieldsType": "FieldsV1"},
	}
	r.Entries = append(r.Entries, entry)
	return entry
}

// IsModified reports whether the fields of any entry have changed since Parse.
func (r *Record) IsModified() bool { return slices.ContainsFunc(r.Entries, (*Entry).isModified) }

func (e *Entry) isModified() bool { return !e.Fields.Equals(e.storedFields) }

// Store writes the record into object, if it is modified.
func (r *Record) Store(object kube.Object) error {
	if !r.IsModified() {
		return nil
	}
	// Empty entries are left to the server, which would take an empty list as a request to stop tracking owners.
	entries := make([]any, len(r.Entries))
	for index, entry := range r.Entries {
		stored := maps.Clone(entry.stored)
		entries[index] = stored
		if !entry.isModified() {
			continue
		}
		var fields kube.Object
		text, err := entry.Fields.ToJSON()
		if err == nil {
			err = jsonobject.Unmarshal(text, &fields)
		}
		if err != nil {
			return fmt.Errorf("encoding the managedFields entry of %q: %w", entry.Manager, err)
		}
		stored["fieldsV1"] = fields
	}
	jsonobject.EnsureObject(object, "metadata")["managedFields"] = entries
	return nil
}
