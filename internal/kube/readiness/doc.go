// Package readiness decides whether a live object is ready. Its checks are pure functions of the object.
package readiness
