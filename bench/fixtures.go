package main

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/sync/errgroup"

	"github.com/tiphys-tf/tiphys/internal/acctest"
	"github.com/tiphys-tf/tiphys/internal/acctest/faults"
)

// fixtures are the objects and processes that a workload needs before it is measured.
type fixtures struct {
	lab      acctest.Settings
	client   *http.Client
	items    []string
	cleanups []func() error
}

func (f *fixtures) prepare(ctx context.Context, w workload, size int) error {
	for i := 0; w.createItem != nil && i < size; i++ {
		item, err := w.createItem(f, ctx)
		if err != nil {
			return err
		}
		f.items = append(f.items, item)
	}
	if w.needsController {
		cmd := exec.CommandContext(ctx, filepath.Join(f.lab.Dir, "bin", "argocd-application-controller"))
		acctest.KillOnParentExit(cmd)
		if err := cmd.Start(); err != nil {
			return err
		}
		f.cleanups = append(f.cleanups, func() error {
			err := cmd.Process.Kill()
			_ = cmd.Wait() // only reports the signal
			return err
		})
	}
	if w.seed == (seed{}) {
		return nil
	}
	f.cleanups = append(f.cleanups, func() error {
		_, err := f.sendRequest(context.WithoutCancel(ctx), http.MethodDelete, w.seed.path+"?labelSelector=seed", "")
		return err
	})
	var group errgroup.Group
	group.SetLimit(2)
	for i := range cmp.Or(w.seedCount, size) {
		body := strings.NewReplacer("NAME", fmt.Sprint("seed-", i), "REPO", f.lab.BuildRepoURL("apps")).Replace(w.seed.template)
		group.Go(func() error {
			_, err := f.sendRequest(ctx, http.MethodPost, w.seed.path, body)
			return err
		})
	}
	return group.Wait()
}

func (f *fixtures) remove() (err error) {
	for _, cleanup := range f.cleanups {
		err = errors.Join(err, cleanup())
	}
	return err
}

// removeFinalizers completes the deletion of destroyed applications. No controller
// runs, so they would remain and slow every later run.
func (f *fixtures) removeFinalizers(ctx context.Context) error {
	responseBody, err := f.sendRequest(ctx, http.MethodGet, acctest.BuildArgoPath("applications", "")+"?labelSelector=!seed", "")
	if err != nil {
		return err
	}
	var list struct {
		Items []struct{ Metadata struct{ Name string } }
	}
	err = json.Unmarshal(responseBody, &list)
	for i := 0; i < len(list.Items) && err == nil; i++ {
		_, err = f.sendRequest(ctx, http.MethodPatch, acctest.BuildArgoPath("applications", list.Items[i].Metadata.Name), `{"metadata": {"finalizers": null}}`)
	}
	return err
}

func (f *fixtures) sendRequest(ctx context.Context, method, path, body string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, f.lab.KubeURL+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+f.lab.KubeToken)
	request.Header.Set("Content-Type", "application/yaml")
	if method == http.MethodPatch {
		request.Header.Set("Content-Type", "application/merge-patch+json")
	}
	response, err := f.client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	responseBody, err := io.ReadAll(response.Body)
	if response.StatusCode >= http.StatusMultipleChoices && (method != http.MethodPatch || response.StatusCode != http.StatusNotFound) {
		return nil, fmt.Errorf("%s %s: %s", method, path, responseBody)
	}
	return responseBody, err
}

// seed is an object that is created many times, as seed-0, seed-1 and so on.
type seed struct{ path, template string }

// newApplicationSeed includes a status, without which the peer cannot read it as a data source.
func newApplicationSeed() seed {
	return seed{acctest.BuildArgoPath("applications", ""), `
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: NAME, labels: {seed: "yes"}}
spec:
  project: default
  source: {repoURL: "REPO", path: chart, targetRevision: main}
  destination: {server: "https://kubernetes.default.svc", namespace: default}
status: {reconciledAt: "2026-01-01T00:00:00Z"}`}
}

func newDeploymentSeed() seed {
	return seed{acctest.BuildPath("apps/v1", "deployments", "default", ""), `
apiVersion: apps/v1
kind: Deployment
metadata: {name: NAME, labels: {seed: "yes"}}
spec:
  selector: {matchLabels: {app: NAME}}
  template:
    metadata: {labels: {app: NAME}}
    spec: {containers: [{name: main, image: "web:1", ports: [{containerPort: 8080}]}]}`}
}

func newCRDSeed() seed {
	return seed{acctest.BuildPath("apiextensions.k8s.io/v1", "customresourcedefinitions", "", ""), `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: kites.NAME.example.com, labels: {seed: "yes"}}
spec:
  group: NAME.example.com
  scope: Namespaced
  names: {kind: Kite, plural: kites}
  versions:
    - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {size: {type: integer}}}}}`}
}

// createClusterURL returns a new address of the lab's kube-apiserver.
func (f *fixtures) createClusterURL(ctx context.Context) (string, error) {
	relay, err := faults.NewRelay(ctx, strings.TrimPrefix(f.lab.KubeURL, "https://"), 0)
	if err != nil {
		return "", err
	}
	f.cleanups = append(f.cleanups, relay.Close)
	return "https://" + relay.Addr, nil
}

func (*fixtures) generateSSHKey(context.Context) (string, error) {
	public, _, err := ed25519.GenerateKey(nil)
	if err != nil {
		return "", err
	}
	key, err := ssh.NewPublicKey(public)
	if err != nil {
		return "", err
	}
	return base64.StdEncoding.EncodeToString(key.Marshal()), nil
}

// generateGPGKey runs gpg, because the peer fails on a key that is not in gpg's own format.
func (f *fixtures) generateGPGKey(ctx context.Context) (string, error) {
	home, err := os.MkdirTemp(f.lab.Dir, "gpg-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(home) // this also stops gpg-agent
	newGPGCommand := func(args ...string) *exec.Cmd {
		return exec.CommandContext(ctx, "gpg", append([]string{"--batch", "--homedir", home}, args...)...)
	}
	if err := newGPGCommand("--passphrase=", "--quick-generate-key", "release@example.com", "ed25519").Run(); err != nil {
		return "", fmt.Errorf("generating a GPG key: %w", err)
	}
	key, err := newGPGCommand("--armor", "--export").Output()
	return strings.TrimSpace(string(key)), err
}
