// Package enginetest drives a provider through the plugin protocol as the CLI
// does, but in process. Each plan and each apply gets a new server, and state is
// serialized between them. A plan that violates the protocol's rules, or an
// internal error, fails the test immediately.
//
// A configuration is the HCL body of a block. It may call jsonencode,
// base64encode and unknown().
package enginetest
