// Package predict computes the planned object of a kubernetes_manifest. It does no I/O.
//
// A prediction keeps as much as possible known, because an unknown name or address
// would replace the resources that reference it. A value that is known while parts
// of the manifest are unknown stays the same once they are known, even as nulls,
// because Terraform requires the second plan to agree with the first.
package predict
