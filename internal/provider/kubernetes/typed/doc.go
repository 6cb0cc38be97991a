// Package typed implements the resources and data sources of every [Kind] that
// has a Terraform schema: CRUD handlers, import, identity and metadata.
//
// An update reads the object and sends a merge patch. A server-side apply could
// not use generateName, nor remove the fields that hashicorp/kubernetes wrote.
package typed
