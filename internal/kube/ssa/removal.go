package ssa

import (
	"fmt"
	"slices"

	"github.com/tiphys-tf/tiphys/internal/fieldpath"
	"github.com/tiphys-tf/tiphys/internal/kube"
	"github.com/tiphys-tf/tiphys/internal/kube/document"
	"github.com/tiphys-tf/tiphys/internal/kube/openapi"
)

// removeChildren removes the members or items of a declared parent that the
// manifest no longer declares. sent is the value of parent in the request.
func (b *requestBuilder) removeChildren(parent field, children []field, sent any) {
	if b.isImported { // its prior manifest is a copy of the object, not a declaration
		return
	}
	removed := b.removeAll(parent, children)
	if len(removed) == 0 || b.isBuiltIn {
		return
	}
	// An apply that removes the last child leaves null in place of the parent, and one
	// that owns nothing else in the parent removes it: see prune in structured-merge-diff's
	// merge/update.go. Built-in kinds tolerate that. For other kinds a patch removes the children first.
	if countChildren(sent) == 0 && len(removed) == countChildren(parent.live) || countChildren(sent) > 0 && !isOwnedByApply(parent.schema, sent) {
		b.earlyRemovals = append(b.earlyRemovals, func() { deleteChildren(b.live, parent, removed) })
	}
}

func countChildren(v any) int { return len(document.ListKeys(v)) + len(document.GetItems(v)) }

// isOwnedByApply is false for a value with nothing but empty keyed lists, which have no owner.
func isOwnedByApply(s *openapi.Schema, sent any) bool {
	members, isObject := sent.(kube.Object)
	if s.IsAtomic(sent) || !isObject {
		return s.IsAtomic(sent) || countChildren(sent) > 0
	}
	return len(members) == 0 || slices.ContainsFunc(document.ListKeys(members), func(key string) bool {
		return !s.HasField(key) || isOwnedByApply(s.Member(key), members[key])
	})
}

// deleteChildren edits live. If parent is a list, children are all of its items.
func deleteChildren(live kube.Object, parent field, children []field) {
	if members, isObject := parent.live.(kube.Object); isObject {
		for _, child := range children {
			delete(members, child.getKey())
		}
		return
	}
	for _, container := range parent.LivePath[:len(parent.LivePath)-1].Find(live) {
		if members, isObject := container.(kube.Object); isObject {
			members[parent.getKey()] = []any{}
		}
	}
}

// removeAll removes children, and returns those that are removed completely.
func (b *requestBuilder) removeAll(parent field, children []field) []field {
	return slices.DeleteFunc(children, func(child field) bool {
		return child.live == nil || b.options.Ignored.Covers(child.DeclaredPath) || !b.removeField(child, parent.schema)
	})
}

// removeField removes the fields that f.prior declares, and reports whether nothing of f.live remains.
func (b *requestBuilder) removeField(f field, parent *openapi.Schema) bool {
	isItem := parent.Kind() == openapi.List
	switch {
	case isItem || f.schema.IsAtomic(f.live) || countChildren(f.live) == 0:
		return b.removeLeaf(f, parent)
	case f.schema.Kind() == openapi.Struct && !f.schema.AllowsUnknownFields && f.LivePath.HasIndex() && !b.containsIgnoredValue(f) && !b.ownership.hasOtherOwnerBelow(f.ownerPath):
		// A probe or a volume source is invalid with only its defaults, which kubectl owns after an import.
	case len(b.removeAll(f, listDeclaredChildren(f))) < countChildren(f.live):
		return false
	}
	b.ownership.scheduleRemoval(f.ownerPath)
	return true
}

func listDeclaredChildren(f field) []field {
	members := document.MapItems(document.ListKeys(f.prior), func(_ int, key string) field { return f.getMember(key) })
	if f.schema.Kind() != openapi.List {
		return members
	}
	return append(members, f.listPriorItems(nil)...)
}

