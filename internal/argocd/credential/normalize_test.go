package credential

import "testing"

func TestCleanPEMKeepsTheBlankLineOfAHeader(t *testing.T) {
	t.Parallel()
	const expected = "-----BEGIN X-----\nComment: a\n\nAAAA\n-----END X-----\n"
	for _, saved := range []string{expected, "\uFEFF\n  -----BEGIN X-----\r\n  Comment: a\r\n \r\n  AAAA \r\n  -----END X-----"} {
		if got := CleanPEM(saved); got != expected {
			t.Errorf("CleanPEM(%q) = %q", saved, got)
		}
	}
}
