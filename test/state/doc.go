// Package state tests that state written by an earlier release still opens.
//
// Each directory of testdata is one format version: the configuration, the state
// that the release wrote from it, and the live objects as kubectl listed them.
// Version 1 was written by commit 842f374 with Terraform 1.15.5 and Argo CD 3.6.7.
package state
