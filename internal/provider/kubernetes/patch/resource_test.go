package patch_test

import (
	"fmt"
	"net/http"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/tiphys-tf/tiphys/internal/acctest"
	"github.com/tiphys-tf/tiphys/internal/acctest/faults"
	"github.com/tiphys-tf/tiphys/internal/engine/enginetest"
	"github.com/tiphys-tf/tiphys/internal/kube"
	"github.com/tiphys-tf/tiphys/internal/provider/kubernetes/kubernetestest"
)

func buildConfigMapTarget(f *kubernetestest.Fixture, arguments string) string {
	return f.BuildBody("", "api_version = \"v1\"\nkind = \"ConfigMap\"\n"+arguments)
}

func TestKeyResources(t *testing.T) {
	t.Parallel()
	t.Run("several resources share one map under one field manager", func(t *testing.T) {
		f := kubernetestest.NewFixture(t)
		f.CreateObject("configmaps", `data: {external: x}`)
		buildBody := func(i int) string { return buildConfigMapTarget(f, fmt.Sprintf(`labels = { k%d = "v" }`, i)) }
		var writers errgroup.Group
		resources := make([]*enginetest.Resource, 4)
		for i := range resources {
			resources[i] = f.NewDriver(t, "").NewResource("kubernetes_labels")
			writers.Go(func() error { return resources[i].Apply(buildBody(i)) })
		}
		if err := writers.Wait(); err != nil {
			t.Fatal(err)
		}
		resources[0].MustDestroy()
		resources[1].RequireEmptyPlan(buildBody(1))
		f.AssertLiveValue("configmaps", `{k1: v, k2: v, k3: v}`, "metadata", "labels")
	})

	t.Run("a manifest under the same field manager does not remove the keys", func(t *testing.T) {
		f := kubernetestest.NewFixture(t)
		buildManifest := func(value string) string {
			return fmt.Sprintf(`manifest = { apiVersion = "v1", kind = "ConfigMap", metadata = { name = "it", namespace = %q }, data = { own = %q } }`, f.Namespace, value)
		}
		owner := f.NewResource("kubernetes_manifest")
		owner.MustApply(buildManifest("a"))
		f.NewResource("kubernetes_config_map_v1_data").MustApply(f.BuildBody("", `data = { extra = "x" }`))
		owner.MustApply(buildManifest("b"))
		f.AssertLiveValue("configmaps", `{own: b, extra: x}`, "data")
	})

	t.Run("another manager's key changes only by force, and is never removed while that manager owns it", func(t *testing.T) {
		f := kubernetestest.NewFixture(t)
		f.CreateObject("secrets", `stringData: {shared: a, taken: a}`)
		r := f.NewResource("kubernetes_secret_v1_data")
		r.RequireError(f.BuildBody("", `data = { taken = "b" }`), `"taken" is set by other-client; set force = true`)
		r.MustApply(f.BuildBody("", "force = true\ndata = { shared = \"a\", taken = \"b\" }"))
		f.AssertLiveValue("secrets", `{shared: YQ==, taken: Yg==}`, "data")
		r.MustDestroy()
		f.AssertLiveValue("secrets", `{shared: YQ==}`, "data")
	})

	t.Run("a key moves between field managers in separate runs", func(t *testing.T) {
		f := kubernetestest.NewFixture(t)
		f.CreateObject("configmaps", `data: {external: x}`)
		source, target := f.NewResource("kubernetes_config_map_v1_data"), f.NewResource("kubernetes_config_map_v1_data")
		source.MustApply(f.BuildBody("", `data = { a = 1 }`))
		target.MustApply(f.BuildBody("", "field_manager = \"new\"\ndata = { a = 1 }"))
		source.MustDestroy()
		f.AssertLiveValue("configmaps", `{external: x, a: "1"}`, "data")
		target.MustApply(f.BuildBody("", "field_manager = \"new\"\ndata = { a = 2 }"))
		target.MustDestroy()
		f.AssertLiveValue("configmaps", `{external: x}`, "data")
	})

	t.Run("a create with a lost response is in state", func(t *testing.T) {
		f := kubernetestest.NewFixture(t)
		f.CreateObject("configmaps", `data: {external: x}`)
		driver, proxy := f.NewProxiedDriver()
		proxy.Inject(faults.Rule{Method: http.MethodPatch, Fault: faults.AfterCommit(faults.RespondWithHTML(http.StatusForbidden))})
		r := driver.NewResource("kubernetes_config_map_v1_data")
		r.RequireError(f.BuildBody("", `data = { a = 1 }`), "403")
		f.AssertLiveValue("configmaps", `{external: x, a: "1"}`, "data")
		r.WithDriver(f.Driver).MustDestroy()
		f.AssertLiveValue("configmaps", `{external: x}`, "data")
	})

	t.Run("keys remain managed after a change of the field manager", func(t *testing.T) {
		f := kubernetestest.NewFixture(t)
		f.CreateObject("configmaps", `data: {external: x}`)
		r := f.NewResource("kubernetes_config_map_v1_data")
		r.MustApply(f.BuildBody("", `data = { a = 1, b = 1 }`))
		r.MustApply(f.BuildBody("", "field_manager = \"new\"\ndata = { a = 1, b = 1 }"))
		r.MustApply(f.BuildBody("", "field_manager = \"new\"\ndata = { a = 2 }"))
		f.AssertLiveValue("configmaps", `{external: x, a: "2"}`, "data")
	})

	t.Run("private state in format version 1 keeps the previous field managers", func(t *testing.T) {
		f := kubernetestest.NewFixture(t)
		f.CreateObject("configmaps", "")
		r := f.NewResource("kubernetes_config_map_v1_data")
		r.MustApply(f.BuildBody("", `data = { a = 1 }`))
		stored := `{"id": "%[1]s/it", "metadata": [{"name": "it", "namespace": %[1]q}], "field_manager": "new", "data": {"a": "1"}}`
		if err := r.LoadState(0, fmt.Appendf(nil, stored, f.Namespace)); err != nil {
			t.Fatal(err)
		}
		r.Private = kubernetestest.EncodeLegacyPrivate("Terraform\nnew")
		r.MustApply(f.BuildBody("", "field_manager = \"new\"\ndata = { a = 2 }"))
		f.AssertLiveValue("configmaps", `{a: "2"}`, "data")
	})

	t.Run("keys that hashicorp/kubernetes applied are changed and removed one by one", func(t *testing.T) {
		f := kubernetestest.NewFixture(t)
		f.CreateObject("configmaps", `data: {external: x}`)
		client, err := kube.New(kube.Config{ConfigPaths: []string{f.Lab.Kubeconfig}})
		if err != nil {
			t.Fatal(err)
		}
		applied := kube.Object{"metadata": kube.Object{"name": "it", "namespace": f.Namespace}, "data": kube.Object{"a": "1", "b": "1", "sibling": "1"}}
		resource := kube.NewCoreResource("ConfigMap", "configmaps")
		if _, err := client.Apply(t.Context(), resource, applied, kube.WriteOptions{FieldManager: "Terraform"}); err != nil {
			t.Fatal(err)
		}
		r := f.NewResource("kubernetes_config_map_v1_data")
		stored := `{"id": "%[1]s/it", "metadata": [{"name": "it", "namespace": %[1]q}], "field_manager": "Terraform", "data": {"a": "1", "b": "1"}}`
		if err := r.LoadState(0, fmt.Appendf(nil, stored, f.Namespace)); err != nil {
			t.Fatal(err)
		}
		r.MustApply(f.BuildBody("", `data = { a = 2 }`))
		f.AssertLiveValue("configmaps", `{external: x, a: "2", sibling: "1"}`, "data")
	})

	t.Run("a key removed by another client is restored, and a missing object is never created", func(t *testing.T) {
		f := kubernetestest.NewFixture(t)
		body := buildConfigMapTarget(f, `annotations = { a = "x" }`)
		r := f.NewResource("kubernetes_annotations")
		r.RequireError(body, "does not exist")
		f.CreateObject("configmaps", "")
		r.MustApply(body)
		f.Lab.Kube.Patch(f.BuildObjectPath("configmaps"), `metadata: {annotations: null}`)
		r.MustApply(body)
		f.AssertLiveValue("configmaps", `{a: x}`, "metadata", "annotations")
		r.RequireError(buildConfigMapTarget(f, `template_annotations = { a = "x" }`), "has no spec.template")
		f.Lab.Kube.Delete(f.BuildObjectPath("configmaps"))
		r.MustDestroy()
	})

	t.Run("template annotations are set in a CronJob's pod template", func(t *testing.T) {
		f := kubernetestest.NewFixture(t)
		f.Lab.Kube.Create(acctest.BuildPath("batch/v1", "cronjobs", f.Namespace, ""), `{metadata: {name: it}, spec: {schedule: "@daily",
			jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}}}}`)
		f.NewResource("kubernetes_annotations").MustApply(f.BuildBody("", "api_version = \"batch/v1\"\nkind = \"CronJob\"\ntemplate_annotations = { a = \"x\" }"))
		job := f.Lab.Kube.Get(acctest.BuildPath("batch/v1", "cronjobs", f.Namespace, "it"))
		acctest.AssertEqual(t, job.Get("spec", "jobTemplate", "spec", "template", "metadata", "annotations"), `{a: x}`)
	})
}
