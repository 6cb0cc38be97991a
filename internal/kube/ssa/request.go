package ssa

import (
	"errors"
	"reflect"
	"slices"

	"github.com/tiphys-tf/tiphys/internal/fieldpath"
	"github.com/tiphys-tf/tiphys/internal/jsonobject"
	"github.com/tiphys-tf/tiphys/internal/kube"
	"github.com/tiphys-tf/tiphys/internal/kube/document"
	"github.com/tiphys-tf/tiphys/internal/kube/managedfields"
	"github.com/tiphys-tf/tiphys/internal/kube/openapi"
)

// request is the server-side apply that makes exactly the planned change to a live object.
type request struct {
	body kube.Object
	// needsPreparation is set if buildRequest has edited the live object, which must be written before the apply.
	needsPreparation bool
	// skipped are the manifest paths that another client changed after the plan. The next plan shows them.
	skipped  fieldpath.Set
	warnings []string
}

// field is one field in the prior manifest, the desired manifest and the live object.
// An absent value is nil.
type field struct {
	Location
	schema               *openapi.Schema
	prior, desired, live any
	ownerPath            managedfields.Path
	// isMoved is set below an item of an atomic list that has changed its index.
	isMoved bool
}

func (f field) getMember(key string) field {
	return field{
		schema: f.schema.Member(key), prior: document.GetMember(f.prior, key), desired: document.GetMember(f.desired, key), live: document.GetMember(f.live, key),
		Location: f.AppendKey(key), ownerPath: managedfields.AppendKeys(f.ownerPath, key),
		isMoved: f.isMoved,
	}
}

// getItem returns the live item at liveIndex, without its prior and desired values.
func (f field) getItem(declaredIndex, liveIndex int) field {
	item := field{schema: f.schema.Item(), Location: f.AppendIndex(declaredIndex, liveIndex), isMoved: f.isMoved}
	item.live = document.GetItem(f.live, liveIndex)
	if !f.schema.IsAtomic(f.live) {
		item.ownerPath = managedfields.AppendItem(f.ownerPath, f.schema.Keys, item.live)
	}
	return item
}

// listPriorItems returns the live items of a keyed list that f.prior declares, except those at excludedIndexes.
func (f field) listPriorItems(excludedIndexes []int) (items []field) {
	for index, liveIndex := range matchKeyedItems(f.schema, document.GetItems(f.prior), document.GetItems(f.live)) {
		if liveIndex >= 0 && !slices.Contains(excludedIndexes, liveIndex) {
			items = append(items, f.getItem(index, liveIndex))
		}
	}
	return items
}

// getKey returns the key of a field that is the member of an object.
func (f field) getKey() string { return *f.ownerPath[len(f.ownerPath)-1].FieldName }

func (f field) isUnchanged() bool { return reflect.DeepEqual(f.prior, f.desired) }

type requestBuilder struct {
	request
	options               Options
	isImported, isBuiltIn bool
	// driftToRevert is the drift that the plan reverts. concurrentChanges were made after the plan.
	driftToRevert, concurrentChanges fieldpath.Set
	ownership                        *ownership
	live                             kube.Object
	// earlyRemovals edit live once the request is built.
	earlyRemovals []func()
	errs          []error
}

// buildRequest returns the request of both the update from prior to t and its dry
// run. It edits live in place so that the apply removes the right fields: see ownership.
func buildRequest(prior State, t target, live kube.Object) (request, error) {
	owners, err := newOwnership(live, prior, t.FieldManager)
	if err != nil {
		return request{}, err
	}
	b := requestBuilder{
		options: t.Options, isImported: prior.IsImported(), isBuiltIn: t.schema.IsBuiltIn(), ownership: owners, live: live,
		driftToRevert: prior.Record.ListDriftToRevert(t.Options),
	}
	if prior.FindChanges != nil && prior.Record.ResourceVersion != getResourceVersion(live) && prior.ID.APIVersion == live["apiVersion"] {
		b.concurrentChanges = prior.FindChanges(t.schema, live)
	}
	priorCoerced, _ := t.schema.Coerce(prior.GetSentDocument()) // the schema may have changed since it was valid
	root := field{schema: t.schema, prior: priorCoerced, desired: t.coerced, live: live}
	b.body = document.ReplaceWithNil(b.buildMembers(root), document.Null{})
	b.removeObsoleteFields(root)
	if err := errors.Join(b.errs...); err != nil {
		return request{}, err
	}

	// The name is sent even if it is ignored, and the UID prevents the apply from creating an object.
	b.body["apiVersion"], b.body["kind"] = t.ref.APIVersion, t.ref.Kind
	for _, key := range []string{"name", "namespace", "uid"} {
		if text := jsonobject.GetString(live, "metadata", key); text != "" {
			jsonobject.EnsureObject(b.body, "metadata")[key] = text
		}
	}
	isModified, err := owners.store(live, b.body)
	for _, remove := range b.earlyRemovals {
		remove()
	}
	b.needsPreparation = isModified || len(b.earlyRemovals) > 0
	return b.request, err
}

