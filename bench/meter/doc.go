// Meter wraps a provider: it runs the file "provider" in its own directory, and appends
// that process's CPU seconds and peak memory in kilobytes to the file METER_FILE.
package main
