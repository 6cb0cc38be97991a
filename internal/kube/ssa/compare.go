package ssa

import (
	"slices"

	"golang.org/x/text/unicode/norm"

	"github.com/tiphys-tf/tiphys/internal/fieldpath"
	"github.com/tiphys-tf/tiphys/internal/kube"
	"github.com/tiphys-tf/tiphys/internal/kube/document"
	"github.com/tiphys-tf/tiphys/internal/kube/openapi"
)

// Location is the path of one field in the manifest and in the live object. A list
// index differs between the two if another client has inserted or moved items.
type Location struct{ DeclaredPath, LivePath fieldpath.Path }

// AppendKey returns the location of the member key.
func (l Location) AppendKey(key string) Location {
	return Location{l.DeclaredPath.AppendKey(key), l.LivePath.AppendKey(key)}
}

// AppendIndex returns the location of a list item.
func (l Location) AppendIndex(declaredIndex, liveIndex int) Location {
	return Location{l.DeclaredPath.AppendIndex(declaredIndex), l.LivePath.AppendIndex(liveIndex)}
}

// difference is a declared field that the live object does not match.
type difference struct {
	Location
	liveValue any
}

// compareManifest compares coerced, the manifest after coercion to root, with live.
func compareManifest(root *openapi.Schema, coerced, live kube.Object, isApplied bool) comparison {
	c := comparison{isBuiltIn: root.IsBuiltIn(), isApplied: isApplied, isArgoCD: GetID(coerced).Group() == "argoproj.io"}
	c.compareMembers(root, coerced, live, Location{})
	return c
}

// matchesLive reports whether live has every value of declared.
func matchesLive(s *openapi.Schema, declared, live any) bool {
	var c comparison
	c.compare(s, declared, live, Location{})
	return len(c.differences) == 0
}

type comparison struct {
	isBuiltIn, isApplied, isArgoCD bool
	differences                    []difference
	// dropped are the declared empty values whose absence is not a difference.
	dropped fieldpath.Set
}

func (c *comparison) compare(s *openapi.Schema, declared, live any, l Location) {
	switch declared := declared.(type) {
	case kube.Object:
		if live, ok := live.(kube.Object); ok {
			c.compareMembers(s, declared, live, l)
			return
		}
	case []any:
		if live, ok := live.([]any); ok && c.compareItems(s, declared, live, l) {
			return
		}
	default:
		if document.IsNull(declared) && document.IsNull(live) || isEquivalentScalar(s, declared, live) {
			return
		}
	}
	c.differences = append(c.differences, difference{l, live})
}

func (c *comparison) compareMembers(s *openapi.Schema, declared, live kube.Object, l Location) {
	if s.Kind() == openapi.Map && s.Atomic && len(live) > len(declared) {
		c.differences = append(c.differences, difference{l, live})
		return
	}
	for _, key := range document.ListKeys(declared) {
		member, isObject := declared[key].(kube.Object)
		switch memberSchema := s.Member(key); {
		case live[key] != nil || document.IsNull(declared[key]) && document.IsNull(document.GetMember(live, key)):
			c.compare(memberSchema, declared[key], document.GetMember(live, key), l.AppendKey(key))
		case s.Kind() == openapi.Struct && c.mayBeDropped(memberSchema, key, declared[key]):
			c.dropped = append(c.dropped, l.LivePath.AppendKey(key))
		case isObject && len(member) > 0 && memberSchema.Kind() == openapi.Map:
			c.compareMembers(memberSchema, member, nil, l.AppendKey(key)) // key by key, so that each can be ignored
		default:
			c.differences = append(c.differences, difference{l.AppendKey(key), nil})
		}
	}
}

// mayBeDropped reports whether the absent member key is a declared empty value that a writer omitted.
func (c *comparison) mayBeDropped(s *openapi.Schema, key string, declared any) bool {
	members, isObject := declared.(kube.Object)
	switch {
	case !isEmpty(s, declared):
		return false
	case !c.isApplied:
		return true
	case c.isBuiltIn: // Record.Rewritten has exactly the fields that the server dropped
		return false
	case !isObject || s.Kind() == openapi.Map: // a controller drops these whenever it writes
		return true
	default: // an empty object can enable a feature, as Argo CD's automated does
		return c.isArgoCD && key != "automated" && members["automated"] == nil
	}
}

func isEmpty(s *openapi.Schema, v any) bool {
	switch v := v.(type) {
	case kube.Object:
		for key, member := range v {
			if s.Kind() != openapi.Struct || !isEmpty(s.Member(key), member) {
				return false
			}
		}
		return true
	case []any:
		return len(v) == 0
	default:
		return v == "" || v == false || v == int64(0) || v == float64(0)
	}
}

