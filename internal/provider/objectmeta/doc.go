// Package objectmeta defines the fields of Kubernetes object metadata, and their
// validation, for both providers.
package objectmeta
