// Package kubernetes registers the resources, data sources and functions of the
// Kubernetes provider, which its subpackages implement.
package kubernetes
