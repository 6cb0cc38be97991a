package manifest_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/zclconf/go-cty/cty"
	"pgregory.net/rapid"

	"github.com/tiphys-tf/tiphys/internal/acctest"
	"github.com/tiphys-tf/tiphys/internal/engine/enginetest"
)

// Each check generates a structural CRD and takes an object through updates,
// imports, replacements, invalid manifests and edits by another client. The
// oracle is the live object as a plain client reads it.
func TestManifestProperty(t *testing.T) {
	f := newFixture(t)
	rapid.Check(t, func(t *rapid.T) {
		group := acctest.GenerateName("generated") + ".example.com"
		m := &manifestModel{t: t, fixture: f, driver: f.NewDriver(t, ""), schema: generateStruct(t, 3), name: "it"}
		m.apiVersion = f.defineCRD(group, encodeJSON(t, m.schema))
		defer f.Lab.Kube.Delete(getCRDPath(group))
		m.resource = m.driver.NewResource("kubernetes_manifest")

		m.apply(m.schema.generateValue(t, 3), false)
		for range 5 {
			next := m.schema.mutate(t, m.configured, 3)
			switch rapid.SampledFrom([]string{"update", "drift", "concurrent edit", "import", "replace", "invalid"}).Draw(t, "step") {
			case "update":
				m.apply(next, false)
			case "drift":
				m.editExternally()
				m.apply(next, false)
			case "concurrent edit":
				m.apply(next, true)
			case "import":
				m.recreateAndImport()
				m.apply(next, false)
			case "replace":
				m.replace(next)
			case "invalid":
				m.applyInvalid()
			}
		}
		m.resource.MustDestroy()
		if f.Lab.Kube.Exists(m.getPath(m.name)) {
			t.Fatalf("%s exists after its destruction", m.name)
		}
		m.requireNoSecret("a warning", strings.Join(m.driver.Warnings, "\n"))
	})
}

// manifestModel is one kubernetes_manifest, and the expected state that the test tracks independently of the provider.
type manifestModel struct {
	t                *rapid.T
	fixture          *fixture
	driver           *enginetest.Driver
	resource         *enginetest.Resource
	schema           *crdSchema
	apiVersion, name string
	// configured is the last generated spec, and applied the same unless the object has been imported since.
	configured, applied any
	isEdited            bool
}

func (m *manifestModel) getPath(name string) string {
	return acctest.BuildPath(m.apiVersion, "things", m.fixture.Namespace, name)
}

func (m *manifestModel) buildBody(spec string) string {
	return strings.Replace(m.fixture.buildManifest(m.apiVersion, "Thing", "spec = "+spec), `name = "it"`, fmt.Sprintf("name = %q", m.name), 1) + forceConflicts
}

// getLiveSpec returns nil if the object does not exist.
func (m *manifestModel) getLiveSpec() any {
	if status, object := m.fixture.Lab.Kube.SendRequest(http.MethodGet, m.getPath(m.name), nil); status == http.StatusOK {
		return object.Get("spec")
	}
	return nil
}

func (m *manifestModel) editExternally() {
	m.isEdited = true
	live := m.fixture.Lab.Kube.Get(m.getPath(m.name))
	live["spec"] = m.schema.mutate(m.t, live.Get("spec"), 3)
	m.fixture.Lab.Kube.Do(http.MethodPut, m.getPath(m.name)+"?fieldManager=other", live)
}

func (m *manifestModel) recreateAndImport() {
	m.resource.MustDestroy()
	manager := rapid.SampledFrom([]string{"kubectl-client-side-apply", "helm"}).Draw(m.t, "creator")
	m.fixture.Lab.Kube.Create(m.getPath("")+"?fieldManager="+manager,
		acctest.Object{"apiVersion": m.apiVersion, "kind": "Thing", "metadata": acctest.Object{"name": m.name}, "spec": m.configured})
	m.resource.MustImport(fmt.Sprintf("apiVersion=%s,kind=Thing,namespace=%s,name=%s", m.apiVersion, m.fixture.Namespace, m.name))
	m.requireNoSecret("an imported manifest", enginetest.FormatValue(m.resource.State.GetAttr("manifest")))
	m.applied = nil
}

