package kinds_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/tiphys-tf/tiphys/internal/acctest"
	"github.com/tiphys-tf/tiphys/internal/acctest/faults"
	"github.com/tiphys-tf/tiphys/internal/provider/kubernetes/kubernetestest"
)

func TestInputThatWouldWidenAccessIsRejected(t *testing.T) {
	f := kubernetestest.NewFixture(t)
	const metadata = "metadata { name = \"rejected\" }\n"
	rule := metadata + "rule {\napi_groups = [\"\"]\nresources = [\"secrets\"]\nverbs = [\"get\"]\nresource_names = [null]\n}"
	emptyNameRule := strings.NewReplacer("get", "list", "null", `""`).Replace(rule)
	buildSelector := func(content string) string {
		return metadata + "aggregation_rule {\ncluster_role_selectors {\n" + content + "\n}\n}"
	}
	emptyNamespace := "metadata {\nname = \"rejected\"\nnamespace = \"\"\n}\n"
	for _, test := range []struct{ resource, body, expected string }{
		{"role_v1", rule, "resource_names"},
		{"cluster_role_v1", rule, "resource_names"},
		{"role_v1", emptyNameRule, "grants access to all objects"},
		{"cluster_role_v1", emptyNameRule, "grants access to all objects"},
		{"cluster_role_v1", buildSelector(`match_labels = { a = "a", b = null }`), "match_labels"},
		{"cluster_role_v1", buildSelector("match_expressions { key = null }"), "requires key and operator"},
		{"cluster_role_v1", buildSelector("match_expressions {\nkey = \"a\"\noperator = \"NotIn\"\nvalues = [\"a\", null]\n}"), "must not contain null"},
		{"service_v1", buildServiceBody(f, `selector = { a = "a", b = null }`, buildPortBlock("web", 80)), "selector"},
		{"service_v1", buildServiceBody(f, `type = "LoadBalancer"`, `load_balancer_source_ranges = [null]`, buildPortBlock("web", 80)), "load_balancer_source_ranges"},
		{"service_v1", buildServiceBody(f, `type = "LoadBalancer"`, `load_balancer_source_ranges = [""]`, buildPortBlock("web", 80)), "load_balancer_source_ranges"},
		{"role_binding_v1", emptyNamespace + roleRefBlock + "subject {\nkind = \"User\"\nname = \"u\"\n}", "namespace"},
		{"secret_v1_data", emptyNamespace + `data = { a = "a" }`, "namespace"},
	} {
		_, err := f.NewResource("kubernetes_" + test.resource).Plan(test.body)
		kubernetestest.RequireErrorContains(t, err, test.expected)
	}
}

func TestAtomicListsRejectConcurrentEdits(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct{ apiVersion, plural, format, edit string }{
		"role": {
			rbacAPIVersion, "roles", "rule {\napi_groups = [\"\"]\nresources = [\"pods\"]\nverbs = [\"verb%d\"]\n}",
			`rules: [{apiGroups: [""], resources: [secrets], verbs: [verb1]}]`,
		},
		"role_binding": {
			rbacAPIVersion, "rolebindings", roleRefBlock + "subject {\nkind = \"User\"\nname = \"user%d\"\n}",
			`subjects: [{kind: User, name: user1}, {kind: User, name: external}]`,
		},
		"service": {
			"v1", "services", "spec {\ntype = \"NodePort\"\nport {\nname = \"web\"\nport = 8%d\n}\n}",
			`spec: {ports: [{name: external, port: 9}, {name: web, port: 81}]}`,
		},
	} {
		buildBody := func(f *kubernetestest.Fixture, label, number int) string {
			return f.BuildBody(fmt.Sprintf("labels = { a = %d }", label), fmt.Sprintf(test.format, number))
		}
		t.Run(name+": an edit after the plan is neither erased nor merged", func(t *testing.T) {
			f := kubernetestest.NewFixture(t)
			path := acctest.BuildPath(test.apiVersion, test.plural, f.Namespace, "it")
			r := f.NewResource("kubernetes_" + name + "_v1")
			r.MustApply(buildBody(f, 1, 1))
			var edited acctest.Object
			err := f.ApplyAfterEdit(r, buildBody(f, 1, 2), func() { edited = f.Lab.Kube.Patch(path, test.edit) })
			kubernetestest.RequireErrorContains(t, err, "another client changed")
			f.RequireResourceVersion(path, edited)
		})

		t.Run(name+": an unrelated edit and a lost response are not conflicts", func(t *testing.T) {
			f := kubernetestest.NewFixture(t)
			path := acctest.BuildPath(test.apiVersion, test.plural, f.Namespace, "it")
			driver, proxy := f.NewProxiedDriver()
			r := driver.NewResource("kubernetes_" + name + "_v1")
			r.MustApply(buildBody(f, 1, 1))
			proxy.Inject(faults.Rule{Method: http.MethodPatch, FaultCount: 1, Fault: faults.DropResponse})
			if err := f.ApplyAfterEdit(r, buildBody(f, 2, 2), func() { f.Lab.Kube.Patch(path, "metadata: {labels: {x.kubernetes.io/b: external}}") }); err != nil {
				t.Fatal(err)
			}
			acctest.AssertEqual(t, f.Lab.Kube.Get(path).Get("metadata", "labels"), `{a: "2", x.kubernetes.io/b: external}`)
			r.RequireEmptyPlan(buildBody(f, 2, 2))
		})
	}
}
