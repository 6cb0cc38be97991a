package kube

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	_ "k8s.io/client-go/plugin/pkg/client/auth/oidc" // A kubeconfig may name the OIDC auth provider.
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"
)

const podNamespaceFile = "/var/run/secrets/kubernetes.io/serviceaccount/namespace"

// baseContext contains the connection settings from a kubeconfig or the pod.
type baseContext struct {
	rules               *clientcmd.ClientConfigLoadingRules
	cluster             api.Cluster
	user                api.AuthInfo
	userName, namespace string
}

func (c Config) loadBaseContext() (base baseContext, err error) {
	if base.rules, err = c.buildLoadingRules(); err != nil {
		return base, err
	}
	file, err := base.rules.Load()
	if err != nil {
		return base, describeLoadError(err)
	}
	source := strings.Join(base.rules.Precedence, ", ")
	if source != "" {
		if err := c.selectContext(file, &base); err != nil {
			return base, fmt.Errorf("the kubeconfig %s %w", source, err)
		}
	}
	switch {
	case base.cluster.Server != "" || c.buildServerURL() != "":
		return base, nil
	case len(c.ConfigPaths) > 0 || c.DefaultKubeconfig && os.Getenv(clientcmd.RecommendedConfigPathEnvVar) != "":
		return base, fmt.Errorf("%w: %s selects none, so check config_path and config_context", ErrNoCluster, source)
	case c.Context+c.ContextAuthInfo+c.ContextCluster != "":
		return base, fmt.Errorf("%w: config_context, config_context_auth_info and config_context_cluster require config_path", ErrNoCluster)
	}
	return loadPodContext()
}

// describeLoadError drops what clientcmd appends to a duplicate name: the whole
// list, with its tokens and keys.
func describeLoadError(err error) error {
	message, _, isDuplicate := strings.Cut(err.Error(), " in list: ")
	switch {
	case isDuplicate:
		message += "; remove or rename one of the entries"
	case strings.Contains(message, "yaml: "):
		message += "; check for tabs, no-break spaces and Markdown fences"
	}
	return errors.New("reading the kubeconfig: " + message)
}

// selectContext fills base from file. Its error completes a sentence about the file.
func (c Config) selectContext(file *api.Config, base *baseContext) error {
	var selected api.Context
	if context := file.Contexts[cmp.Or(c.Context, file.CurrentContext)]; context != nil {
		selected = *context
	} else if c.Context != "" || file.CurrentContext != "" && c.buildServerURL() == "" && c.ContextCluster == "" {
		return fmt.Errorf("has no context %q: check config_context", cmp.Or(c.Context, file.CurrentContext))
	}
	base.userName, base.namespace = cmp.Or(c.ContextAuthInfo, selected.AuthInfo), selected.Namespace
	if cluster := file.Clusters[cmp.Or(c.ContextCluster, selected.Cluster)]; cluster != nil {
		base.cluster = *cluster
	} else if c.ContextCluster != "" || selected.Cluster != "" && c.buildServerURL() == "" {
		return fmt.Errorf("has no cluster %q: check config_context and config_context_cluster", cmp.Or(c.ContextCluster, selected.Cluster))
	}
	if user := file.AuthInfos[base.userName]; user != nil {
		base.user = *user
	} else if c.ContextAuthInfo != "" {
		return fmt.Errorf("has no user %q: check config_context_auth_info", c.ContextAuthInfo)
	}
	return nil
}

func loadPodContext() (baseContext, error) {
	pod, err := rest.InClusterConfig()
	if err != nil {
		return baseContext{}, fmt.Errorf("%w: set host or config_path", ErrNoCluster)
	}
	namespace, _ := os.ReadFile(podNamespaceFile) // Without the file there is no namespace.
	return baseContext{
		cluster:   api.Cluster{Server: pod.Host, CertificateAuthority: pod.CAFile},
		user:      api.AuthInfo{Token: pod.BearerToken, TokenFile: pod.BearerTokenFile},
		namespace: strings.TrimSpace(string(namespace)),
	}, nil
}

func (c Config) buildLoadingRules() (*clientcmd.ClientConfigLoadingRules, error) {
	rules := &clientcmd.ClientConfigLoadingRules{}
	for _, path := range c.ConfigPaths {
		if path = strings.TrimSpace(path); strings.ContainsAny(path, "\r\n") || strings.HasPrefix(path, "{") {
			return nil, errors.New("config_path and config_paths take the path of a kubeconfig, not its content")
		}
		if path == "~" || strings.HasPrefix(filepath.ToSlash(path), "~/") {
			home, err := os.UserHomeDir()
			if err != nil {
				return nil, fmt.Errorf("expanding %s: %w", path, err)
			}
			path = filepath.Join(home, path[1:])
		}
		rules.Precedence = append(rules.Precedence, path)
	}
	switch {
	case len(c.ConfigPaths) == 1:
		rules.ExplicitPath = rules.Precedence[0] // Makes a missing file an error.
	case len(c.ConfigPaths) == 0 && c.DefaultKubeconfig:
		rules.Precedence = clientcmd.NewDefaultClientConfigLoadingRules().Precedence
	}
	return rules, nil
}

// HasDefaultKubeconfig reports whether KUBECONFIG is set or ~/.kube/config exists.
func HasDefaultKubeconfig() bool {
	_, err := os.Stat(clientcmd.RecommendedHomeFile)
	return err == nil || os.Getenv(clientcmd.RecommendedConfigPathEnvVar) != ""
}
