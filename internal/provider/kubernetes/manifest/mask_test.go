package manifest_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/zclconf/go-cty/cty"

	"github.com/tiphys-tf/tiphys/internal/acctest"
	"github.com/tiphys-tf/tiphys/internal/engine/enginetest"
)

// secretMarker is part of every secret in the tests of manifests.
const secretMarker = "canary"

// requireMasked checks that no attribute which the CLI prints has the marker, in plain text or base64.
func requireMasked(t *testing.T, states ...cty.Value) {
	t.Helper()
	for _, state := range states {
		for path, text := range enginetest.Flatten(state) {
			isPrinted := !strings.HasPrefix(path, "manifest.") && !strings.HasPrefix(path, "sensitive_object")
			if isPrinted && (strings.Contains(text, secretMarker) || strings.Contains(text, "Y2FuYXJ5") || strings.Contains(text, "(sensitive")) {
				t.Errorf("%s is %q", path, text)
			}
		}
	}
}

// applyMasked plans plannedBody, applies it as body, and checks the plan and the state.
func applyMasked(t *testing.T, r *enginetest.Resource, plannedBody, body string) {
	t.Helper()
	plan := r.RequireNonEmptyPlan(plannedBody)
	if err := r.ApplyPlan(plan, r.ParseConfig(body)); err != nil {
		t.Fatal(err)
	}
	requireMasked(t, plan.Before, plan.After, r.State)
	r.RequireEmptyPlan(body)
	requireMasked(t, r.State)
}

