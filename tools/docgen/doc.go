// Docgen writes the reference pages, in the registries' layout, under
// docs/argocd and docs/kubernetes. It reads the field definitions, because the
// served schema omits defaults and repeated descriptions.
// Run it from the project's root. With -check it writes nothing, and fails if a page is stale.
package main
