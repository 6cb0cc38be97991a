package ssa

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/tiphys-tf/tiphys/internal/fieldpath"
	"github.com/tiphys-tf/tiphys/internal/kube"
	"github.com/tiphys-tf/tiphys/internal/kube/document"
	"github.com/tiphys-tf/tiphys/internal/kube/openapi"
)

// buildAtomicRoot returns the value to send for an outermost atomic field. The apply
// replaces it as a whole, so it must contain every live field that the update keeps.
func (b *requestBuilder) buildAtomicRoot(f field) any {
	sent := b.buildAtomic(f)
	tolerated := b.getToleratedPaths()
	changed := slices.DeleteFunc(slices.Clone(b.concurrentChanges), func(path fieldpath.Path) bool {
		return !path.HasPrefix(f.LivePath) || tolerated.Covers(path)
	})
	if len(changed) > 0 && !reflect.DeepEqual(document.ReplaceWithNil(sent, document.Null{}), f.live) && f.live != nil {
		b.errs = append(b.errs, fmt.Errorf("another client changed %s after the plan was created, and the update would replace all of %s; create a new plan", changed, f.LivePath))
	}
	return sent
}

// getToleratedPaths returns the fields that other clients may change, in any list item.
func (b *requestBuilder) getToleratedPaths() fieldpath.Set {
	return slices.Concat(b.options.Ignored, b.options.Computed).WithWildcardIndexes()
}

func (b *requestBuilder) buildAtomic(f field) any {
	switch {
	case b.options.Ignored.Covers(f.DeclaredPath) || f.desired != nil && b.keepsComputedValue(f):
		return f.live
	case f.desired == nil:
		if len(document.ListKeys(f.live)) == 0 || !b.containsIgnoredValue(f) {
			return nil
		}
		return b.buildAtomicMembers(f)
	case document.IsComposite(f.desired) && document.IsComposite(f.live) && f.isUnchanged() && !f.isMoved && !b.driftToRevert.Overlaps(f.LivePath):
		if b.concurrentChanges.Overlaps(f.LivePath) {
			b.skipped = append(b.skipped, f.DeclaredPath)
		}
		return f.live
	}
	switch f.desired.(type) {
	case kube.Object:
		return b.buildAtomicMembers(f)
	case []any:
		return b.buildAtomicItems(f)
	default:
		return f.desired
	}
}

func (b *requestBuilder) buildAtomicMembers(f field) kube.Object {
	members, keepsUndeclared := kube.Object{}, b.keepsUndeclaredMembers(f)
	for _, key := range document.ListKeys(f.desired, f.live) {
		member := f.getMember(key)
		sent := member.live
		if member.desired != nil || member.prior != nil && !b.isImported || !keepsUndeclared {
			sent = b.buildAtomic(member)
		}
		if sent != nil {
			members[key] = sent
		}
	}
	return members
}

// keepsUndeclaredMembers reports whether to keep the members of f.live that the
// manifest has never declared. They may depend on or exclude another member, so
// they are dropped if a member is added or a discriminator changes.
func (b *requestBuilder) keepsUndeclaredMembers(f field) bool {
	if f.desired == nil || f.prior == nil && !b.isImported || f.schema.Kind() == openapi.Map && f.schema.Atomic {
		return false
	}
	return !slices.ContainsFunc(document.ListKeys(f.desired), func(key string) bool {
		member := f.getMember(key)
		if member.live == nil {
			return !isEmpty(member.schema, member.desired) && !b.getToleratedPaths().Covers(member.DeclaredPath)
		}
		return IsDiscriminator(key) && !document.IsComposite(member.desired) && !matchesLive(member.schema, member.desired, member.live)
	})
}

// IsDiscriminator reports whether the member key identifies its object or selects the
// defaults of its siblings, as a Service's type does for nodePort, and a port for targetPort.
func IsDiscriminator(key string) bool {
	return slices.Contains([]string{"type", "kind", "name", "port", "containerPort", "mountPath"}, key)
}

func (b *requestBuilder) buildAtomicItems(f field) []any {
	prior, desired, live := document.GetItems(f.prior), document.GetItems(f.desired), document.GetItems(f.live)
	matcher := itemMatcher{schema: f.schema.Item(), live: live, path: f.DeclaredPath, tolerated: b.getToleratedPaths()}
	// priorIndexes has the live index of each prior item, and liveIndexes that of each desired item.
	priorIndexes, liveIndexes := slices.Repeat([]int{-1}, len(prior)), slices.Repeat([]int{-1}, len(desired))
	for index := range prior {
		if len(prior) == len(live) && !b.driftToRevert.Overlaps(f.LivePath.AppendIndex(index)) {
			priorIndexes[index] = index
		}
	}
	matcher.matchRemaining(prior, priorIndexes)
	for index, priorIndex := range document.MatchItems(desired, prior, reflect.DeepEqual) {
		if priorIndex >= 0 {
			liveIndexes[index] = priorIndexes[priorIndex]
		}
	}
	matcher.matchRemaining(desired, liveIndexes)

	items := make([]any, len(desired))
	for index, liveIndex := range liveIndexes {
		if liveIndex < 0 {
			items[index] = desired[index]
			b.checkUnmatchedItem(f, index, liveIndexes)
			continue
		}
		item, priorIndex := f.getItem(index, liveIndex), slices.Index(priorIndexes, liveIndex)
		item.desired, item.isMoved = desired[index], f.isMoved || priorIndex != liveIndex
		if priorIndex >= 0 {
			item.prior = prior[priorIndex]
		}
		items[index] = b.buildAtomic(item)
	}
	return items
}

// checkUnmatchedItem rejects an unnamed item if it is ambiguous whether it is new,
// or a changed and moved live item whose ignored or computed field would be reset.
func (b *requestBuilder) checkUnmatchedItem(list field, index int, liveIndexes []int) {
	declared, itemPath := document.GetItems(list.desired)[index], list.DeclaredPath.AppendIndex(index)
	if document.GetName(declared) != "" {
		return
	}
	for _, path := range slices.Concat(b.options.Ignored, b.options.Computed) {
		if len(path) <= len(itemPath) || !path.HasPrefix(itemPath) {
			continue
		}
		for liveIndex, item := range document.GetItems(list.live) {
			values := path[len(itemPath):].Find(item)
			if !slices.Contains(liveIndexes, liveIndex) && len(values) > 0 && !document.IsSubset(path[len(itemPath):].Find(declared), values) {
				b.errs = append(b.errs, fmt.Errorf("cannot determine whether %s is new or is the live item at index %d, whose value of %s must be kept; "+
					"add or remove items in one apply, and change items in another", itemPath, liveIndex, path))
				return
			}
		}
	}
}
