package test_test

import (
	_ "embed"
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/tiphys-tf/tiphys/internal/acctest"
)

//go:embed testdata/smoke.tf
var smokeConfig string

// TestSmoke runs the lifecycle of the main resources. `make test-oldest` runs it with
// the oldest supported Terraform and Argo CD, so it must not skip for any version.
func TestSmoke(t *testing.T) {
	t.Parallel()
	lab := acctest.Connect(t)
	w := lab.NewWorkspace(smokeConfig)
	name := w.Name()
	w.SetVariable("repo", lab.BuildRepoURL(name))
	cliVersion, _, _ := strings.Cut(w.Run("version").Output, "\n")
	t.Logf("%s, Argo CD %s", cliVersion, lab.ArgoVersion)

	applyRevision := func(revision string) map[string]string {
		t.Helper()
		w.SetVariable("revision", revision).Apply()
		uids := checkLiveObjects(t, lab, name, revision)
		w.RequireEmptyPlan()
		return uids
	}
	createdUIDs := applyRevision("first")
	updatedUIDs := applyRevision("second")

	// Import into an empty state, then update and destroy through the imported state.
	if result := w.Run("state", append([]string{"rm"}, w.ListAddresses()...)...); result.ExitCode != 0 {
		t.Fatal(result.Output)
	}
	var imports strings.Builder
	for resourceType, id := range map[string]string{
		"kubernetes_namespace_v1":  name,
		"kubernetes_config_map_v1": name + "/typed",
		"kubernetes_secret_v1":     name + "/typed",
		"kubernetes_manifest":      "apiVersion=apps/v1,kind=Deployment,namespace=" + name + ",name=web",
		"argocd_repository":        lab.BuildRepoURL(name),
		"argocd_project":           name,
		"argocd_application":       name + ":argocd",
		"argocd_application_set":   name,
	} {
		fmt.Fprintf(&imports, "import {\n  to = %s.smoke\n  id = %q\n}\n", resourceType, id)
	}
	w.WriteFile("imports.tf", imports.String())
	applyRevision("second")
	w.WriteFile("imports.tf", "")
	importedUIDs := applyRevision("third")
	if !maps.Equal(createdUIDs, updatedUIDs) || !maps.Equal(createdUIDs, importedUIDs) {
		t.Errorf("an object was replaced: UIDs after create %v, update %v, import %v", createdUIDs, updatedUIDs, importedUIDs)
	}

	w.Destroy()
	for _, path := range slices.Sorted(maps.Keys(createdUIDs)) {
		// The garbage collector deletes the generated application after its ApplicationSet.
		if strings.HasSuffix(path, "-generated") {
			acctest.WaitUntil(t, path+" is deleted", func() bool { return !lab.Kube.Exists(path) })
		} else if lab.Kube.Exists(path) {
			t.Errorf("%s exists after destroy", path)
		}
	}
	if strings.Contains(w.CombinedOutput(), "secret-") {
		t.Errorf("the Secret's value was printed:\n%s", w.CombinedOutput())
	}
}

// checkLiveObjects checks that each object of smokeConfig, and each that Argo CD
// derives from them, contains revision. It returns the UID of each API path.
func checkLiveObjects(t *testing.T, lab *acctest.Lab, name, revision string) map[string]string {
	t.Helper()
	generated := acctest.BuildArgoPath("applications", name+"-generated")
	acctest.WaitUntil(t, generated+" has the label revision="+revision, func() bool {
		return lab.Kube.Find(generated).GetString("metadata", "labels", "revision") == revision
	})
	uids := map[string]string{}
	checkField := func(path, expected string, field ...any) {
		t.Helper()
		object := lab.Kube.Get(path)
		if got := object.GetString(field...); got != expected {
			t.Errorf("%s: expected %q at %v, got %q", path, expected, field, got)
		}
		uids[path] = object.GetString("metadata", "uid")
	}
	checkField(acctest.BuildPath("v1", "namespaces", "", name), revision, "metadata", "labels", "revision")
	checkField(acctest.BuildPath("v1", "configmaps", name, "typed"), revision, "data", "revision")
	checkField(acctest.BuildPath("v1", "secrets", name, "typed"), encodeBase64("secret-"+revision), "data", "password")
	checkField(acctest.BuildPath("apps/v1", "deployments", name, "web"), "web:"+revision, "spec", "template", "spec", "containers", 0, "image")
	checkField(findRepositorySecret(t, lab, lab.BuildRepoURL(name)), encodeBase64(revision), "data", "name")
	checkField(acctest.BuildArgoPath("appprojects", name), revision, "spec", "description")
	checkField(acctest.BuildArgoPath("applications", name), revision, "spec", "source", "helm", "parameters", 0, "value")
	checkField(acctest.BuildPath("v1", "configmaps", name, "deployed"), revision, "data", "greeting")
	checkField(acctest.BuildArgoPath("applicationsets", name), revision, "spec", "generators", 0, "list", "elements", 0, "revision")
	checkField(generated, "empty", "spec", "source", "path")
	return uids
}

// findRepositorySecret returns the API path of the Secret in which Argo CD stores the repository at url.
func findRepositorySecret(t *testing.T, lab *acctest.Lab, url string) string {
	t.Helper()
	collection := acctest.BuildPath("v1", "secrets", "argocd", "")
	secrets := lab.Kube.Get(collection + "?labelSelector=argocd.argoproj.io/secret-type=repository")
	for index := range secrets.GetList("items") {
		if secrets.GetString("items", index, "data", "url") == encodeBase64(url) {
			return collection + "/" + secrets.GetString("items", index, "metadata", "name")
		}
	}
	t.Fatalf("no repository Secret has the url %q", url)
	return ""
}

func encodeBase64(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
