// Package yamldoc converts between YAML streams of Kubernetes manifests and
// JSON values, and preserves every character of a string and every digit of a number.
package yamldoc
