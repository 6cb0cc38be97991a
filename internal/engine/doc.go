// Package engine serves field definitions over Terraform's plugin protocol 6. A
// provider declares each resource as fields and CRUD handlers. The engine
// validates, plans, converts values, applies timeouts, keeps a committed write in
// state even after an error, and reports errors, panics and logs with secrets
// masked. It does not depend on Argo CD or Kubernetes.
//
// The type parameter C is the provider's connection, which is created on first use.
package engine
