// Package argocd defines the interfaces of an Argo CD backend, and the logic that
// the REST and core backends share. It does not depend on Terraform. In this
// package and below it, cited source paths are those of Argo CD 3.6.7.
//
// Every backend implements the same contract:
//
//   - Objects are plain JSON in the format of Argo CD's REST API, so a field
//     that Tiphys does not define is preserved by a read and a write.
//   - ErrNotFound means that the object provably does not exist. A permission
//     error, a proxy's error page or an empty response is a different error.
//   - Create never adopts: it returns ErrExists for an existing object.
//   - Delete succeeds for a missing object, and skips another object of that name.
//   - An update starts from the current object, and preserves concurrent changes.
//   - Transient errors are retried until the context ends. A write is retried
//     only after a read shows that it was not committed.
//   - A committed write returns its object even with an error, so that the
//     caller can save it in state.
//   - No error contains a secret.
package argocd
