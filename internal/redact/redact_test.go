package redact_test

import (
	"cmp"
	"testing"

	"github.com/tiphys-tf/tiphys/internal/redact"
)

func TestMasker(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		text, expected string
		secrets        []string
	}{
		"verbatim":          {"bad pin 1234!", "bad pin (sensitive)!", []string{"1234"}},
		"trimmed":           {"got hunter2.", "got (sensitive).", []string{"hunter2\r\n"}},
		"quoted":            {`got "a\"b\nc"`, `got "(sensitive)"`, []string{"a\"b\nc"}},
		"in a URL":          {"?p=a%26b+c", "?p=(sensitive)", []string{"a&b c"}},
		"in base64":         {"got aHVudGVyMgo=", "got (sensitive)", []string{"hunter2\n"}},
		"short, in base64":  {"got YWJj", "got (sensitive)", []string{"abc"}},
		"base64-decoded":    {"got hunter2", "got (sensitive)", []string{"aHVudGVyMg=="}},
		"inside another":    {"got open-sesame", "got (sensitive)", []string{"open", "open-sesame"}},
		"inside the mask":   {"got hunter2", "got (sensitive)", []string{"hunter2", "sensitive"}},
		"too short to mask": {"line 1 of 100", "line 1 of 100", []string{"", "1", "100", "    "}},
		"short, in quotes":  {`line 1: invalid value "1"`, `line 1: invalid value "(sensitive)"`, []string{"1"}},
		"in a public name":  {"postgres-auth has no user postgres", "postgres-auth has no user (sensitive)", []string{"postgres"}},
		"not wholly base64": {"the server", "the server", []string{"c2VydmVy!"}},
	} {
		if got := redact.NewMasker(c.secrets, "postgres-auth").Replace(c.text); got != c.expected {
			t.Errorf("%s: got %q, expected %q", name, got, c.expected)
		}
	}
}

const (
	jwt        = "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiJhIn0.c2lnbmF0dXJl"
	privateKey = "-----BEGIN EC PRIVATE KEY-----\nMHcCAQEE\n-----END EC PRIVATE KEY-----"
)

func TestMaskText(t *testing.T) {
	t.Parallel()
	for text, expected := range map[string]string{
		"clone https://ci:p@ss@example.com/a.git: 403":                    "clone https://(sensitive)@example.com/a.git: 403",
		`Get "https://t0ken@example.com"`:                                 `Get "https://(sensitive)@example.com"`,
		"bad " + jwt + " here":                                            "bad (sensitive) here",
		"key " + privateKey + " is bad":                                   "key (sensitive) is bad",
		"`helm . --set a.b=two words --set-string c=d --values x` failed": "`helm . --set a.b=(sensitive) --set-string c=(sensitive) --values x` failed",
		"`helm . --set a=b --x`y` failed exit status 1":                   "`helm . --set a=(sensitive)` failed exit status 1",
		"?user=a&access_token=abc&b=c":                                    "?user=a&access_token=(sensitive)&b=c",
		`{"user":"a","dbPassword":"a b"}`:                                 `{"user":"a","dbPassword":(sensitive)}`,
		"--env=DB_PASSWORD=abc":                                           "--env=DB_PASSWORD=(sensitive)",
		"ssh://git@example.com/a.git":                                     "",
		"invalid token: signature is invalid; check the password: wrong":  "",
		`id = "apiVersion=v1,kind=Secret,name=my-token"`:                  "",
	} {
		if got := redact.MaskText(text); got != cmp.Or(expected, text) {
			t.Errorf("%s: expected %s, got %s", text, cmp.Or(expected, text), got)
		}
	}
}

func TestIsSecret(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name, value string
		expected    bool
	}{
		{"password", "a", true},
		{"DB_PASSWORD", "a", true},
		{"oidc.clientSecret", "a", true},
		{"apiKey", "a", true},
		{"PGPASSWORD", "a", true},
		{"dsn", "postgres://app:a@db/shop", true},
		{"url", "https://0123456789abcdef0123@example.com", true},
		{"anything", jwt, true},
		{"anything", "text\n" + privateKey, true},
		{"values", "db:\r\n  password: a\r\n", true},
		{"app.properties", "db.password = a", true},
		{"config.json", `{"auth": {"token": "a"}}`, true},
		{"args", "--admin-password=a", true},
		{"password", "", false},
		{"password", "${PASSWORD}", false},
		{"clientSecret", "$oidc.example.clientSecret", false},
		{"password", "$2a$10$abc.def", true},
		{"passwordFile", "/run/password", false},
		{"secretName", "a", false},
		{"existingSecret", "a", false},
		{"imagePullSecret", "a", false},
		{"key", "a", false},
		{"automountServiceAccountToken", "false", false},
		{"url", "ssh://git@example.com/a.git", false},
		{"url", "https://team@dev.example.com/a.git", false},
		{"image", "example.com/a@sha256:0123456789abcdef0123456789abcdef", false},
		{"values", "replicas: 2\nsecretName: a", false},
	} {
		if got := redact.IsSecret(c.name, c.value); got != c.expected {
			t.Errorf("IsSecret(%q, %q) is %t", c.name, c.value, got)
		}
	}
}
