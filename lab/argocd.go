package main

import (
	"context"
	"crypto/rand"
	_ "embed"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/crypto/bcrypt"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
)

//go:embed argocd.yaml
var argoManifests string

func (l *lab) startArgoCD(ctx context.Context) error {
	ports, err := findFreePorts(ctx, 3)
	if err != nil {
		return err
	}
	redisPort, repoPort, serverPort := ports[0], ports[1], ports[2]
	l.argoAddr = "127.0.0.1:" + serverPort
	redisPassword := rand.Text()
	if err := l.writeFile("redis.conf", "requirepass "+redisPassword+"\n", 0o600); err != nil {
		return err
	}
	if err := l.writeLaunchers("127.0.0.1:"+redisPort, redisPassword, "127.0.0.1:"+repoPort); err != nil {
		return err
	}
	if err := l.installArgoCD(ctx, serverPort); err != nil {
		return err
	}
	if err := l.startControllerManager(ctx); err != nil {
		return err
	}

	commands := [][]string{
		{"redis-server", "redis.conf", "--bind", "127.0.0.1", "--port", redisPort, "--save", ""},
		{l.joinPath("bin", "argocd-repo-server"), "--port=" + repoPort},
		{l.joinPath("bin", "argocd-server"), "--port=" + serverPort},
	}
	if !l.isBenchmark {
		commands = append(commands,
			[]string{l.joinPath("bin", "argocd-application-controller")},
			[]string{l.joinPath("bin", "argocd-applicationset-controller")})
	}
	for _, command := range commands {
		if err := l.processes.start(ctx, command[0], command[1:]...); err != nil {
			return err
		}
	}
	return l.logIn(ctx)
}

// installArgoCD creates the CRDs and the objects of argocd.yaml.
func (l *lab) installArgoCD(ctx context.Context, serverPort string) error {
	for _, kind := range []string{"application", "applicationset", "appproject"} {
		crd, err := os.ReadFile(filepath.Join(l.argocd.dir, "crds", kind+"-crd.yaml"))
		if err != nil {
			return err
		}
		if err := l.applyManifests(ctx, string(crd)); err != nil {
			return err
		}
		// A controller that starts before its CRD is served backs off for ten seconds.
		resource := l.kube.Resource(schema.GroupVersionResource{Group: "argoproj.io", Version: "v1alpha1", Resource: kind + "s"})
		if err := retryUntilSuccess(ctx, kind+"s", func(ctx context.Context) error {
			_, err := resource.List(ctx, metav1.ListOptions{})
			return err
		}); err != nil {
			return err
		}
	}
	hash, err := bcrypt.GenerateFromPassword([]byte(l.argoPassword), bcrypt.MinCost)
	if err != nil {
		return err
	}
	values := map[string]string{"PASSWORD_HASH": string(hash), "SIGNING_KEY": rand.Text() + rand.Text(), "SERVER_PORT": serverPort}
	for name, file := range map[string]string{"CERT": certFile, "KEY": keyFile} {
		content, err := os.ReadFile(l.joinPath(file))
		if err != nil {
			return err
		}
		values[name] = string(content)
	}
	return l.applyManifests(ctx, os.Expand(argoManifests, func(name string) string { return strconv.Quote(values[name]) }))
}

