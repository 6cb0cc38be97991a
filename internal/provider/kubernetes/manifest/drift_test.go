package manifest_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tiphys-tf/tiphys/internal/acctest"
)

func TestManifestDrift(t *testing.T) {
	t.Parallel()
	t.Run("is planned field by field, and a conflict is a warning in the plan", func(t *testing.T) {
		f := newFixture(t)
		r := f.NewResource("kubernetes_manifest")
		body := f.buildLabeledManifest("v1", "ConfigMap", `{ team = "blue" }`, `data = { mode = "strict", blank = "" }`)
		applyAndRequireEmptyPlan(t, r, body)
		f.Lab.Kube.Patch(f.BuildObjectPath("configmaps"), "{metadata: {labels: {external: a}}, data: {external: b}}")
		r.RequireEmptyPlan(body)
		f.Lab.Kube.Patch(f.BuildObjectPath("configmaps"), "{metadata: {labels: {team: null}}, data: {mode: lax, blank: null}}")
		r.RequireNonEmptyPlan(body, `object.data.mode: "lax" -> "strict"`, "object.metadata.labels.team", "object.data.blank")
		f.AssertWarnings("conflict", "force_conflicts")
		r.RequireError(body, "conflict")
		applyAndRequireEmptyPlan(t, r, body+forceConflicts)
		f.AssertLiveValue("configmaps", "{mode: strict, blank: '', external: b}", "data")

		f.Lab.Kube.Delete(f.BuildObjectPath("configmaps"))
		applyAndRequireEmptyPlan(t, r, body)
	})
	t.Run("is not the rules that an aggregated role collects", func(t *testing.T) {
		f := newFixture(t)
		const rbac = "rbac.authorization.k8s.io/v1"
		buildBody := func(revision int) string {
			return fmt.Sprintf(`manifest = { apiVersion = %q, kind = "ClusterRole", metadata = { name = %q, labels = { revision = %d } }, rules = [],
				aggregationRule = { clusterRoleSelectors = [{ matchLabels = { "rbac.authorization.k8s.io/aggregate-to-view" = "true" } }] } }`, rbac, f.Namespace, revision)
		}
		r := f.NewResource("kubernetes_manifest")
		r.MustApply(buildBody(1))
		acctest.WaitUntil(t, "the rules are collected", func() bool {
			return len(f.Lab.Kube.Get(acctest.BuildPath(rbac, "clusterroles", "", f.Namespace)).GetList("rules")) > 0
		})
		r.RequireEmptyPlan(buildBody(1))
		applyAndRequireEmptyPlan(t, r, buildBody(2))
	})
	t.Run("is not the default of a replaced strategy", func(t *testing.T) {
		f := newFixture(t)
		for _, more := range []string{"", `ignore_fields = ["spec.replicas"]`} {
			r := f.NewResource("kubernetes_manifest")
			for _, strategy := range []string{"null", `{ type = "Recreate" }`, `{ type = "RollingUpdate" }`, `{ type = "Recreate" }`} {
				applyAndRequireEmptyPlan(t, r, f.buildDeployment("strategy = "+strategy, `image = "a"`)+more)
			}
			acctest.AssertEqual(t, f.Lab.Kube.Get(f.getDeploymentPath()).Get("spec", "strategy"), "{type: Recreate}")
			r.MustDestroy()
		}
		if len(f.Warnings) > 0 {
			t.Errorf("the plans warned: %s", f.Warnings)
		}
	})
	t.Run("does not remain after serviceAccountName is removed", func(t *testing.T) {
		f := newFixture(t)
		r, body := f.NewResource("kubernetes_manifest"), f.buildDeployment("", `image = "a"`)
		r.MustApply(strings.Replace(body, "containers =", `serviceAccountName = "robot", containers =`, 1))
		r.MustApply(body)
		acctest.AssertEqual(t, f.Lab.Kube.Get(f.getDeploymentPath()).Get("spec", "template", "spec", "serviceAccountName"), "null")
		r.RequireEmptyPlan(body)
	})
	t.Run("is not a sidecar, and the plan of an update stays field by field", func(t *testing.T) {
		f := newFixture(t)
		r := f.NewResource("kubernetes_manifest")
		r.MustApply(f.buildDeployment("", `image = "a"`))
		f.Lab.Kube.Patch(f.getDeploymentPath(), "{spec: {template: {spec: {containers: [{name: mesh, image: m}, {name: web, image: a}]}}}}")
		r.RequireEmptyPlan(f.buildDeployment("", `image = "a"`))
		r.RequireNonEmptyPlan(f.buildDeployment("", `image = "b"`), `containers.1.image: "a" -> "b"`)
		applyAndRequireEmptyPlan(t, r, f.buildDeployment("", `image = "b"`))
	})
	for name, patch := range map[string]string{
		"a removed false":        "{spec: {template: {spec: {containers: [{name: web, image: a, args: [x], securityContext: {}}]}}}}",
		"an added argument":      "{spec: {template: {spec: {containers: [{name: web, image: a, args: [x, z], securityContext: {privileged: false}}]}}}}",
		"a removed list":         "{spec: {template: {spec: {containers: [{name: web, image: a, securityContext: {privileged: false}}]}}}}",
		"a dropped false, reset": "{spec: {paused: true}}",
	} {
		t.Run("is "+name, func(t *testing.T) {
			f := newFixture(t)
			r := f.NewResource("kubernetes_manifest")
			body := f.buildDeployment("paused = false", `image = "a", args = ["x"], securityContext = { privileged = false }`) + forceConflicts
			r.MustApply(body)
			f.Lab.Kube.Patch(f.getDeploymentPath(), patch)
			r.RequireNonEmptyPlan(body, "object.spec")
			applyAndRequireEmptyPlan(t, r, body)
		})
	}
	t.Run("is not an empty value that Argo CD omits, but is disabled automation", func(t *testing.T) {
		f := newFixture(t)
		r := f.NewResource("kubernetes_manifest")
		body := f.buildManifest("argoproj.io/v1alpha1", "Application", `spec = {
			project = "default", destination = { name = "none" }, syncPolicy = { automated = { prune = false } }
			source = { repoURL = "https://example.com/a.git", directory = { recurse = false } }
		}`)
		path := acctest.BuildPath("argoproj.io/v1alpha1", "applications", f.Namespace, "it")
		applyAndRequireEmptyPlan(t, r, body)
		f.Lab.Kube.Patch(path, "{spec: {source: {directory: null}, syncPolicy: {automated: {prune: null}}}}")
		r.RequireEmptyPlan(body)
		f.Lab.Kube.Patch(path, "{spec: {syncPolicy: {automated: null}}}")
		r.RequireNonEmptyPlan(body, "automated")
	})
}

