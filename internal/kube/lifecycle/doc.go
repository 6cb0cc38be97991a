// Package lifecycle creates, modifies, waits for and deletes the Kubernetes object
// that a resource owns, whichever kind of write the resource uses.
//
// A create never adopts an existing object. A modification or deletion reaches
// only the object with the resource's [Identity], and never another object
// with the same name.
package lifecycle
