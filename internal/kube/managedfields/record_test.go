package managedfields_test

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/tiphys-tf/tiphys/internal/acctest"
	"github.com/tiphys-tf/tiphys/internal/jsonobject"
	"github.com/tiphys-tf/tiphys/internal/kube"
	"github.com/tiphys-tf/tiphys/internal/kube/managedfields"
)

func parseService(t *testing.T) (kube.Object, *managedfields.Record) {
	t.Helper()
	var object kube.Object
	err := yaml.Unmarshal([]byte(`{apiVersion: v1, metadata: {managedFields: [{manager: kubectl-create, operation: Update, fieldsV1: {
		"f:spec": {"f:type": {}, "f:ports": {".": {}, 'k:{"port":80,"protocol":"TCP"}': {".": {}, "f:name": {}, "f:port": {}}}}}}]}}`), &object)
	if err != nil {
		t.Fatal(err)
	}
	record, err := managedfields.Parse(object)
	if err != nil {
		t.Fatal(err)
	}
	return object, record
}

func TestRecordTransfersAListItem(t *testing.T) {
	object, record := parseService(t)
	port := managedfields.AppendItem(managedfields.AppendKeys(nil, "spec", "ports"), []string{"protocol", "port"}, kube.Object{"port": int64(80), "protocol": "TCP"})
	owners := record.FindOwners(port)
	if len(owners) != 1 || !owners[0].IsKubectl() || record.IsModified() {
		t.Fatalf("got the owners %v, expected kubectl in an unmodified record", owners)
	}
	owners[0].Remove(port)
	record.EnsureEntry("test", metav1.ManagedFieldsOperationApply).Fields.Insert(port)
	if err := record.Store(object); err != nil {
		t.Fatal(err)
	}
	acctest.AssertEqual(t, jsonobject.GetObjects(object, "metadata", "managedFields"), `[
		{manager: kubectl-create, operation: Update, fieldsV1: {"f:spec": {"f:type": {}, "f:ports": {}}}},
		{manager: test, operation: Apply, apiVersion: v1, fieldsType: FieldsV1, fieldsV1: {"f:spec": {"f:ports": {'k:{"port":80,"protocol":"TCP"}': {}}}}}]`)
}

func TestSelectDeclaredMatchesAnItemWithoutItsDefaultedKey(t *testing.T) {
	_, record := parseService(t)
	declared := record.Entries[0].SelectDeclared(kube.Object{"spec": kube.Object{"ports": []any{kube.Object{"port": int64(80)}}}})
	const expected = ".spec.ports\n.spec.ports[port=80,protocol=\"TCP\"]\n.spec.ports[port=80,protocol=\"TCP\"].port"
	if declared.String() != expected {
		t.Errorf("got\n%s\nexpected\n%s", declared, expected)
	}
}
