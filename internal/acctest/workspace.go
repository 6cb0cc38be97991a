package acctest

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/mod/semver"
)

// Workspace is a directory in which the real CLI runs the providers: terraform,
// or the program in the variable TF. Its environment connects them to the lab,
// and inherits only PATH.
type Workspace struct {
	Dir string
	CLI string

	t              testing.TB
	env            map[string]string
	variables      map[string]any
	providers      map[string]any
	combinedOutput strings.Builder
}

// NewWorkspace returns a workspace whose main.tf is hcl. It declares the providers
// that hcl uses, and three variables: name (unique), repo and dest.
func (l *Lab) NewWorkspace(hcl string) *Workspace {
	l.t.Helper()
	home := l.t.TempDir()
	w := &Workspace{
		Dir: l.t.TempDir(),
		CLI: cmp.Or(os.Getenv("TF"), "terraform"),
		t:   l.t,
		env: map[string]string{
			"PATH":               os.Getenv("PATH"),
			"HOME":               home,
			"TF_CLI_CONFIG_FILE": filepath.Join(home, "cli.tfrc"),
			"TF_IN_AUTOMATION":   "1",
			"TF_INPUT":           "0",
			"CHECKPOINT_DISABLE": "1",
			"GOGC":               "400", // less garbage collection in the CLI
			"KUBECONFIG":         l.Kubeconfig,
			"KUBE_CONFIG_PATH":   l.Kubeconfig,
			"ARGOCD_SERVER":      l.ArgoAddr,
			"ARGOCD_AUTH_TOKEN":  l.ArgoToken,
			"ARGOCD_INSECURE":    "true",
		},
		variables: map[string]any{},
		providers: map[string]any{},
	}
	must(l.t, os.WriteFile(w.env["TF_CLI_CONFIG_FILE"], []byte(buildCLIConfig(l.t)), 0o600))
	return w.SetVariable("name", l.GenerateApplicationName("t")).SetVariable("repo", l.BuildRepoURL("apps")).SetVariable("dest", InClusterURL).WriteConfig(hcl)
}

// Name returns the value of var.name.
func (w *Workspace) Name() string {
	name, _ := w.variables["name"].(string)
	return name
}

// WriteConfig replaces main.tf.
func (w *Workspace) WriteConfig(hcl string) *Workspace {
	w.t.Helper()
	return w.WriteFile("main.tf", hcl)
}

// WriteFile writes a file, and declares the providers that it uses.
func (w *Workspace) WriteFile(name, content string) *Workspace {
	w.t.Helper()
	providerReference := regexp.MustCompile(`(?:(?:resource|data|ephemeral|action|list|provider)\s+"|provider::|to\s+=\s+)(argocd|kubernetes)`)
	for _, match := range providerReference.FindAllStringSubmatch(content, -1) {
		w.DeclareProvider(match[1], "terraform.local/tiphys/"+match[1])
	}
	path := filepath.Join(w.Dir, name)
	must(w.t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(w.t, os.WriteFile(path, []byte(content), 0o600))
	return w
}

// DeclareProvider declares a provider's local name. The source of hashicorp/kubernetes
// is "terraform.local/peer/kubernetes".
func (w *Workspace) DeclareProvider(name, source string) *Workspace {
	w.providers[name] = Object{"source": source}
	return w
}

// SetVariable declares a variable, or changes its value.
func (w *Workspace) SetVariable(name string, value any) *Workspace {
	w.variables[name] = value
	return w
}

// SetEnv sets a variable of the CLI's environment. An empty value removes it.
func (w *Workspace) SetEnv(name, value string) *Workspace {
	w.env[name] = value
	return w
}

// UnsetConnectionEnv removes the variables that connect to the lab, so that only
// the provider block configures the connection.
func (w *Workspace) UnsetConnectionEnv() *Workspace {
	for name := range w.env {
		if strings.HasPrefix(name, "ARGOCD_") || strings.HasPrefix(name, "KUBE") {
			delete(w.env, name)
		}
	}
	return w
}

// SkipIfVersionBelow skips the test unless the CLI is at least the given version of
// Terraform or of OpenTofu, such as "1.11". An empty version always skips that CLI.
func (w *Workspace) SkipIfVersionBelow(terraform, tofu string) *Workspace {
	w.t.Helper()
	minVersion := terraform
	if filepath.Base(w.CLI) == "tofu" {
		minVersion = tofu
	}
	var info Object
	must(w.t, json.Unmarshal([]byte(w.requireExitCode(0, "version", []string{"-json"})), &info))
	version := info.GetString("terraform_version")
	if minVersion == "" || semver.Compare("v"+version, "v"+minVersion) < 0 {
		w.t.Skipf("%s %s lacks this feature", w.CLI, version)
	}
	return w
}

// Apply runs apply, and returns the CLI's output.
func (w *Workspace) Apply(args ...string) string {
	w.t.Helper()
	return w.requireExitCode(0, "apply", args)
}

// Destroy runs destroy, and returns the CLI's output.
func (w *Workspace) Destroy(args ...string) string {
	w.t.Helper()
	return w.requireExitCode(0, "destroy", args)
}

// Import imports an ID to an address.
func (w *Workspace) Import(address, id string) string {
	w.t.Helper()
	return w.requireExitCode(0, "import", []string{address, id})
}

// RequireEmptyPlan requires an empty plan.
func (w *Workspace) RequireEmptyPlan(args ...string) string {
	w.t.Helper()
	return w.requireExitCode(0, "plan", append([]string{"-detailed-exitcode"}, args...))
}

// RequireNonEmptyPlan requires a plan with changes, and returns it.
func (w *Workspace) RequireNonEmptyPlan(args ...string) string {
	w.t.Helper()
	return w.requireExitCode(2, "plan", append([]string{"-detailed-exitcode"}, args...))
}

// RequireError requires a command to fail with errors that match a pattern, and
// returns them. The match ignores case and how the CLI wraps lines.
func (w *Workspace) RequireError(pattern, command string, args ...string) string {
	w.t.Helper()
	output := w.requireExitCode(1, command, args)
	_, errors, _ := strings.Cut(output, "Error: ")
	errors = JoinLines(errors)
	if !regexp.MustCompile("(?i)" + pattern).MatchString(errors) {
		w.t.Fatalf("the errors of %s do not match /%s/:\n%s", command, pattern, output)
	}
	return errors
}

// JoinLines joins the CLI's lines with single spaces.
func JoinLines(output string) string { return strings.Join(strings.Fields(output), " ") }

// CombinedOutput returns the output of every command in this workspace.
func (w *Workspace) CombinedOutput() string { return w.combinedOutput.String() }

func (w *Workspace) requireExitCode(code int, command string, args []string) string {
	w.t.Helper()
	result := w.Run(command, args...)
	if result.ExitCode != code {
		w.t.Fatalf("%s %s %s: expected exit code %d, got %d\n%s", w.CLI, command, strings.Join(args, " "), code, result.ExitCode, result.Output)
	}
	return result.Output
}
