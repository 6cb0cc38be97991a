// Package credential parses and normalizes the keys, certificates, secrets and
// URLs that users pass to Argo CD. It does no I/O.
package credential
