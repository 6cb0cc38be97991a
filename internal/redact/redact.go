package redact

import (
	"cmp"
	"encoding/base64"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

const mask = "(sensitive)"

// minLength is the length from which a secret is masked wherever it occurs.
// Masking a shorter one inside words would corrupt the message and reveal the secret.
const minLength = 4

// NewMasker masks each of secrets in every form in which a server may quote it: trimmed, quoted,
// URL-escaped, base64-encoded and base64-decoded. It does not mask inside the public strings,
// because a gap in a known name would reveal the secret.
func NewMasker(secrets []string, public ...string) *strings.Replacer {
	replacements := map[string]string{}
	for _, secret := range secrets {
		if encoded := base64.StdEncoding.EncodeToString([]byte(secret)); len(encoded) >= minLength {
			replacements[encoded] = mask
		}
		decoded, err := base64.StdEncoding.DecodeString(secret)
		if err != nil {
			decoded = nil
		}
		for _, plain := range []string{strings.TrimSpace(secret), strings.TrimSpace(string(decoded))} {
			switch quoted := strconv.Quote(plain); {
			case len(plain) >= minLength:
				replacements[plain], replacements[quoted[1:len(quoted)-1]], replacements[url.QueryEscape(plain)] = mask, mask, mask
			case plain != "" && !slices.Contains(public, plain):
				for _, quote := range []string{`"`, `\"`, "'", "`"} {
					replacements[quote+plain+quote] = quote + mask + quote
				}
			}
		}
	}
	for _, text := range public {
		if len(text) >= minLength {
			replacements[text] = text
		}
	}
	// Longest first, so that a secret that contains another is masked completely.
	forms := slices.SortedFunc(maps.Keys(replacements), func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	pairs := make([]string, 0, 2*len(forms))
	for _, form := range forms {
		pairs = append(pairs, form, replacements[form])
	}
	return strings.NewReplacer(pairs...)
}
