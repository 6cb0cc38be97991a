package acctest

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"
)

// Result is the exit code and output of a run of the CLI.
type Result struct {
	ExitCode int
	Output   string // standard output and standard error
}

// Command is a running CLI.
type Command struct {
	w             *Workspace
	cmd           *exec.Cmd
	output        strings.Builder
	raceReportDir string // the race detector writes its reports here
}

// Run runs any command of the CLI. Any exit code is accepted, but a crash, a data
// race or an inconsistent plan fails the test. Apply and destroy need no approval.
func (w *Workspace) Run(command string, args ...string) Result {
	w.t.Helper()
	return w.Start(command, args...).Wait()
}

// Start is [Workspace.Run] without the wait.
func (w *Workspace) Start(command string, args ...string) *Command {
	w.t.Helper()
	w.writeDeclarations()
	argv := []string{command}
	switch command {
	case "apply", "destroy":
		argv = append(argv, "-no-color", "-auto-approve")
	case "state", "providers", "version": // these do not accept -no-color in this position
	default:
		argv = append(argv, "-no-color")
	}
	c := &Command{w: w, cmd: exec.CommandContext(w.t.Context(), w.CLI, append(argv, args...)...), raceReportDir: w.t.TempDir()}
	c.cmd.Dir, c.cmd.Stdout, c.cmd.Stderr, c.cmd.WaitDelay = w.Dir, &c.output, &c.output, time.Second
	c.cmd.Env = []string{`GORACE=atexit_sleep_ms=0 log_path="` + filepath.Join(c.raceReportDir, "race") + `"`}
	for name, value := range w.env {
		if value != "" {
			c.cmd.Env = append(c.cmd.Env, name+"="+value)
		}
	}
	KillOnParentExit(c.cmd)
	must(w.t, c.cmd.Start())
	return c
}

func (w *Workspace) writeDeclarations() {
	w.t.Helper()
	variables := Object{}
	for name, value := range w.variables {
		variables[name] = Object{"default": value}
	}
	declarations := Object{"terraform": Object{"required_providers": w.providers}, "variable": variables}
	must(w.t, os.WriteFile(filepath.Join(w.Dir, "lab.tf.json"), mustEncodeJSON(w.t, declarations), 0o600))
}

// Interrupt sends SIGINT to the CLI, as Ctrl-C does.
func (c *Command) Interrupt() {
	c.w.t.Helper()
	must(c.w.t, c.cmd.Process.Signal(os.Interrupt))
}

// Wait waits for the CLI to exit.
func (c *Command) Wait() Result {
	t := c.w.t
	t.Helper()
	err := c.cmd.Wait()
	if _, isExitError := errors.AsType[*exec.ExitError](err); !isExitError {
		must(t, err)
	}
	overrideWarning := regexp.MustCompile(`(?s)Warning: Provider development overrides.*?published\s+releases\.\n`)
	output := overrideWarning.ReplaceAllString(c.output.String(), "")
	c.w.combinedOutput.WriteString(output)

	if message := findProviderBug(output); message != "" {
		t.Fatalf("the output reports a provider bug (%q):\n%s", message, output)
	}
	reports, err := os.ReadDir(c.raceReportDir)
	must(t, err)
	for _, report := range reports {
		text, err := os.ReadFile(filepath.Join(c.raceReportDir, report.Name()))
		must(t, err)
		t.Errorf("the provider has a data race:\n%s", text)
	}
	return Result{ExitCode: c.cmd.ProcessState.ExitCode(), Output: output}
}

// findProviderBug returns the text in output by which the CLI or the engine reports a bug, or "".
func findProviderBug(output string) string {
	return regexp.MustCompile(`(?im)^panic: |^fatal error: |plugin crashed|plugin did not respond|` +
		`provider (produced|returned) (an )?(inconsistent|invalid|null)|bug in the provider|^error: .*internal error`).FindString(output)
}
