// Package kubernetestest provides the fixture for in-process tests of the
// Kubernetes provider against the lab. Import it from external test packages.
package kubernetestest
