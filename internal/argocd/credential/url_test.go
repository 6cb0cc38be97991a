package credential

import (
	"slices"
	"strings"
	"testing"
)

func TestStripURLCredentials(t *testing.T) {
	t.Parallel()
	for address, expected := range map[string]string{
		"https://ci:SECRET@git.example.com/a.git":            "https://git.example.com/a.git",
		"https://SECRET@git.example.com/a.git":               "https://git.example.com/a.git",
		"https://long-SECRET:x-oauth-basic@git.example.com":  "https://git.example.com",
		"https://ci:a@SECRET@git.example.com/a":              "https://git.example.com/a",
		"https://ci:a/SECRET@git.example.com/a":              "https://git.example.com/a",
		"https://charts.example.com/a?sig=SECRET":            "https://charts.example.com/a",
		"ci:SECRET@registry.example.com/charts":              "registry.example.com/charts",
		"ssh://git:SECRET@git.example.com/a":                 "ssh://git@git.example.com/a",
		"ssh://git@git.example.com:2222/a":                   "ssh://git@git.example.com:2222/a",
		"git@git.example.com:team/a.git":                     "git@git.example.com:team/a.git",
		"https://team@dev.example.com/team/shop/_git/a":      "https://team@dev.example.com/team/shop/_git/a",
		"oci://registry.example.com/charts/a@sha256:0123abc": "oci://registry.example.com/charts/a@sha256:0123abc",
	} {
		if actual := StripURLCredentials(address); actual != expected {
			t.Errorf("StripURLCredentials(%q) = %q, expected %q", address, actual, expected)
		}
		credentials := ListURLCredentials(address)
		isListed := slices.ContainsFunc(credentials, func(credential string) bool { return strings.Contains(credential, "SECRET") })
		if isListed != (address != expected) || !isListed && len(credentials) > 0 {
			t.Errorf("ListURLCredentials(%q) = %q", address, credentials)
		}
	}
}
