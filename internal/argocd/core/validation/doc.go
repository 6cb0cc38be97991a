// Package validation implements, for core mode, the checks that argocd-server makes
// before a write. It does no I/O. Its types have only the fields that the checks
// read, so they must never be written back.
package validation