func (m *manifestModel) replace(spec any) {
	previous := m.name
	m.name, m.applied = m.name+"x", nil
	m.apply(spec, false)
	if m.fixture.Lab.Kube.Exists(m.getPath(previous)) {
		m.t.Fatalf("%s exists after its replacement", previous)
	}
}

// applyInvalid declares a label that the server rejects, in an error that quotes it.
func (m *manifestModel) applyInvalid() {
	before := m.getLiveSpec()
	body := strings.Replace(m.buildBody(encodeJSON(m.t, m.configured)), "labels = null", `labels = { a = "db://app:`+secretMarker+`@host" }`, 1)
	err := m.resource.Apply(body)
	if err == nil || !strings.Contains(err.Error(), "metadata.labels: Invalid value") || !reflect.DeepEqual(before, m.getLiveSpec()) {
		m.t.Fatalf("an invalid label gives the error %v and the spec %v, expected a validation error and %v", err, m.getLiveSpec(), before)
	}
	m.requireNoSecret("an error", err.Error())
}

func (m *manifestModel) apply(spec any, editsConcurrently bool) {
	m.t.Logf("applying %s", encodeJSON(m.t, spec))
	body, atPlan := m.buildBody(encodeJSON(m.t, spec)), m.getLiveSpec()
	plan, err := m.resource.Plan(m.buildBody(encodeHCLWithUnknowns(m.t, spec)))
	if err != nil {
		m.t.Fatalf("plan: %v", err)
	}
	if editsConcurrently {
		m.editExternally()
	}
	before := m.getLiveSpec()
	err = m.resource.ApplyPlan(plan, m.resource.ParseConfig(body))
	after := m.getLiveSpec()
	m.t.Logf("at plan %s\nbefore %s\nafter %s\n%s", encodeJSON(m.t, atPlan), encodeJSON(m.t, before), encodeJSON(m.t, after), plan)
	for _, state := range []cty.Value{plan.Before, plan.After, m.resource.State} {
		if !state.IsNull() {
			m.requireNoSecret("object", enginetest.FormatValue(state.GetAttr("object"))+enginetest.FormatValue(state.GetAttr("status")))
		}
	}

	isStale := !reflect.DeepEqual(atPlan, before)
	switch {
	case err != nil && (!isStale || !strings.Contains(err.Error(), "create a new plan") || !reflect.DeepEqual(before, after)):
		m.t.Fatalf("apply: %v", err)
	case isStale:
		if err == nil {
			m.requireOnlyPlannedChanges("spec", m.schema, fieldVersions{m.applied, spec, getPlannedSpec(plan.Before), getPlannedSpec(plan.After), atPlan, before, after})
			m.applied = spec
		}
		m.apply(spec, false)
		return
	}
	m.requirePlanned("spec", getPlannedSpec(plan.After), after, omitsSecrets(plan.After))
	m.requirePlanned("spec", getPlannedSpec(m.resource.State), after, omitsSecrets(m.resource.State))
	if !containsConfigured(decodeJSON(m.t, spec), after, m.isEdited) {
		m.t.Fatalf("the live spec lacks a configured value")
	}
	m.requireOwnChangesOnly("spec", m.schema, decodeJSON(m.t, m.applied), decodeJSON(m.t, spec), before, after)
	m.resource.RequireEmptyPlan(body)
	m.configured, m.applied = spec, spec
}

func (m *manifestModel) requireNoSecret(source, text string) {
	if strings.Contains(text, secretMarker) {
		m.t.Fatalf("%s contains a secret: %s", source, text)
	}
}

