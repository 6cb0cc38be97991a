package cliconfig_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tiphys-tf/tiphys/internal/argocd/cliconfig"
)

const configFile = `current-context: east
prompts-enabled: true
contexts:
- {name: east, server: east.example.com, user: ann}
- {name: west, server: west.example.com, user: bob}
- {name: broken, server: north.example.com, user: bob}
servers:
- {server: east.example.com, grpc-web-root-path: cd}
- {server: west.example.com, plain-text: true}
users:
- {name: ann, auth-token: ann-token, refresh-token: ann-refresh}
- {name: bob, auth-token: bob-token}
`

func writeConfig(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "config")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func mustLoad(t *testing.T, path, context string) *cliconfig.Login {
	t.Helper()
	login, err := cliconfig.Load(path, context)
	if err != nil {
		t.Fatal(err)
	}
	return login
}

func TestLoad(t *testing.T) {
	t.Run("uses the current context, also with a byte order mark and CRLF", func(t *testing.T) {
		login := mustLoad(t, writeConfig(t, "\ufeff"+strings.ReplaceAll(configFile, "\n", "\r\n")), "")
		if login.Server.RootPath != "cd" || login.User.Token != "ann-token" {
			t.Errorf("got %+v", login)
		}
	})
	for name, c := range map[string]struct{ content, context, expected string }{
		"lists the contexts when one is missing": {configFile, "south", "east, west, broken"},
		"names a context without its server":     {configFile, "broken", `"broken"`},
		"quotes nothing of an invalid file":      {"users: *ann-token", "", "not a valid configuration"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := cliconfig.Load(writeConfig(t, c.content), c.context)
			if err == nil || !strings.Contains(err.Error(), c.expected) || strings.Contains(err.Error(), "ann-token") {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestRenewRedeemsOnceAndKeepsTheRestOfTheFile(t *testing.T) {
	path := writeConfig(t, configFile)
	redeemCount := 0
	for _, login := range []*cliconfig.Login{mustLoad(t, path, ""), mustLoad(t, path, "")} {
		token, err := login.Renew(func(refreshToken string) (string, string, error) {
			redeemCount++
			return "from-" + refreshToken, "next-refresh", nil
		})
		if token != "from-ann-refresh" || err != nil {
			t.Errorf("got %q, %v", token, err)
		}
	}
	if redeemCount != 1 {
		t.Errorf("redeemed %d times", redeemCount)
	}
	if east, west := mustLoad(t, path, "east"), mustLoad(t, path, "west"); east.User.RefreshToken != "next-refresh" || west.User.Token != "bob-token" {
		t.Errorf("saved %+v and %+v", east.User, west.User)
	}
	if saved, _ := os.ReadFile(path); !strings.Contains(string(saved), "prompts-enabled: true") {
		t.Errorf("an unknown key is lost:\n%s", saved)
	}
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the file is not private: %v, %v", info, err)
	}
}
