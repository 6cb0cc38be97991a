package manifest_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/tiphys-tf/tiphys/internal/acctest"
	"github.com/tiphys-tf/tiphys/internal/engine/enginetest"
)

const rbacVersion = "rbac.authorization.k8s.io/v1"

func (f *fixture) importManifest(apiVersion, kind string) *enginetest.Resource {
	r := f.NewResource("kubernetes_manifest")
	r.MustImport(fmt.Sprintf("apiVersion=%s,kind=%s,name=it,namespace=%s", apiVersion, kind, f.Namespace))
	return r
}

func TestManifestTakesOverFields(t *testing.T) {
	t.Parallel()
	const original = `image = "a", ports = [{ name = "web", containerPort = 80 }], env = [{ name = "N", value = "1" }], livenessProbe = { httpGet = { port = 80 } }`
	const changed = `image = "b", ports = [{ name = "web", containerPort = 81 }], env = [{ name = "N", valueFrom = { fieldRef = { fieldPath = "spec.nodeName" } } }]`
	for name, c := range map[string]struct {
		manager, settings string
		containers        []string
		keepsProbe        bool
	}{
		"from kubectl, without force":       {manager: "kubectl-client-side-apply", containers: []string{original, changed}},
		"from kubectl, in the first update": {manager: "kubectl-create", containers: []string{changed}, keepsProbe: true},
		"from another client, with force":   {manager: "helm", settings: forceConflicts, containers: []string{original, changed}},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.Lab.Kube.Create(acctest.BuildPath("apps/v1", "deployments", f.Namespace, "")+"?fieldManager="+c.manager, `{metadata: {name: it}, spec: {
				selector: {matchLabels: {app: it}}, template: {metadata: {labels: {app: it}}, spec: {containers: [{name: web, image: a, workingDir: /undeclared,
				ports: [{name: web, containerPort: 80}], env: [{name: "N", value: "1"}], livenessProbe: {httpGet: {port: 80}}}]}}}}`)
			r := f.importManifest("apps/v1", "Deployment")
			for _, container := range c.containers {
				applyAndRequireEmptyPlan(t, r, f.buildDeployment("", container)+c.settings)
			}
			live := acctest.Object{"container": f.Lab.Kube.Get(f.getDeploymentPath()).Get("spec", "template", "spec", "containers", 0)}
			acctest.AssertEqual(t, []any{live.Get("container", "ports"), live.Get("container", "env", 0, "value"), live.Get("container", "workingDir"), live.Get("container", "livenessProbe") != nil},
				fmt.Sprintf("[[{name: web, containerPort: 81, protocol: TCP}], null, /undeclared, %t]", c.keepsProbe))
			f.AssertWarnings("omits stay in the cluster")
		})
	}
	t.Run("a key that another manifest also declares is removed only with force", func(t *testing.T) {
		f := newFixture(t)
		r, withShared := f.NewResource("kubernetes_manifest"), f.buildManifest("v1", "ConfigMap", `data = { a = "1", shared = "1" }`)
		r.MustApply(withShared)
		live := f.Lab.Kube.Get(f.BuildObjectPath("configmaps"))
		f.Lab.Kube.Patch(f.BuildObjectPath("configmaps"), acctest.Object{"metadata": acctest.Object{"managedFields": append(live.GetList("metadata", "managedFields"), acctest.Object{
			"manager": "other", "operation": "Apply", "apiVersion": "v1", "fieldsType": "FieldsV1", "fieldsV1": acctest.Object{"f:data": acctest.Object{"f:shared": acctest.Object{}}},
		})}})
		withoutShared := f.buildManifest("v1", "ConfigMap", `data = { a = "2" }`)
		r.RequireError(withoutShared, `cannot remove data.shared.*"other"`)
		f.AssertLiveValue("configmaps", "{a: '1', shared: '1'}", "data")
		applyAndRequireEmptyPlan(t, r, withoutShared+forceConflicts)
		f.AssertLiveValue("configmaps", "{a: '2'}", "data")
	})
	t.Run("replicas that leave the manifest keep the value of their autoscaler", func(t *testing.T) {
		f := newFixture(t)
		r := f.NewResource("kubernetes_manifest")
		r.MustApply(f.buildDeployment("replicas = 2", `image = "a"`))
		f.Lab.Kube.Patch(f.getDeploymentPath()+"/scale?fieldManager=autoscaler", "{spec: {replicas: 5}}")
		applyAndRequireEmptyPlan(t, r, f.buildDeployment("", `image = "a"`)+forceConflicts)
		acctest.AssertEqual(t, f.Lab.Kube.Get(f.getDeploymentPath()).Get("spec", "replicas"), "5")
		f.AssertWarnings(`spec.replicas is no longer in the manifest, but keeps its value because the field manager "autoscaler"`)
	})
}

