package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"time"

	"github.com/tiphys-tf/tiphys/internal/acctest"
)

// workspace is an initialized working directory of the CLI.
type workspace struct {
	cli, dir string
	env      []string
}

// runSteps measures the steps of w for the implementation and network of s, in a new workspace.
func (r *runner) runSteps(ctx context.Context, w workload, s series, size int, items []string) ([]sample, error) {
	ws, err := r.newWorkspace(ctx, w, s, size, items)
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(ws.dir)

	var samples []sample
	for _, step := range w.listSteps() {
		args := map[string][]string{
			create:  {"apply", "-auto-approve", "-var=rev=1"},
			plan:    {"plan", "-var=rev=1", fmt.Sprintf("-detailed-exitcode=%t", w.managesResources())},
			update:  {"apply", "-auto-approve", "-var=rev=2"},
			destroy: {"destroy", "-auto-approve", "-var=rev=2"},
		}[step]
		if s.Implementation == tiphys || s.Implementation == peer {
			time.Sleep(w.computeStepDelay(size))
		}
		r.argo.Reset()
		r.kube.Reset()
		measurement, err := ws.measureCommand(ctx, args...)
		if err != nil {
			// Remaining objects would slow later runs. The error of the step is the one to report.
			_, _, _ = ws.run(ctx, "destroy", "-auto-approve", "-var=rev=1", "-parallelism=1")
			return nil, fmt.Errorf("%s: %w", step, err)
		}
		measurement.Step, measurement.Requests = step, r.argo.CountRequests("", "")+r.kube.CountRequests("", "")
		samples = append(samples, measurement)
	}
	return samples, nil
}

func (r *runner) newWorkspace(ctx context.Context, w workload, s series, size int, items []string) (workspace, error) {
	dir, err := os.MkdirTemp(r.dir, "run-")
	if err != nil {
		return workspace{}, err
	}
	endpoints, config := r.endpoints[s.Network], filepath.Join(dir, "kubeconfig")
	ws := workspace{cli: r.cli, dir: dir, env: []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "METER_FILE=" + filepath.Join(dir, "meter"),
		"CHECKPOINT_DISABLE=1", "TF_IN_AUTOMATION=1", "TF_INPUT=0", "TF_CLI_ARGS=-no-color",
		"KUBECONFIG=" + config, "KUBE_CONFIG_PATH=" + config,
	}}
	if s.Implementation != core {
		ws.env = append(ws.env, "ARGOCD_AUTH_TOKEN="+r.lab.ArgoToken, "ARGOCD_INSECURE=true")
	}
	if s.Implementation != core && w.providerArguments == "" {
		ws.env = append(ws.env, "ARGOCD_SERVER="+endpoints.argo)
	}

	hcl, err := w.buildConfiguration(s.Implementation)
	if err != nil {
		return ws, err
	}
	variables, err := json.Marshal(acctest.Object{
		"n": size, "prefix": acctest.GenerateName("b"), "items": items,
		"repo": r.lab.BuildRepoURL("apps"), "cluster": acctest.InClusterURL, "kube_token": r.lab.KubeToken,
	})
	if err != nil {
		return ws, err
	}
	if err := errors.Join(
		os.WriteFile(filepath.Join(dir, "main.tf"), []byte(hcl), 0o600),
		os.WriteFile(filepath.Join(dir, "terraform.tfvars.json"), variables, 0o600),
		os.WriteFile(config, r.lab.BuildKubeconfig("https://"+endpoints.kube), 0o600),
	); err != nil {
		return ws, err
	}
	_, _, err = ws.run(ctx, "init", "-plugin-dir="+filepath.Join(r.dir, "mirror"))
	return ws, err
}

// run runs the CLI, and returns its output and the total CPU time of the CLI and its providers.
func (s workspace) run(ctx context.Context, args ...string) (string, time.Duration, error) {
	cmd := exec.CommandContext(ctx, s.cli, args...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = s.dir, s.env, time.Second
	acctest.KillOnParentExit(cmd)
	output, err := cmd.CombinedOutput()
	if err != nil {
		return "", 0, fmt.Errorf("%w\n%s", err, output[max(0, len(output)-1500):])
	}
	return string(output), cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime(), nil
}

// measureCommand runs the CLI, which starts the provider several times. The sample has
// the sum of their CPU times and the maximum of their peak memory.
func (s workspace) measureCommand(ctx context.Context, args ...string) (measurement sample, err error) {
	meterFile := filepath.Join(s.dir, "meter")
	if err := os.WriteFile(meterFile, nil, 0o600); err != nil {
		return measurement, err
	}
	startTime := time.Now()
	output, total, err := s.run(ctx, args...)
	measurement.Seconds = time.Since(startTime).Seconds()
	if err != nil {
		return measurement, err
	}
	if regexp.MustCompile(`Resources: (0 added, 0 changed, )?0 destroyed`).MatchString(output) {
		return measurement, errors.New("the step changed no resource, so its duration is not comparable")
	}

	records, err := os.ReadFile(meterFile)
	if err != nil || len(records) == 0 {
		return measurement, errors.Join(errors.New("bench/meter recorded no provider process"), err)
	}
	for line := range strings.Lines(string(records)) {
		var cpu, kilobytes float64
		if _, err := fmt.Sscan(line, &cpu, &kilobytes); err != nil {
			return measurement, err
		}
		measurement.CPU, measurement.Megabytes = measurement.CPU+cpu, max(measurement.Megabytes, kilobytes*1024/1e6)
	}
	measurement.CLICPU = total.Seconds() - measurement.CPU
	return measurement, nil
}

// describeEnvironment returns the versions and the processor. Its first word is the CLI's name.
func describeEnvironment(ctx context.Context, cli, argoVersion string) (string, error) {
	output, _, err := workspace{cli: cli, env: []string{"CHECKPOINT_DISABLE=1"}}.run(ctx, "version")
	if err != nil {
		return "", err
	}
	version, _, _ := strings.Cut(output, "\n")
	processors, err := os.ReadFile("/proc/cpuinfo")
	processor := runtime.GOARCH
	if model := regexp.MustCompile(`model name\s*: (.*)`).FindSubmatch(processors); model != nil {
		processor = string(model[1])
	}
	return fmt.Sprintf("%s, Argo CD %s, Linux on %d cores of %s", version, argoVersion, runtime.NumCPU(), processor), err
}
