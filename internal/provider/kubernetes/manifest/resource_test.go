package manifest_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/tiphys-tf/tiphys/internal/acctest"
	"github.com/tiphys-tf/tiphys/internal/acctest/faults"
	"github.com/tiphys-tf/tiphys/internal/engine/enginetest"
	"github.com/tiphys-tf/tiphys/internal/provider/kubernetes"
)

func TestManifestLifecycle(t *testing.T) {
	t.Parallel()
	t.Run("object follows the schema, and only declared fields are owned", func(t *testing.T) {
		f := newFixture(t)
		r := f.NewResource("kubernetes_manifest")
		spec := `replicas = "2", strategy = { rollingUpdate = { maxSurge = 1 } }`
		applyAndRequireEmptyPlan(t, r, f.buildDeployment(spec, `image = "a", env = [{ name = "N", value = 8 }]`))
		assertValues(t, enginetest.Flatten(r.State.GetAttr("object")), map[string]string{
			"spec.replicas": "2", "spec.revisionHistoryLimit": "10", "metadata.uid": "", "spec.template.spec.containers.0.env.0.value": "8",
		})
		if affinity := r.State.GetAttr("object").GetAttr("spec").GetAttr("template").GetAttr("spec").GetAttr("affinity"); affinity.GetAttr("podAffinity").IsNull() {
			t.Error("an absent object has no fields")
		}
		acctest.AssertEqual(t, f.Lab.Kube.Get(f.getDeploymentPath()).Get("spec", "strategy", "rollingUpdate", "maxSurge"), "1")

		applyAndRequireEmptyPlan(t, r, f.buildDeployment(spec, `image = "b", livenessProbe = { httpGet = { port = 80 } }, ports = [{ containerPort = 80 }]`))
		applyAndRequireEmptyPlan(t, r, f.buildDeployment("", `image = "b", args = ["x"]`))
		if f.IsFieldOwner(f.getDeploymentPath(), "Terraform", "f:spec", "f:revisionHistoryLimit") {
			t.Error("an update took ownership of a default")
		}
		r.MustDestroy()
		if f.Lab.Kube.Exists(f.getDeploymentPath()) {
			t.Error("the object exists after the destroy")
		}
	})
	t.Run("an update keeps names and addresses known, and reads the defaults of a new type", func(t *testing.T) {
		f := newFixture(t)
		r := f.NewResource("kubernetes_manifest")
		buildService := func(spec string) string { return f.buildManifest("v1", "Service", "spec = {"+spec+"}") }
		assertValues(t, enginetest.Flatten(r.RequireNonEmptyPlan(buildService(`ports = [{ port = 80 }]`)).After), map[string]string{"object.metadata.name": "it"})
		applyAndRequireEmptyPlan(t, r, buildService(`ports = [{ port = 80 }]`))
		plan := r.RequireNonEmptyPlan(buildService(`ports = [{ port = 81 }], selector = { a = unknown() }`))
		assertValues(t, enginetest.Flatten(plan.After), map[string]string{"object.metadata.name": "it", "object.spec.clusterIP": r.Attr("object.spec.clusterIP")})
		applyAndRequireEmptyPlan(t, r, buildService(`ports = [{ port = 81 }]`))
		applyAndRequireEmptyPlan(t, r, buildService(`ports = [{ port = 81 }], type = "NodePort"`))
		if r.Attr("object.spec.ports.0.nodePort") == "" {
			t.Error("the node port is missing")
		}
	})
	t.Run("a value that the server normalizes causes no diff", func(t *testing.T) {
		f := newFixture(t)
		r := f.NewResource("kubernetes_manifest")
		for _, cpu := range []string{`0.5`, `"2000m"`} {
			applyAndRequireEmptyPlan(t, r, f.buildDeployment(`paused = false, strategy = {}`,
				`image = "a", imagePullPolicy = "", env = [], command = null, resources = { limits = { memory = "1024Mi", cpu = `+cpu+` } }`))
		}
		applyAndRequireEmptyPlan(t, f.NewResource("kubernetes_manifest"), f.buildManifest("v1", "ResourceQuota", `spec = { hard = { pods = 1000 } }, status = { used = { pods = 7 } }`))
	})
	t.Run("a new name replaces, and a new API version does not", func(t *testing.T) {
		f := newFixture(t)
		r := f.NewResource("kubernetes_manifest")
		buildAutoscaler := func(version string) string {
			return f.buildManifest("autoscaling/"+version, "HorizontalPodAutoscaler", `spec = { maxReplicas = 2, scaleTargetRef = { apiVersion = "apps/v1", kind = "Deployment", name = "a" } }`)
		}
		r.MustApply(buildAutoscaler("v1"))
		for body, expected := range map[string]bool{
			buildAutoscaler("v2"):  false,
			"manifest = unknown()": false,
			strings.Replace(buildAutoscaler("v1"), `"it"`, `"other"`, 1):   true,
			strings.Replace(buildAutoscaler("v1"), `"it"`, `unknown()`, 1): true,
		} {
			if plan := r.RequireNonEmptyPlan(body); plan.Replace != expected {
				t.Errorf("replacement is %v for %s", plan.Replace, body)
			}
		}
		r.MustApply(buildAutoscaler("v2"))
		assertValues(t, enginetest.Flatten(r.State), map[string]string{"object.apiVersion": "autoscaling/v2", "object.spec.metrics.0.type": "Resource"})
	})
	t.Run("an existing object is not modified", func(t *testing.T) {
		f := newFixture(t)
		f.CreateObject("configmaps", "data: {a: external}")
		r := f.NewResource("kubernetes_manifest")
		r.RequireError(f.buildManifest("v1", "ConfigMap", `data = { a = "configured" }`)+forceConflicts, `(?s)already exists.*apiVersion=v1,kind=ConfigMap,namespace=`)
		f.AssertLiveValue("configmaps", "{a: external}", "data")
		if r.Exists() {
			t.Error("the existing object is in state")
		}
	})
	t.Run("invalid arguments are rejected at plan time", func(t *testing.T) {
		f := newFixture(t)
		for body, expected := range map[string]string{
			`manifest = "kind: ConfigMap"`: "manifest_decode",
			`manifest = { apiVersion = "v1", kind = "Secret", metadata = { generateName = "a" } }`: "metadata.name",
			`manifest = { apiVersion = "v1", kind = "Secret", metadata = { name = "a" } }`:         "set metadata.namespace",
			f.buildManifest("v1", "Namespace", ""):                                                 "cluster-scoped",
			f.buildManifest("v1", "Sercet", ""):                                                    "Sercet",
			f.buildDeployment(`replicas = "many"`, `imgae = "a"`):                                  "spec.template.spec.containers[0].imgae is not a field",
			f.buildDeployment(`replicas = "many"`, ""):                                             "spec.replicas must be a number",
			f.buildManifest("v1", "Secret", "") + `ignore_fields = ["a/b"]`:                        "not a field path",
			f.buildManifest("v1", "Secret", "") + `wait { rollout = true }`:                        "has a rollout",
			f.buildManifest("v1", "Secret", "") + `wait { fields = { "type" = "(" } }`:             "regular expression",
		} {
			if _, err := f.NewResource("kubernetes_manifest").Plan(body); err == nil || !strings.Contains(err.Error(), expected) {
				t.Errorf("%s returned %v, expected %q", body, err, expected)
			}
		}
	})
	t.Run("an immutable field is a warning in the plan, and destroys nothing", func(t *testing.T) {
		f := newFixture(t)
		r := f.NewResource("kubernetes_manifest")
		r.MustApply(f.buildManifest("v1", "Secret", `type = "one"`))
		if r.RequireNonEmptyPlan(f.buildManifest("v1", "Secret", `type = "two"`)).Replace {
			t.Error("a replacement is planned")
		}
		f.AssertWarnings("immutable", "-replace")
		r.RequireError(f.buildManifest("v1", "Secret", `type = "two"`), "immutable")
		r.RequireEmptyPlan(f.buildManifest("v1", "Secret", `type = "one"`))
	})
}

