package ssa

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tiphys-tf/tiphys/internal/kube"
	"github.com/tiphys-tf/tiphys/internal/kube/managedfields"
)

// ownership edits managedFields so that the next apply removes exactly the fields in
// removals. An apply removes a field that only its manager owns and that it does not send.
type ownership struct {
	record     *managedfields.Record
	own        *managedfields.Entry
	isImported bool
	removals   []managedfields.Path
	// overwritten are the live objects that the apply replaces with a scalar or a list.
	overwritten []managedfields.Path
}

// newOwnership gives fieldManager the fields of the manager in prior, if it has been renamed.
func newOwnership(live kube.Object, prior State, fieldManager string) (*ownership, error) {
	record, err := managedfields.Parse(live)
	if err != nil {
		return nil, err
	}
	own := record.EnsureEntry(fieldManager, metav1.ManagedFieldsOperationApply)
	for _, entry := range record.Entries {
		if entry != own && entry.Manager == prior.FieldManager && entry.IsApply() && entry.Subresource == "" {
			own.Fields, entry.Fields = own.Fields.Union(entry.Fields), entry.Fields.Difference(entry.Fields)
		}
	}
	return &ownership{record: record, own: own, isImported: prior.IsImported()}, nil
}

// findOtherOwner returns a manager that still needs the field at path, or "".
// An Update entry only records a past write, so it is superseded once the manifest
// declares the same value. If overridesKubectl is set, kubectl's entries are ignored.
func (o *ownership) findOtherOwner(path managedfields.Path, overridesKubectl bool) string {
	isOwned := o.own.Fields.Has(path)
	for _, entry := range o.record.FindOwners(path) {
		isSuperseded := isOwned && entry.Subresource == "" && (!entry.IsApply() || entry.IsKubectl())
		if entry != o.own && !isSuperseded && (!overridesKubectl || !entry.IsKubectl()) {
			return entry.Manager
		}
	}
	return ""
}

// hasOtherOwnerBelow is findOtherOwner for a whole object.
func (o *ownership) hasOtherOwnerBelow(path managedfields.Path) bool {
	return slices.ContainsFunc(o.record.Entries, func(entry *managedfields.Entry) bool {
		fields := entry.Select(path)
		isSuperseded := entry.Subresource == "" && !entry.IsApply() && !fields.Intersection(o.own.Fields).Empty()
		return entry != o.own && !fields.Empty() && !entry.IsKubectl() && !isSuperseded
	})
}

// scheduleRemoval makes the next apply remove the field at path.
func (o *ownership) scheduleRemoval(path managedfields.Path) { o.removals = append(o.removals, path) }

// store edits live for an apply of body, and reports whether its managedFields changed.
func (o *ownership) store(live, body kube.Object) (bool, error) {
	// Releasing the other fields keeps their values: ignored fields, and the defaults that hashicorp/kubernetes sends.
	declared := o.own.SelectDeclared(body)
	owned := declared.Copy()
	for _, path := range o.removals {
		if fields := o.own.Select(path); fields.Empty() {
			owned.Insert(path)
		} else {
			owned = owned.Union(fields)
		}
	}
	// Releasing these could leave managedFields empty, and the server would give every field to before-first-apply.
	for _, path := range o.overwritten {
		owned = owned.Union(o.own.Select(path))
	}
	o.own.Fields = owned
	for _, entry := range o.record.Entries {
		if entry == o.own {
			continue
		}
		for _, path := range o.removals {
			entry.Remove(path)
		}
		// kubectl loses the fields that an imported manifest declares, and those that both own.
		if entry.IsKubectl() && o.isImported {
			entry.Fields = entry.Fields.Difference(entry.SelectDeclared(body).Leaves())
		} else if entry.IsKubectl() {
			entry.Fields = entry.Fields.Difference(declared)
		}
	}
	return o.record.IsModified(), o.record.Store(live)
}
