package kube

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"
)

// ErrNoCluster reports a Config that names no cluster, outside a pod.
var ErrNoCluster = errors.New("no Kubernetes cluster is configured")

// Config contains the connection settings for a cluster. They override those of a
// kubeconfig, and any credential replaces its whole user. Without a host or a
// kubeconfig, the service account of the pod is used.
type Config struct {
	Host          string
	ProxyURL      string
	TLSServerName string
	// Insecure skips the certificate check, and VerifyTLS overrides a kubeconfig that skips it.
	Insecure, VerifyTLS bool

	// Certificates and the key are PEM text.
	ClusterCACertificate string
	ClientCertificate    string
	ClientKey            string

	Token    string
	Username string
	Password string
	Exec     *Exec

	// ConfigPaths are kubeconfig files, merged in order. A leading ~ is expanded.
	ConfigPaths []string
	// DefaultKubeconfig reads KUBECONFIG or ~/.kube/config when ConfigPaths is empty.
	DefaultKubeconfig bool
	Context           string
	ContextAuthInfo   string
	ContextCluster    string

	UserAgent string
}

// Exec is a command that prints credentials.
type Exec struct {
	APIVersion string
	Command    string
	Args       []string
	Env        map[string]string
}

// HasCredentials reports whether c itself contains a credential.
func (c Config) HasCredentials() bool {
	return c.Exec != nil || strings.TrimSpace(c.Token+c.Username+c.Password+c.ClientCertificate+c.ClientKey) != ""
}

// ResolveServer returns the URL of the API server that c selects. It reads local files only.
func (c Config) ResolveServer() (string, error) {
	resolved, _, err := c.resolve()
	if err != nil {
		return "", err
	}
	return resolved.Host, nil
}

// resolve returns the connection settings and the context's namespace, if any.
//
// It does not use clientcmd.ConfigOverrides, which merges field by field: a
// kubeconfig's certificate, token file or impersonation would then override or
// be sent with the credentials of c.
func (c Config) resolve() (*rest.Config, string, error) {
	base, err := c.loadBaseContext()
	if err != nil {
		return nil, "", err
	}
	if err := c.overrideCluster(&base); err != nil {
		return nil, "", err
	}
	if c.HasCredentials() {
		if base.user, err = c.buildUser(); err != nil {
			return nil, "", err
		}
	}
	const name = "provider"
	merged := api.Config{
		Clusters:  map[string]*api.Cluster{name: &base.cluster},
		AuthInfos: map[string]*api.AuthInfo{cmp.Or(base.userName, name): &base.user},
		Contexts:  map[string]*api.Context{name: {Cluster: name, AuthInfo: cmp.Or(base.userName, name)}},
	}
	// base.rules lets an OIDC auth provider save its renewed tokens under userName.
	config, err := clientcmd.NewNonInteractiveClientConfig(merged, name, &clientcmd.ConfigOverrides{}, base.rules).ClientConfig()
	if err != nil {
		return nil, "", fmt.Errorf("invalid Kubernetes connection settings: %w", err)
	}
	return config, base.namespace, nil
}

// overrideCluster applies the address and the TLS settings of c to base.
func (c Config) overrideCluster(base *baseContext) error {
	cluster := &base.cluster
	if server := c.buildServerURL(); server != "" {
		if !IsSameServer(server, cluster.Server) {
			if err := c.detachFromCluster(base); err != nil {
				return err
			}
		}
		cluster.Server = server
	}
	cluster.ProxyURL = cmp.Or(strings.TrimSpace(c.ProxyURL), cluster.ProxyURL)
	if proxy, err := url.Parse(cluster.ProxyURL); cluster.ProxyURL != "" && (err != nil || !slices.Contains([]string{"http", "https", "socks5"}, proxy.Scheme)) {
		// clientcmd's own error would quote the URL with its password.
		return errors.New("proxy_url, or the kubeconfig's proxy-url, must be an http://, https:// or socks5:// URL with a percent-encoded password")
	}
	cluster.TLSServerName = cmp.Or(c.TLSServerName, cluster.TLSServerName)
	authority := normalizePEM(c.ClusterCACertificate)
	switch {
	case c.Insecure && authority != nil:
		return errors.New("insecure = true and cluster_ca_certificate contradict each other: remove one")
	case c.Insecure || authority != nil:
		cluster.InsecureSkipTLSVerify, cluster.CertificateAuthority, cluster.CertificateAuthorityData = c.Insecure, "", authority
	case c.VerifyTLS:
		cluster.InsecureSkipTLSVerify = false
	}
	return nil
}

