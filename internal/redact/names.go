package redact

import (
	"slices"
	"strings"
	"unicode"
)

func isSecretPair(name, value string) bool {
	return isSecretName(name) && isLiteral(strings.Trim(value, `\"'`))
}

// isSecretName decides by the last words of name, so that dbPassword is a secret
// and passwordFile, secretName and existingSecret are not.
func isSecretName(name string) bool {
	words := splitWords(name)
	for len(words) > 1 && slices.Contains([]string{"data", "value", "base64", "b64", "hash", "pem", "json"}, words[len(words)-1]) {
		words = words[:len(words)-1]
	}
	if len(words) == 0 || slices.Contains(words, "existing") {
		return false
	}
	last, previous := words[len(words)-1], ""
	if len(words) > 1 {
		previous = words[len(words)-2]
	}
	switch last {
	case "pass", "pwd":
		return previous != "proxy" && (previous != "" || last == "pass")
	case "key", "keys":
		return slices.Contains([]string{
			"access", "account", "api", "app", "auth", "client", "encryption", "integration", "license", "master", "private", "routing", "secret", "shared", "signing",
		}, previous)
	case "secret":
		// These name a Secret object.
		return !slices.Contains([]string{
			"ca", "cert", "certificate", "certs", "config", "credential", "credentials", "external", "kubeconfig", "kubernetes", "pull", "ssl", "tls",
		}, previous)
	case "string":
		return previous == "connection"
	case "credential", "credentials", "authorization":
		return true
	}
	return slices.ContainsFunc([]string{"password", "passwd", "passphrase", "token", "apikey", "accesskey", "secretkey", "privatekey", "clientsecret"},
		func(suffix string) bool { return strings.HasSuffix(last, suffix) })
}

// splitWords splits camelCase, snake_case and dotted names into lower-case words.
func splitWords(name string) []string {
	var spaced strings.Builder
	previous := ' '
	for _, r := range name {
		if unicode.IsUpper(r) && unicode.IsLower(previous) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToLower(r))
		previous = r
	}
	return strings.FieldsFunc(spaced.String(), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

// isLiteral is false for a value that is empty, a flag, a template, or a reference to a variable.
func isLiteral(value string) bool {
	value = strings.TrimSpace(value)
	isEnclosed := func(prefix, suffix string) bool {
		return strings.HasPrefix(value, prefix) && strings.HasSuffix(value, suffix)
	}
	return !slices.Contains([]string{"", "true", "false", "null", "~", "{}", "[]", mask}, strings.ToLower(value)) &&
		!isEnclosed("${", "}") && !isEnclosed("$(", ")") && !isEnclosed("{{", "}}") && !getPatterns().reference.MatchString(value)
}
