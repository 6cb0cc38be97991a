package typed_test

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/zclconf/go-cty/cty"

	"github.com/tiphys-tf/tiphys/internal/acctest"
	"github.com/tiphys-tf/tiphys/internal/acctest/faults"
	"github.com/tiphys-tf/tiphys/internal/engine/enginetest"
	"github.com/tiphys-tf/tiphys/internal/provider/kubernetes/kubernetestest"
)

func TestSavedPlanKeepsAnObjectWithAnotherUID(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"kubernetes_config_map_v1", "kubernetes_config_map_v1_data"} {
		for _, operation := range []string{"update", "destroy"} {
			t.Run(name+" "+operation, func(t *testing.T) {
				f := kubernetestest.NewFixture(t)
				if strings.HasSuffix(name, "_data") {
					f.CreateObject("configmaps", "")
				}
				r := f.NewResource(name)
				r.MustApply(f.BuildBody("", `data = { a = "a" }`))
				var successor acctest.Object
				replace := func() {
					f.Lab.Kube.Delete(f.BuildObjectPath("configmaps"))
					successor = f.Lab.Kube.Create(acctest.BuildPath("v1", "configmaps", f.Namespace, "")+"?fieldManager=Terraform", "{metadata: {name: it}, data: {a: a}}")
				}
				if operation == "update" {
					kubernetestest.RequireErrorContains(t, f.ApplyAfterEdit(r, f.BuildBody("", `data = { a = "b" }`), replace), "created again by another client")
				} else if err := f.ApplyAfterEdit(r, "", replace); err != nil || r.Exists() {
					t.Errorf("the destroy gave %v", err)
				}
				f.RequireResourceVersion(f.BuildObjectPath("configmaps"), successor)
			})
		}
	}
}

func TestCreateAndDelete(t *testing.T) {
	t.Parallel()
	createUnconfirmed := func(f *kubernetestest.Fixture, body string, fault faults.Fault) *enginetest.Resource {
		driver, proxy := f.NewProxiedDriver()
		proxy.Inject(faults.Rule{Method: http.MethodPost, Fault: fault})
		proxy.Inject(faults.Rule{Method: http.MethodGet, Fault: faults.RespondWithHTML(http.StatusForbidden)})
		r := driver.NewResource("kubernetes_secret_v1")
		r.RequireError(body, "may have been created")
		if !r.Exists() {
			f.T.Fatal("the Secret is not in state")
		}
		return r.WithDriver(f.Driver)
	}

	t.Run("an unconfirmed create with a generated name leaves no orphan", func(t *testing.T) {
		f := kubernetestest.NewFixture(t)
		r := createUnconfirmed(f, fmt.Sprintf("metadata {\nnamespace = %q\ngenerate_name = \"x-\"\n}", f.Namespace), faults.DropResponse)
		path := acctest.BuildPath("v1", "secrets", f.Namespace, r.Attr("metadata.0.name"))
		f.Lab.Kube.Get(path)
		r.MustDestroy()
		if f.Lab.Kube.Exists(path) {
			t.Error("the Secret still exists")
		}
	})

	t.Run("an unconfirmed create does not adopt another client's object", func(t *testing.T) {
		f := kubernetestest.NewFixture(t)
		r := createUnconfirmed(f, f.BuildBody("", ""), faults.DropRequest)
		f.CreateObject("secrets", "stringData: {a: a}")
		r.RequireError(f.BuildBody("", ""), "already exists")
		if r.Exists() {
			t.Error("the Secret is in state")
		}
		f.AssertLiveValue("secrets", "{a: YQ==}", "data")
	})

	t.Run("a Secret with a pending finalizer stays in state", func(t *testing.T) {
		f := kubernetestest.NewFixture(t)
		r := f.NewResource("kubernetes_secret_v1")
		r.MustApply(f.BuildBody("", `timeouts { delete = "4s" }`))
		f.Lab.Kube.Patch(f.BuildObjectPath("secrets"), "metadata: {finalizers: [example.com/cleanup]}")
		kubernetestest.RequireErrorContains(t, r.Destroy(), "example.com/cleanup")
		if !r.Exists() {
			t.Error("the Secret is not in state")
		}
	})
}

