// Package ssa manages single Kubernetes objects of any kind by server-side apply, on plain JSON.
//
// The caller stores a State between calls. Read compares the live object with the
// manifest in that State, and records the drift. Update builds its request from
// the prior manifest, the new one and a fresh read, so that it changes only what a
// plan computed from the same State shows.
package ssa
