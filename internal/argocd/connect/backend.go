package connect

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/tiphys-tf/tiphys/internal/argocd"
	"github.com/tiphys-tf/tiphys/internal/argocd/cliconfig"
	"github.com/tiphys-tf/tiphys/internal/argocd/core"
	"github.com/tiphys-tf/tiphys/internal/argocd/rest"
	"github.com/tiphys-tf/tiphys/internal/kube"
)

const (
	// DefaultServerName is the app.kubernetes.io/name label of argocd-server's pods.
	DefaultServerName = "argocd-server"
	// ServerPodPort is the port to which a port-forward connects.
	ServerPodPort = 8080

	defaultNamespace = "argocd"
)

// Settings specify how to reach Argo CD, and with which credentials.
type Settings struct {
	// Address is host, host:port or a URL. RootPath overrides the URL's path.
	Address, RootPath         string
	Token, Username, Password string

	// An explicit value is an argument rather than an environment variable, and overrides the local login.
	IsAddressExplicit, IsCredentialExplicit, IsContextExplicit bool

	// UseLocalConfig reads the login that the argocd command saved in the file ConfigPath.
	UseLocalConfig      bool
	ConfigPath, Context string

	PortForward, Core                               bool
	PortForwardNamespace, ServerName, CoreNamespace string
	// LoadKubeConfig is called only for core mode and port-forwarding.
	LoadKubeConfig func() (kube.Config, error)

	// If PlainText or Insecure is nil, the local login's value applies.
	PlainText, Insecure                     *bool
	CertFile, ClientCertFile, ClientKeyFile string
	// Headers have the form "Name: value". DefaultUserAgent applies if neither they nor UserAgent set one.
	Headers                     []string
	UserAgent, DefaultUserAgent string
}

// NewBackend returns the backend that s selects. It reads local files, and sends no request.
func NewBackend(s Settings) (argocd.Backend, error) {
	login := &cliconfig.Login{}
	if s.UseLocalConfig {
		var err error
		if login, err = cliconfig.Load(s.ConfigPath, s.Context); err != nil {
			return nil, fmt.Errorf("use_local_config: %w; run \"argocd login\", or set config_path and context", err)
		}
	}
	if login.Server.Core && (s.IsAddressExplicit || s.PortForward) {
		login = &cliconfig.Login{} // A core login has no server settings and no token.
	}
	if login.Server.Core && !s.Core && s.IsCredentialExplicit {
		return nil, errors.New("the local login selects core mode, which would ignore auth_token, username and password: set server_addr, or remove them")
	}
	if s.Core || login.Server.Core {
		client, err := s.newKubernetesClient()
		if err != nil {
			return nil, fmt.Errorf("core mode: %w", err)
		}
		return core.New(client, cmp.Or(s.CoreNamespace, client.Namespace(), defaultNamespace)), nil
	}
	config, err := s.buildRESTConfig(login)
	if err != nil {
		return nil, err
	}
	return rest.New(config), nil
}

func (s Settings) newKubernetesClient() (*kube.Client, error) {
	config, err := s.LoadKubeConfig()
	if err != nil {
		return nil, err
	}
	config.UserAgent = cmp.Or(s.UserAgent, s.DefaultUserAgent)
	return kube.New(config)
}

// buildRESTConfig merges s over the settings of login.
func (s Settings) buildRESTConfig(login *cliconfig.Login) (config rest.Config, err error) {
	address := cmp.Or(s.Address, login.Server.Address)
	if s.PortForward {
		address = fmt.Sprintf("%s:%d", DefaultServerName, ServerPodPort) // The pod's own certificate contains this name.
	}
	if address == "" {
		return config, errors.New("no Argo CD is configured: set one of server_addr (or ARGOCD_SERVER), " +
			"port_forward, port_forward_with_namespace, use_local_config and core")
	}
	local, isLoginServer := login.Server, s.PortForward || isSameServer(address, login.Server)
	if !isLoginServer {
		if s.UseLocalConfig && s.IsContextExplicit && !s.IsAddressExplicit {
			return config, fmt.Errorf("context selects %s, but ARGOCD_SERVER selects another server: unset it, or set server_addr", local.Address)
		}
		local = cliconfig.Server{} // The login's TLS settings and client certificate apply only to its own server.
	}
	config.URL, err = parseServerURL(address, cmp.Or(s.RootPath, local.RootPath), *cmp.Or(s.PlainText, &local.PlainText))
	if err != nil {
		return config, err
	}
	if config.TLS, err = s.buildTLSConfig(local); err != nil {
		return config, err
	}
	if config.Header, err = s.buildHeader(); err != nil {
		return config, err
	}
	if err = s.setCredentials(&config, login, isLoginServer); err != nil {
		return config, err
	}
	if s.PortForward {
		err = s.setPortForwardDialer(&config)
	}
	return config, err
}

// setCredentials uses explicit credentials, else those of login, else those from the environment.
func (s Settings) setCredentials(config *rest.Config, login *cliconfig.Login, isLoginServer bool) error {
	hasLogin := !s.IsCredentialExplicit && login.User.Token+login.User.RefreshToken != ""
	switch {
	case hasLogin && isLoginServer:
		setLoginToken(config, login)
	case s.Token != "":
		config.Token = s.Token
	case s.Username != "" && s.Password != "":
		config.Username, config.Password = s.Username, s.Password
	case hasLogin:
		return fmt.Errorf("the local login is for %s, so its token is not sent to %s: unset server_addr and ARGOCD_SERVER, "+
			"or choose another context", login.Server.Address, config.URL.Host)
	default:
		return errors.New("no credentials for Argo CD: set auth_token (or ARGOCD_AUTH_TOKEN), both username and password " +
			`(or ARGOCD_AUTH_USERNAME and ARGOCD_AUTH_PASSWORD), or use_local_config after "argocd login"`)
	}
	return nil
}

func setLoginToken(config *rest.Config, login *cliconfig.Login) {
	const advice = `run "argocd login" again`
	config.Token, config.TokenAdvice = login.User.Token, advice
	if login.User.RefreshToken == "" {
		return
	}
	if login.User.IsExpired() {
		config.Token = "" // This avoids a request that would be rejected.
	}
	config.Renew = func(ctx context.Context, client *rest.Client) (string, error) {
		token, err := login.Renew(func(refreshToken string) (string, string, error) {
			return client.RedeemRefreshToken(ctx, refreshToken)
		})
		if err != nil {
			return "", fmt.Errorf("the local login has expired and cannot be renewed: %w; %s", err, advice)
		}
		return token, nil
	}
}
