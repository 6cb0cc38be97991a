// Package core is the backend that reads and writes Argo CD's Kubernetes objects
// directly, without argocd-server.
//
//   - It makes the server's checks with package validation. Checks that need the repo
//     server, Redis or a destination cluster are left to the application controller.
//   - It returns only the fields that the server would, so state is the same with either backend.
//   - It replaces whole objects at their resourceVersion, with strict field validation.
//     A merge patch cannot store the null that unsets a Helm value.
//   - Concurrent edits of one object share one read and one write. Concurrent
//     readers share a request only if it started after their call.
//   - A token is signed first and listed afterwards, which is idempotent.
package core
