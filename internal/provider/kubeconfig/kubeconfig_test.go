package kubeconfig_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/tiphys-tf/tiphys/internal/kube"
	"github.com/tiphys-tf/tiphys/internal/provider/kubeconfig"
	"github.com/tiphys-tf/tiphys/internal/schema"
)

type stringMap = map[string]string

func setEnvironment(t *testing.T, env stringMap) {
	t.Helper()
	for _, entry := range os.Environ() {
		if variable, _, _ := strings.Cut(entry, "="); strings.HasPrefix(variable, "KUBE") {
			t.Setenv(variable, "")
		}
	}
	for variable, value := range env {
		t.Setenv(variable, value)
	}
}

func TestEmptyArgumentsNeverSelectADefault(t *testing.T) {
	setEnvironment(t, stringMap{"KUBE_CONFIG_PATH": "admin"})
	for _, name := range []string{"host", "token", "username", "client_certificate", "config_path", "config_context", "config_context_auth_info"} {
		for _, read := range []func(schema.Value) (kube.Config, error){kubeconfig.ReadProviderConfig, kubeconfig.ReadBlockConfig} {
			if _, err := read(schema.ListValue(schema.StringMapValue(stringMap{name: ""}))); err == nil || !strings.HasPrefix(err.Error(), name+" is empty") {
				t.Errorf("%s: got error %v", name, err)
			}
		}
	}
	complete := stringMap{"host": "h", "token": "t", "client_certificate": "", "config_path": "", "config_context": ""}
	if _, err := kubeconfig.ReadProviderConfig(schema.StringMapValue(complete)); err != nil {
		t.Errorf("empty arguments with a host and a token: got error %v", err)
	}
}