func TestManifestAtomicLists(t *testing.T) {
	t.Parallel()
	t.Run("a field that an imported rule does not declare is kept", func(t *testing.T) {
		f := newFixture(t)
		f.Lab.Kube.Create(acctest.BuildPath(rbacVersion, "roles", f.Namespace, ""), "{metadata: {name: it}, rules: [{apiGroups: [''], resources: [secrets], resourceNames: [one], verbs: [get]}]}")
		r := f.importManifest(rbacVersion, "Role")
		for _, verb := range []string{"get", "list"} {
			applyAndRequireEmptyPlan(t, r, f.buildManifest(rbacVersion, "Role", `rules = [{ apiGroups = [""], resources = ["secrets"], verbs = ["`+verb+`"] }]`)+forceConflicts)
			acctest.AssertEqual(t, f.Lab.Kube.Get(acctest.BuildPath(rbacVersion, "roles", f.Namespace, "it")).Get("rules"), "[{apiGroups: [''], resources: [secrets], resourceNames: [one], verbs: ["+verb+"]}]")
		}
	})
	t.Run("a default is removed when the kind of its subject changes", func(t *testing.T) {
		f := newFixture(t)
		r := f.NewResource("kubernetes_manifest")
		for _, kind := range []string{"User", "ServiceAccount", "Group"} {
			applyAndRequireEmptyPlan(t, r, f.buildManifest(rbacVersion, "RoleBinding", `roleRef = { kind = "Role", name = "a" }, subjects = [{ name = "a", kind = "`+kind+`" }]`))
		}
	})
	for _, setting := range []string{"ignore_fields", "computed_fields"} {
		t.Run(setting+" follow their item", func(t *testing.T) {
			f := newFixture(t)
			apiVersion := f.defineCRD(f.getGroup(), freeFormSchema)
			r := f.NewResource("kubernetes_manifest")
			buildBody := func(hosts string) string {
				return f.buildManifest(apiVersion, "Thing", `spec = { routes = [for host in `+hosts+` : { host = host, weight = 1 }] }`) + forceConflicts + setting + ` = ["spec.routes[*].weight"]`
			}
			r.MustApply(buildBody(`["a", "b"]`))
			f.Lab.Kube.Patch(f.getCustomObjectPath(), "{spec: {routes: [{host: a, weight: 10}, {host: b, weight: 20}]}}")
			for _, step := range [][2]string{
				{`["b", "a"]`, "[{host: b, weight: 20}, {host: a, weight: 10}]"},
				{`["c", "b", "a"]`, "[{host: c, weight: 1}, {host: b, weight: 20}, {host: a, weight: 10}]"},
				{`["b", "a"]`, "[{host: b, weight: 20}, {host: a, weight: 10}]"},
			} {
				applyAndRequireEmptyPlan(t, r, buildBody(step[0]))
				acctest.AssertEqual(t, f.Lab.Kube.Get(f.getCustomObjectPath()).Get("spec", "routes"), step[1])
			}
			r.RequireError(buildBody(`["a", "d"]`), `cannot determine whether spec.routes\[1\] is new`)
		})
	}
}

