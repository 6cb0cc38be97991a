package kubernetes_test

import (
	"os"
	"strings"
	"testing"

	"github.com/tiphys-tf/tiphys/internal/acctest"
)

// readPeerKindsFile returns a file of testdata/peer-kinds, with its objects renamed for one test.
func readPeerKindsFile(t *testing.T, file, name string) string {
	t.Helper()
	content, err := os.ReadFile("testdata/peer-kinds/" + file)
	if err != nil {
		t.Fatal(err)
	}
	return strings.NewReplacer("peer-kinds", name, "registry.terraform.io/hashicorp/", "terraform.local/tiphys/").Replace(string(content))
}

func TestTypedKindsThroughTheCLI(t *testing.T) {
	t.Parallel()
	t.Run("the state of hashicorp/kubernetes opens with an empty plan", func(t *testing.T) {
		t.Parallel()
		name := acctest.GenerateName("kinds")
		w := acctest.Connect(t).NewWorkspace(readPeerKindsFile(t, "main.tf", name)).SkipIfVersionBelow("1.11", "1.11")
		w.Apply()
		w.RequireEmptyPlan()
		w.WriteFile("terraform.tfstate", readPeerKindsFile(t, "state.json", name))
		w.RequireEmptyPlan()
		w.Destroy()
		if strings.Contains(w.CombinedOutput(), "not a real secret") {
			t.Error("a Secret's value was printed")
		}
	})

	t.Run("a moved block changes the type name", func(t *testing.T) {
		t.Parallel()
		const config = `resource "kubernetes_config_map" "it" {
			metadata { name = var.name }
		}`
		w := acctest.Connect(t).NewWorkspace(config).SkipIfVersionBelow("1.8", "1.10")
		w.Apply()
		w.WriteConfig(strings.Replace(config, "config_map", "config_map_v1", 1) + `
		moved {
			from = kubernetes_config_map.it
			to   = kubernetes_config_map_v1.it
		}`)
		if output := w.Apply(); !strings.Contains(output, "0 added, 0 changed, 0 destroyed") {
			t.Errorf("the move was not empty:\n%s", output)
		}
	})

	t.Run("the ephemeral example copies a Secret without storing it in state", func(t *testing.T) {
		t.Parallel()
		lab := acctest.Connect(t)
		namespace := lab.CreateNamespace()
		lab.Kube.Create(acctest.BuildPath("v1", "secrets", namespace, ""), `{metadata: {name: registry}, stringData: {key: canary}}`)
		example := acctest.ReadExample(t, "kubernetes/ephemeral-resources/kubernetes_secret_v1/ephemeral-resource.tf")
		w := lab.NewWorkspace(strings.ReplaceAll(example, `"default"`, `"`+namespace+`"`)).SkipIfVersionBelow("1.11", "1.11")
		w.Apply()
		w.RequireEmptyPlan()
		acctest.AssertEqual(t, lab.Kube.Get(acctest.BuildPath("v1", "secrets", namespace, "registry-copy")).Get("data"), `{key: Y2FuYXJ5}`)
		if text := w.ReadStateFile() + w.CombinedOutput(); strings.Contains(text, "canary") || strings.Contains(text, "Y2FuYXJ5") {
			t.Error("the value is in the state or the output")
		}
	})
}