// requirePlanned checks that live has each value that planned knows, and no other.
func (m *manifestModel) requirePlanned(path string, planned, live any, isMasked bool) {
	plannedItems, wasList := planned.([]any)
	liveItems, isList := live.([]any)
	switch {
	case planned == unknownJSON{}, planned == nil && isMasked && mayBeMasked(path, live):
	case isObjectOrNil(planned) && isObjectOrNil(live):
		for _, key := range listJSONKeys(planned, live) {
			m.requirePlanned(path+"."+key, getJSONMember(planned, key), getJSONMember(live, key), isMasked)
		}
	case wasList && isList && len(plannedItems) == len(liveItems):
		for index := range plannedItems {
			m.requirePlanned(path, plannedItems[index], liveItems[index], isMasked)
		}
	case fmt.Sprint(planned) != fmt.Sprint(live): // object has an int-or-string as a string
		m.t.Fatalf("%s is %#v in the plan or state, and %#v in the cluster", path, planned, live)
	}
}

// fieldVersions is one field in both manifests, on both sides of the plan, and in
// the cluster at the time of the plan, before the apply and after it.
type fieldVersions struct{ old, next, prior, planned, atPlan, before, after any }

func (f fieldVersions) getMember(key string) fieldVersions {
	for _, version := range []*any{&f.old, &f.next, &f.prior, &f.planned, &f.atPlan, &f.before, &f.after} {
		*version = getJSONMember(*version, key)
	}
	return f
}

// requireOnlyPlannedChanges checks an apply to an object that another client has changed since the plan.
func (m *manifestModel) requireOnlyPlannedChanges(path string, s *crdSchema, f fieldVersions) {
	_, isList := f.before.([]any)
	isAtomic := s.MapType == "atomic" || isList && s.ListType != "map"
	isPlanned := !reflect.DeepEqual(f.prior, f.planned) || !reflect.DeepEqual(f.old, f.next) || mayBeMasked(path, f.atPlan) || mayBeMasked(path, f.after)
	switch {
	case reflect.DeepEqual(f.before, f.after):
	case isAtomic && f.before != nil && !reflect.DeepEqual(f.atPlan, f.before):
		m.t.Fatalf("%s was overwritten although another client changed it after the plan", path)
	case !isPlanned:
		m.t.Fatalf("%s changed from %v to %v, which the plan does not show", path, f.before, f.after)
	case f.planned != unknownJSON{} && !isAtomic && isObjectOrNil(f.before) && isObjectOrNil(f.after):
		for _, key := range listJSONKeys(f.before, f.after) {
			m.requireOnlyPlannedChanges(path+"."+key, s.getMember(key), f.getMember(key))
		}
	}
}

// requireOwnChangesOnly checks, also where the plan has unknowns, that a scalar
// which leaves the manifest is removed, and that one which it never declared is kept.
func (m *manifestModel) requireOwnChangesOnly(path string, s *crdSchema, old, next, before, after any) {
	for _, key := range listJSONKeys(before) {
		member := s.getMember(key)
		beforeMember, afterMember := getJSONMember(before, key), getJSONMember(after, key)
		wasDeclared, isDeclared := slices.Contains(listJSONKeys(old), key), slices.Contains(listJSONKeys(next), key)
		oldMember, nextMember := getJSONMember(old, key), getJSONMember(next, key)
		switch {
		case s.MapType == "atomic" || member.Default != nil:
		case !wasDeclared && !isDeclared && !reflect.DeepEqual(beforeMember, afterMember) && !containsDefault(member):
			m.t.Fatalf("%s.%s was never declared, but changed from %v to %v", path, key, beforeMember, afterMember)
		case wasDeclared && !isDeclared && afterMember != nil && reflect.DeepEqual(oldMember, beforeMember) && !isObjectOrNil(beforeMember) && !m.hasWarning("keeps its value"):
			m.t.Fatalf("%s.%s left the manifest, but is still %v", path, key, afterMember)
		case isObjectOrNil(oldMember) && (!isDeclared || nextMember != nil && isObjectOrNil(nextMember)):
			m.requireOwnChangesOnly(path+"."+key, member, oldMember, nextMember, beforeMember, afterMember)
		}
	}
}

