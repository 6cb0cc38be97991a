package fieldpath

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"
)

// Parse parses one path.
func Parse(text string) (Path, error) {
	rest := strings.TrimSpace(text)
	if !strings.HasPrefix(rest, "[") {
		rest = "." + rest
	}
	var p Path
	for rest != "" {
		next, after, err := parseStep(rest)
		if err != nil {
			return nil, fmt.Errorf(`%q is not a field path: %w; expected a path such as spec.containers[0].image or metadata.labels["example.com/team"]`, text, err)
		}
		p, rest = append(p, next), after
	}
	return p, nil
}

// ParseSet parses each of texts as a path.
func ParseSet(texts []string) (Set, error) {
	set := make(Set, len(texts))
	for i, text := range texts {
		var err error
		if set[i], err = Parse(text); err != nil {
			return nil, err
		}
	}
	return set, nil
}

func parseStep(text string) (next step, rest string, err error) {
	if rest, ok := strings.CutPrefix(text, ".*"); ok {
		return step{kind: wildcardStep}, rest, nil
	}
	if rest, ok := strings.CutPrefix(text, "."); ok {
		n := measureName(rest)
		if n == 0 {
			return step{}, "", errors.New("a field name is missing")
		}
		return step{key: rest[:n]}, rest[n:], nil
	}
	inside, ok := strings.CutPrefix(text, "[")
	if !ok {
		return step{}, "", fmt.Errorf("%q is unexpected", text)
	}
	if next, rest, err = parseSubscript(strings.TrimSpace(inside)); err != nil {
		return step{}, "", err
	}
	if rest, ok = strings.CutPrefix(strings.TrimSpace(rest), "]"); !ok {
		return step{}, "", errors.New("a closing bracket is missing")
	}
	return next, rest, nil
}

func parseSubscript(text string) (next step, rest string, err error) {
	if rest, ok := strings.CutPrefix(text, "*"); ok {
		return step{kind: wildcardStep}, rest, nil
	}
	if quoted, err := strconv.QuotedPrefix(text); err == nil && quoted[0] == '"' {
		key, err := strconv.Unquote(quoted)
		return step{key: key}, text[len(quoted):], err
	}
	rest = strings.TrimLeft(text, "0123456789")
	index, err := strconv.Atoi(text[:len(text)-len(rest)])
	if err != nil {
		return step{}, "", errors.New("brackets must contain an index, a key in double quotes, or *")
	}
	return step{kind: indexStep, index: index}, rest, nil
}

// measureName returns the length in bytes of the unquoted name that text starts with.
func measureName(text string) int {
	return len(text) - len(strings.TrimLeftFunc(text, func(r rune) bool {
		return r == '_' || r == '-' || unicode.IsLetter(r) || unicode.IsDigit(r)
	}))
}
