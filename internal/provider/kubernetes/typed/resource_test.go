package typed_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/tiphys-tf/tiphys/internal/acctest"
	"github.com/tiphys-tf/tiphys/internal/acctest/faults"
	"github.com/tiphys-tf/tiphys/internal/provider/kubernetes/kubernetestest"
)

func TestResource(t *testing.T) {
	t.Parallel()
	t.Run("an update keeps fields without an attribute, and system annotations", func(t *testing.T) {
		f := kubernetestest.NewFixture(t)
		r := f.NewResource("kubernetes_config_map_v1")
		r.MustApply(f.BuildBody("", `data = { a = "1", b = "2" }`))
		f.Lab.Kube.Patch(f.BuildObjectPath("configmaps"), `metadata: {finalizers: [example.com/cleanup], annotations: {node.kubernetes.io/x: kept}}`)
		r.MustApply(f.BuildBody(`annotations = { note = "new" }`, `data = { a = "3" }`))
		f.AssertLiveValue("configmaps", `{a: "3"}`, "data")
		f.AssertLiveValue("configmaps", `[example.com/cleanup]`, "metadata", "finalizers")
		f.AssertLiveValue("configmaps", `{node.kubernetes.io/x: kept, note: new}`, "metadata", "annotations")
	})

	t.Run("undeclared keys are drift unless they are ignored, and declared ones always are", func(t *testing.T) {
		f := kubernetestest.NewFixture(t)
		body := f.BuildBody(`labels = { "mesh/mine" = "a" }`, "")
		r := f.NewResource("kubernetes_service_account_v1")
		r.MustApply(body)
		f.Lab.Kube.Patch(f.BuildObjectPath("serviceaccounts"), `metadata: {labels: {mesh/id: x}, annotations: {cloud/id: z}}`)
		ignoring := r.WithDriver(f.NewDriver(t, "ignore_labels = [\"^mesh/\"]\nignore_annotations = [\"cloud\"]"))
		ignoring.RequireEmptyPlan(body)
		r.RequireNonEmptyPlan(body, "mesh/id", "cloud/id")

		f.Lab.Kube.Patch(f.BuildObjectPath("serviceaccounts"), `metadata: {labels: {mesh/mine: b}}`)
		ignoring.MustApply(body)
		f.AssertLiveValue("serviceaccounts", `{mesh/id: x, mesh/mine: a}`, "metadata", "labels")
	})

	t.Run("an existing object is rejected, then imported by ID and by identity", func(t *testing.T) {
		f := kubernetestest.NewFixture(t)
		f.CreateObject("configmaps", `data: {a: "1"}`)
		body := f.BuildBody("", `data = { a = "1" }`)
		r := f.NewResource("kubernetes_config_map")
		r.RequireError(body, f.Namespace+`/it" already exists`)
		if r.Exists() {
			t.Fatal("the object is in state")
		}
		r.MustImport(f.Namespace + "/it")
		r.RequireEmptyPlan(body)
		r.RequireEmptyPlanForValue(r.GenerateConfig())
		imported := f.NewResource("kubernetes_config_map")
		if err := imported.ImportIdentity(r.Identity); err != nil {
			t.Fatal(err)
		}
		imported.RequireEmptyPlan(body)
		if err := imported.Import("it"); err == nil || !strings.Contains(err.Error(), "NAMESPACE/NAME") {
			t.Errorf("an ID without a namespace gave %v", err)
		}
	})

	t.Run("a moved block changes the type name in both directions", func(t *testing.T) {
		f := kubernetestest.NewFixture(t)
		body := f.BuildBody("", "spec {\nport { port = 80 }\n}")
		r := f.NewResource("kubernetes_service")
		r.MustApply(body)
		for _, name := range []string{"kubernetes_service_v1", "kubernetes_service"} {
			var err error
			if r, err = r.MoveTo(name); err != nil {
				t.Fatal(err)
			}
			r.RequireEmptyPlan(body)
		}
	})

	t.Run("a terminating object of the same name is waited for, and not offered for import", func(t *testing.T) {
		f := kubernetestest.NewFixture(t)
		f.CreateObject("secrets", "")
		f.Lab.Kube.Patch(f.BuildObjectPath("secrets"), `metadata: {finalizers: [example.com/cleanup]}`)
		f.Lab.Kube.Delete(f.BuildObjectPath("secrets"))
		f.NewResource("kubernetes_secret_v1").RequireError(f.BuildBody("", `timeouts { create = "4s" }`), "is being deleted")

		driver, proxy := f.NewProxiedDriver()
		proxy.Inject(faults.Rule{Path: "watch=true", FaultCount: 1, Fault: func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			f.Lab.Kube.Patch(f.BuildObjectPath("secrets"), `metadata: {finalizers: null}`)
			next.ServeHTTP(w, r)
		}})
		driver.NewResource("kubernetes_secret_v1").MustApply(f.BuildBody("", `data = { a = "a" }`))
		f.AssertLiveValue("secrets", `{a: YQ==}`, "data")
	})

	t.Run("an object deleted by another client is created again", func(t *testing.T) {
		f := kubernetestest.NewFixture(t)
		r := f.NewResource("kubernetes_config_map_v1")
		r.MustApply(f.BuildBody("", ""))
		f.Lab.Kube.Delete(f.BuildObjectPath("configmaps"))
		r.MustApply(f.BuildBody("", ""))
		f.AssertLiveValue("configmaps", "it", "metadata", "name")
	})

	t.Run("a generated name survives a lost response, and its import does not replace", func(t *testing.T) {
		f := kubernetestest.NewFixture(t)
		proxy := f.Lab.StartProxy(f.Lab.Kube.URL)
		proxy.Inject(faults.Rule{Method: "POST", FaultCount: 1, Fault: faults.DropResponse})
		buildBody := func(naming string) string {
			return fmt.Sprintf("metadata {\nnamespace = %q\n%s\n}", f.Namespace, naming)
		}
		r := f.NewDriver(t, fmt.Sprintf("host = %q\ntoken = %q", proxy.URL, f.Lab.KubeToken)).NewResource("kubernetes_secret_v1")
		r.MustApply(buildBody(`generate_name = "x-"`))
		if created := f.Lab.Kube.Get(acctest.BuildPath("v1", "secrets", f.Namespace, "")).GetList("items"); len(created) != 1 {
			t.Errorf("%d Secrets were created", len(created))
		}
		if !r.RequireNonEmptyPlan(buildBody(`generate_name = "y-"`)).Replace {
			t.Error("a new prefix does not force a replacement")
		}
		named := buildBody(fmt.Sprintf("name = %q", r.Attr("metadata.0.name")))
		if r.RequireNonEmptyPlan(named).Replace {
			t.Error("setting the generated name forces a replacement")
		}
		r.MustApply(named)
	})

	t.Run("a change of immutable data replaces the object, and a change of labels does not", func(t *testing.T) {
		f := kubernetestest.NewFixture(t)
		for _, name := range []string{"kubernetes_config_map_v1", "kubernetes_secret_v1"} {
			r := f.NewResource(name)
			r.MustApply(f.BuildBody("", "immutable = true\ndata = { a = 1 }"))
			uid := r.Attr("metadata.0.uid")
			r.MustApply(f.BuildBody("labels = { a = 1 }", "immutable = true\ndata = { a = 1 }"))
			if r.Attr("metadata.0.uid") != uid {
				t.Errorf("a label replaced the %s", name)
			}
			r.MustApply(f.BuildBody("", "immutable = true\ndata = { a = 2 }"))
			if r.Attr("metadata.0.uid") == uid {
				t.Errorf("new data did not replace the %s", name)
			}
		}
	})

	t.Run("a namespace waits for its default service account, and for its deletion", func(t *testing.T) {
		f := kubernetestest.NewFixture(t)
		name := acctest.GenerateName("terminating")
		r := f.NewResource("kubernetes_namespace_v1")
		r.MustApply(fmt.Sprintf("metadata { name = %q }\nwait_for_default_service_account = true\ntimeouts { delete = \"4s\" }", name))
		f.Lab.Kube.Get(acctest.BuildPath("v1", "serviceaccounts", name, "default"))
		f.Lab.Kube.Patch(acctest.BuildPath("v1", "namespaces", "", name), `metadata: {finalizers: [example.com/cleanup]}`)
		if err := r.Destroy(); err == nil || !strings.Contains(err.Error(), "example.com/cleanup") || !r.Exists() {
			t.Errorf("destroying a namespace with a finalizer gave %v", err)
		}
	})

	t.Run("invalid input is rejected with the attribute name", func(t *testing.T) {
		f := kubernetestest.NewFixture(t)
		for body, expected := range map[string]string{
			"metadata {}":                                                       "requires name or generate_name",
			`metadata { name = "Not Valid" }`:                                   "must be a valid name",
			f.BuildBody(`labels = { "a b" = "c" }`, ""):                         `cannot have the key "a b"`,
			f.BuildBody(`labels = { a = "b c" }`, ""):                           "must be a valid label value",
			f.BuildBody("", `binary_data = { a = "!" }`):                        "must be base64",
			f.BuildBody("", "data = { a = 1 }\nbinary_data = { a = \"AA==\" }"): "which data has too",
		} {
			f.NewResource("kubernetes_config_map_v1").RequireError(body, expected)
		}
		f.NewDriver(t, `ignore_labels = [unknown()]`).NewResource("kubernetes_config_map_v1").RequireNonEmptyPlan(f.BuildBody("", ""))
	})
}
