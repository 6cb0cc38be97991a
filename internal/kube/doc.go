// Package kube is a small Kubernetes client: connection, discovery, one method
// for each verb, and port forwarding. It does not depend on Terraform.
//
// Objects are plain JSON, with numbers as int64 or float64. Every call retries
// transient errors, and an object is not found only if the API server itself
// says so. Package lifecycle builds safe creates, deletes and waits on it.
package kube