func TestManifestOfACustomKind(t *testing.T) {
	t.Parallel()
	const specSchema = "{type: object, properties: {size: {type: integer}%s}}"
	t.Run("is planned before its CRD exists or has the field", func(t *testing.T) {
		f := newFixture(t)
		r := f.NewResource("kubernetes_manifest")
		for fieldCount, spec := range []struct{ schema, value string }{{"", `size = "3"`}, {", on_call: {type: boolean}", `size = "3", on_call = "true"`}} {
			body := f.buildManifest(f.getGroup()+"/v1", "Thing", "spec = {"+spec.value+"}")
			plan := r.RequireNonEmptyPlan(body)
			f.defineCRD(f.getGroup(), fmt.Sprintf(specSchema, spec.schema))
			if err := r.ApplyPlan(plan, r.ParseConfig(body)); err != nil {
				t.Fatalf("with %d more fields: %v", fieldCount, err)
			}
			r.RequireEmptyPlan(body)
		}
		acctest.AssertEqual(t, f.Lab.Kube.Get(f.getCustomObjectPath()).Get("spec"), "{size: 3, on_call: true}")

		f.Lab.Kube.Delete(getCRDPath(f.getGroup()))
		acctest.WaitUntil(t, "the CRD is deleted", func() bool { return !f.Lab.Kube.Exists(getCRDPath(f.getGroup())) })
		acctest.WaitUntil(t, "the object is removed from state", func() bool { return r.Refresh() == nil && !r.Exists() })
	})
	t.Run("may have its maps and keyed lists emptied", func(t *testing.T) {
		f := newFixture(t)
		apiVersion := f.defineCRD(f.getGroup(), `{type: object, properties: {tags: {type: object, additionalProperties: {type: string}},
			users: {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [name], items: {type: object, required: [name], properties: {name: {type: string}}}}}}`)
		r := f.NewResource("kubernetes_manifest")
		applyAndRequireEmptyPlan(t, r, f.buildManifest(apiVersion, "Thing", `spec = { tags = { a = "b" }, users = [{ name = "ann" }] }`))
		applyAndRequireEmptyPlan(t, r, f.buildManifest(apiVersion, "Thing", `spec = { tags = {}, users = [] }`))
		acctest.AssertEqual(t, f.Lab.Kube.Get(f.getCustomObjectPath()).Get("spec"), "{tags: {}, users: []}")
		applyAndRequireEmptyPlan(t, r, f.buildManifest(apiVersion, "Thing", `spec = { users = [] }`))
		acctest.AssertEqual(t, f.Lab.Kube.Get(f.getCustomObjectPath()).Get("spec"), "{users: []}")
	})
	t.Run("that never appears is named within the timeout", func(t *testing.T) {
		f := newFixture(t)
		f.NewResource("kubernetes_manifest").RequireError(f.buildManifest(f.getGroup()+"/v1", "Absent", "")+`timeouts { create = "4s" }`, "Absent")
	})
}

