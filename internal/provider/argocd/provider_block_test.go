package argocd

import (
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/tiphys-tf/tiphys/internal/acctest"
	"github.com/tiphys-tf/tiphys/internal/acctest/faults"
	"github.com/tiphys-tf/tiphys/internal/argocd"
	"github.com/tiphys-tf/tiphys/internal/argocd/connect"
	"github.com/tiphys-tf/tiphys/internal/schema"
)

// providerBlock has the provider's arguments, and its environment variables in upper case.
type providerBlock map[string]any

func (b providerBlock) connect(t *testing.T) (argocd.Backend, error) {
	t.Helper()
	s, err := readSettings(b.toValue(), func(name string) string {
		value, _ := b[name].(string)
		return value
	})
	if err != nil {
		return nil, err
	}
	return connect.NewBackend(s)
}

func (b providerBlock) toValue() schema.Value {
	arguments := map[string]schema.Value{}
	for name, value := range b {
		switch value := value.(type) {
		case string:
			arguments[name] = schema.StringValue(value)
		case bool:
			arguments[name] = schema.BoolValue(value)
		case []string:
			arguments[name] = schema.StringsValue(value)
		case providerBlock:
			arguments[name] = schema.ListValue(value.toValue())
		}
	}
	return schema.MapValue(arguments)
}

// assertRead reads a project, and expects an error that contains phrase, or success if phrase is empty.
func (b providerBlock) assertRead(t *testing.T, phrase string) {
	t.Helper()
	backend, err := b.connect(t)
	if err == nil {
		_, err = backend.Projects().Get(t.Context(), "default")
	}
	if (err == nil) != (phrase == "") || err != nil && (!strings.Contains(err.Error(), phrase) || strings.Contains(err.Error(), "hunter2")) {
		t.Errorf("got error %v, expected %q", err, phrase)
	}
}

func (b providerBlock) with(name string, value any) providerBlock {
	b[name] = value
	return b
}

func newTokenBlock(lab *acctest.Lab, address string) providerBlock {
	return providerBlock{"server_addr": address, "auth_token": lab.ArgoToken, "cert_file": lab.CertFile}
}

func writeTempFile(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "config")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func writeLocalConfig(t *testing.T, address, tokens string) string {
	t.Helper()
	return writeTempFile(t, fmt.Sprintf(`{current-context: lab, contexts: [{name: lab, server: %[1]q, user: me}],
  servers: [{server: %[1]q, insecure: true}], users: [{name: me, %s}]}`, address, tokens))
}

func TestInvalidSettingsAreRejectedWithARemedy(t *testing.T) {
	t.Parallel()
	newBlock := func(address string) providerBlock {
		return providerBlock{"server_addr": address, "auth_token": "hunter2"}
	}
	const closed = "127.0.0.1:1"
	for name, c := range map[string]struct {
		block    providerBlock
		expected string
	}{
		"no server":                          {providerBlock{}, "set one of server_addr"},
		"no credentials":                     {providerBlock{"server_addr": closed, "username": "admin"}, "both username and password"},
		"two modes":                          {newBlock(closed).with("core", true), "only one"},
		"http without plain_text":            {newBlock("http://" + closed), "plain_text = true"},
		"https with plain_text":              {newBlock("https://"+closed).with("plain_text", true), "remove one"},
		"a password in the address":          {newBlock("https://admin:hunter2@" + closed), "username and password"},
		"a malformed address":                {newBlock("admin:hunter2"), "must be an address"},
		"a header without a name":            {newBlock(closed).with("headers", []string{"hunter2"}), "Name: value"},
		"a header of two lines":              {newBlock(closed).with("headers", []string{"A: hunter2\nB: c"}), "line break"},
		"a key instead of a path":            {newBlock(closed).with("client_cert_file", "a").with("client_cert_key", "-----BEGIN hunter2"), "client_cert_"},
		"a client certificate without a key": {newBlock(closed).with("client_cert_file", "a"), "together"},
		"no certificate in a file":           {newBlock(closed).with("cert_file", writeTempFile(t, "hunter2")), "no PEM certificate"},
		"a variable that is not a boolean":   {newBlock(closed).with("ARGOCD_INSECURE", "maybe"), "must be true or false"},
		"an empty token":                     {providerBlock{"server_addr": closed, "auth_token": "", "ARGOCD_AUTH_TOKEN": "hunter2"}, "auth_token is empty"},
		"an empty address":                   {newBlock("").with("ARGOCD_SERVER", closed), "server_addr is empty"},
		"an empty context":                   {providerBlock{"use_local_config": true, "context": ""}, "context is empty"},
		"a username beside a token in the environment": {
			providerBlock{"server_addr": closed, "username": "me", "ARGOCD_AUTH_TOKEN": "hunter2"}, "both username and password",
		},
		"a context without use_local_config": {providerBlock{"context": "lab", "ARGOCD_SERVER": closed}, "set use_local_config"},
		"a context beside another ARGOCD_SERVER": {providerBlock{
			"use_local_config": true, "context": "lab", "config_path": writeLocalConfig(t, "127.0.0.1:2", "auth-token: hunter2"),
			"ARGOCD_SERVER": closed, "ARGOCD_AUTH_TOKEN": "hunter2",
		}, "ARGOCD_SERVER selects another"},
		"no local login": {providerBlock{"use_local_config": true, "ARGOCD_CONFIG_DIR": t.TempDir()}, "argocd login"},
		"a local login for another server": {providerBlock{
			"use_local_config": true, "config_path": writeLocalConfig(t, "127.0.0.1:2", "auth-token: hunter2"), "ARGOCD_SERVER": closed,
		}, "is not sent to " + closed},
	} {
		t.Run(name, func(t *testing.T) { c.block.assertRead(t, c.expected) })
	}
}