// detachFromCluster removes from base what must not apply to another server.
func (c Config) detachFromCluster(base *baseContext) error {
	if c.ContextCluster == "" {
		base.cluster.InsecureSkipTLSVerify, base.cluster.ProxyURL = false, ""
	}
	if c.ContextAuthInfo != "" || c.HasCredentials() {
		return nil
	}
	if base.userName != "" && strings.HasPrefix(c.buildServerURL(), "https://") {
		return fmt.Errorf("host is not the server of the kubeconfig's context, so the credentials of its user %[1]q are not sent there: "+
			"set token, exec or client_certificate, or config_context_auth_info = %[1]q to send them", base.userName)
	}
	base.user = api.AuthInfo{}
	return nil
}

// IsSameServer reports whether two URLs name the same API server.
func IsSameServer(a, b string) bool {
	normalize := func(server string) string {
		host, path, _ := strings.Cut(strings.TrimPrefix(server, "https://"), "/")
		return strings.ToLower(strings.TrimSuffix(host, ":443")) + "/" + strings.TrimSuffix(path, "/")
	}
	return normalize(a) == normalize(b)
}

func (c Config) buildUser() (api.AuthInfo, error) {
	user := api.AuthInfo{
		ClientCertificateData: normalizePEM(c.ClientCertificate),
		ClientKeyData:         normalizePEM(c.ClientKey),
		Token:                 strings.TrimSpace(c.Token),
		Username:              c.Username,
		Password:              c.Password,
	}
	if (user.ClientCertificateData == nil) != (user.ClientKeyData == nil) {
		return user, errors.New("client_certificate and client_key must be set together")
	}
	if c.Exec != nil {
		user.Exec = &api.ExecConfig{
			APIVersion:      c.Exec.APIVersion,
			Command:         c.Exec.Command,
			Args:            c.Exec.Args,
			InteractiveMode: api.NeverExecInteractiveMode,
		}
		// client-go cleans "./login" to "login", which is then searched in PATH.
		if absolute, err := filepath.Abs(c.Exec.Command); err == nil && filepath.Base(c.Exec.Command) != c.Exec.Command {
			user.Exec.Command = absolute
		}
		for _, name := range slices.Sorted(maps.Keys(c.Exec.Env)) {
			user.Exec.Env = append(user.Exec.Env, api.ExecEnvVar{Name: name, Value: c.Exec.Env[name]})
		}
	}
	return user, nil
}

// buildServerURL adds a scheme to a Host that has none. The scheme is http, as for
// kubectl proxy, only if c has no credential or TLS setting.
func (c Config) buildServerURL() string {
	host := strings.TrimSpace(c.Host)
	if host == "" || strings.Contains(host, "://") {
		return host
	}
	secureSettings := c.ClusterCACertificate + c.ClientCertificate + c.TLSServerName + c.Token + c.Username
	if secureSettings == "" && !c.Insecure && c.Exec == nil && len(c.ConfigPaths) == 0 {
		return "http://" + host
	}
	return "https://" + host
}

func normalizePEM(text string) []byte {
	if text = strings.TrimSpace(strings.TrimPrefix(text, "\ufeff")); text == "" {
		return nil
	}
	return []byte(text + "\n")
}
