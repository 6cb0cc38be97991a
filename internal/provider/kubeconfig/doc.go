// Package kubeconfig defines the Kubernetes connection arguments, and translates them
// to a kube.Config. The Kubernetes provider's block and the Argo CD provider's
// kubernetes block share them.
package kubeconfig
