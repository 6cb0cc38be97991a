package fieldpath

import (
	"slices"
	"strings"
)

// Set is a group of paths.
type Set []Path

// Has reports whether a path of the set names exactly the field at p.
func (s Set) Has(p Path) bool {
	return slices.ContainsFunc(s, func(member Path) bool { return len(member) == len(p) && p.HasPrefix(member) })
}

// Covers reports whether p is at or below a path of the set.
func (s Set) Covers(p Path) bool { return slices.ContainsFunc(s, p.HasPrefix) }

// Overlaps reports whether p is at, below or above a path of the set.
func (s Set) Overlaps(p Path) bool {
	return slices.ContainsFunc(s, func(member Path) bool { return p.HasPrefix(member) || member.HasPrefix(p) })
}

// DescendKey returns the remainder of each path that starts with the member key.
func (s Set) DescendKey(key string) Set { return s.descend(step{key: key}) }

// DescendIndex returns the remainder of each path that starts with the item at index.
func (s Set) DescendIndex(index int) Set { return s.descend(step{kind: indexStep, index: index}) }

func (s Set) descend(first step) (rest Set) {
	for _, p := range s {
		if len(p) > 0 && p[0].matches(first) {
			rest = append(rest, p[1:])
		}
	}
	return rest
}

// HasRoot reports whether the set contains the empty path.
func (s Set) HasRoot() bool { return slices.ContainsFunc(s, func(p Path) bool { return len(p) == 0 }) }

// WithWildcardIndexes returns the paths with a wildcard instead of each list index, without duplicates.
func (s Set) WithWildcardIndexes() (generalized Set) {
	seen := map[string]bool{}
	for _, p := range s {
		if p = p.WithWildcardIndexes(); !seen[p.String()] {
			seen[p.String()], generalized = true, append(generalized, p)
		}
	}
	return generalized
}

// String lists the first paths of the set, for a message.
func (s Set) String() string {
	const maxListed = 10
	var texts []string
	for _, p := range s[:min(len(s), maxListed)] {
		texts = append(texts, p.String())
	}
	if len(s) > maxListed {
		texts = append(texts, "...")
	}
	return strings.Join(texts, ", ")
}