func TestConnectionModes(t *testing.T) {
	t.Parallel()
	lab := acctest.Connect(t)
	authority, err := os.ReadFile(lab.CertFile)
	if err != nil {
		t.Fatal(err)
	}
	prefixed := lab.StartServer("--insecure", "--rootpath=/cd").Addr
	plainPods := lab.CreateNamespace()
	lab.CreatePod(acctest.Pod{
		Namespace: plainPods, Name: "a", Labels: map[string]string{"app.kubernetes.io/name": connect.DefaultServerName}, Port: connect.ServerPodPort, Target: prefixed,
	})
	cluster := providerBlock{"config_path": lab.Kubeconfig}
	for name, c := range map[string]struct {
		block    providerBlock
		expected string
	}{
		"the environment alone": {block: providerBlock{"ARGOCD_SERVER": lab.ArgoAddr, "ARGOCD_AUTH_TOKEN": lab.ArgoToken, "ARGOCD_INSECURE": "1"}},
		"values with extra whitespace and a BOM": {block: newTokenBlock(lab, " https://"+lab.ArgoAddr+"/\n").with("auth_token", lab.ArgoToken+"\r\n").
			with("cert_file", writeTempFile(t, "\ufeff"+strings.ReplaceAll(string(authority), "\n", "\r\n")))},
		"a password, over a token in the environment": {block: newTokenBlock(lab, lab.ArgoAddr).with("auth_token", "").
			with("ARGOCD_AUTH_TOKEN", "stale").with("ARGOCD_AUTH_USERNAME", "admin").with("password", lab.ArgoPassword+"\n")},
		"a local login": {block: providerBlock{
			"use_local_config": true, "ARGOCD_CONFIG_PATH": writeLocalConfig(t, lab.ArgoAddr, "auth-token: "+lab.ArgoToken),
		}},
		"a local login, over a token in the environment": {block: providerBlock{
			"use_local_config": true, "config_path": writeLocalConfig(t, lab.ArgoAddr, "auth-token: "+lab.ArgoToken), "ARGOCD_AUTH_TOKEN": "stale",
		}},
		"a password, over a local login": {block: providerBlock{
			"use_local_config": true, "config_path": writeLocalConfig(t, lab.ArgoAddr, "auth-token: stale"), "username": "admin", "password": lab.ArgoPassword,
		}},
		"insecure = false, over a local login": {providerBlock{
			"use_local_config": true, "config_path": writeLocalConfig(t, lab.ArgoAddr, "auth-token: "+lab.ArgoToken), "insecure": false,
		}, "set cert_file"},
		"a local login's insecure is not for another server": {
			newTokenBlock(lab, lab.ArgoAddr).with("cert_file", "").with("use_local_config", true).with("config_path", writeLocalConfig(t, "127.0.0.1:2", "")),
			"set cert_file",
		},
		"a root path":                {block: newTokenBlock(lab, prefixed).with("plain_text", true).with("grpc_web_root_path", "/cd/")},
		"a root path in the address": {block: newTokenBlock(lab, "http://"+prefixed+"/cd").with("plain_text", true)},
		"port-forwarding":            {block: providerBlock{"port_forward": true, "auth_token": lab.ArgoToken, "kubernetes": cluster}},
		"port-forwarding with a credential command": {block: providerBlock{"port_forward": true, "auth_token": lab.ArgoToken, "kubernetes": providerBlock{
			"host": lab.KubeURL, "cluster_ca_certificate": string(authority), "exec": providerBlock{
				"api_version": "client.authentication.k8s.io/v1", "command": "echo", "args": []string{
					`{"apiVersion":"client.authentication.k8s.io/v1","kind":"ExecCredential","status":{"token":"` + lab.KubeToken + `"}}`,
				},
			},
		}}},
		"core mode": {block: providerBlock{"core": true, "kubernetes": cluster, "ARGOCD_SERVER": "127.0.0.1:1"}},

		"core mode in a namespace without Argo CD": {providerBlock{"core": true, "core_namespace": "default", "kubernetes": cluster}, "set core_namespace"},
		"an unknown authority":                     {newTokenBlock(lab, lab.ArgoAddr).with("cert_file", ""), "set cert_file"},
		"insecure = false, over the environment": {
			newTokenBlock(lab, lab.ArgoAddr).with("cert_file", "").with("insecure", false).with("ARGOCD_INSECURE", "true"), "set cert_file",
		},
		"TLS to a server without it":      {newTokenBlock(lab, prefixed).with("grpc_web_root_path", "cd"), "set plain_text = true"},
		"plain text to a server with TLS": {newTokenBlock(lab, lab.ArgoAddr).with("plain_text", true), "remove plain_text"},
		"port-forwarding to a server without TLS": {providerBlock{
			"port_forward_with_namespace": plainPods, "grpc_web_root_path": "cd", "auth_token": lab.ArgoToken, "kubernetes": cluster,
		}, "set plain_text = true"},
		"an expired local login": {providerBlock{
			"use_local_config": true, "config_path": writeLocalConfig(t, lab.ArgoAddr, "auth-token: hunter2"),
		}, "argocd login"},
		"port-forwarding without the permission": {providerBlock{
			"port_forward": true, "auth_token": lab.ArgoToken, "kubernetes": providerBlock{"config_path": lab.Kubeconfig, "config_context": "tenant"},
		}, "forbidden"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c.block.assertRead(t, c.expected)
		})
	}
}