func TestManifestIgnoredFields(t *testing.T) {
	t.Parallel()
	t.Run("an index counts the items of the manifest", func(t *testing.T) {
		f := newFixture(t)
		r := f.NewResource("kubernetes_manifest")
		buildBody := func(replicas string) string {
			return f.buildDeployment("replicas = "+replicas, `image = "a"`) + forceConflicts + `ignore_fields = ["spec.template.spec.containers[0].image"]`
		}
		r.MustApply(buildBody("1"))
		f.Lab.Kube.Patch(f.getDeploymentPath(), "{spec: {template: {spec: {containers: [{name: mesh, image: m}, {name: web, image: promoted}]}}}}")
		r.RequireEmptyPlan(buildBody("1"))
		applyAndRequireEmptyPlan(t, r, buildBody("2"))
		acctest.AssertEqual(t, f.Lab.Kube.Get(f.getDeploymentPath()).Get("spec", "template", "spec", "containers", 1, "image"), "promoted")
	})
	for _, setting := range []string{`ignore_fields = ["stringData.a", "metadata"]`, `computed_fields = ["stringData"]`} {
		t.Run(setting, func(t *testing.T) {
			f := newFixture(t)
			r := f.NewResource("kubernetes_manifest")
			r.MustApply(f.buildManifest("v1", "Secret", `stringData = { a = "initial", b = "1" }`) + forceConflicts + setting)
			f.Lab.Kube.Patch(f.BuildObjectPath("secrets"), "{stringData: {a: new}}")
			applyAndRequireEmptyPlan(t, r, f.buildManifest("v1", "Secret", `stringData = { a = "initial", b = "2" }`)+forceConflicts+setting)
			f.AssertLiveValue("secrets", "{a: bmV3, b: Mg==}", "data")
		})
	}
}

func TestManifestSavedPlan(t *testing.T) {
	t.Parallel()
	t.Run("keeps an edit that it does not show, for the next plan", func(t *testing.T) {
		f := newFixture(t)
		r := f.NewResource("kubernetes_manifest")
		r.MustApply(f.buildManifest("v1", "ConfigMap", `data = { a = "1", b = "1" }`))
		body := f.buildManifest("v1", "ConfigMap", `data = { a = "2", b = "1" }`) + forceConflicts
		plan := r.RequireNonEmptyPlan(body)
		f.Lab.Kube.Patch(f.BuildObjectPath("configmaps"), "{data: {b: edited}}")
		if err := r.ApplyPlan(plan, r.ParseConfig(body)); err != nil {
			t.Fatal(err)
		}
		f.AssertLiveValue("configmaps", "{a: '2', b: edited}", "data")
		f.AssertWarnings("set data.b to another value than was planned")
		r.RequireNonEmptyPlan(body, `object.data.b: "edited" -> "1"`)
	})
	for name, rename := range map[string]string{"update": "it", "replacement": "other"} {
		t.Run("of the "+name+" does not modify another object of the same name", func(t *testing.T) {
			f := newFixture(t)
			r := f.NewResource("kubernetes_manifest")
			r.MustApply(f.buildManifest("v1", "ConfigMap", `data = { a = "1" }`))
			body := strings.Replace(f.buildManifest("v1", "ConfigMap", `data = { a = "2" }`), `"it"`, `"`+rename+`"`, 1) + forceConflicts
			plan := r.RequireNonEmptyPlan(body)
			f.Lab.Kube.Delete(f.BuildObjectPath("configmaps"))
			f.CreateObject("configmaps", "data: {a: external}")
			if err := r.ApplyPlan(plan, r.ParseConfig(body)); (err != nil) != (name == "update") {
				t.Errorf("the apply returned %v", err)
			}
			f.AssertLiveValue("configmaps", "{a: external}", "data")
		})
	}
}

