package credential

import (
	"net/url"
	"slices"
	"strings"
)

// NormalizeRepoURL returns the representation in which Argo CD compares repository URLs
// (NormalizeGitURL in util/git/git.go), or "" if address cannot be parsed.
func NormalizeRepoURL(address string) string {
	address = strings.ToLower(strings.TrimSpace(address))
	if user, host, ok := strings.Cut(address, "@"); ok && !strings.ContainsAny(user, "/:") && !strings.Contains(host, "@") {
		address = "ssh://" + user + "@" + strings.Replace(host, ":", "/", 1)
	}
	parsed, err := url.Parse(strings.TrimSuffix(address, ".git"))
	if err != nil {
		return ""
	}
	return strings.TrimPrefix(parsed.String(), "ssh://")
}

// TrimServer returns a cluster's URL as Argo CD stores it.
func TrimServer(server string) string { return strings.TrimRight(strings.TrimSpace(server), "/") }

// StripURLCredentials returns address without the parts that may be secret: its
// password, its query, and its user name, which is often an access token.
func StripURLCredentials(address string) string {
	stripped, _ := splitURLCredentials(address)
	return stripped
}

// ListURLCredentials returns the parts that StripURLCredentials removes, in
// each encoding that an error message could quote.
func ListURLCredentials(address string) []string {
	_, credentials := splitURLCredentials(address)
	for _, credential := range slices.Clone(credentials) {
		credentials = append(credentials, url.QueryEscape(credential), strings.ToLower(credential))
		if decoded, err := url.PathUnescape(credential); err == nil {
			credentials = append(credentials, decoded)
		}
	}
	return credentials
}

// splitURLCredentials also accepts what url.Parse rejects: scp syntax, a
// registry without a scheme, and a password with unescaped delimiters.
func splitURLCredentials(address string) (stripped string, credentials []string) {
	prefix, rest := "", address
	if scheme, afterScheme, found := strings.Cut(address, "://"); found {
		prefix, rest = scheme+"://", afterScheme
	}
	authority, _, _ := strings.Cut(rest, "/")
	if _, err := url.Parse(address); err != nil && prefix != "" {
		authority = rest
	}
	if userinfo, _, found := strings.CutLast(authority, "@"); found {
		rest = rest[len(userinfo)+1:]
		user, password, _ := strings.Cut(userinfo, ":")
		// An SSH user is part of the address. Azure DevOps repeats the organization from the path.
		isSSH := prefix == "" && password == "" || strings.EqualFold(prefix, "ssh://")
		if isSSH || password == "" && slices.Contains(strings.Split(rest, "/"), user) {
			prefix += user + "@"
		} else if password == "" || len(user) >= minTokenLength {
			credentials = append(credentials, user)
		}
		credentials = append(credentials, password)
	}
	rest, query, _ := strings.Cut(rest, "?")
	return prefix + rest, slices.DeleteFunc(append(credentials, query), func(credential string) bool { return credential == "" })
}

// minTokenLength is the length from which a user name that has a password is
// masked in messages, as in TOKEN:x-oauth-basic. Masking a shorter one, such as
// "user", would corrupt the message.
const minTokenLength = 8
