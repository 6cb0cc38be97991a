// Package connection defines the Kubernetes provider block, and the connection
// that the engine passes to every resource and data source.
package connection
