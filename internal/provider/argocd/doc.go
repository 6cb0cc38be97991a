// Package argocd is the Argo CD provider: the field definitions and CRUD handlers of
// each resource, written against the Backend interface of internal/argocd.
package argocd
