package kube

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"k8s.io/client-go/rest"
)

const twoContexts = `apiVersion: v1
kind: Config
current-context: east
clusters:
- {name: east, cluster: {server: "https://east.test"}}
- {name: west, cluster: {server: "https://west.test"}}
users:
- {name: east, user: {token: east-token}}
- {name: west, user: {token: west-token}}
contexts:
- {name: east, context: {cluster: east, user: east, namespace: shop}}
- {name: west, context: {cluster: west, user: west}}
`

func TestConfig(t *testing.T) {
	home := t.TempDir()
	writeFile := func(name, content string) string {
		path := filepath.Join(home, name)
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	paths := []string{writeFile("both", twoContexts)}
	t.Setenv("HOME", home)
	t.Setenv("KUBECONFIG", paths[0])
	t.Setenv("KUBERNETES_SERVICE_HOST", "")

	type resolved struct{ host, token, namespace string }
	east, west := resolved{"https://east.test", "east-token", "shop"}, resolved{"https://west.test", "west-token", ""}
	for name, test := range map[string]struct {
		config   Config
		expected resolved
	}{
		"the current context is the default":             {Config{ConfigPaths: paths}, east},
		"a context can be chosen":                        {Config{ConfigPaths: paths, Context: "west"}, west},
		"a tilde is the home directory":                  {Config{ConfigPaths: []string{"~/both"}}, east},
		"KUBECONFIG is read if DefaultKubeconfig is set": {Config{DefaultKubeconfig: true}, east},
		"the first of several files takes precedence":    {Config{ConfigPaths: []string{writeFile("first", "current-context: west"), paths[0]}}, west},
		"CRLF and a byte order mark are accepted":        {Config{ConfigPaths: []string{writeFile("dos", "\ufeff"+strings.ReplaceAll(twoContexts, "\n", "\r\n"))}}, east},
		"a context's user and cluster can be overridden": {
			Config{ConfigPaths: paths, ContextAuthInfo: "west", ContextCluster: "west"}, resolved{west.host, west.token, "shop"},
		},
		"settings override the file":           {Config{ConfigPaths: paths, Token: "explicit"}, resolved{east.host, "explicit", "shop"}},
		"a bare host with a token means TLS":   {Config{Host: "k.test:6443", Token: "explicit\n"}, resolved{"https://k.test:6443", "explicit", ""}},
		"a bare host alone is a kubectl proxy": {Config{Host: "localhost:8001"}, resolved{host: "http://localhost:8001"}},
		"a context without a file is ignored":  {Config{Host: "https://k.test", Context: "west"}, resolved{host: "https://k.test"}},
		"the same server keeps its user":       {Config{ConfigPaths: paths, Host: "EAST.test:443/"}, resolved{"https://EAST.test:443/", "east-token", "shop"}},
		"a named user is sent to another host": {Config{ConfigPaths: paths, Host: "k.test", ContextAuthInfo: "west"}, resolved{"https://k.test", "west-token", "shop"}},
		"a kubectl proxy gets no credentials":  {Config{ConfigPaths: paths, Host: "http://localhost:8001"}, resolved{"http://localhost:8001", "", "shop"}},
	} {
		t.Run(name, func(t *testing.T) {
			config, namespace, err := test.config.resolve()
			if err != nil {
				t.Fatal(err)
			}
			if got := (resolved{config.Host, config.BearerToken, namespace}); got != test.expected {
				t.Errorf("got %+v, expected %+v", got, test.expected)
			}
		})
	}

	t.Run("there is no default host", func(t *testing.T) {
		if _, err := New(Config{Token: "explicit"}); !errors.Is(err, ErrNoCluster) {
			t.Errorf("got %v, expected ErrNoCluster", err)
		}
	})
	for name, test := range map[string]struct {
		config   Config
		expected string
	}{
		"a missing file is named":                        {Config{ConfigPaths: []string{"~/absent"}}, "absent"},
		"an empty file is named":                         {Config{ConfigPaths: []string{writeFile("blank", "")}}, "blank"},
		"a user is not sent to another host":             {Config{ConfigPaths: paths, Host: "k.test"}, "config_context_auth_info"},
		"a missing user is named":                        {Config{ConfigPaths: paths, ContextAuthInfo: "north"}, "north"},
		"a client key without a certificate is rejected": {Config{ConfigPaths: paths, ClientKey: "key"}, "together"},
		"a duplicate user is named":                      {Config{ConfigPaths: []string{writeFile("twice", strings.ReplaceAll(twoContexts, "west, user: {", "east, user: {"))}}, `duplicate name "east"`},
		"content is not a path":                          {Config{ConfigPaths: []string{twoContexts}}, "not its content"},
		"an invalid proxy URL is named":                  {Config{ConfigPaths: paths, ProxyURL: "http://me:east-token@a b"}, "proxy_url"},
		"a missing context is named":                     {Config{ConfigPaths: paths, Context: "north"}, "north"},
		"a CA that is not PEM is rejected":               {Config{Host: "k.test", ClusterCACertificate: "LS0tLS1CRUdJTg=="}, "PEM"},
	} {
		t.Run(name, func(t *testing.T) {
			if _, err := New(test.config); err == nil || !strings.Contains(err.Error(), test.expected) || strings.Contains(err.Error(), "east-token") {
				t.Errorf("got %v, expected an error that contains %q", err, test.expected)
			}
		})
	}
}

func TestSettingsReplaceTheKubeconfig(t *testing.T) {
	t.Parallel()
	resolve := func(t *testing.T, config Config, cluster, user string) *rest.Config {
		t.Helper()
		path := filepath.Join(t.TempDir(), "config")
		content := fmt.Sprintf(`{current-context: c, contexts: [{name: c, context: {cluster: c, user: u}}],
  clusters: [{name: c, cluster: {server: "https://k.test", %s}}], users: [{name: u, user: {%s}}]}`, cluster, user)
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		config.ConfigPaths = []string{path}
		resolved, _, err := config.resolve()
		if err != nil {
			t.Fatal(err)
		}
		return resolved
	}

	for method, config := range map[string]Config{
		"token":       {Token: "explicit"},
		"basic":       {Username: "me", Password: "explicit"},
		"certificate": {ClientCertificate: "certificate", ClientKey: "key"},
		"exec":        {Exec: &Exec{APIVersion: "client.authentication.k8s.io/v1", Command: "explicit"}},
	} {
		for _, user := range []string{
			"token: admin", "tokenFile: config", "client-certificate-data: YQ==, client-key-data: YQ==", "client-certificate: config, client-key: config",
			"username: admin, password: admin", "exec: {apiVersion: client.authentication.k8s.io/v1beta1, command: admin}",
			"auth-provider: {name: oidc}", "as: admin, as-groups: [admins]",
		} {
			t.Run(method+" over "+user, func(t *testing.T) {
				if diff := cmp.Diff(resolve(t, config, "", ""), resolve(t, config, "", user), cmpopts.EquateEmpty()); diff != "" {
					t.Errorf("the kubeconfig's user changed the connection:\n%s", diff)
				}
			})
		}
	}

	const insecure, authority = "insecure-skip-tls-verify: true", "certificate-authority: config"
	for name, test := range map[string]struct {
		config   Config
		cluster  string
		expected rest.TLSClientConfig
	}{
		"a CA over insecure":                      {Config{ClusterCACertificate: "explicit"}, insecure, rest.TLSClientConfig{CAData: []byte("explicit\n")}},
		"a CA over a CA file":                     {Config{ClusterCACertificate: "explicit"}, authority, rest.TLSClientConfig{CAData: []byte("explicit\n")}},
		"insecure over a CA":                      {Config{Insecure: true}, authority, rest.TLSClientConfig{Insecure: true}},
		"insecure = false over insecure":          {Config{VerifyTLS: true}, insecure, rest.TLSClientConfig{}},
		"a server name over another":              {Config{TLSServerName: "explicit"}, "tls-server-name: other", rest.TLSClientConfig{ServerName: "explicit"}},
		"insecure does not apply to another host": {Config{Host: "other.test", Token: "explicit"}, insecure, rest.TLSClientConfig{}},
		"insecure applies to its own server":      {Config{Token: "explicit"}, insecure, rest.TLSClientConfig{Insecure: true}},
	} {
		t.Run(name, func(t *testing.T) {
			if diff := cmp.Diff(test.expected, resolve(t, test.config, test.cluster, "").TLSClientConfig, cmpopts.EquateEmpty()); diff != "" {
				t.Error(diff)
			}
		})
	}
}
