package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// probeScript prints the lab's directory once the controller has reconciled an application,
// which is after it has opened its metrics port. It fails if it inherits KUBE_HOST.
const probeScript = `
test -z "$KUBE_HOST"
kubectl --cache-dir= create -f - >&2 <<END
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: probe}
spec: {project: default, destination: {}}
END
kubectl --cache-dir= wait --for='jsonpath={.status.sync.status}' --timeout=3m application/probe >&2
echo "$LAB_DIR"
exec sleep 600`

func TestLabListensOnLoopbackAndCleansUpWhenKilled(t *testing.T) {
	binary := filepath.Join(t.TempDir(), "lab")
	if output, err := exec.CommandContext(t.Context(), "go", "build", "-o", binary).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	cmd := exec.CommandContext(t.Context(), binary, "run", "--", "sh", "-ec", probeScript)
	cmd.Env = append(os.Environ(), "KUBE_HOST=https://127.0.0.1:1")
	cmd.Stderr = os.Stderr
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	dir, err := bufio.NewReader(stdout).ReadString('\n')
	if err != nil {
		t.Fatal(err)
	}
	dir = strings.TrimSpace(dir)

	addresses := listListenAddresses(findProcesses(dir))
	if len(addresses) < 5 {
		t.Errorf("expected at least 5 listeners, got %v", addresses)
	}
	for _, address := range addresses {
		if !strings.HasPrefix(address, "0100007F:") {
			t.Errorf("a server listens on %s, which is not 127.0.0.1", address)
		}
	}

	if err := cmd.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	_ = cmd.Wait() // only reports the signal
	waitUntil(t, "all processes to exit", func() bool { return len(findProcesses(dir)) == 0 })
	waitUntil(t, "the directory to be removed", func() bool {
		_, err := os.Stat(dir)
		return errors.Is(err, os.ErrNotExist)
	})
}

func waitUntil(t *testing.T, description string, condition func() bool) {
	t.Helper()
	if err := retryUntilSuccess(t.Context(), description, func(context.Context) error {
		if !condition() {
			return errors.New("the condition is false")
		}
		return nil
	}); err != nil {
		t.Fatal(err)
	}
}

// findProcesses returns the /proc directories of the processes that have dir in their working
// directory or environment. It ignores read errors, since a process may exit at any time.
func findProcesses(dir string) (found []string) {
	all, _ := filepath.Glob("/proc/[0-9]*")
	for _, process := range all {
		environment, _ := os.ReadFile(process + "/environ")
		cwd, _ := os.Readlink(process + "/cwd")
		if bytes.Contains(environment, []byte(dir)) || strings.HasPrefix(cwd, dir) {
			found = append(found, process)
		}
	}
	return found
}

// listListenAddresses returns the processes' listening TCP addresses, in the kernel's hexadecimal.
func listListenAddresses(processes []string) (addresses []string) {
	openFiles := map[string]bool{}
	for _, process := range processes {
		descriptors, _ := filepath.Glob(process + "/fd/*")
		for _, descriptor := range descriptors {
			target, _ := os.Readlink(descriptor)
			openFiles[target] = true
		}
	}
	for _, table := range []string{"/proc/net/tcp", "/proc/net/tcp6"} {
		text, _ := os.ReadFile(table)
		for line := range strings.Lines(string(text)) {
			const address, state, inode = 1, 3, 9
			if row := strings.Fields(line); row[state] == "0A" && openFiles[fmt.Sprintf("socket:[%s]", row[inode])] {
				addresses = append(addresses, row[address])
			}
		}
	}
	return addresses
}
