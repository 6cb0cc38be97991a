package kinds_test

import (
	"encoding/base64"
	"fmt"
	"maps"
	"net/http"
	"os"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/tiphys-tf/tiphys/internal/acctest"
	"github.com/tiphys-tf/tiphys/internal/acctest/faults"
	"github.com/tiphys-tf/tiphys/internal/engine/enginetest"
	"github.com/tiphys-tf/tiphys/internal/provider/kubernetes/kubernetestest"
)

func TestMain(m *testing.M) {
	enginetest.SetDefaultSeed(25)
	os.Exit(m.Run())
}

// kindSubject configures the property test for one kind.
type kindSubject struct {
	apiVersion string
	generator  enginetest.GeneratorOptions
	// foreignPatch returns a merge patch by another client. Optional.
	foreignPatch             func(live acctest.Object, uniqueName string) acctest.Object
	serverValues, rejections string
}

func newKindSubjects() map[string]kindSubject {
	newChoices := enginetest.NewChoices
	newOptionalChoices := func(choices ...string) []*string { return append(newChoices(choices...), nil) }
	binding := enginetest.GeneratorOptions{Values: map[string][]*string{
		"subject.name": newChoices("a", "b"), "subject.kind": newChoices("User", "Group", "ServiceAccount"), "subject.api_group": newOptionalChoices(""),
		"subject.namespace": newOptionalChoices("a", "default"), "role_ref.name": newChoices("a", "b"), "role_ref.kind": newChoices("ClusterRole"),
	}}
	prependSubject := func(live acctest.Object, name string) acctest.Object {
		return acctest.Object{"subjects": append([]any{acctest.Object{"kind": "User", "name": name}}, live.GetList("subjects")...)}
	}
	prependRule := func(live acctest.Object, name string) acctest.Object {
		rule := acctest.Object{"apiGroups": []string{name}, "resources": []string{name}, "verbs": []string{"get"}}
		return acctest.Object{"rules": append([]any{rule}, live.GetList("rules")...)}
	}
	addKey := func(_ acctest.Object, name string) acctest.Object {
		return acctest.Object{"data": acctest.Object{name: "dGhlaXJz"}}
	}
	// The server defaults the API group, and a namespace has no meaning for a user or a group.
	const subjectDefaults = `^subjects\.(apiGroup|namespace = default)`
	const dataRejections = `which data has too`
	return map[string]kindSubject{
		"config_map": {apiVersion: "v1", foreignPatch: addKey, rejections: dataRejections, generator: enginetest.GeneratorOptions{Values: map[string][]*string{
			"binary_data": newChoices("/wD+", "", "YQ=="),
		}}},
		"secret": {apiVersion: "v1", foreignPatch: addKey, rejections: dataRejections, generator: enginetest.GeneratorOptions{Values: map[string][]*string{
			"binary_data": newChoices("/wD+", "/w=="), "type": newOptionalChoices("", "Opaque", "example.com/x"),
			"data_wo": nil, "data_wo_revision": nil, "binary_data_wo": nil, "binary_data_wo_revision": nil,
		}}},
		"service_account": {apiVersion: "v1", foreignPatch: func(live acctest.Object, name string) acctest.Object {
			return acctest.Object{"imagePullSecrets": append([]any{acctest.Object{"name": name}}, live.GetList("imagePullSecrets")...)}
		}},
		"namespace": {apiVersion: "v1", serverValues: `^spec\.finalizers|kubernetes\.io/metadata\.name`, generator: enginetest.GeneratorOptions{
			Values: map[string][]*string{"wait_for_default_service_account": newOptionalChoices("false")},
		}},
		"role": {apiVersion: rbacAPIVersion, foreignPatch: prependRule, rejections: `Required value|only null or empty items|must not contain ""`},
		// Without aggregation, whose controller writes the rules.
		"cluster_role": {apiVersion: rbacAPIVersion, foreignPatch: prependRule, rejections: `Required value|only null or empty items|must not contain ""`, generator: enginetest.GeneratorOptions{
			AlwaysSet: []string{"api_groups", "resources"}, Values: map[string][]*string{"non_resource_urls": nil, "aggregation_rule": nil},
		}},
		"role_binding":         {apiVersion: rbacAPIVersion, generator: binding, foreignPatch: prependSubject, serverValues: subjectDefaults},
		"cluster_role_binding": {apiVersion: rbacAPIVersion, generator: binding, foreignPatch: prependSubject, serverValues: subjectDefaults},
		"service": {
			apiVersion: "v1", rejections: `Duplicate value|null value for the key`,
			// The server's defaults, which state does not show for an argument that is "" or a block that is omitted.
			// State has allocate_load_balancer_node_ports for every type of Service, as in hashicorp/kubernetes.
			serverValues: `^spec\.(allocateLoadBalancerNodePorts|clusterIP = |ports\.nodePort|ports\.targetPort = 8[0-3]$|internalTrafficPolicy = Cluster)` +
				`|timeoutSeconds = 10800`,
			foreignPatch: func(live acctest.Object, name string) acctest.Object {
				ports := live.GetList("spec", "ports")
				return acctest.Object{"spec": acctest.Object{"ports": append([]any{acctest.Object{"name": name, "port": 9000 + len(ports)}}, ports...)}}
			},
			generator: enginetest.GeneratorOptions{AlwaysSet: []string{"spec.port", "port.name", "wait_for_load_balancer"}, Values: map[string][]*string{
				"type": newOptionalChoices("ClusterIP", "NodePort", "LoadBalancer", ""), "wait_for_load_balancer": newChoices("false"), "selector": newChoices("a", ""),
				"port.name": newChoices("a", "b", "c", "d"), "port.port": newChoices("80", "81", "82", "83"), "target_port": newOptionalChoices("", "8080", "web"),
				"node_port": newOptionalChoices("0"), "allocate_load_balancer_node_ports": newOptionalChoices("false"), "app_protocol": newOptionalChoices("", "http"), "session_affinity_config": nil,
				"cluster_ip": newOptionalChoices(""), "cluster_ips": nil, "ip_families": nil, "ip_family_policy": newOptionalChoices("SingleStack", "PreferDualStack"),
				"external_ips": newChoices("192.0.2.1"), "external_name": nil, "external_traffic_policy": nil, "health_check_node_port": nil,
				"load_balancer_class": newOptionalChoices(""), "load_balancer_ip": newOptionalChoices("", "192.0.2.2"), "load_balancer_source_ranges": nil,
			}},
		},
	}
}