// compareItems reports whether every declared item is in live, and if so compares each pair.
func (c *comparison) compareItems(s *openapi.Schema, declared, live []any, l Location) bool {
	liveIndexes := document.ListIndexes(len(live))
	if !s.IsAtomic(declared) {
		liveIndexes = matchKeyedItems(s, declared, live)
	}
	if len(liveIndexes) != len(declared) || slices.Contains(liveIndexes, -1) {
		return false
	}
	for index, liveIndex := range liveIndexes {
		c.compare(s.Item(), declared[index], document.GetItem(live, liveIndex), l.AppendIndex(index, liveIndex))
	}
	return true
}

func isEquivalentScalar(s *openapi.Schema, declared, live any) bool {
	declaredText, isScalar := document.FormatScalar(declared)
	liveText, isLiveScalar := document.FormatScalar(live)
	if !isScalar || !isLiveScalar {
		return false
	}
	if s.Kind() == openapi.Quantity || s.Kind() == openapi.IntOrString {
		declaredQuantity, isQuantity := openapi.ParseQuantity(declaredText)
		liveQuantity, isLiveQuantity := openapi.ParseQuantity(liveText)
		return declaredText == liveText || isQuantity && isLiveQuantity && declaredQuantity.Equal(liveQuantity)
	}
	_, isString := declared.(string)
	_, isLiveString := live.(string)
	// Terraform normalizes every string to NFC: see cty.NormalizeString.
	return isString == isLiveString && (declaredText == liveText || declaredText == norm.NFC.String(liveText))
}

// matchKeyedItems is document.MatchItems for a list with key fields, or for a set.
func matchKeyedItems(list *openapi.Schema, declared, others []any) []int {
	return document.MatchItems(declared, others, func(item, other any) bool {
		if len(list.Keys) == 0 {
			return matchesLive(list.Item(), item, other)
		}
		return !slices.ContainsFunc(list.Keys, func(key string) bool {
			a, b := getKeyField(list, item, key), getKeyField(list, other, key)
			return a != nil && b != nil && !isEquivalentScalar(nil, a, b)
		})
	})
}

func getKeyField(list *openapi.Schema, item any, key string) any {
	if v := document.GetMember(item, key); v != nil {
		return v
	}
	return list.Item().Member(key).Default()
}

// itemMatcher matches the items of an atomic list, which has no key fields.
type itemMatcher struct {
	schema *openapi.Schema
	live   []any
	// path is the declared path of the list. Fields in tolerated do not identify an item.
	path      fieldpath.Path
	tolerated fieldpath.Set
}

// matchRemaining replaces each -1 in indexes with the live index of that declared
// item, if exactly one matches: by content, then by name, then by index.
func (m itemMatcher) matchRemaining(declared []any, indexes []int) {
	isUsed := make([]bool, len(m.live))
	for _, liveIndex := range indexes {
		if liveIndex >= 0 {
			isUsed[liveIndex] = true
		}
	}
	for _, isSame := range []func(index, liveIndex int) bool{
		func(index, liveIndex int) bool { return m.hasSameContent(declared[index], m.live[liveIndex]) },
		func(index, liveIndex int) bool {
			return m.getName(declared[index]) != "" && m.getName(declared[index]) == m.getName(m.live[liveIndex])
		},
		func(index, liveIndex int) bool {
			return index == liveIndex && len(declared) == len(m.live) && m.getName(declared[index]) == m.getName(m.live[liveIndex])
		},
	} {
		for index := range declared {
			if indexes[index] >= 0 || !document.IsComposite(declared[index]) && !m.tolerated.Overlaps(m.path.AppendWildcard()) {
				continue
			}
			var candidates []int
			for liveIndex := range m.live {
				if !isUsed[liveIndex] && isSame(index, liveIndex) {
					candidates = append(candidates, liveIndex)
				}
			}
			if len(candidates) > 1 && len(declared) == len(m.live) && slices.Contains(candidates, index) {
				candidates = []int{index}
			}
			if len(candidates) == 1 {
				indexes[index], isUsed[candidates[0]] = candidates[0], true
			}
		}
	}
}

func (m itemMatcher) getName(item any) string {
	if m.tolerated.Covers(m.path.AppendWildcard().AppendKey("name")) {
		return ""
	}
	return document.GetName(item)
}

func (m itemMatcher) hasSameContent(declared, live any) bool {
	var c comparison
	c.compare(m.schema, declared, live, Location{DeclaredPath: m.path.AppendWildcard()})
	return !slices.ContainsFunc(c.differences, func(d difference) bool { return !m.tolerated.Covers(d.DeclaredPath) })
}
