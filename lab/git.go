package main

import (
	"context"
	"embed"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/cgi"
	"os"
	"os/exec"
	"strings"
)

//go:embed all:repository
var repository embed.FS

// startGit serves one commit of the repository directory, as branch main and tag
// v1.0.0, under every name. Names below /private/ require the credentials git:letmein.
func (l *lab) startGit(ctx context.Context) error {
	git, err := exec.LookPath("git")
	if err != nil {
		return err
	}
	files, err := fs.Sub(repository, "repository")
	if err != nil {
		return err
	}
	if err := os.CopyFS(l.joinPath("repository"), files); err != nil {
		return err
	}
	for _, args := range [][]string{
		{"init", "--initial-branch=main"},
		{"add", "."},
		{"-c", "user.name=lab", "-c", "user.email=lab@example.com", "commit", "--message=Add the manifests"},
		{"tag", "v1.0.0"},
	} {
		cmd := exec.CommandContext(ctx, git, args...)
		cmd.Dir, cmd.Env = l.joinPath("repository"), l.processes.buildEnvironment()
		if output, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("%s: %w\n%s", cmd, err, output)
		}
	}

	listener, err := listenOnLoopback(ctx)
	if err != nil {
		return err
	}
	l.gitURL = "http://" + listener.Addr().String()
	l.processes.serve(ctx, "git", listener, newGitHandler(&cgi.Handler{
		Path: git,
		Args: []string{"http-backend"},
		Env:  []string{"GIT_PROJECT_ROOT=" + l.joinPath("repository", ".git"), "GIT_HTTP_EXPORT_ALL=1"},
	}))
	return nil
}

// newGitHandler authenticates the two requests of a fetch, and strips the repository's name from their paths.
func newGitHandler(backend http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		user, password, _ := r.BasicAuth()
		if strings.HasPrefix(r.URL.Path, "/private/") && (user != "git" || password != "letmein") {
			w.Header().Set("WWW-Authenticate", `Basic realm="lab"`)
			http.Error(w, "invalid or missing credentials", http.StatusUnauthorized)
			return
		}
		for _, endpoint := range []string{"/info/refs", "/git-upload-pack"} {
			if name, ok := strings.CutSuffix(r.URL.Path, endpoint); ok {
				http.StripPrefix(name, backend).ServeHTTP(w, r)
				return
			}
		}
		http.NotFound(w, r)
	}
}
