// Package redact masks secrets in messages, and detects them by name and format.
package redact
