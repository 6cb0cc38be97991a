// Package baseline serves a provider's schema and performs no operation, which
// measures the time that the CLI itself takes.
package baseline