func TestManifestSecrets(t *testing.T) {
	t.Parallel()
	t.Run("a Secret's data is absent from object, and readable in sensitive_object", func(t *testing.T) {
		f := newFixture(t)
		r := f.NewResource("kubernetes_manifest")
		initial := f.buildManifest("v1", "Secret", `stringData = { a = "canary-1", removed = "canary-2" }, data = { b = base64encode("canary-3") }`) + forceConflicts
		updated := f.buildManifest("v1", "Secret", `stringData = { a = "canary-4" }`) + forceConflicts
		applyMasked(t, r, initial, initial)
		applyMasked(t, r, strings.Replace(updated, `"canary-4"`, "unknown()", 1), updated)
		f.AssertLiveValue("secrets", "{a: Y2FuYXJ5LTQ=}", "data")
		if r.State.GetAttr("object").Type().HasAttribute("data") || r.Attr("sensitive_object.data.a") != "Y2FuYXJ5LTQ=" {
			t.Errorf("the state is %s", enginetest.FormatValue(r.State))
		}

		f.Lab.Kube.Patch(f.BuildObjectPath("secrets"), `{stringData: {a: canary-5, external: canary-6}, metadata: {annotations: {backup: was canary-5,
			kubectl.kubernetes.io/last-applied-configuration: '{"apiVersion":"v1","stringData":{"a":"canary-0"}}'}}}`)
		applyMasked(t, r, updated, updated)
		f.AssertWarnings("The update restores data.a")

		imported := f.NewResource("kubernetes_manifest")
		f.Lab.Kube.Patch(f.BuildObjectPath("secrets"), `{metadata: {annotations: {backup: is canary-4}}}`)
		imported.MustImport("apiVersion=v1,kind=Secret,name=it,namespace=" + f.Namespace)
		requireMasked(t, imported.State, imported.State.GetAttr("manifest"))
	})
	t.Run("the token that a controller supplies is only in sensitive_object", func(t *testing.T) {
		f := newFixture(t)
		f.CreateObject("serviceaccounts", "")
		r := f.NewResource("kubernetes_manifest")
		r.MustApply(strings.Replace(f.buildManifest("v1", "Secret", `type = "kubernetes.io/service-account-token"`),
			"labels = null", `annotations = { "kubernetes.io/service-account.name" = "it" }`, 1))
		f.Lab.Kube.Patch(f.BuildObjectPath("secrets"), "{data: {token: Y2FuYXJ5}}")
		if err := r.Refresh(); err != nil || r.Attr("sensitive_object.data.token") == "" || r.State.GetAttr("object").Type().HasAttribute("data") {
			t.Errorf("the state is %s, with the error %v", enginetest.FormatValue(r.State), err)
		}
	})
	t.Run("a secret that is unknown in the plan is masked, and its siblings stay readable", func(t *testing.T) {
		f := newFixture(t)
		r := f.NewResource("kubernetes_manifest")
		buildBody := func(image, password string) string {
			return f.buildDeployment("", fmt.Sprintf(`image = %s, env = [{ name = "MODE", value = "fast" }, { name = "DB_PASSWORD", value = %s }]`, image, password))
		}
		applyMasked(t, r, buildBody(`"a"`, "unknown()"), buildBody(`"a"`, `"canary-1"`))
		applyMasked(t, r, buildBody(`"a"`, "unknown()"), buildBody(`"a"`, `"canary-2"`))
		applyMasked(t, r, buildBody("unknown()", `"canary-2"`), buildBody(`"a"`, `"canary-2"`))
		r.RequireNonEmptyPlan(buildBody(`"b"`, `"canary-3"`), `object.spec.template.spec.containers.0.image: "a" -> "b"`)
		applyMasked(t, r, buildBody(`"b"`, `"canary-3"`), buildBody(`"b"`, `"canary-3"`))
		const env = "object.spec.template.spec.containers.0.env."
		assertValues(t, enginetest.Flatten(r.State), map[string]string{env + "0.value": "fast", env + "1.name": "DB_PASSWORD", "sensitive_" + env + "1.value": "canary-3"})
	})
	t.Run("sensitive_fields are masked in object, status and errors, also after they change", func(t *testing.T) {
		f := newFixture(t)
		apiVersion := f.defineCRD(f.getGroup(), `{type: object, properties: {pin: {type: integer}, users: {type: array, items: {type: object, properties: {
			name: {type: string}, word: {type: string, pattern: '^canary-[0-9]$'}}}}}}`)
		r := f.NewResource("kubernetes_manifest")
		buildBody := func(word string) string {
			return f.buildManifest(apiVersion, "Thing", `spec = { pin = 4711, users = [{ name = "ann", word = "`+word+`" }] }`) + forceConflicts +
				`sensitive_fields = ["spec.users[*].word", "spec.pin", "status.word"]`
		}
		applyMasked(t, r, buildBody("canary-1"), buildBody("canary-1"))
		assertValues(t, enginetest.Flatten(r.State), map[string]string{"object.spec.users.0.name": "ann", "sensitive_object.spec.pin": "4711"})
		if r.State.GetAttr("object").GetAttr("spec").Type().HasAttribute("pin") {
			t.Error("object has spec.pin")
		}
		f.Lab.Kube.Patch(f.getCustomObjectPath()+"/status", "{status: {phase: ok, word: canary-9, message: tried canary-1, history: [{users: [{word: canary-0}]}]}}")
		f.Lab.Kube.Patch(f.getCustomObjectPath(), "{spec: {pin: 1}}")
		applyMasked(t, r, buildBody("canary-2"), buildBody("canary-2"))
		acctest.AssertEqual(t, f.Lab.Kube.Get(f.getCustomObjectPath()).Get("spec", "pin"), "4711")
		assertValues(t, enginetest.Flatten(r.State), map[string]string{"status.phase": "ok", "sensitive_object.status.word": "canary-9"})

		err := r.Apply(buildBody("canary-rejected"))
		if err == nil || len(f.Warnings) == 0 || strings.Contains(err.Error()+strings.Join(f.Warnings, ""), "canary-rejected") {
			t.Errorf("a rejection returned %v and the warnings %v", err, f.Warnings)
		}
	})
	t.Run("an unknown free-form field may change its type and become a secret", func(t *testing.T) {
		f := newFixture(t)
		apiVersion := f.defineCRD(f.getGroup(), `{type: object, properties: {unset: {type: string}, value: {x-kubernetes-preserve-unknown-fields: true}}}`)
		r := f.NewResource("kubernetes_manifest")
		buildBody := func(value string) string { return f.buildManifest(apiVersion, "Thing", "spec = { value = "+value+" }") }
		for _, c := range []struct{ stored, planned string }{
			{"false", "unknown()"},
			{"1", "unknown()"},
			{"{ a = 1 }", "unknown()"},
			{"true", "{ a = unknown() }"},
			{"{ a = true }", "{ a = unknown() }"},
			{"[true]", "[unknown()]"},
		} {
			r.MustApply(buildBody(c.stored))
			applyMasked(t, r, buildBody(c.planned), buildBody(strings.Replace(c.planned, "unknown()", `"db://app:canary@host"`, 1)))
			r.MustDestroy()
		}
	})
	t.Run("adding sensitive_fields does not print the value, and removing them shows it", func(t *testing.T) {
		f := newFixture(t)
		r := f.NewResource("kubernetes_manifest")
		plain := f.buildManifest("v1", "ConfigMap", `data = { "a.txt" = "canary" }`)
		masked := plain + `sensitive_fields = ["data.a.txt", "data.misspelled"]`
		r.MustApply(plain)
		if plan := r.RequireNonEmptyPlan(masked); strings.Contains(plan.String(), "\nobject.data") || strings.HasPrefix(plan.String(), "object.data") {
			t.Errorf("the plan is %s", plan)
		}
		f.AssertWarnings("has no field at data.misspelled.")
		r.MustApply(masked)
		requireMasked(t, r.State)
		applyAndRequireEmptyPlan(t, r, plain)
		if r.Attr("object.data.a.txt") != "canary" || !r.State.GetAttr("sensitive_object").IsNull() {
			t.Errorf("the state is %s", enginetest.FormatValue(r.State))
		}
	})
	t.Run("generated configuration omits a secret without erasing it", func(t *testing.T) {
		f := newFixture(t)
		f.Lab.Kube.Create(acctest.BuildPath("argoproj.io/v1alpha1", "applications", f.Namespace, ""),
			`{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: it}, spec: {project: default, destination: {name: none},
			source: {repoURL: "https://example.com/a.git", helm: {parameters: [{name: db.password, value: canary}]}}}}`)
		r := f.NewResource("kubernetes_manifest")
		r.MustImport("apiVersion=argoproj.io/v1alpha1,kind=Application,name=it,namespace=" + f.Namespace)
		requireMasked(t, r.State, r.GenerateConfig().GetAttr("manifest"))
		f.AssertWarnings("omits spec.source.helm.parameters,")
		r.RequireEmptyPlanForValue(r.GenerateConfig())
	})
	t.Run("data sources mask the same fields", func(t *testing.T) {
		f := newFixture(t)
		f.CreateObject("secrets", "stringData: {a: canary}")
		f.CreateObject("configmaps", "data: {mode: fast, dsn: 'db://app:canary@host', pin: canary}")
		one, err := f.ReadDataSource("kubernetes_resource", "api_version = \"v1\"\nkind = \"Secret\"\n"+f.BuildBody("", ""))
		if err != nil {
			t.Fatal(err)
		}
		all, err := f.ReadDataSource("kubernetes_resources", fmt.Sprintf("api_version = \"v1\"\nkind = \"ConfigMap\"\nnamespace = %q\nfield_selector = \"metadata.name=it\"\nsensitive_fields = [\"data.pin\"]", f.Namespace))
		if err != nil {
			t.Fatal(err)
		}
		requireMasked(t, one, all)
		assertValues(t, enginetest.Flatten(one), map[string]string{"sensitive_object.data.a": "Y2FuYXJ5"})
		assertValues(t, enginetest.Flatten(all), map[string]string{"objects.0.data.mode": "fast", "sensitive_objects.0.data.pin": "canary"})
	})
}
