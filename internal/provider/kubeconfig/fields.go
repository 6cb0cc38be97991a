package kubeconfig

import (
	"errors"
	"strings"

	"github.com/tiphys-tf/tiphys/internal/kube"
	"github.com/tiphys-tf/tiphys/internal/schema"
)

// setting is a string argument, with the environment variables that provide its default.
type setting struct {
	name, doc   string
	variables   []string
	target      *string
	isSensitive bool
	authMethod  string // empty unless the setting is a credential
}

// listSettings returns the string arguments, with their targets in config.
func listSettings(config *kube.Config) []setting {
	return []setting{
		{name: "host", doc: "Address of the API server.", variables: []string{"KUBE_HOST"}, target: &config.Host},
		{name: "token", doc: "Bearer token.", variables: []string{"KUBE_TOKEN"}, target: &config.Token, isSensitive: true, authMethod: "token"},
		{name: "username", doc: "User name for basic authentication.", variables: []string{"KUBE_USER", "KUBE_USERNAME"}, target: &config.Username, authMethod: "basic"},
		{name: "password", doc: "Password for basic authentication.", variables: []string{"KUBE_PASSWORD"}, target: &config.Password, isSensitive: true, authMethod: "basic"},
		{name: "client_certificate", doc: "Client certificate, as PEM.", variables: []string{"KUBE_CLIENT_CERT_DATA"}, target: &config.ClientCertificate, authMethod: "certificate"},
		{name: "client_key", doc: "Key of the client certificate, as PEM.", variables: []string{"KUBE_CLIENT_KEY_DATA"}, target: &config.ClientKey, isSensitive: true, authMethod: "certificate"},
		{name: "cluster_ca_certificate", doc: "Certificate authorities to trust, as PEM.", variables: []string{"KUBE_CLUSTER_CA_CERT_DATA"}, target: &config.ClusterCACertificate},
		{name: "tls_server_name", doc: "Name to expect in the server's certificate.", variables: []string{"KUBE_TLS_SERVER_NAME"}, target: &config.TLSServerName},
		{name: "proxy_url", doc: "HTTP, HTTPS or SOCKS5 proxy for this cluster.", variables: []string{"KUBE_PROXY_URL"}, target: &config.ProxyURL, isSensitive: true},
		{name: "config_context", doc: "Kubeconfig context to use instead of the current one.", variables: []string{"KUBE_CTX"}, target: &config.Context},
		{name: "config_context_auth_info", doc: "Kubeconfig user to use instead of the context's.", variables: []string{"KUBE_CTX_AUTH_INFO"}, target: &config.ContextAuthInfo},
		{name: "config_context_cluster", doc: "Kubeconfig cluster to use instead of the context's.", variables: []string{"KUBE_CTX_CLUSTER"}, target: &config.ContextCluster},
	}
}

// NewFields returns the field definitions of the connection arguments.
func NewFields() schema.Fields {
	var fields schema.Fields
	for _, s := range listSettings(&kube.Config{}) {
		field := schema.String(s.name, s.doc+" Defaults to `"+strings.Join(s.variables, "` or `")+"`.")
		if s.isSensitive {
			field = field.Sensitive()
		}
		fields = append(fields, field)
	}
	return fields.Append(
		schema.Bool("insecure", "Skips verification of the server's certificate. Defaults to `KUBE_INSECURE`.").KeepZeroValue(),
		schema.String("config_path", "Kubeconfig file to read."),
		schema.String("config_paths", "Kubeconfig files to merge; the first file that sets a value takes precedence.").List(),
		schema.Block("exec", "Command that prints credentials.",
			schema.String("api_version", "Version of the ExecCredential that the command prints, such as `client.authentication.k8s.io/v1`.").Required(),
			schema.String("command", "Program to run.").Required(),
			schema.String("args", "Arguments of the command.").List(),
			schema.String("env", "Environment variables to add.").Map(),
		),
	)
}

// NewBlock returns the Argo CD provider's kubernetes block.
func NewBlock(doc string) *schema.Field {
	return schema.Block("kubernetes", doc, NewFields()...).KeepEmptyBlock().WithValidator(Validate)
}

// Validate checks block, which may contain unknown values.
func Validate(block schema.Value) error {
	if block.Get("config_path").AsString() != "" && len(block.Get("config_paths").AsStrings()) > 0 {
		return errors.New("must not set both config_path and config_paths")
	}
	return nil
}
