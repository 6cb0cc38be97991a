package kinds

import (
	"fmt"
	"net/netip"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/tiphys-tf/tiphys/internal/engine"
	"github.com/tiphys-tf/tiphys/internal/jsonobject"
	"github.com/tiphys-tf/tiphys/internal/kube"
	"github.com/tiphys-tf/tiphys/internal/provider/kubernetes/typed"
	"github.com/tiphys-tf/tiphys/internal/schema"
)

const (
	clusterIPService    = "ClusterIP"
	nodePortService     = "NodePort"
	loadBalancerService = "LoadBalancer"
	externalNameService = "ExternalName"

	defaultAffinitySeconds = 10800
)

func newService() *typed.Kind {
	spec := newServiceSpec()
	status := typed.NewOutput(schema.Block("status", "Status that the cluster reports.",
		schema.Block("load_balancer", "Status of the load balancer.",
			schema.Blocks("ingress", "An endpoint of the load balancer.",
				schema.String("hostname", "DNS name of the endpoint."),
				schema.String("ip", "IP address of the endpoint."),
				schema.String("ip_mode", "How traffic to `ip` is delivered."),
			),
		).ReadZeroValue(),
	).ReadZeroValue())
	fields := schema.NewFields(spec, status)
	return &typed.Kind{
		Name:          "service",
		Doc:           "A Service. Updates keep its addresses and node ports.",
		Resource:      kube.NewCoreResource("Service", "services"),
		Fields:        fields,
		SchemaVersion: 1,
		Timeouts:      engine.Timeouts{Create: 10 * time.Minute, Delete: 20 * time.Minute},
		EmptyMaps:     []string{"spec.selector"},
		AtomicFields:  []string{"spec.port"},
		Wait: &typed.Wait{
			Attribute:        "wait_for_load_balancer",
			Doc:              "Waits, on creation of a `LoadBalancer`, for its address.",
			Default:          true,
			GetPendingReason: getLoadBalancerPendingReason,
		},
		DataSource:   &typed.Lookup{Fields: typed.NewOutputs(spec, status)},
		ValidateName: validation.IsDNS1123Label,
		Plan:         planService,
		// State keeps the inactive keys, because the server does not store them.
		TransformLive: func(state schema.Value, _ *engine.PrivateState, live kube.Object) {
			spec := jsonobject.EnsureObject(live, "spec")
			for _, conditional := range listConditionalKeys() {
				if !conditional.isActive(spec) {
					typed.CopyKey(spec, jsonobject.GetObject(fields.Encode(state), "spec"), conditional.key)
				}
			}
		},
		Write: writeService,
	}
}

