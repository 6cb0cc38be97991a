// Package connect creates the Argo CD backend that plain connection settings select:
// argocd-server, directly or port-forwarded, or the Kubernetes API in core mode.
// It does not depend on Terraform, but its errors use the provider's argument names.
package connect
