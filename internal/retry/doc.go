// Package retry retries operations after transient errors, and never repeats a
// committed write.
//
// The code that classifies an error marks it with MarkTransient, MarkRetryable,
// MarkRetryAfter or MarkUncommitted. Do and Write return any other error immediately.
package retry
