package clusterinfo_test

import (
	"strings"
	"testing"

	"github.com/tiphys-tf/tiphys/internal/engine/enginetest"
	"github.com/tiphys-tf/tiphys/internal/provider/kubernetes/kubernetestest"
)

func TestAllNamespaces(t *testing.T) {
	f := kubernetestest.NewFixture(t)
	state, err := f.ReadDataSource("kubernetes_all_namespaces", "")
	if err != nil || !strings.Contains(enginetest.FormatValue(state), f.Namespace) {
		t.Errorf("got %s and error %v, expected the namespace %s", enginetest.FormatValue(state), err, f.Namespace)
	}
}

func TestServerVersion(t *testing.T) {
	f := kubernetestest.NewFixture(t)
	live, attributes := f.Lab.Kube.Get("/version"), f.MustReadDataSource("kubernetes_server_version", "")
	version := strings.TrimPrefix(live.GetString("gitVersion"), "v")
	for name, expected := range map[string]string{
		"id": version, "version": version, "git_version": live.GetString("gitVersion"), "major": "1", "go_version": live.GetString("goVersion"),
	} {
		if attributes[name] != expected {
			t.Errorf("%s is %q, expected %q", name, attributes[name], expected)
		}
	}
}
