// Package rest is the backend for argocd-server's REST API.
//
// Reads use get and getItems, which retry. A write calls send or execute, which
// make one attempt, inside retry.Write or retry.Do.
//
// These properties of argocd-server determine the design:
//
//   - It limits itself to 50 Kubernetes requests a second by default. That limit,
//     and not latency, bounds a large run.
//   - It reads lists, ApplicationSets, Secrets and ConfigMaps from watch caches,
//     which can lag, especially on another replica. An update starts from a read
//     that reaches Kubernetes wherever the API has one.
//   - Repositories, templates, certificates and GPG keys are read as whole lists.
//     Concurrent callers share a list that started after their call. Concurrent
//     creates of certificates or GPG keys are batched into one request.
//   - A create of an equal object succeeds, and an update of an Application or an
//     ApplicationSet ignores resourceVersion: see createObject and updateUnconditionally.
//   - It returns a token's secret once. Tiphys chooses the ID, so that after a lost
//     response it can revoke that token and issue it again.
package rest
