// Package schema converts between Terraform values and a server's JSON. One field
// definition declares the Terraform schema, JSON key, default, validation and description:
//
//	schema.NewFields(
//		schema.String("repo_url", "URL of the repository.").Key("repoURL").Required(),
//		schema.String("value_files", "Values files, in order.").List(),
//		schema.Block("retry", "How a failed sync is retried.",
//			schema.IntString("limit", "Maximum number of attempts."),
//		),
//	)
//
// Values are compared in normalized form. Null, "", false, 0, an empty
// collection, the default, and a block that contains only such values are all
// unset; null items are dropped; the order of a set is ignored. Unset values are
// not sent (Encode), state keeps its representation while the live value is
// equivalent (Refresh), and an update writes only normalized changes (Merge).
//
// Fields and values are immutable: each modifier returns a copy, so definitions can be shared.
//
// # Modifiers
//
// A blank cell means the behavior above. The last column is the modifier's
// position: before List, Set or Map (it applies to each item), after it, on either
// side, or only on scalars or blocks. Fields.Lint rejects invalid combinations.
//
//	Modifier              Sent                    Read                       Compared                    Planned                          List
//	Required              zero if unset           zero if absent                                         must be configured               either
//	Computed              never                   always the live value      never                       prior, else unknown              after
//	ComputedOnUpdate      never                   always the live value      never                       unknown in an update             after
//	OptionalComputed                                                                                     if unset: prior, else unknown    either
//	StateOnly             never                   never                                                                                   either
//	Default               default if unset        default if absent          default is unset, 0 is set  default if null                  after
//	DefaultFunc                                                                                          its result if null               after
//	LegacyDefault                                                                                        if null: prior, if it equals it  after
//	ForceNew                                                                                             a change replaces                either
//	SendZeroValue         zero if unset                                                                                                   either
//	ReadZeroValue                                 zero if absent (computed)                                                               either
//	KeepZeroValue         zero too                zero too                   zero is set                                                  either
//	KeepEmptyBlock        {} too                  {} too                     {} is set                                                    blocks
//	KeepBlockIfZero       its block, if 0         0 if the block is empty    0 sets its block                                             scalars
//	OmitEmptyItems        without ""                                         without ""                                                   before
//	RejectDroppedValues                                                                                  error if dropped                 either
//	IgnoreUndeclaredKeys  keeps matching keys     without matching keys                                                                   after
//	MergeKey              merged by this key      paired by this key                                     prior by this key                scalars
//	Unordered                                                                in any order                                                 after
//	WithNormalizer                                                           normalized                                                   before
//	WithCodec             encoded                 decoded                    encoded                                                      before
//	WithView              through ToServer        through ToFields                                                                        blocks
//	Key, Inline           at that JSON path       from that JSON path                                                                     either
//	AlternativeTo         at the shared key       into the field in use                                  error if both are set            after
//	OmittedFromResponse   in every update         prior if absent or unset                                                                either
//	WriteOnly             if its version changes  never                                                  null                             after
//	Secret                in every update         prior if absent or unset                               adds NAME_wo                     either
//
// The other modifiers affect only validation (WithValidator and OneOf, which see each
// item before List and the collection after it; WithItemLimits; Since) or the served
// schema (Sensitive, Deprecated, AsObjectType, OmitDescriptions, WithName, WithDescription).
package schema
