package credential

import "strings"

const byteOrderMark = "\uFEFF"

// CleanToken removes a byte order mark and surrounding whitespace from a one-line value.
func CleanToken(text string) string {
	return strings.TrimSpace(strings.TrimPrefix(text, byteOrderMark))
}

// CleanPassword removes a byte order mark and trailing line breaks, and keeps spaces.
func CleanPassword(text string) string {
	return strings.TrimRight(strings.TrimPrefix(text, byteOrderMark), "\r\n")
}

// CleanPEM returns PEM text as OpenSSH and Go's parsers require it: with no
// byte order marks, indentation or carriage returns, and a final newline.
func CleanPEM(text string) string {
	var clean strings.Builder
	for line := range strings.Lines(CleanToken(text)) {
		clean.WriteString(CleanToken(line) + "\n")
	}
	return clean.String()
}