func TestManifestWithInjectedFaults(t *testing.T) {
	t.Parallel()
	t.Run("a create whose response is lost is in state", func(t *testing.T) {
		f := newFixture(t)
		driver, proxy := f.NewProxiedDriver()
		proxy.Inject(faults.Rule{Method: http.MethodPatch, Path: "/configmaps", Fault: faults.DropResponse})
		r := driver.NewResource("kubernetes_manifest")
		r.MustApply(f.buildManifest("v1", "ConfigMap", "") + `timeouts { create = "30s" }`)
	})
	t.Run("a proxy's 404 is not treated as a deletion", func(t *testing.T) {
		f := newFixture(t)
		driver, proxy := f.NewProxiedDriver()
		r := driver.NewResource("kubernetes_manifest")
		r.MustApply(f.buildManifest("v1", "ConfigMap", ""))
		proxy.Inject(faults.Rule{Path: "/api", Fault: faults.RespondWithHTML(http.StatusNotFound)})
		if err := r.Refresh(); err == nil || !r.Exists() {
			t.Errorf("the refresh returned %v, and the object is in state: %v", err, r.Exists())
		}
	})
	t.Run("a rejected dry run does not stop the plan", func(t *testing.T) {
		f := newFixture(t)
		driver, proxy := f.NewProxiedDriver()
		r := driver.NewResource("kubernetes_manifest")
		r.MustApply(f.buildManifest("v1", "ConfigMap", ""))
		proxy.Inject(faults.Rule{Method: http.MethodPatch, Fault: faults.RespondWithHTML(http.StatusBadRequest)})
		r.RequireNonEmptyPlan(f.buildManifest("v1", "ConfigMap", `data = { a = "b" }`), "object.data.a")
	})
	t.Run("a plan succeeds before the cluster exists", func(t *testing.T) {
		f := newFixture(t)
		for _, block := range []string{"host = unknown()", fmt.Sprintf("config_path = %q", t.TempDir()+"/later")} {
			enginetest.New(t, kubernetes.Provider(), block).NewResource("kubernetes_manifest").RequireNonEmptyPlan(f.buildManifest("v1", "ConfigMap", ""))
		}
	})
	t.Run("get, create, patch and delete in one namespace are sufficient permissions", func(t *testing.T) {
		f := newFixture(t)
		const rbac = "rbac.authorization.k8s.io/v1"
		f.Lab.Kube.Create(acctest.BuildPath(rbac, "roles", f.Namespace, ""), "{metadata: {name: own}, rules: [{apiGroups: [''], resources: [configmaps], verbs: [get, create, patch, delete]}]}")
		f.Lab.Kube.Create(acctest.BuildPath(rbac, "rolebindings", f.Namespace, ""), "{metadata: {name: own}, roleRef: {kind: Role, name: own}, subjects: [{kind: User, name: tenant}]}")
		r := f.NewDriver(t, `config_context = "tenant"`).NewResource("kubernetes_manifest")
		acctest.WaitUntil(t, "the role takes effect", func() bool { return r.Apply(f.buildManifest("v1", "ConfigMap", "")) == nil })
		r.MustApply(f.buildManifest("v1", "ConfigMap", `data = { a = "b" }`) + `field_manager { name = "renamed" }`)
		r.MustDestroy()
	})
}

