package kubernetestest

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"github.com/zclconf/go-cty/cty"

	"github.com/tiphys-tf/tiphys/internal/acctest"
	"github.com/tiphys-tf/tiphys/internal/acctest/faults"
	"github.com/tiphys-tf/tiphys/internal/engine/enginetest"
	"github.com/tiphys-tf/tiphys/internal/provider/kubernetes"
)

// ObjectName is the name of the object under test.
const ObjectName = "it"

// Fixture is the provider, lab and namespace of one parallel test.
type Fixture struct {
	*enginetest.Driver
	T         *testing.T
	Lab       *acctest.Lab
	Namespace string
}

// NewFixture marks t as parallel, and creates a namespace for it.
func NewFixture(t *testing.T) *Fixture {
	t.Helper()
	t.Parallel()
	f := &Fixture{T: t, Lab: acctest.Connect(t), Namespace: acctest.GenerateName("kinds")}
	f.Lab.Kube.Create(acctest.BuildPath("v1", "namespaces", "", ""), "metadata: {name: "+f.Namespace+"}")
	f.Driver = f.NewDriver(t, "")
	return f
}

// NewDriver returns a provider that reports to t, with settings added to its block.
func (f *Fixture) NewDriver(t enginetest.T, settings string) *enginetest.Driver {
	return enginetest.New(t, kubernetes.Provider(), fmt.Sprintf("config_path = %q\n%s", f.Lab.Kubeconfig, settings))
}

// NewProxiedDriver returns a provider whose requests pass through a fault injection proxy.
func (f *Fixture) NewProxiedDriver() (*enginetest.Driver, *faults.Proxy) {
	proxy := f.Lab.StartProxy(f.Lab.Kube.URL)
	return enginetest.New(f.T, kubernetes.Provider(), fmt.Sprintf("host = %q\ntoken = %q\ninsecure = true", proxy.URL, f.Lab.KubeToken)), proxy
}

// BuildBody returns the HCL body of a resource for ObjectName, with metadata added to its metadata block.
func (f *Fixture) BuildBody(metadata, arguments string) string {
	return fmt.Sprintf("metadata {\nname = %q\nnamespace = %q\n%s\n}\n%s\n", ObjectName, f.Namespace, metadata, arguments)
}

// BuildObjectPath returns the API path of ObjectName in the core resource plural.
func (f *Fixture) BuildObjectPath(plural string) string {
	return acctest.BuildPath("v1", plural, f.Namespace, ObjectName)
}

// CreateObject creates ObjectName in the core resource plural, as the field manager
// "other-client". fields are the other members of a YAML flow mapping.
func (f *Fixture) CreateObject(plural, fields string) {
	f.Lab.Kube.Create(acctest.BuildPath("v1", plural, f.Namespace, "")+"?fieldManager=other-client", "{metadata: {name: "+ObjectName+"}, "+fields+"}")
}

// AssertLiveValue compares the value at path in the live object with the YAML in expected.
func (f *Fixture) AssertLiveValue(plural, expected string, path ...any) {
	f.T.Helper()
	acctest.AssertEqual(f.T, f.Lab.Kube.Get(f.BuildObjectPath(plural)).Get(path...), expected)
}

// IsFieldOwner reports whether manager owns a field of the object at path. field is its keys in fieldsV1.
func (f *Fixture) IsFieldOwner(path, manager string, field ...any) bool {
	live := f.Lab.Kube.Get(path)
	for i := range live.GetList("metadata", "managedFields") {
		if live.GetString("metadata", "managedFields", i, "manager") == manager && live.Get(append([]any{"metadata", "managedFields", i, "fieldsV1"}, field...)...) != nil {
			return true
		}
	}
	return false
}

// AssertWarnings checks that the warnings since the last call contain each of substrings.
func (f *Fixture) AssertWarnings(substrings ...string) {
	f.T.Helper()
	warnings := strings.Join(f.Warnings, "\n")
	for _, substring := range substrings {
		if !strings.Contains(warnings, substring) {
			f.T.Errorf("no warning contains %q: %s", substring, warnings)
		}
	}
	f.Warnings = nil
}

// ApplyAfterEdit plans body, calls edit, and applies the saved plan. An empty body destroys.
func (f *Fixture) ApplyAfterEdit(r *enginetest.Resource, body string, edit func()) error {
	f.T.Helper()
	config := cty.NullVal(r.State.Type())
	if body != "" {
		config = r.ParseConfig(body)
	}
	plan, err := r.PlanValue(config)
	if err != nil {
		f.T.Fatal(err)
	}
	edit()
	return r.ApplyPlan(plan, config)
}

// RequireResourceVersion fails if the object at path was written after expected was read.
func (f *Fixture) RequireResourceVersion(path string, expected acctest.Object) {
	f.T.Helper()
	if live := f.Lab.Kube.Get(path); live.GetString("metadata", "resourceVersion") != expected.GetString("metadata", "resourceVersion") {
		f.T.Errorf("the object was modified:\n%v\nexpected:\n%v", live, expected)
	}
}

// RequireErrorContains stops the test unless the message of err contains expected.
func RequireErrorContains(t *testing.T, err error, expected string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), expected) {
		t.Fatalf("got error %v, expected one that contains %q", err, expected)
	}
}

// EncodeLegacyPrivate returns private state in format version 1, with data as the resource's own bytes.
func EncodeLegacyPrivate(data string) []byte {
	encode := base64.StdEncoding.EncodeToString
	return fmt.Appendf(nil, `{"tiphys": %q}`, encode(fmt.Appendf(nil, `{"d": %q}`, encode([]byte(data)))))
}
