package connect

import (
	"strings"
	"testing"

	"github.com/tiphys-tf/tiphys/internal/argocd/cliconfig"
)

func TestParseServerURL(t *testing.T) {
	for _, tc := range []struct {
		address, rootPath       string
		isPlainText             bool
		expected, expectedError string
	}{
		{address: "argocd.invalid:8443", expected: "https://argocd.invalid:8443"},
		{address: "argocd.invalid", isPlainText: true, expected: "http://argocd.invalid"},
		{address: "https://argocd.invalid/cd/?view=tree", expected: "https://argocd.invalid/cd"},
		{address: "https://argocd.invalid/cd", rootPath: "/other/", expected: "https://argocd.invalid/other"},
		{address: "http://argocd.invalid", expectedError: "set plain_text = true"},
		{address: "ftp://argocd.invalid", expectedError: "must be an address"},
	} {
		actual, err := parseServerURL(tc.address, tc.rootPath, tc.isPlainText)
		switch {
		case err != nil && (tc.expectedError == "" || !strings.Contains(err.Error(), tc.expectedError)):
			t.Errorf("%+v: got error %v", tc, err)
		case err == nil && actual.String() != tc.expected:
			t.Errorf("%+v: got %s", tc, actual)
		}
	}
}

func TestIsSameServer(t *testing.T) {
	for address, expected := range map[string]bool{
		"argocd.invalid":             true,
		"https://ArgoCD.invalid:443": true,
		"argocd.invalid:8443":        false,
		"http://argocd.invalid":      false,
		"other.invalid":              false,
	} {
		if actual := isSameServer(address, cliconfig.Server{Address: "argocd.invalid"}); actual != expected {
			t.Errorf("isSameServer(%q) = %t, expected %t", address, actual, expected)
		}
	}
}
