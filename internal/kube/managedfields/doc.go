// Package managedfields reads and edits metadata.managedFields, the record of
// which field manager owns which field of an object.
//
// A server-side apply removes a field only if its manager owned the field, no
// longer sends it, and was its only owner. Editing the record before an apply
// therefore decides what the apply removes.
package managedfields