func (m *manifestModel) hasWarning(text string) bool {
	return slices.ContainsFunc(m.driver.Warnings, func(warning string) bool { return strings.Contains(warning, text) })
}

func containsDefault(s *crdSchema) bool {
	return s != nil && (s.Default != nil || slices.ContainsFunc(slices.Collect(maps.Values(s.Properties)), containsDefault))
}

// containsConfigured reports whether live has every value of configured, nulls and empty objects included.
// After an edit, an empty value may be absent: controllers omit those, so that is not drift.
func containsConfigured(configured, live any, isEdited bool) bool {
	switch configured := configured.(type) {
	case map[string]any:
		members, isObject := live.(map[string]any)
		return isObject && !slices.ContainsFunc(listJSONKeys(configured), func(key string) bool {
			member, exists := members[key]
			if !exists {
				return !isEdited || !isEmptyJSON(configured[key])
			}
			return !containsConfigured(configured[key], member, isEdited)
		})
	case []any:
		items, isList := live.([]any)
		return isList && !slices.ContainsFunc(configured, func(item any) bool {
			return !slices.ContainsFunc(items, func(other any) bool { return containsConfigured(item, other, isEdited) })
		})
	default:
		return live == configured
	}
}

func isEmptyJSON(v any) bool {
	return slices.Contains([]string{"", "0", "false", "[]", "map[]"}, fmt.Sprint(v))
}

// unknownJSON represents a value that the plan does not know.
type unknownJSON struct{}

// omitsSecrets reports whether getPlannedSpec may lack masked fields.
func omitsSecrets(state cty.Value) bool { return !state.GetAttr("sensitive_object").IsKnown() }

func mayBeMasked(path string, live any) bool {
	return strings.HasSuffix(path, "password") || strings.Contains(fmt.Sprint(live), secretMarker)
}

// getPlannedSpec returns the spec of sensitive_object, or else of object.
func getPlannedSpec(state cty.Value) any {
	if state.IsNull() {
		return nil
	}
	object := state.GetAttr("sensitive_object")
	if !object.IsKnown() || object.IsNull() {
		object = state.GetAttr("object")
	}
	if !object.IsKnown() {
		return unknownJSON{}
	}
	return getJSONMember(convertToJSON(object), "spec")
}

func convertToJSON(v cty.Value) any {
	switch t := v.Type(); {
	case !v.IsKnown():
		return unknownJSON{}
	case v.IsNull():
		return nil
	case t == cty.String:
		return v.AsString()
	case t == cty.Bool:
		return v.True()
	case t == cty.Number:
		number, _ := v.AsBigFloat().Float64()
		return number
	case t.IsObjectType() || t.IsMapType():
		members := map[string]any{}
		for key, member := range v.AsValueMap() {
			members[key] = convertToJSON(member)
		}
		return members
	default:
		items := []any{}
		for _, item := range v.AsValueSlice() {
			items = append(items, convertToJSON(item))
		}
		return items
	}
}

func decodeJSON(t *rapid.T, doc any) (decoded any) {
	if err := json.Unmarshal([]byte(encodeJSON(t, doc)), &decoded); err != nil {
		t.Fatal(err)
	}
	return decoded
}

func isObjectOrNil(v any) bool {
	_, isObject := v.(map[string]any)
	return isObject || v == nil
}

func listJSONKeys(docs ...any) []string {
	keys := map[string]any{}
	for _, doc := range docs {
		members, _ := doc.(map[string]any)
		maps.Copy(keys, members)
	}
	return slices.Sorted(maps.Keys(keys))
}
