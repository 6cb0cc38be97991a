// Package kinds defines the fields and hooks of each Kubernetes kind that has a
// Terraform schema. It sends no requests: package typed implements the behavior.
//
// To add a kind, write a function that returns a [typed.Kind], and add it to [List].
package kinds
