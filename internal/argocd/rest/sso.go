package rest

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"strings"
	"time"

	"golang.org/x/oauth2"

	"github.com/tiphys-tf/tiphys/internal/httptransport"
	"github.com/tiphys-tf/tiphys/internal/retry"
)

const ssoTimeout = 30 * time.Second

// RedeemRefreshToken exchanges an SSO refresh token at the identity provider in Argo CD's settings. It
// returns the new ID token and the next refresh token.
func (c *Client) RedeemRefreshToken(ctx context.Context, refreshToken string) (token, nextRefreshToken string, err error) {
	issuer, clientID, err := c.getIdentityProvider(ctx)
	if err != nil {
		return "", "", err
	}
	httpClient := &http.Client{Transport: ssoTransport{c}, CheckRedirect: c.http.CheckRedirect, Timeout: ssoTimeout}
	endpoint, err := discoverTokenEndpoint(ctx, httpClient, issuer)
	if err != nil {
		return "", "", wrapIssuerError(issuer, err)
	}
	config := oauth2.Config{ClientID: clientID, Endpoint: oauth2.Endpoint{TokenURL: endpoint}}
	granted, err := config.TokenSource(context.WithValue(ctx, oauth2.HTTPClient, httpClient), &oauth2.Token{RefreshToken: refreshToken}).Token()
	if retrieveErr, ok := errors.AsType[*oauth2.RetrieveError](err); ok { // Its text contains the whole response body.
		reason := cmp.Or(retrieveErr.ErrorCode, retrieveErr.Response.Status)
		if code := retrieveErr.Response.StatusCode; code >= http.StatusInternalServerError || code == http.StatusTooManyRequests {
			return "", "", retry.MarkRetryable(ssoTimeout, fmt.Errorf("the identity provider %s is unavailable: %s", issuer, reason))
		}
		return "", "", &rejectedCredentialsError{fmt.Errorf("the identity provider %s rejected the refresh token: %s", issuer, reason)}
	}
	if err != nil {
		return "", "", wrapIssuerError(issuer, err)
	}
	if token, _ = granted.Extra("id_token").(string); token == "" {
		return "", "", fmt.Errorf("the identity provider %s sent no ID token", issuer)
	}
	return token, granted.RefreshToken, nil
}

// wrapIssuerError names the issuer in err, and marks a transient network error for retry.
func wrapIssuerError(issuer string, err error) error {
	err = fmt.Errorf("request to the identity provider %s failed: %w", issuer, err)
	if _, isNetwork := errors.AsType[net.Error](err); isNetwork && httptransport.ClassifyNetworkError(err) == httptransport.CauseTransient {
		return retry.MarkRetryable(ssoTimeout, err)
	}
	return err
}

func (c *Client) getIdentityProvider(ctx context.Context) (issuer, clientID string, err error) {
	type ssoSettings struct {
		URL  string `json:"url"`
		OIDC struct {
			Issuer      string `json:"issuer"`
			ClientID    string `json:"clientID"`
			CLIClientID string `json:"cliClientID"`
		} `json:"oidcConfig"`
		Dex *struct{} `json:"dexConfig"`
	}
	settings, err := c.sendWithRetry[ssoSettings](ctx, request{method: http.MethodGet, path: buildAPIPath("settings"), anonymous: true})
	switch {
	case err != nil:
		return "", "", err
	case settings.OIDC.Issuer != "":
		return settings.OIDC.Issuer, cmp.Or(settings.OIDC.CLIClientID, settings.OIDC.ClientID), nil
	case settings.Dex != nil:
		return strings.TrimSuffix(settings.URL, "/") + "/api/dex", "argo-cd-cli", nil
	}
	return "", "", fmt.Errorf("%s has neither oidc.config nor dex.config, so it has no single sign-on", c.config.Label)
}

func discoverTokenEndpoint(ctx context.Context, httpClient *http.Client, issuer string) (string, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimSuffix(issuer, "/")+"/.well-known/openid-configuration", nil)
	if err != nil {
		return "", err
	}
	response, err := httpClient.Do(req)
	if err != nil {
		return "", httptransport.StripURL(err)
	}
	defer response.Body.Close()
	var discovery struct {
		TokenEndpoint string `json:"token_endpoint"`
	}
	if json.NewDecoder(io.LimitReader(response.Body, maxErrorBodySize)).Decode(&discovery) != nil || discovery.TokenEndpoint == "" {
		return "", fmt.Errorf("the OpenID discovery document (%s) has no token_endpoint", response.Status)
	}
	return discovery.TokenEndpoint, nil
}

// ssoTransport uses the client's transport and headers for Argo CD's built-in Dex. Any other identity
// provider gets neither the headers nor the tunnel.
type ssoTransport struct{ *Client }

func (t ssoTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.URL.Host != t.config.URL.Host {
		direct := http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true}
		if t.config.Dial == nil { // With a tunnel, config.TLS always skips certificate verification.
			direct.TLSClientConfig = t.config.TLS.Clone()
		}
		return httptransport.NewClient(&direct).Transport.RoundTrip(req)
	}
	req = req.Clone(req.Context())
	maps.Copy(req.Header, t.config.Header)
	return t.http.Transport.RoundTrip(req)
}
