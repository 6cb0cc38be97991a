package main

import (
	"cmp"
	"context"
	"crypto/sha256"
	_ "embed"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

var (
	//go:embed tools.txt
	labTools string
	//go:embed tools-dev.txt
	devTools string
	//go:embed tools-oldest.txt
	oldestTools string
)

var errNoMicromamba = errors.New(`micromamba is not on PATH. It is a single program that installs the lab's servers
from conda-forge without root. Get it with "brew install micromamba", or as described at
https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html`)

func printTools(ctx context.Context, set string) error {
	dir, err := installTools(ctx, cmp.Or(set, "lab"))
	if err == nil {
		fmt.Println(dir)
	}
	return err
}

// installTools returns the directory that contains a set of pinned programs.
func installTools(ctx context.Context, set string) (string, error) {
	packageList, ok := map[string]string{"lab": labTools, "dev": devTools, "oldest": oldestTools}[set]
	if !ok {
		return "", errUsage
	}
	dir, err := ensureCacheEntry("tools-"+set, packageList, func(dir string) error {
		if _, err := exec.LookPath("micromamba"); err != nil {
			return errNoMicromamba
		}
		packages := strings.Fields(packageList)
		args := []string{"create", "--yes", "--quiet", "--prefix", dir, "--override-channels", "--channel", "conda-forge"}
		return runWithProgress("installing "+strings.Join(packages, ", "), exec.CommandContext(ctx, "micromamba", append(args, packages...)...))
	})
	return filepath.Join(dir, "bin"), err
}

// ensureCacheEntry returns the directory for name and key in the user's cache, and calls populate
// unless an earlier call has completed. A file lock serializes concurrent labs.
func ensureCacheEntry(name, key string, populate func(dir string) error) (string, error) {
	root, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	sum := sha256.Sum256([]byte(key))
	dir := filepath.Join(root, "tiphys", fmt.Sprintf("%s-%x", name, sum[:4]))
	if err := os.MkdirAll(filepath.Dir(dir), 0o755); err != nil {
		return "", err
	}
	lock, err := os.Create(dir + ".lock")
	if err != nil {
		return "", err
	}
	defer lock.Close()
	if err := unix.Flock(int(lock.Fd()), unix.LOCK_EX); err != nil {
		return "", err
	}

	markerFile := filepath.Join(dir, ".complete")
	if _, err := os.Stat(markerFile); err == nil {
		return dir, nil
	}
	if err := os.RemoveAll(dir); err != nil {
		return "", err
	}
	if err := populate(dir); err != nil {
		return "", err
	}
	return dir, os.WriteFile(markerFile, nil, 0o644)
}

// runWithProgress runs a slow command, and logs the elapsed time periodically.
func runWithProgress(task string, cmd *exec.Cmd) error {
	log.Print(task)
	var output strings.Builder
	cmd.Stdout, cmd.Stderr = &output, &output
	cmd.SysProcAttr = &unix.SysProcAttr{Pdeathsig: unix.SIGKILL}
	cmd.WaitDelay = time.Second
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("%s: %w", task, err)
	}
	done := make(chan error, 1)
	go func() { done <- cmd.Wait() }()
	for startTime := time.Now(); ; {
		select {
		case err := <-done:
			if err != nil {
				return fmt.Errorf("%s: %w\n%s", task, err, &output)
			}
			return nil
		case <-time.After(20 * time.Second):
			log.Printf("  %s elapsed", time.Since(startTime).Round(time.Second))
		}
	}
}
