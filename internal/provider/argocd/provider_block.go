package argocd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/tiphys-tf/tiphys/internal/argocd"
	"github.com/tiphys-tf/tiphys/internal/argocd/cliconfig"
	"github.com/tiphys-tf/tiphys/internal/argocd/connect"
	"github.com/tiphys-tf/tiphys/internal/argocd/credential"
	"github.com/tiphys-tf/tiphys/internal/kube"
	"github.com/tiphys-tf/tiphys/internal/provider/kubeconfig"
	"github.com/tiphys-tf/tiphys/internal/schema"
)

const defaultUserAgent = "tiphys-terraform-provider-argocd"

func newConfigFields() schema.Fields {
	return schema.NewFields(
		schema.String("server_addr", "Address of argocd-server, as `host`, `host:port` or a URL. Environment: `ARGOCD_SERVER`."),
		schema.String("auth_token", "Token of an account or a project role. Environment: `ARGOCD_AUTH_TOKEN`.").Sensitive(),
		schema.String("username", "Account to log in as. Environment: `ARGOCD_AUTH_USERNAME`."),
		schema.String("password", "Password of that account. Environment: `ARGOCD_AUTH_PASSWORD`.").Sensitive(),

		schema.Bool("use_local_config", "Use the address and login that `argocd login` saved, and renew an SSO login when it expires."),
		schema.String("config_path", "File for `use_local_config`, if not the `argocd` command's default. Environment: `ARGOCD_CONFIG_PATH`."),
		schema.String("context", "Context for `use_local_config`, if not the current one. Environment: `ARGOCD_CONTEXT`."),

		schema.Bool("port_forward", "Reach argocd-server in the namespace `argocd` through the Kubernetes API."),
		schema.String("port_forward_with_namespace", "Like `port_forward`, for argocd-server in this namespace."),
		schema.String("server_name", "Value of the label `app.kubernetes.io/name` on the pods to forward to. "+
			"The default is `"+connect.DefaultServerName+"`. Environment: `ARGOCD_SERVER_NAME`."),
		schema.Bool("core", "Read and write Argo CD's Kubernetes objects directly, without argocd-server."),
		schema.String("core_namespace", "Argo CD's namespace in core mode. The default is that of the Kubernetes context, or else `argocd`."),
		kubeconfig.NewBlock("The cluster for core mode and port-forwarding, if not the one that `kubectl` would use."),

		schema.Bool("plain_text", "Connect to the server without TLS.").KeepZeroValue(),
		schema.Bool("insecure", "Accept any server certificate. Environment: `ARGOCD_INSECURE`.").KeepZeroValue(),
		schema.String("cert_file", "Path of PEM certificates to trust besides the system's."),
		schema.String("client_cert_file", "Path of a PEM client certificate."),
		schema.String("client_cert_key", "Path of that certificate's PEM key."),
		schema.String("headers", "Headers for every request, each as `Name: value`.").Set().Sensitive(),
		schema.String("user_agent", "User agent of every request."),
		schema.String("grpc_web_root_path", "Path under which Argo CD is served."),
		schema.Bool("grpc_web", "Has no effect: the provider uses the REST API, which works through every proxy that supports gRPC-Web."),
	)
}

func connectBackend(_ context.Context, config schema.Value) (argocd.Backend, error) {
	settings, err := readSettings(config, os.Getenv)
	if err != nil {
		return nil, err
	}
	return connect.NewBackend(settings)
}

