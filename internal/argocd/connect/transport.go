package connect

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/tiphys-tf/tiphys/internal/argocd/cliconfig"
	"github.com/tiphys-tf/tiphys/internal/argocd/credential"
	"github.com/tiphys-tf/tiphys/internal/argocd/rest"
	"github.com/tiphys-tf/tiphys/internal/concurrent"
	"github.com/tiphys-tf/tiphys/internal/httptransport"
	"github.com/tiphys-tf/tiphys/internal/kube"
)

// parseServerURL accepts address as host, host:port or a URL.
func parseServerURL(address, rootPath string, plainText bool) (*url.URL, error) {
	scheme := "https"
	if plainText {
		scheme = "http"
	}
	if !strings.Contains(address, "://") {
		address = scheme + "://" + address
	}
	// The errors omit address, because it can contain a password.
	parsed, err := url.Parse(address)
	switch {
	case err != nil || parsed.Hostname() == "" || parsed.Scheme != "http" && parsed.Scheme != "https":
		return nil, errors.New("server_addr must be an address such as argocd.example.com or argocd.example.com:8443")
	case parsed.User != nil:
		return nil, errors.New("server_addr contains a user name: set username and password instead")
	case parsed.Scheme != scheme && plainText:
		return nil, errors.New("server_addr begins with https://, but plain_text is set: remove one of them")
	case parsed.Scheme != scheme:
		return nil, errors.New("server_addr begins with http://: set plain_text = true to connect without TLS")
	}
	server := &url.URL{Scheme: scheme, Host: parsed.Host}
	if root := cmp.Or(strings.Trim(rootPath, "/"), strings.Trim(parsed.Path, "/")); root != "" {
		server.Path = "/" + root
	}
	return server, nil
}

// isSameServer reports whether address has the host and port of a local login's server.
func isSameServer(address string, local cliconfig.Server) bool {
	normalize := func(address string) string {
		server, err := parseServerURL(address, "", strings.HasPrefix(address, "http://") || local.PlainText && !strings.Contains(address, "://"))
		if err != nil {
			return ""
		}
		defaultPort := map[string]string{"http": "80", "https": "443"}[server.Scheme]
		return strings.ToLower(server.Hostname()) + ":" + cmp.Or(server.Port(), defaultPort)
	}
	return local.Address != "" && (address == local.Address || normalize(address) != "" && normalize(address) == normalize(local.Address))
}

func (s Settings) buildTLSConfig(local cliconfig.Server) (*tls.Config, error) {
	authority, err := readPEM("cert_file", s.CertFile, local.CA)
	if err != nil {
		return nil, err
	}
	config := &tls.Config{
		// With port-forwarding, the Kubernetes API server authenticates the pod.
		InsecureSkipVerify: *cmp.Or(s.Insecure, &local.Insecure) || s.PortForward, //nolint:gosec // The user sets insecure or port-forwarding.
		ClientSessionCache: tls.NewLRUClientSessionCache(0),
	}
	if len(authority) > 0 || s.CertFile != "" {
		if config.RootCAs, err = x509.SystemCertPool(); err != nil {
			return nil, err
		}
		if !config.RootCAs.AppendCertsFromPEM(authority) {
			return nil, fmt.Errorf("%s contains no PEM certificate", cmp.Or(s.CertFile, "the local login's certificate-authority-data"))
		}
	}
	if (s.ClientCertFile == "") != (s.ClientKeyFile == "") {
		return nil, errors.New("client_cert_file and client_cert_key must be set together")
	}
	certificate, certErr := readPEM("client_cert_file", s.ClientCertFile, local.ClientCert)
	key, keyErr := readPEM("client_cert_key", s.ClientKeyFile, local.ClientKey)
	if err := cmp.Or(certErr, keyErr); err != nil || s.ClientCertFile == "" && len(certificate) == 0 {
		return config, err
	}
	pair, err := tls.X509KeyPair(certificate, key)
	if err != nil {
		return nil, fmt.Errorf("client_cert_file and client_cert_key are not a certificate and its key: %w", err)
	}
	config.Certificates = []tls.Certificate{pair}
	return config, nil
}

func readPEM(argument, path string, fallback []byte) ([]byte, error) {
	if path == "" {
		return fallback, nil
	}
	if strings.Contains(path, "\n") || strings.Contains(path, "-----BEGIN") { // An error about the path would print the key.
		return nil, fmt.Errorf("%s takes the path of a file, not its content", argument)
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", argument, err)
	}
	return []byte(credential.CleanPEM(string(content))), nil
}

// buildHeader returns the headers of every request. Its errors omit values, which can be secrets.
func (s Settings) buildHeader() (http.Header, error) {
	header := http.Header{}
	for _, line := range s.Headers {
		if strings.TrimSpace(line) == "" {
			continue
		}
		name, value, found := strings.Cut(line, ":")
		name, value = strings.TrimSpace(name), strings.TrimSpace(value)
		if !found || !httpguts.ValidHeaderFieldName(name) {
			return nil, errors.New(`an item of headers does not have the form "Name: value"`)
		}
		if !httpguts.ValidHeaderFieldValue(value) {
			return nil, fmt.Errorf("the value of %s in headers contains a line break or another control character", name)
		}
		header.Add(name, value)
	}
	if !httpguts.ValidHeaderFieldValue(s.UserAgent) || !httpguts.ValidHeaderFieldValue(s.Token) {
		return nil, errors.New("user_agent or auth_token contains a line break or another control character")
	}
	header.Set("User-Agent", cmp.Or(s.UserAgent, header.Get("User-Agent"), s.DefaultUserAgent))
	return header, nil
}

// setPortForwardDialer routes every connection through the Kubernetes API server.
func (s Settings) setPortForwardDialer(config *rest.Config) error {
	client, err := s.newKubernetesClient()
	if err != nil {
		return fmt.Errorf("port-forwarding: %w", err)
	}
	namespace, serverName := cmp.Or(s.PortForwardNamespace, defaultNamespace), cmp.Or(s.ServerName, DefaultServerName)
	forwarder := client.NewForwarder(namespace, "app.kubernetes.io/name="+serverName, ServerPodPort)
	config.Label = fmt.Sprintf("%s/%s (port-forwarded)", namespace, serverName)
	config.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := forwarder.DialContext(ctx, network, address)
		if err == nil {
			return conn, nil
		}
		if _, ok := errors.AsType[*kube.NoPodError](err); ok {
			err = fmt.Errorf("%w; check port_forward_with_namespace and server_name", err)
		}
		status := kube.GetStatusCode(err)
		isPermanent := status == http.StatusUnauthorized || status == http.StatusForbidden || errors.Is(err, concurrent.ErrPanic)
		if connection, ok := errors.AsType[*kube.ConnectionError](err); ok {
			isPermanent = httptransport.ClassifyNetworkError(connection.Err) != httptransport.CauseTransient
		}
		return nil, &rest.TunnelError{Err: err, IsPermanent: isPermanent}
	}
	return nil
}