func newServiceSpec() *schema.Field {
	return schema.Block("spec", "Specification of the Service.",
		schema.String("type", "How the Service is exposed.").Default(schema.StringValue(clusterIPService)).
			OneOf(clusterIPService, nodePortService, loadBalancerService, externalNameService),
		schema.String("selector", "Labels of the pods that receive the traffic.").Map().RejectDroppedValues(),
		schema.Blocks("port", "A port that the Service exposes.",
			schema.String("name", "Name of the port; required if there are several."),
			newPortField("port", "Port number of the Service.").Required(),
			schema.IntOrString("target_port", "Number or name of the pods' port; the same as `port` when omitted.").OptionalComputed(),
			newPortField("node_port", "Port on every node; allocated by the cluster when omitted.").OptionalComputed(),
			schema.String("protocol", "Transport protocol.").Default(schema.StringValue("TCP")).OneOf("TCP", "UDP", "SCTP"),
			schema.String("app_protocol", "Application protocol, as a hint to proxies."),
		).Key("ports"),
		schema.String("cluster_ip", "IP address inside the cluster, or `None` for a headless Service.").Key("clusterIP").
			WithValidator(validateClusterIP).OptionalComputed().ForceNew(),
		schema.String("cluster_ips", "The cluster IP of each IP family.").WithValidator(validateClusterIP).List().Key("clusterIPs").OptionalComputed().ForceNew(),
		schema.String("ip_families", "IP families, the primary one first.").OneOf("IPv4", "IPv6").List().OptionalComputed(),
		schema.String("ip_family_policy", "Whether the Service is single-stack or dual-stack.").OneOf("SingleStack", "PreferDualStack", "RequireDualStack").OptionalComputed(),
		schema.String("external_ips", "Additional IP addresses on which nodes accept traffic for the Service.").WithValidator(validateIPAddress).Set().Key("externalIPs"),
		schema.String("external_name", "DNS name to which an `ExternalName` Service resolves."),
		schema.String("external_traffic_policy", "Routing policy for traffic from outside the cluster.").OneOf("Cluster", "Local").OptionalComputed(),
		schema.String("internal_traffic_policy", "Routing policy for traffic from inside the cluster.").OneOf("Cluster", "Local").OptionalComputed(),
		newPortField("health_check_node_port", "Node port that a load balancer probes under the policy `Local`.").OptionalComputed().ForceNew(),
		schema.Bool("allocate_load_balancer_node_ports", "Whether a `LoadBalancer` is allocated node ports.").Default(schema.BoolValue(true)),
		schema.String("load_balancer_class", "Class of the load balancer implementation.").ForceNew(),
		schema.String("load_balancer_ip", "IP address to request for the load balancer.").Key("loadBalancerIP").WithValidator(validateIPAddress),
		schema.String("load_balancer_source_ranges", "CIDR blocks from which the load balancer accepts traffic.").WithValidator(validateCIDR).Set().RejectDroppedValues(),
		schema.Bool("publish_not_ready_addresses", "Also publishes the addresses of pods that are not ready.").Default(schema.BoolValue(false)),
		schema.String("session_affinity", "Whether a client's connections are routed to the same pod.").Default(schema.StringValue("None")).OneOf("None", "ClientIP"),
		schema.Block("session_affinity_config", "Configures `session_affinity`.",
			schema.Block("client_ip", "Settings of the affinity `ClientIP`.",
				schema.Int("timeout_seconds", "Duration of the affinity, in seconds.").Default(schema.IntValue(defaultAffinitySeconds)),
			).Key("clientIP"),
		),
	).Required()
}

func newPortField(name, doc string) *schema.Field {
	return schema.Int(name, doc).WithValidator(func(v schema.Value) error {
		return schema.JoinViolations("a port", validation.IsValidPortNum(int(v.AsInt())))
	})
}

func validateIPAddress(v schema.Value) error {
	if _, err := netip.ParseAddr(v.AsString()); err != nil {
		return fmt.Errorf("must be an IP address, got %q", v.AsString())
	}
	return nil
}

func validateClusterIP(v schema.Value) error {
	if v.AsString() == "None" {
		return nil
	}
	return validateIPAddress(v)
}

func validateCIDR(v schema.Value) error {
	if _, err := netip.ParsePrefix(strings.TrimSpace(v.AsString())); err != nil {
		return fmt.Errorf("must be a CIDR block such as 10.0.0.0/8, got %q", v.AsString())
	}
	return nil
}

// conditionalKey is a key of spec that has an effect only while modeKey equals activeMode.
// The server otherwise rejects or drops it, but modules set it for every type of Service.
type conditionalKey struct{ key, modeAttribute, modeKey, activeMode string }

func (c conditionalKey) isActive(spec kube.Object) bool { return spec[c.modeKey] == c.activeMode }

func listConditionalKeys() []conditionalKey {
	return []conditionalKey{
		{key: "allocateLoadBalancerNodePorts", modeAttribute: "type", modeKey: "type", activeMode: loadBalancerService},
		{key: "loadBalancerClass", modeAttribute: "type", modeKey: "type", activeMode: loadBalancerService},
		{key: "sessionAffinityConfig", modeAttribute: "session_affinity", modeKey: "sessionAffinity", activeMode: "ClientIP"},
	}
}

func writeService(op *typed.Operation, service kube.Object) error {
	if err := op.MergeChange(service); err != nil {
		return err
	}
	spec := jsonobject.EnsureObject(service, "spec")
	for _, conditional := range listConditionalKeys() {
		if !conditional.isActive(spec) {
			delete(spec, conditional.key)
		} else if op.HasChanged("spec", conditional.modeAttribute) {
			typed.CopyKey(spec, jsonobject.GetObject(op.EncodePlanned(), "spec"), conditional.key)
		}
	}
	return nil
}

func getLoadBalancerPendingReason(live kube.Object) (string, error) {
	if jsonobject.GetString(live, "spec", "type") == loadBalancerService && len(jsonobject.GetObjects(live, "status", "loadBalancer", "ingress")) == 0 {
		return "its load balancer has no address", nil
	}
	return "", nil
}