// decodeSecretData splits the data of a Secret into text and bytes, as its field definitions do.
func decodeSecretData(secret acctest.Object) {
	data, _ := secret["data"].(map[string]any)
	binary := map[string]any{}
	for key := range data {
		if decoded, _ := base64.StdEncoding.DecodeString(secret.GetString("data", key)); utf8.Valid(decoded) {
			data[key] = string(decoded)
		} else {
			binary[key] = data[key]
			delete(data, key)
		}
	}
	secret["binaryData"] = binary
}

func TestKindsChangeAsPlanned(t *testing.T) {
	t.Parallel()
	for name, subject := range newKindSubjects() {
		t.Run(name, func(t *testing.T) {
			f := kubernetestest.NewFixture(t)
			if name == "namespace" {
				finalizeNamespacesOnDelete(f)
			}
			getPath := func(state map[string]string) string {
				return acctest.BuildPath(subject.apiVersion, strings.ReplaceAll(name, "_", "")+"s", state["metadata.0.namespace"], state["metadata.0.name"])
			}
			enginetest.CheckProperties(t, f.Driver, enginetest.Subject{
				Type: "kubernetes_" + name + "_v1",
				NewOptions: func() enginetest.GeneratorOptions {
					values := map[string][]*string{
						"id": nil, "timeouts": nil, "generate_name": nil,
						"metadata.name": enginetest.NewChoices(acctest.GenerateName("x")), "metadata.namespace": enginetest.NewChoices(f.Namespace),
					}
					maps.Copy(values, subject.generator.Values)
					return enginetest.GeneratorOptions{
						Values: values, Keys: []string{"a", "b", "c", "d", "e.f", "g"},
						AlwaysSet: append([]string{"metadata.name", "metadata.namespace"}, subject.generator.AlwaysSet...),
					}
				},
				ReadLive: func(state map[string]string) map[string]any {
					live := f.Lab.Kube.FindWithUID(getPath(state))
					if live != nil && name == "secret" {
						decodeSecretData(live)
					}
					return live
				},
				EditLive: func(state map[string]string) {
					path, uniqueName := getPath(state), acctest.GenerateName(enginetest.ForeignMarker)
					live := f.Lab.Kube.Patch(path, acctest.Object{"metadata": acctest.Object{"labels": acctest.Object{uniqueName: "x"}}})
					if subject.foreignPatch != nil && live["immutable"] != true {
						f.Lab.Kube.Do(http.MethodPatch, path, subject.foreignPatch(live, uniqueName))
					}
				},
				ServerValues: strings.TrimSuffix(acctest.ServerFieldPattern+"|"+subject.serverValues, "|"),
				Rejections:   subject.rejections,
			})
		})
	}
}

// finalizeNamespacesOnDelete completes each deletion immediately, for which the controller takes five seconds.
func finalizeNamespacesOnDelete(f *kubernetestest.Fixture) {
	driver, proxy := f.NewProxiedDriver()
	proxy.Inject(faults.Rule{Method: http.MethodDelete, Fault: func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		next.ServeHTTP(w, r)
		f.Lab.Kube.SendRequest(http.MethodPut, r.URL.Path+"/finalize", fmt.Sprintf("metadata: {name: %s}", strings.TrimPrefix(r.URL.Path, "/api/v1/namespaces/")))
	}})
	f.Driver = driver
}
