package kinds_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tiphys-tf/tiphys/internal/acctest"
	"github.com/tiphys-tf/tiphys/internal/engine/enginetest"
	"github.com/tiphys-tf/tiphys/internal/provider/kubernetes/kubernetestest"
)

func TestSecret(t *testing.T) {
	t.Parallel()
	t.Run("a key moves between data and binary_data", func(t *testing.T) {
		f := kubernetestest.NewFixture(t)
		r := f.NewResource("kubernetes_secret_v1")
		r.MustApply(f.BuildBody("", `data = { a = "a", b = "b" }`))
		r.MustApply(f.BuildBody("", `binary_data = { a = "/w\n==" }`))
		f.AssertLiveValue("secrets", `{a: /w==, b: Yg==}`, "data")
		r.MustApply(f.BuildBody("", `data = { a = "a" }`))
		f.AssertLiveValue("secrets", `{a: YQ==}`, "data")
		r.MustApply(f.BuildBody("", `data = {}`))
		f.AssertLiveValue("secrets", "null", "data")
	})

	t.Run("an import puts bytes that are not text in binary_data", func(t *testing.T) {
		f := kubernetestest.NewFixture(t)
		f.CreateObject("secrets", `data: {text: YQ==, bytes: /w==}`)
		r := f.NewResource("kubernetes_secret_v1")
		r.MustImport(f.Namespace + "/it")
		r.RequireEmptyPlan(f.BuildBody("", "data = { text = \"a\" }\nbinary_data = { bytes = \"/w==\" }"))
	})

	t.Run("imported bytes stay until the configuration sets values", func(t *testing.T) {
		f := kubernetestest.NewFixture(t)
		f.CreateObject("secrets", `data: {text: YQ==, bytes: /w==}`)
		r := f.NewResource("kubernetes_secret_v1")
		r.MustImport(f.Namespace + "/it")
		r.RequireEmptyPlan(f.BuildBody("", ""))
		r.MustApply(f.BuildBody("labels = { a = 1 }", ""))
		f.AssertLiveValue("secrets", `{text: YQ==, bytes: /w==}`, "data")
		r.MustApply(f.BuildBody("", `data = { text = "a" }`))
		f.AssertLiveValue("secrets", `{text: YQ==}`, "data")
	})

	t.Run("an import with a revision reads no value into state", func(t *testing.T) {
		f := kubernetestest.NewFixture(t)
		f.CreateObject("secrets", `stringData: {a: canary, external: x}, data: {bytes: /w==}`)
		r := f.NewResource("kubernetes_secret_v1")
		kubernetestest.RequireErrorContains(t, r.Import(f.Namespace+"/it,revision=1"), "must be data_wo_revision=N")
		r.MustImport(f.Namespace + "/it,data_wo_revision=1")
		if stored := string(r.EncodeState()); strings.Contains(stored, "canary") || strings.Contains(stored, "/w==") {
			t.Errorf("state has a value: %s", stored)
		}
		r.MustApply(f.BuildBody("", "data_wo = { a = \"1\" }\ndata_wo_revision = 1"))
		r.MustApply(f.BuildBody("", "data_wo = { a = \"2\" }\ndata_wo_revision = 2"))
		f.AssertLiveValue("secrets", `{a: Mg==, external: eA==, bytes: /w==}`, "data")
	})

	for _, isImmutable := range []bool{false, true} {
		t.Run(fmt.Sprintf("data_wo without a revision is kept in sync, with immutable = %t", isImmutable), func(t *testing.T) {
			f := kubernetestest.NewFixture(t)
			r := f.NewResource("kubernetes_secret_v1")
			for _, step := range []struct{ values, expected string }{
				{`data = { a = "0" }`, "{a: MA==}"},
				{`data_wo = { a = "1" }`, "{a: MQ==}"},
				{`data_wo = { a = "1", b = "1" }`, "{a: MQ==, b: MQ==}"},
				{`data_wo = { a = null, b = "1" }`, "{a: MQ==, b: MQ==}"},
				{`data_wo = { b = "1" }`, "{b: MQ==}"},
				{`data_wo = { b = "2" }`, "{b: Mg==}"},
				{`data = { c = "3" }`, "{c: Mw==}"},
				{`binary_data_wo = { c = "NA==" }`, "{c: NA==}"},
			} {
				r.MustApply(f.BuildBody("", fmt.Sprintf("immutable = %t\n%s", isImmutable, step.values)))
				f.AssertLiveValue("secrets", step.expected, "data")
				if strings.Contains(step.values, "_wo") && r.Attr("data.a")+r.Attr("data.b")+r.Attr("data.c") != "" {
					t.Errorf("state has a value: %s", r.EncodeState())
				}
			}
		})
	}

	t.Run("an added or missing write-only key is planned while the revision is unchanged", func(t *testing.T) {
		f := kubernetestest.NewFixture(t)
		body := func(values string) string { return f.BuildBody("", "data_wo_revision = 1\ndata_wo = "+values) }
		r := f.NewResource("kubernetes_secret_v1")
		r.MustApply(body(`{ a = "1" }`))
		r.MustApply(body(`{ a = "2", b = "2" }`))
		f.AssertLiveValue("secrets", `{a: MQ==, b: Mg==}`, "data")
		f.Lab.Kube.Patch(f.BuildObjectPath("secrets"), `data: {a: null}`)
		r.MustApply(body(`{ a = "3", b = "3" }`))
		f.AssertLiveValue("secrets", `{a: Mw==, b: Mg==}`, "data")
	})

	t.Run("a new revision deletes the keys that hashicorp/kubernetes or an earlier release sent, and no others", func(t *testing.T) {
		for manager, private := range map[string]string{"HashiCorp": "", "Tiphys": "a old"} {
			t.Run(manager, func(t *testing.T) {
				f := kubernetestest.NewFixture(t)
				f.Lab.Kube.Create(acctest.BuildPath("v1", "secrets", f.Namespace, "")+"?fieldManager="+manager, `{metadata: {name: it}, stringData: {a: "1", old: "1"}}`)
				f.Lab.Kube.Patch(f.BuildObjectPath("secrets"), `data: {external: eA==}`)
				r := f.NewResource("kubernetes_secret_v1")
				stored := `{"id": "%[1]s/it", "metadata": [{"name": "it", "namespace": %[1]q}], "data_wo_revision": 1}`
				if err := r.LoadState(0, fmt.Appendf(nil, stored, f.Namespace)); err != nil {
					t.Fatal(err)
				}
				r.Private = kubernetestest.EncodeLegacyPrivate(private)
				r.RequireEmptyPlan(f.BuildBody("", "data_wo = { a = \"2\" }\ndata_wo_revision = 1"))
				r.MustApply(f.BuildBody("", "data_wo = { a = \"2\" }\ndata_wo_revision = 2"))
				f.AssertLiveValue("secrets", `{a: Mg==, external: eA==}`, "data")
			})
		}
	})

	t.Run("each write-only map is sent by its own revision, and never stored", func(t *testing.T) {
		f := kubernetestest.NewFixture(t)
		r := f.NewResource("kubernetes_secret_v1")
		applyRevisions := func(label, text string, textRevision int, bytes string, bytesRevision int) {
			t.Helper()
			r.MustApply(f.BuildBody("labels = { a = "+label+" }", fmt.Sprintf(
				"data_wo = %s\ndata_wo_revision = %d\nbinary_data_wo = %s\nbinary_data_wo_revision = %d", text, textRevision, bytes, bytesRevision)))
			if r.Attr("data.a")+r.Attr("data.b")+r.Attr("data.c") != "" {
				t.Fatalf("state contains a value: %s", r.EncodeState())
			}
		}
		r.MustApply(f.BuildBody("", `data = { a = "0", old = "0" }`))
		applyRevisions("1", `{ a = "1" }`, 1, `{ b = "MQ==" }`, 1)
		f.Lab.Kube.Patch(f.BuildObjectPath("secrets"), `data: {external: eA==}`)
		applyRevisions("2", `{ a = "2" }`, 1, `{ b = "Mg==" }`, 1)
		f.AssertLiveValue("secrets", `{a: MQ==, b: MQ==, external: eA==}`, "data")
		applyRevisions("2", `{ c = "3" }`, 2, `{ b = "Mw==" }`, 1)
		f.AssertLiveValue("secrets", `{c: Mw==, b: MQ==, external: eA==}`, "data")
	})

	t.Run("plain data beside write-only bytes is still checked for drift", func(t *testing.T) {
		f := kubernetestest.NewFixture(t)
		body := f.BuildBody("", "data = { a = \"a\" }\nbinary_data_wo = { b = \"aGlkZGVu\" }\nbinary_data_wo_revision = 1")
		r := f.NewResource("kubernetes_secret_v1")
		r.MustApply(body)
		f.Lab.Kube.Patch(f.BuildObjectPath("secrets"), `data: {a: eA==}`)
		r.MustApply(body)
		f.AssertLiveValue("secrets", `{a: YQ==, b: aGlkZGVu}`, "data")
		if strings.Contains(string(r.EncodeState()), "hidden") {
			t.Errorf("state contains the value: %s", r.EncodeState())
		}
	})

	t.Run("a token is waited for, and a missing account is named as the cause", func(t *testing.T) {
		f := kubernetestest.NewFixture(t)
		body := f.BuildBody(`annotations = { "kubernetes.io/service-account.name" = "it" }`, `type = "kubernetes.io/service-account-token"`)
		f.NewResource("kubernetes_secret_v1").RequireError(body, "names no service account")
		f.CreateObject("serviceaccounts", "")
		r := f.NewResource("kubernetes_secret_v1")
		if err := r.Apply(body); err != nil || strings.Count(r.Attr("data.token"), ".") != 2 {
			t.Errorf("no token is in state: %v", err)
		}
		r.RequireEmptyPlan(body)
	})

	t.Run("the ephemeral resource returns text and bytes, and requires the Secret", func(t *testing.T) {
		f := kubernetestest.NewFixture(t)
		if _, _, err := f.OpenEphemeral("kubernetes_secret_v1", f.BuildBody("", "")); err == nil || !strings.Contains(err.Error(), "not found") {
			t.Errorf("a missing Secret gave %v", err)
		}
		f.CreateObject("secrets", `data: {text: YQ==, bytes: /w==}`)
		opened, _, err := f.OpenEphemeral("kubernetes_secret_v1", f.BuildBody("", ""))
		if err != nil {
			t.Fatal(err)
		}
		acctest.AssertEqual(t, enginetest.Flatten(opened.GetAttr("data")), `{text: a}`)
		acctest.AssertEqual(t, enginetest.Flatten(opened.GetAttr("binary_data")), `{text: YQ==, bytes: /w==}`)
	})
}