func TestManifestWithOtherWriters(t *testing.T) {
	t.Parallel()
	assertReplicas := func(f *fixture, expected string) {
		f.T.Helper()
		acctest.AssertEqual(f.T, f.Lab.Kube.Get(f.getDeploymentPath()).Get("spec", "replicas"), expected)
	}
	for _, setting := range []string{"ignore_fields", "computed_fields"} {
		t.Run(setting+" are created, and then not reverted", func(t *testing.T) {
			f := newFixture(t)
			r := f.NewResource("kubernetes_manifest")
			buildBody := func(image string) string {
				return f.buildDeployment("replicas = 2", "image = "+image) + setting + ` = ["spec.replicas"]`
			}
			applyAndRequireEmptyPlan(t, r, buildBody(`"a"`))
			applyAndRequireEmptyPlan(t, r, buildBody(`"b"`))
			assertReplicas(f, "2")
			f.Lab.Kube.Patch(f.getDeploymentPath(), "{spec: {replicas: 5}}")
			r.RequireEmptyPlan(buildBody(`"b"`))
			applyAndRequireEmptyPlan(t, r, buildBody(`"c"`))
			applyAndRequireEmptyPlan(t, r, buildBody(`"d"`))
			assertReplicas(f, "5")
			if len(f.Warnings) > 0 {
				t.Errorf("the plans warned: %v", f.Warnings)
			}
			r.RequireNonEmptyPlan(f.buildDeployment("replicas = 2", `image = "d"`), `object.spec.replicas: "5" -> "2"`)
		})
	}
	t.Run("a field that moves from the manifest to ignore_fields keeps its value", func(t *testing.T) {
		f := newFixture(t)
		r := f.NewResource("kubernetes_manifest")
		r.MustApply(f.buildDeployment("replicas = 4", `image = "a"`))
		applyAndRequireEmptyPlan(t, r, f.buildDeployment("", `image = "a"`)+`ignore_fields = ["spec.replicas"]`)
		assertReplicas(f, "4")
	})
	t.Run("an ignored field inside an atomic list keeps its live value", func(t *testing.T) {
		f := newFixture(t)
		apiVersion := f.defineCRD(f.getGroup(), freeFormSchema)
		r := f.NewResource("kubernetes_manifest")
		buildBody := func(host string) string {
			return f.buildManifest(apiVersion, "Thing", `spec = { routes = [{ weight = 100, host = "`+host+`" }] }`) + forceConflicts + `ignore_fields = ["spec.routes[*].weight"]`
		}
		r.MustApply(buildBody("a"))
		f.Lab.Kube.Patch(f.getCustomObjectPath(), "{spec: {routes: [{weight: 30, host: a}]}}")
		r.RequireEmptyPlan(buildBody("a"))
		applyAndRequireEmptyPlan(t, r, buildBody("b"))
		acctest.AssertEqual(t, f.Lab.Kube.Get(f.getCustomObjectPath()).Get("spec"), "{routes: [{weight: 30, host: b}]}")
	})
	t.Run("a renamed field manager inherits the fields", func(t *testing.T) {
		f := newFixture(t)
		r := f.NewResource("kubernetes_manifest")
		r.MustApply(f.buildManifest("v1", "ConfigMap", `data = { a = "1", b = "1" }`))
		applyAndRequireEmptyPlan(t, r, f.buildManifest("v1", "ConfigMap", `data = { a = "2" }`)+`field_manager { name = "platform" }`)
		f.AssertLiveValue("configmaps", "{a: '2'}", "data")
		if f.IsFieldOwner(f.BuildObjectPath("configmaps"), "Terraform") || len(f.Warnings) > 0 {
			t.Errorf("the old manager still owns fields, or the plan warned: %v", f.Warnings)
		}
	})
}
