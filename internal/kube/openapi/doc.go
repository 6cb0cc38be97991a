// Package openapi fetches and caches the OpenAPI v3 schemas of kinds, and coerces
// manifests to them. A Schema has only the names and types of the fields, and how
// server-side apply merges them.
//
// A nil *Schema is free-form: it describes any JSON value.
package openapi
