package rest

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/tiphys-tf/tiphys/internal/argocd"
	"github.com/tiphys-tf/tiphys/internal/concurrent"
	"github.com/tiphys-tf/tiphys/internal/httptransport"
)

// Config contains the address of argocd-server and the credentials for it.
type Config struct {
	// URL contains the scheme, the address and any root path.
	URL *url.URL
	// Label names the server in errors. The default is its address.
	Label  string
	TLS    *tls.Config
	Header http.Header
	// Dial, if set, opens connections through a tunnel, and disables any proxy.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)

	Token string
	// Username and Password are used when there is no Token.
	Username, Password string
	// Renew replaces a Token that is empty or rejected. It may be nil.
	Renew func(ctx context.Context, client *Client) (string, error)
	// TokenAdvice is the remedy in the error for a rejected Token.
	TokenAdvice string

	// FirstContact, unless zero, is the retry timeout for a server that has never responded.
	FirstContact time.Duration
}

// Client is an argocd.Backend on one argocd-server.
type Client struct {
	config  Config
	http    *http.Client
	breaker *httptransport.Breaker
	session session
	version concurrent.Cache[struct{}, string]
	// locks serializes writes to one server object, under keys like "project/NAME".
	locks concurrent.Locks

	credentials       credentialState
	roleTokenReads    concurrent.Cache[string, argocd.RoleTokens]                      // by project
	revocations       concurrent.Keyed[string, concurrent.Batch[revocation, struct{}]] // by project
	ownedApplications argocd.OwnedApplicationCache

	controlPlaneNamespace concurrent.Cache[struct{}, string]
}

// maxIdleConnections exceeds any likely -parallelism: argocd-server supports
// only HTTP/1.1 for REST, so each request in flight has a connection.
const maxIdleConnections = 256

// New returns a client. It makes no request.
func New(config Config) *Client {
	config.Label = cmp.Or(config.Label, config.URL.Host)
	dialer := httptransport.NewDialer(config.Dial)
	transport := &http.Transport{
		DialContext:         dialer.DialContext,
		TLSClientConfig:     config.TLS.Clone(),
		ForceAttemptHTTP2:   true,
		HTTP2:               &http.HTTP2Config{SendPingTimeout: 15 * time.Second},
		MaxIdleConnsPerHost: maxIdleConnections,
		IdleConnTimeout:     50 * time.Second, // under the minute that load balancers commonly allow
	}
	if config.Dial == nil {
		transport.Proxy = http.ProxyFromEnvironment
	}
	c := &Client{
		config:  config,
		session: session{token: config.Token},
		http:    httptransport.NewClient(transport),
	}
	timeouts := httptransport.DefaultTimeouts()
	timeouts.FirstContact = cmp.Or(config.FirstContact, timeouts.FirstContact)
	c.breaker = httptransport.NewBreaker(httptransport.BreakerConfig{
		Timeouts: timeouts,
		Classify: classifyOutcome,
		Probe: func(ctx context.Context) error {
			_, err := c.roundTrip[versionResponse](ctx, newGet(versionPath, nil), "")
			return err
		},
		UnresponsiveErr:  fmt.Errorf("no response from Argo CD at %s: check server_addr, and any firewall or proxy in between", config.Label),
		CloseConnections: dialer.CloseAll,
	})
	return c
}

// Close closes the idle connections.
func (c *Client) Close() { c.http.CloseIdleConnections() }

const versionPath = "/api/version"

type versionResponse struct{ Version string }

func (r *versionResponse) isValid() bool { return r.Version != "" }

// Version implements argocd.Backend.
func (c *Client) Version(ctx context.Context) (string, error) {
	return c.version.Get(ctx, struct{}{}, func(ctx context.Context) (string, error) {
		response, err := c.get[versionResponse](ctx, versionPath, nil)
		version, _, _ := strings.Cut(response.Version, "+")
		return version, err
	})
}

// ResolveNamespace implements argocd.Backend.
func (c *Client) ResolveNamespace(ctx context.Context, namespace string) (string, error) {
	if namespace != "" {
		return namespace, nil
	}
	return c.controlPlaneNamespace.Get(ctx, struct{}{}, func(ctx context.Context) (string, error) {
		settings, err := c.get[struct {
			ControllerNamespace string `json:"controllerNamespace"`
		}](ctx, buildAPIPath("settings"), nil)
		if err != nil || settings.ControllerNamespace != "" {
			return settings.ControllerNamespace, err
		}
		// The settings omit the namespace for an anonymous user, but every project is in it.
		project, err := c.get[argocd.Object](ctx, buildAPIPath("projects", argocd.DefaultProject), nil)
		return argocd.GetRef(project).Namespace, err
	})
}
