// Package ctyconvert converts between the JSON documents of Kubernetes and Terraform values.
//
// The type of a value is derived from its content. The schema adds each absent
// field as a null, but an absent list or map of objects has the dynamic type,
// because its full type would make the state large and the CLI slow.
package ctyconvert
