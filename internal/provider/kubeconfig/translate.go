package kubeconfig

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/tiphys-tf/tiphys/internal/kube"
	"github.com/tiphys-tf/tiphys/internal/schema"
)

// ReadProviderConfig translates the Kubernetes provider's block, which reads a kubeconfig
// only when one is named, there or in KUBE_CONFIG_PATH or KUBE_CONFIG_PATHS.
func ReadProviderConfig(block schema.Value) (kube.Config, error) {
	config, err := readBlock(block)
	if err != nil {
		return config, err
	}
	if len(config.ConfigPaths) == 0 && !isEmpty(block, "config_path") {
		config.ConfigPaths = listPaths(os.Getenv("KUBE_CONFIG_PATH"), filepath.SplitList(os.Getenv("KUBE_CONFIG_PATHS")))
	}
	return config, rejectAmbiguousArguments(block, config)
}

// ReadBlockConfig translates the value of NewBlock. Its settings override the kubeconfig that
// kubectl would use. It may read kubeconfig files.
func ReadBlockConfig(block schema.Value) (kube.Config, error) {
	config := kube.Config{DefaultKubeconfig: true}
	if len(block.Items()) > 0 {
		var err error
		if config, err = readBlock(block); err != nil {
			return config, err
		}
		config.DefaultKubeconfig = !isSelfContained(config)
		if err := rejectAmbiguousArguments(block, config); err != nil {
			return config, err
		}
	}
	if config.Host != "" || len(config.ConfigPaths) > 0 {
		return config, nil
	}
	return reconcileWithEnvironment(block, config)
}

// isSelfContained reports whether config has a server, its TLS settings and a
// credential, in which case no kubeconfig is read.
func isSelfContained(config kube.Config) bool {
	return config.Host != "" && config.Context+config.ContextAuthInfo+config.ContextCluster == "" &&
		(config.ClusterCACertificate != "" || config.Insecure) && config.HasCredentials()
}

// readBlock translates block, and reads the arguments that it omits from the environment.
func readBlock(block schema.Value) (config kube.Config, err error) {
	config.ConfigPaths = listPaths(block.Get("config_path").AsString(), block.Get("config_paths").AsStrings())
	if exec := block.Get("exec"); len(exec.Items()) > 0 {
		config.Exec = &kube.Exec{
			APIVersion: exec.Get("api_version").AsString(),
			Command:    exec.Get("command").AsString(),
			Args:       exec.Get("args").AsStrings(),
			Env:        exec.Get("env").AsStringMap(),
		}
	}
	// A variable may complete an authentication method of the block, but adds no
	// other: the server would choose between the two identities.
	blockMethods := map[string]bool{}
	for _, s := range listSettings(&config) {
		if s.authMethod != "" && block.Get(s.name).AsString() != "" {
			blockMethods[s.authMethod] = true
		}
	}
	hasIdentity := len(blockMethods) > 0 || config.Exec != nil || block.Get("config_context_auth_info").AsString() != ""
	for _, s := range listSettings(&config) {
		if s.authMethod != "" && hasIdentity && !blockMethods[s.authMethod] {
			s.variables = nil
		}
		*s.target = getValueOrEnv(block.Get(s.name), s.variables...)
	}
	return config, readInsecure(block, &config)
}

// readInsecure sets certificate verification in config. If block sets only one of insecure
// and cluster_ca_certificate, that overrides the environment variable of the other.
func readInsecure(block schema.Value, config *kube.Config) (err error) {
	hasCACertificate := block.Get("cluster_ca_certificate").AsString() != ""
	text := strings.TrimSpace(getValueOrEnv(block.Get("insecure"), "KUBE_INSECURE"))
	if text == "" || hasCACertificate && block.Get("insecure").IsNull() {
		return nil
	}
	if config.Insecure, err = strconv.ParseBool(text); err != nil {
		return fmt.Errorf("KUBE_INSECURE must be true or false, got %q", text)
	}
	config.VerifyTLS = !config.Insecure
	if block.Get("insecure").AsBool() && !hasCACertificate {
		config.ClusterCACertificate = ""
	}
	return nil
}

// getValueOrEnv returns the configured value, even an empty one, or else the first variable that is set.
func getValueOrEnv(configured schema.Value, variables ...string) string {
	if !configured.IsNull() {
		return configured.AsString()
	}
	for _, name := range variables {
		if value := os.Getenv(name); value != "" {
			return value
		}
	}
	return ""
}

func listPaths(path string, paths []string) []string {
	if !isBlank(path) {
		return []string{path}
	}
	return slices.DeleteFunc(paths, isBlank)
}
