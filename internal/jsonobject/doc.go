// Package jsonobject decodes, reads and edits JSON objects that have no Go type.
// A getter returns the zero value for a path that is absent or has another type.
package jsonobject
