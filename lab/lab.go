package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"time"

	"k8s.io/client-go/dynamic"
)

// lab is one running set of servers. Everything it writes is under dir.
type lab struct {
	dir         string
	toolsDir    string // contains the conda-forge programs
	argocd      argoBuild
	isBenchmark bool // the -measure flag
	processes   *processGroup

	kube        dynamic.Interface
	kubeURL     string
	adminToken  string
	tenantToken string

	gitURL string

	argoAddr     string
	argoPassword string
	argoToken    string
}

// withLab starts a lab and passes it to callback, whose context is canceled if a server exits.
func withLab(parent context.Context, isBenchmark bool, callback func(context.Context, *lab) error) error {
	l := &lab{isBenchmark: isBenchmark, adminToken: rand.Text(), tenantToken: rand.Text(), argoPassword: rand.Text()}
	var err error
	if l.toolsDir, err = installTools(parent, "lab"); err != nil {
		return err
	}
	if err := os.Setenv("PATH", l.toolsDir+string(os.PathListSeparator)+os.Getenv("PATH")); err != nil {
		return err
	}
	if l.argocd, err = buildArgoCD(parent); err != nil {
		return err
	}
	if l.dir, err = os.MkdirTemp("", "tiphys-lab-"); err != nil {
		return err
	}

	ctx, fail := context.WithCancelCause(parent)
	defer fail(nil)
	if l.processes, err = newProcessGroup(ctx, l.dir, fail); err != nil {
		return errors.Join(err, os.RemoveAll(l.dir))
	}
	defer l.processes.stop()

	err = l.start(ctx)
	if err == nil {
		err = callback(ctx, l)
	}
	if ctx.Err() != nil && parent.Err() == nil {
		return context.Cause(ctx)
	}
	return err
}

func (l *lab) start(ctx context.Context) error {
	startTime := time.Now()
	log.Printf("starting Kubernetes and Argo CD %s", l.argocd.version)
	for _, step := range []func(context.Context) error{
		l.writeCertificate, l.startGit, l.startKubernetes, l.startKubelet, l.startArgoCD,
	} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	log.Printf("ready in %.0f s", time.Since(startTime).Seconds())
	return nil
}

type variable struct{ name, value string }

// listVariables returns the environment that connects both providers, kubectl and the tests to the lab.
func (l *lab) listVariables() []variable {
	return []variable{
		{"KUBECONFIG", l.joinPath("kubeconfig")},
		{"KUBE_CONFIG_PATH", l.joinPath("kubeconfig")},
		{"ARGOCD_SERVER", l.argoAddr},
		{"ARGOCD_AUTH_TOKEN", l.argoToken},
		{"ARGOCD_INSECURE", "true"},
		{"LAB_DIR", l.dir},
		{"LAB_ARGOCD_ADDR", l.argoAddr},
		{"LAB_ARGOCD_TOKEN", l.argoToken},
		{"LAB_ARGOCD_PASSWORD", l.argoPassword},
		{"LAB_ARGOCD_VERSION", l.argocd.version},
		{"LAB_KUBE_URL", l.kubeURL},
		{"LAB_KUBE_TOKEN", l.adminToken},
		{"LAB_KUBE_TENANT_TOKEN", l.tenantToken},
		{"LAB_GIT_URL", l.gitURL},
	}
}

func (l *lab) joinPath(elem ...string) string {
	return filepath.Join(append([]string{l.dir}, elem...)...)
}

// writeFile creates the file name under l.dir, with its parent directories.
func (l *lab) writeFile(name, content string, mode os.FileMode) error {
	if err := os.MkdirAll(filepath.Dir(l.joinPath(name)), 0o700); err != nil {
		return err
	}
	return os.WriteFile(l.joinPath(name), []byte(content), mode)
}

// retryUntilSuccess calls attempt until it returns nil. The timeout allows for a loaded machine.
func retryUntilSuccess(ctx context.Context, description string, attempt func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Minute)
	defer cancel()
	for {
		err := attempt(ctx)
		if err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("waiting for %s: %w", description, err)
		case <-time.After(200 * time.Millisecond):
		}
	}
}
