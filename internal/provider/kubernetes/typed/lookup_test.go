package typed_test

import (
	"fmt"
	"testing"

	"github.com/tiphys-tf/tiphys/internal/acctest"
	"github.com/tiphys-tf/tiphys/internal/provider/kubernetes/kubernetestest"
)

func TestDataSources(t *testing.T) {
	f := kubernetestest.NewFixture(t)
	f.CreateObject("configmaps", `data: {a: text}, binaryData: {b: /w==}`)
	f.CreateObject("secrets", `stringData: {a: text}, data: {b: /w==}`)
	f.Lab.Kube.Patch(f.BuildObjectPath("secrets"), `metadata: {annotations: {kubectl.kubernetes.io/last-applied-configuration: text, x.kubernetes.io/y: z}}`)
	f.CreateObject("services", `spec: {ports: [{port: 80}]}`)
	f.CreateObject("serviceaccounts", `imagePullSecrets: [{name: hub}]`)
	for name, test := range map[string]struct {
		arguments string
		expected  map[string]string
	}{
		"config_map": {expected: map[string]string{"id": f.Namespace + "/it", "data.a": "text", "binary_data.b": "/w==", "immutable": "false"}},
		"secret": {`binary_data = { b = "" }`, map[string]string{
			"data.a": "text", "data.b": "", "binary_data.b": "/w==", "type": "Opaque", "metadata.0.annotations.x.kubernetes.io/y": "z",
			"metadata.0.annotations.kubectl.kubernetes.io/last-applied-configuration": "",
		}},
		"service":         {expected: map[string]string{"spec.0.type": "ClusterIP", "spec.0.port.0.target_port": "80", "spec.0.port.0.node_port": "0"}},
		"service_account": {expected: map[string]string{"image_pull_secret.0.name": "hub", "automount_service_account_token": "true", "metadata.0.generation": "0"}},
	} {
		for _, suffix := range []string{"", "_v1"} {
			got := f.MustReadDataSource("kubernetes_"+name+suffix, f.BuildBody("", test.arguments))
			for path, expected := range test.expected {
				if got[path] != expected {
					t.Errorf("%s%s: %s is %q, expected %q", name, suffix, path, got[path], expected)
				}
			}
		}
		missing := f.MustReadDataSource("kubernetes_"+name, `metadata { name = "missing" }`)
		delete(missing, "metadata.0.generate_name") // Only a Secret has it.
		acctest.AssertEqual(t, missing,
			`{id: default/missing, metadata.0.name: missing, metadata.0.namespace: default, metadata.0.uid: "", metadata.0.resource_version: "", metadata.0.generation: "0"}`)
	}
	if got := f.MustReadDataSource("kubernetes_namespace_v1", fmt.Sprintf("metadata { name = %q }", f.Namespace)); got["spec.0.finalizers.0"] != "kubernetes" {
		t.Errorf("the namespace is %v", got)
	}
}
