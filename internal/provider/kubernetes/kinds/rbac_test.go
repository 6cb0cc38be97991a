package kinds_test

import (
	"fmt"
	"testing"

	"github.com/tiphys-tf/tiphys/internal/acctest"
	"github.com/tiphys-tf/tiphys/internal/provider/kubernetes/kubernetestest"
)

const (
	rbacAPIVersion = "rbac.authorization.k8s.io/v1"
	roleRefBlock   = "role_ref {\napi_group = \"rbac.authorization.k8s.io\"\nkind = \"Role\"\nname = \"r\"\n}\n"
)

func TestRoles(t *testing.T) {
	t.Parallel()
	t.Run("a subject changes its kind, and an empty namespace means the binding's namespace", func(t *testing.T) {
		f := kubernetestest.NewFixture(t)
		buildBody := func(subject string) string {
			return f.BuildBody("", roleRefBlock+"subject {\nname = \"s\"\n"+subject+"\n}")
		}
		path := acctest.BuildPath(rbacAPIVersion, "rolebindings", f.Namespace, "it")
		r := f.NewResource("kubernetes_role_binding_v1")
		r.MustApply(buildBody("kind = \"User\"\nnamespace = \"\""))
		r.MustApply(buildBody("kind = \"ServiceAccount\"\nnamespace = \"\""))
		acctest.AssertEqual(t, f.Lab.Kube.Get(path).Get("subjects"), `[{kind: ServiceAccount, name: s}]`)
		r.MustApply(buildBody(`kind = "ServiceAccount"`))
		acctest.AssertEqual(t, f.Lab.Kube.Get(path).Get("subjects"), `[{kind: ServiceAccount, name: s, namespace: default}]`)

		f.Lab.Kube.Patch(path, `subjects: [{kind: Group, name: s}]`)
		r.MustImport(f.Namespace + "/it")
		r.RequireEmptyPlan(buildBody(`kind = "Group"`))
	})

	t.Run("subjects with an empty API group are reordered", func(t *testing.T) {
		f := kubernetestest.NewFixture(t)
		r := f.NewResource("kubernetes_role_binding_v1")
		for _, kinds := range [][]string{{"Group", "ServiceAccount"}, {"ServiceAccount", "User", "Group"}} {
			arguments := roleRefBlock
			for _, kind := range kinds {
				arguments += fmt.Sprintf("\nsubject {\nname = \"s\"\napi_group = \"\"\nkind = %q\n}", kind)
			}
			r.MustApply(f.BuildBody("", arguments))
		}
		acctest.AssertEqual(t, f.Lab.Kube.Get(acctest.BuildPath(rbacAPIVersion, "rolebindings", f.Namespace, "it")).Get("subjects"), `[
			{kind: ServiceAccount, name: s, namespace: default},
			{kind: User, name: s, namespace: default, apiGroup: rbac.authorization.k8s.io},
			{kind: Group, name: s, namespace: default, apiGroup: rbac.authorization.k8s.io}]`)
	})

	t.Run("aggregated rules are not drift, and are removed with aggregation_rule", func(t *testing.T) {
		f := kubernetestest.NewFixture(t)
		buildBody := func(arguments string) string {
			return fmt.Sprintf("metadata { name = %q }\n%s", f.Namespace, arguments)
		}
		path := acctest.BuildPath(rbacAPIVersion, "clusterroles", "", f.Namespace)
		f.Lab.Kube.Create(acctest.BuildPath(rbacAPIVersion, "clusterroles", "", ""),
			fmt.Sprintf(`{metadata: {name: %[1]s-part, labels: {of: %[1]s}}, rules: [{nonResourceURLs: [/part], verbs: [get]}]}`, f.Namespace))
		aggregated := buildBody(fmt.Sprintf("aggregation_rule {\ncluster_role_selectors { match_labels = { of = %q } }\n}", f.Namespace))
		r := f.NewResource("kubernetes_cluster_role_v1")
		r.MustApply(aggregated)
		acctest.WaitUntil(t, "the rules are aggregated", func() bool { return len(f.Lab.Kube.Get(path).GetList("rules")) == 1 })
		r.RequireEmptyPlan(aggregated)
		r.MustApply(buildBody(""))
		acctest.AssertEqual(t, f.Lab.Kube.Get(path).Get("rules"), "null")
	})
}

func TestClusterRoleUpgradesPrivateState(t *testing.T) {
	f := kubernetestest.NewFixture(t)
	body := fmt.Sprintf(`metadata { name = %[1]q }
		rule {
			non_resource_urls = ["/declared"]
			verbs             = ["get"]
		}
		aggregation_rule {
			cluster_role_selectors { match_labels = { of = %[1]q } }
		}`, f.Namespace)
	r := f.NewResource("kubernetes_cluster_role_v1")
	r.MustApply(body)
	r.Private = kubernetestest.EncodeLegacyPrivate("rules")
	r.RequireEmptyPlan(body)
}
