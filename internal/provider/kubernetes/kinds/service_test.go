package kinds_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tiphys-tf/tiphys/internal/acctest"
	"github.com/tiphys-tf/tiphys/internal/provider/kubernetes/kubernetestest"
)

func buildServiceBody(f *kubernetestest.Fixture, spec ...string) string {
	return f.BuildBody("", "wait_for_load_balancer = false\nspec {\n"+strings.Join(spec, "\n")+"\n}")
}

func buildPortBlock(name string, number int) string {
	return fmt.Sprintf("port {\nname = %q\nport = %d\n}", name, number)
}

func TestService(t *testing.T) {
	t.Parallel()
	t.Run("a port keeps its node port when it is moved, renamed or renumbered", func(t *testing.T) {
		f := kubernetestest.NewFixture(t)
		r := f.NewResource("kubernetes_service_v1")
		r.MustApply(buildServiceBody(f, `type = "NodePort"`, buildPortBlock("web", 80)))
		nodePort := r.Attr("spec.0.port.0.node_port")
		for _, step := range []struct {
			name   string
			number int
		}{{"web", 80}, {"http", 80}, {"http", 81}} {
			r.MustApply(buildServiceBody(f, `type = "NodePort"`, buildPortBlock("admin", 9), buildPortBlock(step.name, step.number)))
			f.AssertLiveValue("services", "9", "spec", "ports", 0, "targetPort")
			f.AssertLiveValue("services", fmt.Sprintf("{name: %s, port: %d, targetPort: %[2]d, protocol: TCP, nodePort: %s}", step.name, step.number, nodePort),
				"spec", "ports", 1)
		}
	})

	t.Run("a change between any two types is an in-place update", func(t *testing.T) {
		f := kubernetestest.NewFixture(t)
		r := f.NewResource("kubernetes_service_v1")
		loadBalancer := "type = \"LoadBalancer\"\nexternal_traffic_policy = \"Local\""
		externalName := "type = \"ExternalName\"\nexternal_name = \"example.com\""
		uids := map[string]bool{}
		for _, spec := range []string{"", `type = "NodePort"`, loadBalancer, "", loadBalancer, externalName, `type = "NodePort"`, externalName, ""} {
			body := buildServiceBody(f, spec, buildPortBlock("web", 80))
			if err := r.Apply(body); err != nil {
				t.Fatalf("%s: %v", spec, err)
			}
			written := string(r.EncodeState())
			r.RequireEmptyPlan(body)
			if string(r.EncodeState()) != written {
				t.Errorf("%s: the apply stored\n%s\nbut the cluster has\n%s", spec, written, r.EncodeState())
			}
			uids[r.Attr("metadata.0.uid")] = true
		}
		if len(uids) != 1 {
			t.Error("the Service was replaced")
		}
	})

	t.Run("an inactive setting is not drift, and is sent when it becomes active", func(t *testing.T) {
		f := kubernetestest.NewFixture(t)
		inactive := "allocate_load_balancer_node_ports = false\nsession_affinity_config {\nclient_ip { timeout_seconds = 60 }\n}"
		r := f.NewResource("kubernetes_service_v1")
		r.MustApply(buildServiceBody(f, inactive, buildPortBlock("web", 80)))
		r.MustApply(buildServiceBody(f, inactive, buildPortBlock("web", 80), `type = "LoadBalancer"`, `session_affinity = "ClientIP"`))
		f.AssertLiveValue("services", "false", "spec", "allocateLoadBalancerNodePorts")
		f.AssertLiveValue("services", "{clientIP: {timeoutSeconds: 60}}", "spec", "sessionAffinityConfig")
	})

	loadBalancer := "spec {\ntype = \"LoadBalancer\"\nport { port = 80 }\n}\n"
	t.Run("a load balancer's address is waited for", func(t *testing.T) {
		f := kubernetestest.NewFixture(t)
		r, done := f.NewResource("kubernetes_service_v1"), make(chan error)
		go func() { done <- r.Apply(f.BuildBody("", loadBalancer)) }()
		acctest.WaitUntil(t, "the Service exists", func() bool { return f.Lab.Kube.Exists(f.BuildObjectPath("services")) })
		f.Lab.Kube.Patch(f.BuildObjectPath("services")+"/status", `status: {loadBalancer: {ingress: [{hostname: lb.example.com}]}}`)
		if err := <-done; err != nil || r.Attr("status.0.load_balancer.0.ingress.0.hostname") != "lb.example.com" {
			t.Errorf("got %v and the state %s", err, r.EncodeState())
		}
	})

	t.Run("a wait that times out keeps the Service in state", func(t *testing.T) {
		f := kubernetestest.NewFixture(t)
		r := f.NewResource("kubernetes_service_v1")
		r.RequireError(f.BuildBody("", loadBalancer+`timeouts { create = "4s" }`), "wait_for_load_balancer = false")
		if !r.Exists() {
			t.Error("the Service is not in state")
		}
	})
}

func TestServiceStateOfVersionZero(t *testing.T) {
	f := kubernetestest.NewFixture(t)
	f.CreateObject("services", `spec: {ports: [{port: 80}]}`)
	r := f.NewResource("kubernetes_service")
	stored := `{"id": "%[1]s/it", "load_balancer_ingress": [], "metadata": [{"name": "it", "namespace": %[1]q, "self_link": "/x"}],
		"spec": [{"type": "ClusterIP", "port": [{"name": "", "node_port": 0, "port": 80, "protocol": "TCP", "target_port": "80"}]}]}`
	if err := r.LoadState(0, fmt.Appendf(nil, stored, f.Namespace)); err != nil {
		t.Fatal(err)
	}
	r.RequireEmptyPlan(f.BuildBody("", "spec {\nport { port = 80 }\n}"))
}
