package manifest_test

import (
	"fmt"
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tiphys-tf/tiphys/internal/acctest"
	"github.com/tiphys-tf/tiphys/internal/engine/enginetest"
	"github.com/tiphys-tf/tiphys/internal/provider/kubernetes/kubernetestest"
)

func TestMain(m *testing.M) {
	enginetest.SetDefaultSeed(12)
	os.Exit(m.Run())
}

// fixture adds builders of manifests to the provider's fixture.
type fixture struct{ *kubernetestest.Fixture }

func newFixture(t *testing.T) *fixture {
	t.Helper()
	return &fixture{kubernetestest.NewFixture(t)}
}

const forceConflicts = "field_manager { force_conflicts = true }\n"

// buildManifest returns the body of a kubernetes_manifest for the object "it". attributes are added to the manifest.
func (f *fixture) buildManifest(apiVersion, kind, attributes string) string {
	return f.buildLabeledManifest(apiVersion, kind, "null", attributes)
}

func (f *fixture) buildLabeledManifest(apiVersion, kind, labels, attributes string) string {
	return fmt.Sprintf("manifest = {\napiVersion = %q\nkind = %q\nmetadata = { name = \"it\", namespace = %q, labels = %s }\n%s\n}\n",
		apiVersion, kind, f.Namespace, labels, attributes)
}

// buildDeployment is buildManifest for a Deployment, with attributes added to its spec and to its container.
func (f *fixture) buildDeployment(spec, container string) string {
	return f.buildManifest("apps/v1", "Deployment", fmt.Sprintf(`spec = {
		selector = { matchLabels = { app = "it" } }
		template = { metadata = { labels = { app = "it" } }, spec = { containers = [{ name = "web", %s }] } }
		%s
	}`, container, spec))
}

func (f *fixture) getDeploymentPath() string {
	return acctest.BuildPath("apps/v1", "deployments", f.Namespace, "it")
}

// defineCRD creates or updates the CRD of the kind Thing, given the schema of its spec in YAML or JSON.
func (f *fixture) defineCRD(group, spec string) (apiVersion string) {
	definition := fmt.Sprintf(`{metadata: {name: things.%s}, spec: {group: %[1]s, scope: Namespaced, names: {kind: Thing, plural: things}, versions: [
		{name: v1, served: true, storage: true, subresources: {status: {}}, schema: {openAPIV3Schema: {type: object, properties: {
			status: {type: object, x-kubernetes-preserve-unknown-fields: true}, spec: %s}}}}]}}`, group, spec)
	if f.Lab.Kube.Exists(getCRDPath(group)) {
		f.Lab.Kube.Patch(getCRDPath(group), definition)
	} else {
		f.Lab.Kube.Create(acctest.BuildPath("apiextensions.k8s.io/v1", "customresourcedefinitions", "", ""), definition)
	}
	return group + "/v1"
}

const freeFormSchema = "{type: object, x-kubernetes-preserve-unknown-fields: true}"

func (f *fixture) getGroup() string { return f.Namespace + ".example.com" }

func (f *fixture) getCustomObjectPath() string {
	return acctest.BuildPath(f.getGroup()+"/v1", "things", f.Namespace, "it")
}

func getCRDPath(group string) string {
	return acctest.BuildPath("apiextensions.k8s.io/v1", "customresourcedefinitions", "", "things."+group)
}

// applyAndRequireEmptyPlan also requires that a refresh does not change the attribute object.
func applyAndRequireEmptyPlan(t enginetest.T, r *enginetest.Resource, body string) {
	t.Helper()
	if err := r.Apply(body); err != nil {
		t.Fatalf("apply: %v", err)
	}
	requireCurrentObject(t, r)
	r.RequireEmptyPlan(body)
}

func requireCurrentObject(t enginetest.T, r *enginetest.Resource) {
	t.Helper()
	applied := enginetest.Flatten(r.State.GetAttr("object"))
	if err := r.Refresh(); err != nil {
		t.Fatalf("refresh: %v", err)
	}
	if diff := cmp.Diff(applied, enginetest.Flatten(r.State.GetAttr("object"))); diff != "" {
		t.Fatalf("the apply's object is not the live one (-applied +live):\n%s", diff)
	}
}

// assertValues checks scalars by their dotted paths. An expected "" matches null.
func assertValues(t *testing.T, actual, expected map[string]string) {
	t.Helper()
	for path, value := range expected {
		if actual[path] != value {
			t.Errorf("%s is %q, expected %q", path, actual[path], value)
		}
	}
}