// writeLaunchers writes bin/argocd-COMPONENT scripts, with which tests can also
// start components of their own.
func (l *lab) writeLaunchers(redis, redisPassword, repoServer string) error {
	labBinary, err := os.Executable()
	if err != nil {
		return err
	}
	if err := l.writeFile("config/ssh_known_hosts", "", 0o600); err != nil {
		return err
	}
	emptyDir := l.joinPath("empty")
	if err := os.Mkdir(emptyDir, 0o700); err != nil {
		return err
	}
	env := slices.Concat([]string{"env", "-i"}, l.processes.buildEnvironment(), []string{
		"REDIS_PASSWORD=" + redisPassword,
		"KUBECONFIG=" + l.joinPath("kubeconfig"),
		"ARGOCD_FAKE_IN_CLUSTER=true", // https://kubernetes.default.svc resolves to KUBECONFIG
		"ARGOCD_SSH_DATA_PATH=" + l.joinPath("config"),
		"ARGOCD_TLS_DATA_PATH=" + emptyDir,
		"ARGOCD_PLUGINSOCKFILEPATH=" + emptyDir,
		"ARGOCD_ASK_PASS_SOCK=" + l.joinPath("askpass.sock"),
		// The repo-server sets GIT_ASKPASS to "argocd".
		"PATH=" + l.argocd.dir + string(os.PathListSeparator) + os.Getenv("PATH"),
	})
	highRateLimits := []string{"ARGOCD_K8S_CLIENT_QPS=2000", "ARGOCD_K8S_CLIENT_BURST=4000"}
	serverLimits := highRateLimits
	if l.isBenchmark {
		serverLimits = nil
	}
	// SCM providers are off, so that no generator calls a host outside the lab.
	for name, component := range map[string]struct{ prefix, flags []string }{
		"argocd-repo-server": {
			prefix: []string{"ARGOCD_GPG_ENABLED=false"}, // its keyring would be a mounted volume
			flags:  []string{"--address=127.0.0.1", "--metrics-address=127.0.0.1", "--metrics-port=0", "--redis=" + redis},
		},
		"argocd-server": {prefix: serverLimits, flags: []string{
			"--address=127.0.0.1", "--metrics-address=127.0.0.1", "--metrics-port=0", "--redis=" + redis,
			"--repo-server=" + repoServer, "--dex-server=127.0.0.1:1", "--staticassets=" + emptyDir,
			"--application-namespaces=team-*", "--appset-enable-scm-providers=false",
		}},
		"argocd-application-controller": {
			prefix: slices.Concat(highRateLimits, []string{labBinary, noListenCommand}),
			flags:  []string{"--metrics-port=0", "--redis=" + redis, "--repo-server=" + repoServer, "--application-namespaces=team-*"},
		},
		"argocd-applicationset-controller": {prefix: highRateLimits, flags: []string{
			"--metrics-addr=0", "--probe-addr=0", "--webhook-addr=127.0.0.1:0", "--argocd-repo-server=" + repoServer,
			"--applicationset-namespaces=team-*", "--enable-scm-providers=false", "--enable-progressive-syncs",
		}},
	} {
		argv := slices.Concat(env, []string{"ARGOCD_BINARY_NAME=" + name}, component.prefix,
			[]string{filepath.Join(l.argocd.dir, "argocd"), "--loglevel=warn"}, component.flags)
		for i, argument := range argv {
			argv[i] = quoteForShell(argument)
		}
		if err := l.writeFile("bin/"+name, "#!/bin/sh\nexec "+strings.Join(argv, " ")+" \"$@\"\n", 0o700); err != nil {
			return err
		}
	}
	return nil
}

// logIn waits for argocd-server, and stores the admin's token.
func (l *lab) logIn(ctx context.Context) error {
	client, err := rest.HTTPClientFor(&rest.Config{CAFile: l.joinPath(certFile)})
	if err != nil {
		return err
	}
	return retryUntilSuccess(ctx, "argocd-server", func(ctx context.Context) error {
		credentials := fmt.Sprintf(`{"username":"admin","password":%q}`, l.argoPassword)
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, "https://"+l.argoAddr+"/api/v1/session", strings.NewReader(credentials))
		if err != nil {
			return err
		}
		request.Header.Set("Content-Type", "application/json")
		response, err := client.Do(request)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		if response.StatusCode != http.StatusOK {
			return fmt.Errorf("POST /api/v1/session: expected status 200, got %s", response.Status)
		}
		return json.NewDecoder(response.Body).Decode(&struct{ Token *string }{&l.argoToken})
	})
}
