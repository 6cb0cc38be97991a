package argocd

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestChange(t *testing.T) {
	t.Parallel()
	change := Change{
		Old: Object{"same": "ours", "removed": "x", "labels": Object{"a": "1"}, "config": Object{"token": "t", "exec": Object{"command": "x"}}},
		New: Object{"same": "ours", "labels": Object{"b": "2"}, "config": Object{"token": "t"}},
	}
	live := func() Object {
		return Object{"same": "theirs", "removed": "x", "foreign": true, "labels": Object{"a": "1", "c": "3"}, "config": Object{"exec": Object{"command": "x"}}}
	}
	for name, c := range map[string]struct {
		restorePaths []string
		expected     Object
	}{
		"Apply modifies only the fields that differ": {nil, Object{"same": "theirs", "foreign": true, "labels": Object{"b": "2", "c": "3"}}},
		"restorePaths fill only unset fields":        {[]string{"same", "config.token"}, Object{"same": "theirs", "foreign": true, "labels": Object{"b": "2", "c": "3"}, "config": Object{"token": "t"}}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			input := live()
			if diff := cmp.Diff(c.expected, change.Apply(input, c.restorePaths...)) + cmp.Diff(live(), input); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestIsSameRepository(t *testing.T) {
	t.Parallel()
	for pair, expected := range map[[2]string]bool{
		{"https://Git.example.com/a.git", "https://git.example.com/a"}:         true,
		{"git@git.example.com:team/a.git", "ssh://git@git.example.com/team/a"}: true,
		{"127.0.0.1:5000/a", "127.0.0.1:5000/a"}:                               true,
		{"127.0.0.1:5000/a", "127.0.0.1:5000/b"}:                               false,
		{"https://git.example.com/a", "https://git.example.com/a/b"}:           false,
		{"https://git.example.com/a", "http://git.example.com/a"}:              false,
	} {
		if got := (Address{URL: pair[0]}).IsSameRepository(Address{URL: pair[1]}); got != expected {
			t.Errorf("%q: %t, expected %t", pair, got, expected)
		}
	}
}
