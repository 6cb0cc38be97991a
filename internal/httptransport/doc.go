// Package httptransport contains what the Kubernetes and Argo CD clients share
// below their APIs: a circuit breaker that decides how long an outage is retried,
// the classification of network errors, the request log, and Warning headers.
package httptransport