func TestManifestWait(t *testing.T) {
	t.Parallel()
	const wait = `wait {
		rollout = true
		fields  = { "status.readyReplicas" = "^1$" }
		condition { type = "Available" }
	}
	`
	const rolledOut = `{status: {observedGeneration: 1, replicas: 1, updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1,
		conditions: [{type: Available, status: "True"}]}}`
	t.Run("watches until all criteria are met, and again for each generation", func(t *testing.T) {
		f := newFixture(t)
		driver, proxy := f.NewProxiedDriver()
		r := driver.NewResource("kubernetes_manifest")
		applied := make(chan error, 1)
		go func() { applied <- r.Apply(f.buildDeployment("", `image = "a"`) + wait) }()
		acctest.WaitUntil(t, "a watch begins", func() bool { return proxy.CountRequests(http.MethodGet, "watch=true") > 0 })
		f.Lab.Kube.Patch(f.getDeploymentPath()+"/status", rolledOut)
		if err := <-applied; err != nil || r.Attr("status.readyReplicas") != "1" {
			t.Fatalf("the apply returned %v and the status %s", err, enginetest.FormatValue(r.State.GetAttr("status")))
		}

		r.RequireError(f.buildDeployment("", `image = "b"`)+wait+`timeouts { update = "8s" }`, "timed out.*generation 2")
		assertValues(t, enginetest.Flatten(r.State), map[string]string{"object.spec.template.spec.containers.0.image": "b"})
	})
	t.Run("a status that changes is read, and causes no diff", func(t *testing.T) {
		f := newFixture(t)
		r := f.NewResource("kubernetes_manifest")
		r.MustApply(f.buildDeployment("", `image = "a"`))
		f.Lab.Kube.Patch(f.getDeploymentPath()+"/status", rolledOut)
		r.MustApply(f.buildDeployment("", `image = "a"`))
		assertValues(t, enginetest.Flatten(r.State), map[string]string{"status.conditions.0.type": "Available"})
	})
}
