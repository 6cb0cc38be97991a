// Package manifest implements kubernetes_manifest, and the data sources and
// functions for objects of any kind. It converts between Terraform values and the
// JSON of package ssa, and masks sensitive fields.
//
// Terraform plans each change twice, and requires both plans and the result to
// agree. So a read records drift in private state, and the plan of an update is a
// pure function of state and configuration: its dry run only adds warnings. The
// result is the plan, with each unknown replaced from the server's response.
package manifest