func TestManifestValues(t *testing.T) {
	t.Parallel()
	t.Run("null and an empty object are data in free-form fields", func(t *testing.T) {
		f := newFixture(t)
		apiVersion := f.defineCRD(f.getGroup(), "{type: object, properties: {typed: {type: string}, values: "+freeFormSchema+"}}")
		r := f.NewResource("kubernetes_manifest")
		for _, values := range []string{`{"a": null, "b": [null, {}]}`, `{"a": {"b": 1}}`, `{"a": {}}`, `{"a": {"b": 1}}`, `{"a": null}`, `{"a": 1e21}`, `{"a": null}`, `{}`} {
			applyAndRequireEmptyPlan(t, r, f.buildManifest(apiVersion, "Thing", "spec = { typed = null, values = "+values+" }"))
			acctest.AssertEqual(t, f.Lab.Kube.Get(f.getCustomObjectPath()).Get("spec"), "{values: "+strings.Replace(values, "1e21", "1.0e+21", 1)+"}")
		}
		for _, number := range []string{"1e400", "9223372036854775808", "1e-400"} {
			r.RequireError(f.buildManifest(apiVersion, "Thing", "spec = { values = { a = "+number+" } }")+`timeouts { update = "1s" }`, "spec.values.a is a number that Kubernetes cannot store")
		}
	})
	t.Run("a null never widens a selector or a grant", func(t *testing.T) {
		f := newFixture(t)
		for body, expected := range map[string]string{
			f.buildManifest("v1", "Service", `spec = { selector = { app = "a", tier = null } }`):                                     "spec.selector.tier is null",
			f.buildManifest("v1", "Service", `spec = { loadBalancerSourceRanges = [null] }`):                                         "spec.loadBalancerSourceRanges contains a null",
			f.buildManifest(rbacVersion, "Role", `rules = [{ resourceNames = [null] }]`):                                             "rules[0].resourceNames contains a null",
			f.buildManifest("networking.k8s.io/v1", "NetworkPolicy", `spec = { ingress = [{ from = [null] }] }`):                     "spec.ingress[0].from contains a null",
			f.buildManifest("networking.k8s.io/v1", "NetworkPolicy", `spec = { podSelector = { matchLabels = { a = null } } }`):      "matchLabels.a is null",
			f.buildManifest("policy/v1", "PodDisruptionBudget", `spec = { selector = { matchExpressions = [{ key = "a" }, null] }}`): "matchExpressions contains a null",
		} {
			if _, err := f.NewResource("kubernetes_manifest").Plan(body); err == nil || !strings.Contains(err.Error(), expected) {
				t.Errorf("%s returned %v, expected %q", body, err, expected)
			}
		}
		applyAndRequireEmptyPlan(t, f.NewResource("kubernetes_manifest"), f.buildDeployment("", `image = "a", env = [null]`))
	})
	t.Run("the plan of a create knows the declared list items", func(t *testing.T) {
		f := newFixture(t)
		r, body := f.NewResource("kubernetes_manifest"), f.buildDeployment("", `image = "a", args = ["x"], ports = [{ containerPort = 80 }]`)
		const container = "object.spec.template.spec.containers.0."
		assertValues(t, enginetest.Flatten(r.RequireNonEmptyPlan(body).After), map[string]string{container + "image": "a", container + "args.0": "x", container + "ports.0.protocol": "(unknown)"})
		applyAndRequireEmptyPlan(t, r, body)
	})
}

func TestManifestCreatesAreAtomic(t *testing.T) {
	f := newFixture(t)
	var creates errgroup.Group
	resources := make([]*enginetest.Resource, 4)
	for index := range resources {
		resources[index] = f.NewDriver(t, "").NewResource("kubernetes_manifest")
		creates.Go(func() error {
			return resources[index].Apply(f.buildManifest("v1", "ConfigMap", fmt.Sprintf(`data = { owner = "%d" }`, index)) + forceConflicts)
		})
	}
	if err := creates.Wait(); err == nil || !strings.Contains(err.Error(), "already exists") {
		t.Errorf("the first error is %v", err)
	}
	_, live := f.Lab.Kube.SendRequest(http.MethodGet, f.BuildObjectPath("configmaps"), nil)
	for index, r := range resources {
		if r.Exists() != (live.GetString("data", "owner") == fmt.Sprint(index)) {
			t.Errorf("resource %d is in state: %t, and the owner is %q", index, r.Exists(), live.GetString("data", "owner"))
		}
	}
}
