package state_test

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tiphys-tf/tiphys/internal/acctest"
)

func TestVersion1OpensWithAnEmptyPlan(t *testing.T) {
	t.Parallel()
	lab := acctest.Connect(t)
	lab.SkipIfArgoCD2()
	namespace := acctest.GenerateName("state")
	readFile := func(name string) string {
		content, err := os.ReadFile(filepath.Join("testdata", "v1", name))
		if err != nil {
			t.Fatal(err)
		}
		return strings.ReplaceAll(string(content), "state-v1", namespace)
	}
	w := lab.NewWorkspace("").SkipIfVersionBelow("1.15", "1.11").SetEnv("ARGOCD_AUTH_TOKEN", "")
	state, before := readFile("state.json"), map[string]acctest.Object{}
	for line := range strings.Lines(readFile("objects.jsonl")) {
		path, recordedUID := restoreObject(t, lab, line)
		before[path] = lab.Kube.Get(path)
		state = strings.ReplaceAll(state, recordedUID, before[path].GetString("metadata", "uid"))
	}
	server := lab.StartServer("--insecure", "--namespace", namespace)
	w.WriteFile("terraform.tfvars", `server_addr = "`+server.Addr+`"`).WriteFile("terraform.tfstate", state)
	w.WriteFile("argocd.tf", readFile("argocd.tf")).WriteFile("kubernetes.tf", readFile("kubernetes.tf"))
	recorded := w.ListAddresses()

	w.RequireEmptyPlan()
	w.Apply()
	w.RequireEmptyPlan()
	if opened := w.ListAddresses(); len(opened) != len(recorded) {
		t.Errorf("expected the instances %q, got %q", recorded, opened)
	}
	for path, object := range before {
		// argocd-server adds its certificate to argocd-secret.
		after := lab.Kube.Get(path)
		if !strings.HasSuffix(path, "/argocd-secret") && after.GetString("metadata", "resourceVersion") != object.GetString("metadata", "resourceVersion") {
			t.Errorf("%s changed from\n%v to\n%v", path, object, after)
		}
	}
	// The configuration does not mark its secrets, so only the plan of the destroy may show them.
	if strings.Contains(w.CombinedOutput(), "recorded-secret") {
		t.Errorf("a secret was printed:\n%s", w.CombinedOutput())
	}

	w.Destroy()
	shared := lab.Kube.Get(acctest.BuildPath("v1", "configmaps", namespace, "shared"))
	acctest.AssertEqual(t, []any{shared.Get("data"), shared.Get("metadata", "labels")}, `[{other: kept}, null]`)
}

// restoreObject creates a recorded object with its field managers.
func restoreObject(t *testing.T, lab *acctest.Lab, recorded string) (path, recordedUID string) {
	t.Helper()
	var object acctest.Object
	if err := json.Unmarshal([]byte(recorded), &object); err != nil {
		t.Fatal(err)
	}
	recordedMetadata, _ := object["metadata"].(map[string]any)
	metadata := maps.Clone(recordedMetadata)
	recordedUID = object.GetString("metadata", "uid")
	delete(metadata, "uid")
	delete(metadata, "managedFields")
	object["metadata"] = metadata

	collection := acctest.BuildPath(object.GetString("apiVersion"), strings.ToLower(object.GetString("kind"))+"s", object.GetString("metadata", "namespace"), "")
	lab.Kube.Create(collection, object)
	path = collection + "/" + object.GetString("metadata", "name")
	lab.Kube.Patch(path, acctest.Object{"metadata": acctest.Object{"managedFields": recordedMetadata["managedFields"]}})
	return path, recordedUID
}