func TestMetadata(t *testing.T) {
	t.Parallel()
	t.Run("a pattern also hides an undeclared key that is already in state", func(t *testing.T) {
		f := kubernetestest.NewFixture(t)
		r := f.NewResource("kubernetes_config_map_v1")
		r.MustApply(f.BuildBody(`labels = { "mesh/old" = "a" }`, ""))
		f.Lab.Kube.Patch(f.BuildObjectPath("configmaps"), "metadata: {labels: {mesh/id: x}, annotations: {mesh/id: z}}")
		r.RequireNonEmptyPlan(f.BuildBody(`labels = { "mesh/old" = "a" }`, ""), "mesh/id")
		r.WithDriver(f.NewDriver(t, "ignore_labels = [\"^mesh/\"]\nignore_annotations = [\"^mesh/\"]")).MustApply(f.BuildBody("", ""))
		f.AssertLiveValue("configmaps", "{mesh/id: x}", "metadata", "labels")
		f.AssertLiveValue("configmaps", "{mesh/id: z}", "metadata", "annotations")
	})

	t.Run("omitted maps are empty, also in a state that has null", func(t *testing.T) {
		f := kubernetestest.NewFixture(t)
		requireEmptyMaps := func(state cty.Value) {
			t.Helper()
			metadata := state.GetAttr("metadata").Index(cty.Zero)
			for _, value := range []cty.Value{metadata.GetAttr("labels"), metadata.GetAttr("annotations"), state.GetAttr("data")} {
				if !value.RawEquals(cty.MapValEmpty(cty.String)) {
					t.Errorf("got %#v, expected an empty map", value)
				}
			}
		}
		r := f.NewResource("kubernetes_config_map_v1")
		r.MustApply(f.BuildBody("", ""))
		requireEmptyMaps(r.State)
		if err := r.LoadState(0, bytes.ReplaceAll(r.EncodeState(), []byte("{}"), []byte("null"))); err != nil {
			t.Fatal(err)
		}
		requireEmptyMaps(r.State)
	})

	t.Run("annotations that copy a Secret are omitted from state and data sources, and are not removed", func(t *testing.T) {
		f := kubernetestest.NewFixture(t)
		var compressed bytes.Buffer
		writer := gzip.NewWriter(&compressed)
		if _, err := writer.Write([]byte(`{"data":{"a":"b2xk"}}`)); errors.Join(err, writer.Close()) != nil {
			t.Fatal("cannot compress the copy")
		}
		annotations := acctest.Object{
			"kapp.k14s.io/original":           `{"apiVersion":"v1","data":{"a":"b2xk"}}`,
			"objectset.rio.cattle.io/applied": base64.RawStdEncoding.EncodeToString(compressed.Bytes()),
			"example.com/yaml":                "kind: Secret\nstringData:\n  a: old\n",
			"example.com/quoted":              "rotated to current-value",
			"example.com/token":               "eyJhbGciOiJub25lIn0.eyJzdWIiOiJyb2JvdCJ9.c2ln",
			"example.com/team":                "blue",
		}
		f.CreateObject("secrets", "stringData: {a: current-value}")
		f.Lab.Kube.Patch(f.BuildObjectPath("secrets"), acctest.Object{"metadata": acctest.Object{"annotations": annotations}})
		r := f.NewResource("kubernetes_secret_v1")
		r.MustImport(f.Namespace + "/it")
		for _, attributes := range []map[string]string{enginetest.Flatten(r.State), f.MustReadDataSource("kubernetes_secret_v1", f.BuildBody("", ""))} {
			for key := range annotations {
				if isShown := attributes["metadata.0.annotations."+key] != ""; isShown != (key == "example.com/team") {
					t.Errorf("annotation %s: shown is %t", key, isShown)
				}
			}
		}
		r.MustApply(f.BuildBody("", ""))
		for key := range annotations {
			if isLive := f.Lab.Kube.Get(f.BuildObjectPath("secrets")).Get("metadata", "annotations", key) != nil; isLive == (key == "example.com/team") {
				t.Errorf("annotation %s: live is %t", key, isLive)
			}
		}
	})
}