func TestVariablesThatSelectAnotherClusterAreRejected(t *testing.T) {
	writeKubeconfig := func(currentContext string) string {
		path := filepath.Join(t.TempDir(), "config")
		content := `{current-context: ` + currentContext + `, contexts: [{name: a, context: {cluster: a}}, {name: b, context: {cluster: b}}],
  clusters: [{name: a, cluster: {server: "https://a.test"}}, {name: b, cluster: {server: "https://b.test"}}]}`
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	for _, c := range []struct {
		variable, value string
		isRejected      bool
	}{
		{"KUBE_CONFIG_PATH", writeKubeconfig("a"), false}, {"KUBE_CONFIG_PATH", writeKubeconfig("b"), true},
		{"KUBE_CTX", "a", false}, {"KUBE_CTX", "b", true}, {"KUBE_HOST", "https://b.test", true},
	} {
		setEnvironment(t, stringMap{"KUBECONFIG": writeKubeconfig("a"), c.variable: c.value})
		if _, err := kubeconfig.ReadBlockConfig(schema.Value{}); (err != nil) != c.isRejected || err != nil && !strings.Contains(err.Error(), "b.test") {
			t.Errorf("%s=%s: got error %v", c.variable, c.value, err)
		}
	}
	setEnvironment(t, stringMap{"KUBE_CONFIG_PATH": writeKubeconfig("a"), "KUBE_HOST": "https://a.test", "KUBE_TOKEN": "t"})
	for context, isRejected := range map[string]bool{"a": false, "b": true} {
		if _, err := kubeconfig.ReadProviderConfig(schema.StringMapValue(stringMap{"config_context": context})); (err != nil) != isRejected {
			t.Errorf("config_context = %q with KUBE_HOST: got error %v", context, err)
		}
	}
}

func TestSettings(t *testing.T) {
	readProviderBlock, readArgoCDBlock := kubeconfig.ReadProviderConfig, kubeconfig.ReadBlockConfig
	newBlock := func(settings stringMap) schema.Value { return schema.ListValue(schema.StringMapValue(settings)) }
	exec := newBlock(stringMap{"api_version": "v", "command": "login"}).
		With(schema.StringsValue([]string{"-q"}), "args").With(schema.StringMapValue(stringMap{"A": "b"}), "env")
	for name, c := range map[string]struct {
		read     func(schema.Value) (kube.Config, error)
		block    schema.Value
		env      stringMap
		expected kube.Config
	}{
		"every variable is read": {readProviderBlock, newBlock(nil), stringMap{
			"KUBE_HOST": "h", "KUBE_TOKEN": "t", "KUBE_USERNAME": "u", "KUBE_PASSWORD": "p", "KUBE_INSECURE": "true\n",
			"KUBE_CLIENT_CERT_DATA": "c", "KUBE_CLIENT_KEY_DATA": "k", "KUBE_CLUSTER_CA_CERT_DATA": "ca", "KUBE_TLS_SERVER_NAME": "n",
			"KUBE_PROXY_URL": "x", "KUBE_CTX": "1", "KUBE_CTX_AUTH_INFO": "2", "KUBE_CTX_CLUSTER": "3",
			"KUBE_CONFIG_PATHS": "a" + string(os.PathListSeparator) + "b",
		}, kube.Config{
			Host: "h", Token: "t", Username: "u", Password: "p", Insecure: true, ClientCertificate: "c", ClientKey: "k",
			ClusterCACertificate: "ca", TLSServerName: "n", ProxyURL: "x", Context: "1", ContextAuthInfo: "2", ContextCluster: "3",
			ConfigPaths: []string{"a", "b"},
		}},
		"the configuration overrides the environment, even with false": {
			readProviderBlock, newBlock(stringMap{"host": "configured"}).With(schema.BoolValue(false), "insecure").With(schema.StringsValue([]string{"a"}), "config_paths"),
			stringMap{"KUBE_HOST": "inherited", "KUBE_INSECURE": "true", "KUBE_CONFIG_PATH": "b"},
			kube.Config{Host: "configured", VerifyTLS: true, ConfigPaths: []string{"a"}},
		},
		"exec is translated": {readProviderBlock, newBlock(nil).With(exec, "exec"), nil, kube.Config{
			Exec: &kube.Exec{APIVersion: "v", Command: "login", Args: []string{"-q"}, Env: stringMap{"A": "b"}},
		}},
		"no variable adds an identity to the block's": {
			readProviderBlock, newBlock(stringMap{"token": "configured", "cluster_ca_certificate": "ca"}),
			stringMap{"KUBE_CLIENT_CERT_DATA": "c", "KUBE_CLIENT_KEY_DATA": "k", "KUBE_USER": "u", "KUBE_INSECURE": "true"},
			kube.Config{Token: "configured", ClusterCACertificate: "ca"},
		},
		"a variable completes the block's method": {
			readProviderBlock, newBlock(stringMap{"username": "me"}), stringMap{"KUBE_PASSWORD": "p", "KUBE_TOKEN": "t"}, kube.Config{Username: "me", Password: "p"},
		},
		"without its block, Argo CD uses kubectl's cluster": {readArgoCDBlock, schema.Value{}, stringMap{"KUBE_TOKEN": "t"}, kube.Config{DefaultKubeconfig: true}},
		"a complete block uses no kubeconfig": {
			readArgoCDBlock, newBlock(stringMap{"host": "h", "token": "t", "cluster_ca_certificate": "ca"}), nil,
			kube.Config{Host: "h", Token: "t", ClusterCACertificate: "ca"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			setEnvironment(t, c.env)
			got, err := c.read(c.block)
			if diff := cmp.Diff(c.expected, got, cmpopts.EquateEmpty()); err != nil || diff != "" {
				t.Errorf("%v (-expected +got)\n%s", err, diff)
			}
		})
	}

	t.Run("a KUBE_INSECURE that is not a boolean is rejected", func(t *testing.T) {
		t.Setenv("KUBE_INSECURE", "yes please")
		if _, err := readProviderBlock(newBlock(nil)); err == nil || !strings.Contains(err.Error(), "KUBE_INSECURE") {
			t.Errorf("got %v", err)
		}
	})
	t.Run("config_path excludes config_paths", func(t *testing.T) {
		if kubeconfig.Validate(newBlock(stringMap{"config_path": "a"}).With(schema.StringsValue([]string{"b"}), "config_paths")) == nil {
			t.Error("expected an error, got none")
		}
	})
}
