// Package document inspects and compares the JSON form of a manifest.
//
// A document is decoded JSON with two marker values: Unknown for a value that a
// plan does not know yet, and Null for an explicit null. nil is an absent value.
package document
