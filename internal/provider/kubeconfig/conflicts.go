package kubeconfig

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tiphys-tf/tiphys/internal/kube"
	"github.com/tiphys-tf/tiphys/internal/schema"
)

// reconcileWithEnvironment compares the cluster of kubectl's kubeconfig with the
// one that the KUBE_ variables select for the Kubernetes provider. Users of
// either provider expect its own rule, so a difference is an error.
func reconcileWithEnvironment(block schema.Value, config kube.Config) (kube.Config, error) {
	environmentConfig, err := ReadProviderConfig(block)
	switch {
	case err != nil:
		return config, err
	case environmentConfig.Host+environmentConfig.Context == "" && len(environmentConfig.ConfigPaths) == 0:
		return config, nil
	case !kube.HasDefaultKubeconfig():
		return environmentConfig, nil
	}
	environmentConfig.DefaultKubeconfig = !isSelfContained(environmentConfig)
	server, err := config.ResolveServer()
	environmentServer, environmentErr := environmentConfig.ResolveServer()
	if err := cmp.Or(err, environmentErr); err != nil {
		return config, fmt.Errorf("%w; set config_path in the kubernetes block to choose between kubectl's kubeconfig and the KUBE_ variables", err)
	}
	if !kube.IsSameServer(server, environmentServer) {
		return config, fmt.Errorf("kubectl's configuration selects the cluster %s, but KUBE_HOST, KUBE_CONFIG_PATH, KUBE_CONFIG_PATHS or KUBE_CTX selects %s: "+
			"set config_path or host in the kubernetes block", server, environmentServer)
	}
	return config, nil
}

func rejectAmbiguousArguments(block schema.Value, config kube.Config) error {
	return cmp.Or(rejectEmptyArguments(block, config), rejectConflictingHost(block, config))
}

func usesKubeconfig(config kube.Config) bool {
	return len(config.ConfigPaths) > 0 || config.DefaultKubeconfig
}

// rejectEmptyArguments fails if an argument of "", such as the output of a
// cluster that does not exist, would leave the cluster or the user to a default.
func rejectEmptyArguments(block schema.Value, config kube.Config) error {
	setsConfigPath := len(listPaths(block.Get("config_path").AsString(), block.Get("config_paths").AsStrings())) > 0
	setsHost := strings.TrimSpace(block.Get("host").AsString()) != ""

	var checkedNames []string
	if !setsHost && !setsConfigPath {
		checkedNames = append(checkedNames, "host", "config_path", "config_paths")
	}
	if usesKubeconfig(config) && !setsHost {
		checkedNames = append(checkedNames, "config_context", "config_context_cluster")
	}
	if !hasBlockCredentials(block) && (usesKubeconfig(config) || config.HasCredentials() || config.Host == "") {
		checkedNames = append(checkedNames, "token", "username", "client_certificate", "config_context_auth_info")
	}
	for _, name := range checkedNames {
		if isEmpty(block, name) {
			return fmt.Errorf("%s is empty, and does not fall back to another cluster or user: set it, or make it null to use the default", name)
		}
	}
	return nil
}

// rejectConflictingHost fails if KUBE_HOST would redirect the context that block names.
func rejectConflictingHost(block schema.Value, config kube.Config) error {
	if !usesKubeconfig(config) || config.Host == "" || !block.Get("host").IsNull() || block.Get("config_context").AsString() == "" {
		return nil
	}
	host := strings.TrimSpace(config.Host)
	config.Host = ""
	server, err := config.ResolveServer()
	if err == nil && !kube.IsSameServer(server, host) {
		err = fmt.Errorf("config_context selects the cluster %s, but KUBE_HOST selects another: unset it, or set host", server)
	}
	return err
}

func hasBlockCredentials(block schema.Value) bool {
	return len(block.Get("exec").Items()) > 0 || slices.ContainsFunc([]string{"token", "username", "client_certificate"},
		func(name string) bool { return !isBlank(block.Get(name).AsString()) })
}

// isEmpty reports whether the argument name is a blank string, or a list of only blank items.
func isEmpty(block schema.Value, name string) bool {
	value := block.Get(name)
	if name == "config_paths" {
		return len(value.Items()) > 0 && len(listPaths("", value.AsStrings())) == 0
	}
	return !value.IsNull() && isBlank(value.AsString())
}

func isBlank(text string) bool { return strings.TrimSpace(text) == "" }
