// Package fieldpath names fields of a Kubernetes object, in the syntax of HCL
// traversals: spec.containers[0].image, metadata.labels["example.com/team"].
//
// A dotted name and a quoted key are the same step, and [*] or .* matches
// every key or index.
package fieldpath