// buildField returns the value to send for a field outside atomic values, or nil to omit it.
func (b *requestBuilder) buildField(f field) any {
	_, isObject := f.desired.(kube.Object)
	var sent any
	switch {
	case b.options.Ignored.Covers(f.DeclaredPath):
		return nil
	case f.schema.IsAtomic(f.desired):
		return b.buildLeaf(f)
	case isObject:
		sent = b.buildMembers(f)
	default:
		sent = b.buildKeyedItems(f)
	}
	if countChildren(sent) == 0 && f.live == nil && b.keepsLiveValue(f) {
		return nil
	}
	return sent
}

func (b *requestBuilder) buildMembers(f field) kube.Object {
	members := kube.Object{}
	var removed []field
	for _, key := range document.ListKeys(f.prior, f.desired) {
		member := f.getMember(key)
		if member.desired == nil && b.containsIgnoredValue(member) && !member.schema.IsAtomic(member.live) && len(document.ListKeys(member.live)) > 0 {
			member.desired = kube.Object{} // keeps the parent of the ignored field
		}
		if member.desired == nil {
			removed = append(removed, member)
		} else if sent := b.buildField(member); sent != nil {
			members[key] = sent
		}
	}
	b.removeChildren(f, removed, members)
	return members
}

func (b *requestBuilder) containsIgnoredValue(f field) bool {
	return slices.ContainsFunc(b.options.Ignored, func(path fieldpath.Path) bool {
		return len(path) > len(f.DeclaredPath) && path.HasPrefix(f.DeclaredPath) && len(path[len(f.DeclaredPath):].Find(f.live)) > 0
	})
}

// keepsLiveValue reports whether f keeps a live value that differs from the desired
// one. If the reason is a concurrent change, it adds f to skipped.
func (b *requestBuilder) keepsLiveValue(f field) bool {
	if b.keepsComputedValue(f) {
		return true
	}
	if f.isUnchanged() && !b.driftToRevert.Overlaps(f.LivePath) && b.concurrentChanges.Overlaps(f.LivePath) {
		b.skipped = append(b.skipped, f.DeclaredPath)
		return true
	}
	return false
}

func (b *requestBuilder) keepsComputedValue(f field) bool {
	return b.options.Computed.Covers(f.DeclaredPath) && (f.isUnchanged() || b.isImported && f.live != nil)
}

// buildLeaf returns the value to send for a scalar or an atomic value.
func (b *requestBuilder) buildLeaf(f field) any {
	switch {
	case !matchesLive(f.schema, f.desired, f.live) && b.keepsLiveValue(f):
		return nil
	case document.IsNull(f.desired):
		b.replaceWithNull(f)
		return f.desired
	case !f.schema.IsAtomic(f.live):
		b.ownership.overwritten = append(b.ownership.overwritten, f.ownerPath)
	}
	if document.IsComposite(f.desired) {
		return b.buildAtomicRoot(f)
	}
	return f.desired
}

// buildKeyedItems builds a list whose items have separate owners.
func (b *requestBuilder) buildKeyedItems(f field) []any {
	prior, desired, live := document.GetItems(f.prior), document.GetItems(f.desired), document.GetItems(f.live)
	priorIndexes, liveIndexes := matchKeyedItems(f.schema, desired, prior), matchKeyedItems(f.schema, desired, live)
	order := document.ListIndexes(len(desired))
	// An apply imposes its order on the list, so the live order is sent unless the plan changes the order.
	if !b.isImported && slices.Equal(priorIndexes, order) && !slices.Contains(liveIndexes, -1) {
		slices.SortFunc(order, func(i, j int) int { return liveIndexes[i] - liveIndexes[j] })
	}
	items := []any{}
	for _, index := range order {
		item := field{DeclaredPath: f.DeclaredPath.AppendIndex(index), LivePath: f.LivePath}
		if liveIndexes[index] >= 0 {
			item = f.getItem(index, liveIndexes[index])
		}
		item.desired = desired[index]
		if priorIndexes[index] >= 0 {
			item.prior = prior[priorIndexes[index]]
		}
		if sent := b.buildKeyedItem(item, f.schema.Keys); sent != nil {
			items = append(items, sent)
		}
	}
	b.removeReplacedItems(f, liveIndexes)
	b.removeChildren(f, f.listPriorItems(liveIndexes), items)
	return items
}

func (b *requestBuilder) buildKeyedItem(item field, keyFields []string) any {
	if item.live == nil {
		if item.prior != nil && b.keepsLiveValue(item) {
			return nil
		}
		return item.desired // a new item is created as declared, with its ignored fields
	}
	sent := b.buildField(item)
	if members, isObject := sent.(kube.Object); isObject && !item.schema.IsAtomic(sent) {
		for _, key := range keyFields {
			if declared := document.GetMember(item.desired, key); declared != nil {
				members[key] = declared
			}
		}
		b.removeExclusiveValue(item)
	}
	return sent
}
