package acctest

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
)

// buildProviders builds once for each test binary, and returns the output directory.
var buildProviders = sync.OnceValues(func() (string, error) {
	// `make test` has built them for all packages.
	if dir := os.Getenv("TIPHYS_PROVIDERS"); dir != "" {
		return dir, nil
	}
	root, err := findModuleRoot()
	if err != nil {
		return "", err
	}
	info, ok := debug.ReadBuildInfo()
	hasRaceDetector := ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
	dir := filepath.Join(root, "build", fmt.Sprintf("test-race-%t", hasRaceDetector))
	cmd := exec.CommandContext(context.Background(), "go", "build", fmt.Sprintf("-race=%t", hasRaceDetector), "-ldflags=-s -w", "-o", dir+"/", "./cmd/...")
	cmd.Dir = root
	if output, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building the providers: %w\n%s", err, output)
	}
	return dir, nil
})

func findModuleRoot() (string, error) {
	file, err := exec.CommandContext(context.Background(), "go", "env", "GOMOD").Output()
	return filepath.Dir(strings.TrimSpace(string(file))), err
}

// ReadExample returns a file under examples/, such as "argocd/resources/argocd_project/resource.tf".
func ReadExample(t testing.TB, name string) string {
	t.Helper()
	root, err := findModuleRoot()
	must(t, err)
	content, err := os.ReadFile(filepath.Join(root, "examples", name))
	must(t, err)
	return string(content)
}

// FindKubernetesPeer returns the binary of hashicorp/kubernetes that the lab
// installs with its other programs.
func FindKubernetesPeer() (string, error) {
	etcd, err := exec.LookPath("etcd")
	if err != nil {
		return "", err
	}
	pattern := filepath.Join(filepath.Dir(etcd), "..", "plugins", "*", "*", "kubernetes", "*", "*", "terraform-provider-kubernetes*")
	found, err := filepath.Glob(pattern)
	if err != nil || len(found) == 0 {
		return "", fmt.Errorf("no file matches %s", pattern)
	}
	return found[0], nil
}

// buildCLIConfig returns a CLI configuration with dev_overrides, so that no test
// needs `init`, which would copy and checksum the providers.
func buildCLIConfig(t testing.TB) string {
	t.Helper()
	providersDir, err := buildProviders()
	must(t, err)
	peer, err := FindKubernetesPeer()
	must(t, err)
	return fmt.Sprintf(`provider_installation {
  dev_overrides {
    "terraform.local/tiphys/argocd"     = %[1]q
    "terraform.local/tiphys/kubernetes" = %[1]q
    "terraform.local/peer/kubernetes"   = %[2]q
  }
}
`, providersDir, filepath.Dir(peer))
}
