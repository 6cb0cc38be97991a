// Package acctest is the harness for tests that use the lab's real servers.
//
// [Connect] finds the lab that `make test` or `make lab` started. Tests share
// it and run in parallel, so each gives its objects a name from [GenerateName].
// A [Workspace] runs the real Terraform or OpenTofu CLI. The package imports no
// product code, so it is an independent oracle and any package can use it.
package acctest