func (b *requestBuilder) removeLeaf(f field, parent *openapi.Schema) bool {
	// Removing spec.replicas transfers it to an autoscaler, so it is kept even if kubectl scaled last.
	manager := b.ownership.findOtherOwner(f.ownerPath, !slices.Equal(f.LivePath, fieldpath.New("spec", "replicas")))
	switch {
	case b.containsIgnoredValue(f) && parent.Kind() != openapi.List && len(document.ListKeys(f.live)) > 0:
		return false
	case manager != "" && parent.Kind() == openapi.Struct && (!parent.AllowsUnknownFields || parent.HasField(f.getKey())):
		// The plan shows such a field as unknown, since the server may also default it.
		b.warnings = append(b.warnings, fmt.Sprintf("%s is no longer in the manifest, but keeps its value because the field manager %q owns it.", f.LivePath, manager))
		return false
	case manager != "" && !b.options.Force:
		b.errs = append(b.errs, fmt.Errorf("cannot remove %s: conflict with the field manager %q, which also owns it. "+
			"To remove it, set force_conflicts = true in a field_manager block. To keep it, add it to ignore_fields", f.LivePath, manager))
		return false
	case document.IsComposite(f.live) && f.schema.IsAtomic(f.live) && slices.ContainsFunc(b.concurrentChanges, func(path fieldpath.Path) bool { return path.HasPrefix(f.LivePath) }):
		b.errs = append(b.errs, fmt.Errorf("another client changed %s after the plan to remove it was created; create a new plan", f.LivePath))
		return false
	}
	b.ownership.scheduleRemoval(f.ownerPath)
	return true
}

// replaceWithNull removes the members of a live object, since an apply merges a null with an object.
func (b *requestBuilder) replaceWithNull(f field) {
	f.prior = f.live
	b.removeAll(f, listDeclaredChildren(f))
}

// removeReplacedItems removes, after an import, the items that a declared item
// with the same name but other key fields replaces, such as a renumbered port.
func (b *requestBuilder) removeReplacedItems(list field, liveIndexes []int) {
	if !b.isImported {
		return
	}
	for index, declared := range document.GetItems(list.desired) {
		for liveIndex, item := range document.GetItems(list.live) {
			if liveIndexes[index] < 0 && !slices.Contains(liveIndexes, liveIndex) && isPort(item) && document.GetName(item) != "" && document.GetName(item) == document.GetName(declared) {
				b.removeLeaf(list.getItem(index, liveIndex), list.schema)
			}
		}
	}
}

func isPort(item any) bool {
	return document.GetMember(item, "containerPort") != nil || document.GetMember(item, "port") != nil
}

// removeExclusiveValue removes, after an import, whichever of value and valueFrom the manifest does not declare.
func (b *requestBuilder) removeExclusiveValue(item field) {
	for _, keys := range [][2]string{{"value", "valueFrom"}, {"valueFrom", "value"}} {
		if other := item.getMember(keys[1]); b.isImported && document.GetMember(item.desired, keys[0]) != nil && other.desired == nil && other.live != nil {
			b.removeLeaf(other, nil)
		}
	}
}

// removeObsoleteFields removes the defaults that the server derived from a workload field that has changed.
func (b *requestBuilder) removeObsoleteFields(root field) {
	if !b.isBuiltIn {
		return
	}
	spec := root.getMember("spec")
	// The server rejects its own default for rollingUpdate under another strategy.
	for _, key := range []string{"strategy", "updateStrategy"} {
		strategy := spec.getMember(key)
		strategyType, rollingUpdate := strategy.getMember("type"), strategy.getMember("rollingUpdate")
		if strategyType.desired != nil && strategyType.desired != "RollingUpdate" && !b.options.Ignored.Covers(strategyType.DeclaredPath) &&
			strategyType.live == "RollingUpdate" && rollingUpdate.desired == nil && rollingUpdate.live != nil {
			b.ownership.scheduleRemoval(rollingUpdate.ownerPath)
		}
	}
	// The server would restore serviceAccountName from its deprecated alias.
	for _, workload := range []field{spec, spec.getMember("jobTemplate").getMember("spec")} {
		pod := workload.getMember("template").getMember("spec")
		if alias := pod.getMember("serviceAccount"); alias.desired == nil && alias.live != nil && slices.ContainsFunc(b.ownership.removals, pod.getMember("serviceAccountName").ownerPath.Equals) {
			b.ownership.scheduleRemoval(alias.ownerPath)
		}
	}
}