// readSettings translates the provider block config, and completes it from the environment.
func readSettings(config schema.Value, getenv func(string) string) (s connect.Settings, err error) {
	getString := func(name string) string { return credential.CleanToken(config.Get(name).AsString()) }
	getStringOrEnv := func(name, variable string) string {
		return cmp.Or(getString(name), credential.CleanToken(getenv(variable)))
	}
	s = connect.Settings{
		Address:  getStringOrEnv("server_addr", "ARGOCD_SERVER"),
		RootPath: getString("grpc_web_root_path"),
		Token:    getStringOrEnv("auth_token", "ARGOCD_AUTH_TOKEN"),
		Username: getStringOrEnv("username", "ARGOCD_AUTH_USERNAME"),
		Password: credential.CleanPassword(cmp.Or(config.Get("password").AsString(), getenv("ARGOCD_AUTH_PASSWORD"))),

		IsAddressExplicit:    getString("server_addr") != "",
		IsCredentialExplicit: getString("auth_token")+getString("username")+getString("password") != "",
		IsContextExplicit:    getString("context") != "",

		UseLocalConfig: config.Get("use_local_config").AsBool(),
		ConfigPath:     getStringOrEnv("config_path", "ARGOCD_CONFIG_PATH"),
		Context:        getStringOrEnv("context", "ARGOCD_CONTEXT"),

		PortForward:          config.Get("port_forward").AsBool() || getString("port_forward_with_namespace") != "",
		PortForwardNamespace: getString("port_forward_with_namespace"),
		ServerName:           getStringOrEnv("server_name", "ARGOCD_SERVER_NAME"),
		Core:                 config.Get("core").AsBool(),
		CoreNamespace:        getString("core_namespace"),
		LoadKubeConfig:       func() (kube.Config, error) { return kubeconfig.ReadBlockConfig(config.Get("kubernetes")) },

		CertFile:         getString("cert_file"),
		ClientCertFile:   getString("client_cert_file"),
		ClientKeyFile:    getString("client_cert_key"),
		Headers:          config.Get("headers").AsStrings(),
		UserAgent:        getString("user_agent"),
		DefaultUserAgent: defaultUserAgent,
	}
	if s.Core && s.PortForward || s.IsAddressExplicit && (s.Core || s.PortForward) {
		return s, errors.New("server_addr, port-forwarding and core are mutually exclusive: set only one of them")
	}
	if getString("auth_token") == "" && s.IsCredentialExplicit {
		s.Token = "" // The block's username or password overrides a token in the environment.
	}
	if err := readTLSSettings(&s, config, getenv); err != nil {
		return s, err
	}
	if err := cmp.Or(rejectEmptyArguments(s, config), rejectUnusedArguments(s, config)); err != nil {
		return s, err
	}
	if s.UseLocalConfig && s.ConfigPath == "" {
		if s.ConfigPath, err = cliconfig.GetDefaultPath(getenv); err != nil {
			return s, fmt.Errorf("use_local_config: %w; set config_path", err)
		}
	}
	return s, nil
}

// isServerInBlock reports whether an argument, rather than the environment, selects the server.
func isServerInBlock(s connect.Settings) bool {
	return s.IsAddressExplicit || s.PortForward || s.Core || s.UseLocalConfig
}

// rejectEmptyArguments fails if an argument of "", such as the output of a
// module with count = 0, would select the default server or account.
func rejectEmptyArguments(s connect.Settings, config schema.Value) error {
	var attributes []string
	if !isServerInBlock(s) {
		attributes = append(attributes, "server_addr", "port_forward_with_namespace")
	}
	switch {
	case s.Core:
		attributes = append(attributes, "core_namespace")
	case !s.IsCredentialExplicit:
		attributes = append(attributes, "auth_token", "username", "password")
	case s.Token == "":
		attributes = append(attributes, "username")
	}
	if s.UseLocalConfig {
		attributes = append(attributes, "config_path", "context")
	}
	for _, name := range attributes {
		if value := config.Get(name); !value.IsNull() && credential.CleanToken(value.AsString()) == "" {
			return fmt.Errorf("%s is empty, and does not fall back to another server or account: set it, or make it null to use the default", name)
		}
	}
	return nil
}

// rejectUnusedArguments fails if an argument requires a connection mode that is not
// enabled, because ARGOCD_SERVER would then select another server.
func rejectUnusedArguments(s connect.Settings, config schema.Value) error {
	isModeDisabled := slices.ContainsFunc([]string{"use_local_config", "core", "port_forward"},
		func(name string) bool { return !config.Get(name).IsNull() })
	switch {
	case isServerInBlock(s) || isModeDisabled || s.Address == "":
		return nil
	case s.IsContextExplicit || config.Get("config_path").AsString() != "":
		return errors.New("context and config_path have no effect without use_local_config, and ARGOCD_SERVER would be used: " +
			"set use_local_config = true, or remove them")
	case s.CoreNamespace != "" || len(config.Get("kubernetes").Items()) > 0:
		return errors.New("core_namespace and the kubernetes block have no effect without core or port_forward, and ARGOCD_SERVER would be used: " +
			"set one of those, or remove them")
	}
	return nil
}

// readTLSSettings sets PlainText and Insecure. An argument that implies TLS or
// certificate verification overrides the environment and the local login.
func readTLSSettings(s *connect.Settings, config schema.Value, getenv func(string) string) error {
	if value := config.Get("plain_text"); !value.IsNull() {
		s.PlainText = new(value.AsBool())
	} else if s.CertFile+s.ClientCertFile != "" || strings.HasPrefix(s.Address, "https://") {
		s.PlainText = new(false)
	}
	switch variable := credential.CleanToken(getenv("ARGOCD_INSECURE")); {
	case !config.Get("insecure").IsNull():
		s.Insecure = new(config.Get("insecure").AsBool())
	case s.CertFile != "":
		s.Insecure = new(false)
	case variable != "":
		insecure, err := strconv.ParseBool(variable)
		if err != nil {
			return fmt.Errorf("ARGOCD_INSECURE must be true or false, got %q", variable)
		}
		s.Insecure = &insecure
	}
	return nil
}
