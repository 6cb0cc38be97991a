package redact

import (
	"regexp"
	"strings"
	"sync"
)

// patterns are compiled on first use, since the CLI starts a provider several times per command.
type patterns struct {
	// token matches a value that is a credential by its format alone.
	token *regexp.Regexp
	// userInfo matches the scheme and the user information of a URL.
	userInfo *regexp.Regexp
	// assignment matches name=value and "name":"value", which a message may quote.
	assignment *regexp.Regexp
	// setting matches a line of a configuration file: name: value, or name = value.
	setting *regexp.Regexp
	// reference matches $VARIABLE, and $oidc.clientSecret or $name:key in the settings of Argo CD.
	reference *regexp.Regexp
	// helmFlag matches a Helm flag up to its value, and helmValueEnd what follows the value.
	helmFlag, helmValueEnd *regexp.Regexp
}

var getPatterns = sync.OnceValue(func() patterns {
	return patterns{
		token: regexp.MustCompile(`-----BEGIN [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----(?s:.*?)(?:-----END [A-Z0-9 ]*-----|$)` +
			`|\beyJ[\w-]{5,}\.eyJ[\w-]{5,}\.[\w-]*` +
			`|\b(?:gh[pousr]_|github_pat_|gl(?:pat|dt|rt)-|xox[abprs]-|sk_live_|hvs\.)[\w.-]{16,}` +
			`|hooks\.slack\.com/services/[\w/]{20,}` +
			`|\b(?:Bearer|Basic) [\w.~+/-]*\d[\w.~+/-]{12,}=*`),
		userInfo:     regexp.MustCompile(`\b([a-zA-Z][a-zA-Z0-9+.-]*://)([^\s/?#"<>]+)@`),
		assignment:   regexp.MustCompile(`([\w.-]+)(=|\\?": ?)(\\?"(?:[^"\\]|\\[^"])*\\?"|'[^']*'|[^\s&;,"'{}\[\]` + "`" + `]+)`),
		setting:      regexp.MustCompile(`(?m)^[ \t-]*([\w.-]+)[ \t]*[:=][ \t]*(\S.*?)\s*$`),
		reference:    regexp.MustCompile(`^\$(?:[A-Z]+(?:_[A-Z0-9]+)+|[a-z][\w-]*(?:[.:][a-zA-Z][\w-]*)+)$`),
		helmFlag:     regexp.MustCompile(`--set(?:-string|-json|-literal)?[ =][^=\s]+=`),
		helmValueEnd: regexp.MustCompile(" --(?:set|values|api-versions|include-crds|skip-)| <api versions removed>|` failed|`$|$"),
	}
})

// MaskText masks what has the format of a secret in text: credentials in a
// URL, private keys, tokens, the values of Helm parameters, and the value in
// password=value.
func MaskText(text string) string {
	p := getPatterns()
	text = p.maskHelmValues(text)
	text = p.token.ReplaceAllLiteralString(text, mask)
	text = p.userInfo.ReplaceAllStringFunc(text, func(match string) string {
		scheme, userInfo, _ := strings.Cut(match, "://")
		if !strings.Contains(userInfo, ":") && !strings.HasPrefix(strings.ToLower(scheme), "http") {
			return match // ssh://git@host
		}
		return scheme + "://" + mask + "@"
	})
	return p.assignment.ReplaceAllStringFunc(text, func(match string) string {
		parts := p.assignment.FindStringSubmatch(match)
		if isSecretPair(parts[1], parts[3]) {
			return parts[1] + parts[2] + mask
		}
		return parts[1] + parts[2] + MaskText(parts[3]) // --env=PASSWORD=value
	})
}

// maskHelmValues masks every parameter value of a quoted Helm command line, since
// a provider cannot determine which came from a sensitive variable. Values are not quoted there.
func (p patterns) maskHelmValues(text string) string {
	var masked strings.Builder
	for flag := p.helmFlag.FindStringIndex(text); flag != nil; flag = p.helmFlag.FindStringIndex(text) {
		masked.WriteString(text[:flag[1]] + mask)
		text = text[flag[1]:]
		text = text[p.helmValueEnd.FindStringIndex(text)[0]:]
	}
	return masked.String() + text
}

// IsSecret reports whether value is probably a secret, or a text that contains
// one, based on its format and on the name of its field, key or variable.
func IsSecret(name, value string) bool {
	if isSecretPair(name, value) {
		return true
	}
	const minMatchLength = len("pwd=a")
	if len(value) < minMatchLength || !strings.ContainsAny(value, ":=._- ") {
		return false
	}
	p := getPatterns()
	if p.token.MatchString(value) {
		return true
	}
	for _, match := range p.userInfo.FindAllStringSubmatch(value, -1) {
		const minTokenLength = 20
		user, password, _ := strings.Cut(match[2], ":")
		if isLiteral(password) || len(user) >= minTokenLength && isLiteral(user) {
			return true
		}
	}
	for _, match := range p.assignment.FindAllStringSubmatch(value, -1) {
		if IsSecret(match[1], match[3]) {
			return true
		}
	}
	for _, match := range p.setting.FindAllStringSubmatch(value, -1) {
		if isSecretPair(match[1], match[2]) {
			return true
		}
	}
	return false
}
