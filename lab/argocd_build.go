package main

import (
	"cmp"
	"context"
	"embed"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"
)

// Each release line of Argo CD is the tool dependency of one module file.
//
//go:embed argocd-*.mod argocd-*.sum
var moduleFiles embed.FS

// argoBuild is a directory that contains the argocd binary, its scripts and its CRDs.
type argoBuild struct{ dir, version string }

func buildArgoCD(ctx context.Context) (argoBuild, error) {
	line := cmp.Or(os.Getenv("ARGOCD_LINE"), "3.6")
	modFile := "argocd-" + line + ".mod"
	mod, err := moduleFiles.ReadFile(modFile)
	if err != nil {
		return argoBuild{}, fmt.Errorf("ARGOCD_LINE must be 3.6 or 2.14, got %q", line)
	}
	file, err := modfile.Parse(modFile, mod, nil)
	if err != nil {
		return argoBuild{}, err
	}
	module := path.Dir(file.Tool[0].Path)
	version := file.Require[slices.IndexFunc(file.Require, func(r *modfile.Require) bool { return r.Mod.Path == module })].Mod.Version

	dir, err := ensureCacheEntry("argocd", version, func(dir string) error {
		if err := os.CopyFS(dir, moduleFiles); err != nil {
			return err
		}
		// Even with -modfile, the go command finds the module root by a go.mod.
		if err := os.WriteFile(filepath.Join(dir, "go.mod"), mod, 0o644); err != nil {
			return err
		}
		return compileArgoCD(ctx, dir, modFile, module, version)
	})
	return argoBuild{dir: dir, version: strings.TrimPrefix(version, "v")}, err
}

func compileArgoCD(ctx context.Context, dir, modFile, module, version string) error {
	newGoCommand := func(subcommand string, args ...string) *exec.Cmd {
		cmd := exec.CommandContext(ctx, "go", append([]string{subcommand, "-modfile=" + modFile}, args...)...)
		cmd.Dir, cmd.Env = dir, append(os.Environ(), "GOFLAGS=-buildvcs=false", "GOWORK=off")
		return cmd
	}
	// GetVersion in Argo CD's common/version.go reports a release only if all four are set.
	linkerFlags := fmt.Sprintf("-s -w -X %[1]s.version=%[2]s -X %[1]s.gitTag=v%[2]s -X %[1]s.gitTreeState=clean -X %[1]s.gitCommit=0000000",
		module+"/common", strings.TrimPrefix(version, "v"))
	task := "building Argo CD " + version + " (only once; five to ten minutes on two cores)"
	// Debug information and inlining take about 40% of the compile time. The
	// benchmark measures the current line, so only that one keeps inlining.
	compilerFlags := "all=-dwarf=false"
	if strings.HasPrefix(version, "v2.") {
		compilerFlags += " -l"
	}
	if err := runWithProgress(task, newGoCommand("build", "-gcflags", compilerFlags, "-ldflags", linkerFlags, "-o", "argocd", module+"/cmd")); err != nil {
		return err
	}
	output, err := newGoCommand("list", "-m", "-f", "{{.Dir}}", module).Output()
	if err != nil {
		return fmt.Errorf("finding the source of %s: %w", module, err)
	}
	source := strings.TrimSpace(string(output))
	// The repo-server of 3.6 runs git-verify-wrapper.sh for every revision, even with GPG disabled.
	for _, name := range []string{"git-verify-wrapper.sh", "gpg-wrapper.sh"} {
		script, err := os.ReadFile(filepath.Join(source, "hack", name))
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(dir, name), script, 0o755); err != nil {
			return err
		}
	}
	return os.CopyFS(filepath.Join(dir, "crds"), os.DirFS(filepath.Join(source, "manifests", "crds")))
}
