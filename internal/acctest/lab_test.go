package acctest_test

import (
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/tiphys-tf/tiphys/internal/acctest"
)

func TestLab(t *testing.T) {
	t.Parallel()

	t.Run("deploys an application that an ApplicationSet generates in a team's namespace", func(t *testing.T) {
		t.Parallel()
		lab := acctest.Connect(t)
		ns := lab.CreateNamespace()
		lab.Kube.Create(acctest.BuildPath("argoproj.io/v1alpha1", "applicationsets", ns, ""), fmt.Sprintf(`
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: set}
spec:
  generators: [{list: {elements: [{path: chart}, {path: kustomize}]}}]
  template:
    metadata: {name: "{{path}}"}
    spec:
      project: default
      source: {repoURL: %q, path: "{{path}}"}
      destination: {server: %q, namespace: %s}
      syncPolicy: {automated: {}}`, lab.BuildRepoURL("any/name"), acctest.InClusterURL, ns))
		for _, name := range []string{"chart", "settings"} {
			acctest.WaitUntil(t, name+" is deployed", func() bool { return lab.Kube.Exists(acctest.BuildPath("v1", "configmaps", ns, name)) })
		}
	})

	t.Run("gives an account only its permissions", func(t *testing.T) {
		t.Parallel()
		lab := acctest.Connect(t)
		accountAPI := lab.Argo
		accountAPI.Token = lab.CreateAccount("projects, get, default, allow").Token
		accountAPI.Get("/api/v1/projects/default")
		if status, _ := accountAPI.SendRequest(http.MethodGet, "/api/v1/gpgkeys", nil); status != http.StatusForbidden {
			t.Errorf("listing GPG keys: expected status 403, got %d", status)
		}
	})

	t.Run("forwards a port to a dedicated server", func(t *testing.T) {
		t.Parallel()
		lab := acctest.Connect(t)
		ns := lab.CreateNamespace()
		lab.CreatePod(acctest.Pod{Namespace: ns, Name: "server", Port: 8080, Target: lab.StartServer("--insecure").Addr})

		forward := exec.CommandContext(t.Context(), "kubectl", "--kubeconfig", lab.Kubeconfig, "--cache-dir=", "-n", ns, "port-forward", "server", ":8080")
		stdout, err := forward.StdoutPipe()
		if err != nil {
			t.Fatal(err)
		}
		if err := forward.Start(); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = forward.Wait() })
		line := make([]byte, len("Forwarding from 127.0.0.1:65535"))
		if _, err := io.ReadFull(stdout, line); err != nil {
			t.Fatal(err)
		}

		tunnel := lab.Argo
		tunnel.URL = "http://" + regexp.MustCompile(`[\d.]+:\d+`).FindString(string(line))
		if got := tunnel.Get("/api/version").GetString("Version"); !strings.HasPrefix(got, "v"+lab.ArgoVersion) {
			t.Errorf("expected version %s, got %q", lab.ArgoVersion, got)
		}
	})
}