func TestHeadersReachEveryRequest(t *testing.T) {
	t.Parallel()
	lab := acctest.Connect(t)
	proxy := lab.StartProxy(lab.Argo.URL)
	newTokenBlock(lab, proxy.Addr).with("auth_token", "").with("username", "admin").with("password", lab.ArgoPassword).
		with("headers", []string{"X-Gate: a:b", ""}).with("user_agent", "pipeline/2").assertRead(t, "")
	var seen []string
	for _, request := range proxy.ListRequests("", "") {
		seen = append(seen, request.Path+" "+request.Header.Get("X-Gate")+" "+request.Header.Get("User-Agent"))
	}
	acctest.AssertEqual(t, seen, `["/api/v1/session a:b pipeline/2", "/api/v1/projects/default a:b pipeline/2",
		"/api/v1/account/can-i/logs/get/default a:b pipeline/2"]`)
}

func TestClientCertificate(t *testing.T) {
	t.Parallel()
	lab := acctest.Connect(t)
	forward := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "https", Host: lab.ArgoAddr})
	forward.Transport = lab.NewClient().Transport
	gateway := httptest.NewUnstartedServer(forward)
	gateway.Config.ErrorLog = log.New(io.Discard, "", 0)
	gateway.TLS = &tls.Config{Certificates: []tls.Certificate{lab.Certificate}, ClientAuth: tls.RequireAnyClientCert}
	gateway.StartTLS()
	defer gateway.Close()

	newTokenBlock(lab, gateway.URL).assertRead(t, "set client_cert_file")
	newTokenBlock(lab, gateway.URL).with("client_cert_file", lab.CertFile).with("client_cert_key", lab.KeyFile).assertRead(t, "")
}

