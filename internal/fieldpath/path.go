package fieldpath

import (
	"maps"
	"slices"
	"strconv"
	"strings"
)

type stepKind uint8

const (
	keyStep stepKind = iota
	indexStep
	wildcardStep
)

type step struct {
	kind  stepKind
	key   string
	index int
}

func (s step) matches(other step) bool {
	return s == other || s.kind == wildcardStep || other.kind == wildcardStep
}

// Path is the location of a field, from the root of an object. Its methods never modify it.
type Path []step

// New returns the path that consists of keys.
func New(keys ...string) Path {
	p := make(Path, len(keys))
	for i, key := range keys {
		p[i].key = key
	}
	return p
}

// AppendKey returns the path to a member of the object or map at p.
func (p Path) AppendKey(key string) Path { return append(slices.Clip(p), step{key: key}) }

// AppendIndex returns the path to an item of the list at p.
func (p Path) AppendIndex(i int) Path { return append(slices.Clip(p), step{kind: indexStep, index: i}) }

// AppendWildcard returns the path to every member or item at p.
func (p Path) AppendWildcard() Path { return append(slices.Clip(p), step{kind: wildcardStep}) }

// WithWildcardIndexes returns p with a wildcard instead of each list index.
func (p Path) WithWildcardIndexes() Path {
	p = slices.Clone(p)
	for i, s := range p {
		if s.kind == indexStep {
			p[i] = step{kind: wildcardStep}
		}
	}
	return p
}

// HasPrefix reports whether p is the field at prefix, or is nested in it.
func (p Path) HasPrefix(prefix Path) bool {
	return len(p) >= len(prefix) && slices.EqualFunc(p[:len(prefix)], prefix, step.matches)
}

// TrimItems returns p without its trailing indexes and wildcards.
func (p Path) TrimItems() Path {
	for len(p) > 1 && p[len(p)-1].kind != keyStep {
		p = p[:len(p)-1]
	}
	return p
}

// HasSuffix reports whether the last steps of p match suffix.
func (p Path) HasSuffix(suffix Path) bool {
	return len(p) >= len(suffix) && p[len(p)-len(suffix):].HasPrefix(suffix)
}

// JoinDottedKeys corrects a path such as data.app.properties, which matches
// nothing in document, to the path data["app.properties"] if that does.
func (p Path) JoinDottedKeys(document any) Path {
	if len(p.Find(document)) > 0 {
		return p
	}
	for start := range p {
		keys := []string{p[start].key}
		for end := start + 1; end < len(p) && p[start].kind == keyStep && p[end].kind == keyStep; end++ {
			keys = append(keys, p[end].key)
			if joined := slices.Concat(p[:start].AppendKey(strings.Join(keys, ".")), p[end+1:]); len(joined.Find(document)) > 0 {
				return joined
			}
		}
	}
	return p
}

// HasIndex reports whether p is at or below an item of a list.
func (p Path) HasIndex() bool {
	return slices.ContainsFunc(p, func(s step) bool { return s.kind == indexStep })
}

// Find returns every value at p in a JSON document. Nulls count as absent.
func (p Path) Find(document any) []any {
	if document == nil {
		return nil
	}
	if len(p) == 0 {
		return []any{document}
	}
	var found []any
	switch document := document.(type) {
	case map[string]any:
		if p[0].kind == keyStep {
			return p[1:].Find(document[p[0].key])
		}
		if p[0].kind == wildcardStep {
			for _, key := range slices.Sorted(maps.Keys(document)) {
				found = append(found, p[1:].Find(document[key])...)
			}
		}
	case []any:
		for i, item := range document {
			if p[0].matches(step{kind: indexStep, index: i}) {
				found = append(found, p[1:].Find(item)...)
			}
		}
	}
	return found
}

// String formats p in the syntax that Parse accepts.
func (p Path) String() string {
	var text strings.Builder
	for i, s := range p {
		switch {
		case s.kind == wildcardStep:
			text.WriteString("[*]")
		case s.kind == indexStep:
			text.WriteString("[" + strconv.Itoa(s.index) + "]")
		case s.key == "" || measureName(s.key) < len(s.key):
			text.WriteString("[" + strconv.Quote(s.key) + "]")
		case i == 0:
			text.WriteString(s.key)
		default:
			text.WriteString("." + s.key)
		}
	}
	return text.String()
}

// MarshalText implements encoding.TextMarshaler.
func (p Path) MarshalText() ([]byte, error) { return []byte(p.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (p *Path) UnmarshalText(text []byte) (err error) {
	*p, err = Parse(string(text))
	return err
}
