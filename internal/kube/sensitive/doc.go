// Package sensitive decides which fields of a Kubernetes object are masked. It does no I/O.
//
// The CLI does not tell a provider which configured values are sensitive, so the
// decision is made by kind, by field name and by the format of the value.
package sensitive