func TestExpiredSingleSignOnIsRenewedOnceAndSaved(t *testing.T) {
	t.Parallel()
	lab := acctest.Connect(t)
	argo, issuer := lab.StartProxy(lab.Argo.URL), lab.StartProxy(lab.Argo.URL)
	respondWith := func(body acctest.Object) faults.Fault {
		text, err := json.Marshal(body)
		if err != nil {
			t.Fatal(err)
		}
		return faults.Respond(http.StatusOK, "application/json", string(text))
	}
	argo.Inject(faults.Rule{Path: "/settings", Fault: respondWith(acctest.Object{"oidcConfig": acctest.Object{"issuer": issuer.URL, "clientID": "cli"}})})
	issuer.Inject(faults.Rule{Path: "/.well-known/", Fault: respondWith(acctest.Object{"token_endpoint": issuer.URL + "/token"})})
	issuer.Inject(faults.Rule{Path: "/token", FaultCount: 1, Fault: respondWith(acctest.Object{"access_token": "a", "id_token": lab.ArgoToken, "refresh_token": "second"})})
	issuer.Inject(faults.Rule{Path: "/token", Fault: faults.Respond(http.StatusBadRequest, "application/json", `{"error":"invalid_grant","echo":"hunter2"}`)})
	expired, err := jwt.NewWithClaims(jwt.SigningMethodHS256, jwt.RegisteredClaims{ExpiresAt: jwt.NewNumericDate(time.Unix(1, 0))}).SignedString([]byte("key"))
	if err != nil {
		t.Fatal(err)
	}
	newLoginBlock := func() providerBlock {
		return providerBlock{
			"use_local_config": true, "headers": []string{"X-Gate: open"},
			"config_path": writeLocalConfig(t, argo.Addr, "refresh-token: hunter2, auth-token: "+expired),
		}
	}

	renewed := newLoginBlock()
	renewed.assertRead(t, "")
	renewed.assertRead(t, "") // the issuer would reject a second renewal
	newLoginBlock().assertRead(t, "invalid_grant")
	for _, request := range issuer.ListRequests("", "") {
		if request.Header.Get("X-Gate") != "" {
			t.Errorf("the identity provider received Argo CD's headers with %s", request.Path)
		}
	}
}

func TestPortForwardMovesToAnotherReadyPod(t *testing.T) {
	t.Parallel()
	lab := acctest.Connect(t)
	namespace := lab.CreateNamespace()
	createPod := func(name, target string, notReady bool) string {
		return lab.CreatePod(acctest.Pod{
			Namespace: namespace, Name: name, Labels: map[string]string{"app.kubernetes.io/name": "renamed"},
			Port: connect.ServerPodPort, Target: target, NotReady: notReady,
		})
	}
	starting, spare := lab.StartProxy(lab.Argo.URL), lab.StartProxy(lab.Argo.URL)
	createPod("a", starting.Addr, true)
	first := createPod("b", lab.ArgoAddr, false)
	backend, err := providerBlock{
		"port_forward_with_namespace": namespace, "ARGOCD_SERVER_NAME": "renamed", "auth_token": lab.ArgoToken,
		"kubernetes": providerBlock{"config_path": lab.Kubeconfig},
	}.connect(t)
	if err != nil {
		t.Fatal(err)
	}
	readProject := func() bool {
		if _, err := backend.Projects().Get(t.Context(), "default"); err != nil {
			t.Fatal(err)
		}
		return spare.CountRequests("", "") > 0
	}
	readProject()
	createPod("c", spare.Addr, false)
	lab.Kube.Delete(first)
	acctest.WaitUntil(t, "requests reach the other pod", readProject)
	acctest.AssertEqual(t, starting.CountRequests("", ""), "0")
}
