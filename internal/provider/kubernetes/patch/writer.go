package patch

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tiphys-tf/tiphys/internal/engine"
	"github.com/tiphys-tf/tiphys/internal/jsonobject"
	"github.com/tiphys-tf/tiphys/internal/kube"
	"github.com/tiphys-tf/tiphys/internal/kube/lifecycle"
	"github.com/tiphys-tf/tiphys/internal/kube/managedfields"
	"github.com/tiphys-tf/tiphys/internal/schema"
)

const defaultFieldManager = "Terraform"

var errKeyConflict = errors.New("field manager conflict")

func getFieldManager(state schema.Value) string {
	return cmp.Or(state.Get("field_manager").AsString(), defaultFieldManager)
}

// keyWriter applies the ownership rules of server-side apply to single keys, for
// one create, update or delete.
type keyWriter struct {
	registry         *registry
	manager          string
	previousManagers []string
	force, isDestroy bool
	// retainedKeys describes the keys that the last attempt kept for other managers.
	retainedKeys []string
}

func newKeyWriter(registry *registry, op *engine.Operation) *keyWriter {
	manager := getFieldManager(op.State())
	previous := slices.Sorted(slices.Values(append(op.PrivateState.Get[[]string](previousManagersKey), getFieldManager(op.Prior.Or(op.Planned)))))
	return &keyWriter{
		registry: registry, manager: manager, force: op.Planned.Get("force").AsBool(), isDestroy: op.Planned.IsNull(),
		previousManagers: slices.DeleteFunc(slices.Compact(previous), func(name string) bool { return name == manager }),
	}
}

// liveMap is one map of a live object, which may not exist yet.
type liveMap struct {
	ref    kube.Ref
	object kube.Object
	record *managedfields.Record
	path   []string
}

// liveKey is one key of a liveMap, with its owners.
type liveKey struct {
	liveMap
	address                    keyAddress
	fieldPath                  managedfields.Path
	value                      any
	ownManagers, otherManagers []string
}

func (w *keyWriter) inspectKey(live liveMap, name string) liveKey {
	key := liveKey{
		liveMap:   live,
		address:   keyAddress{object: lifecycle.BuildObjectKey(live.ref), mapPath: strings.Join(live.path, "."), key: name},
		fieldPath: managedfields.AppendKeys(managedfields.AppendKeys(nil, live.path...), name),
		value:     jsonobject.GetObject(live.object, live.path...)[name],
	}
	for _, manager := range live.record.ListManagers(key.fieldPath) {
		if manager == w.manager || slices.Contains(w.previousManagers, manager) {
			key.ownManagers = append(key.ownManagers, manager)
		} else {
			key.otherManagers = append(key.otherManagers, manager)
		}
	}
	return key
}

func (k liveKey) describeOwners() string {
	if len(k.otherManagers) == 0 {
		return fmt.Sprintf("%q is set already", k.address.key)
	}
	return fmt.Sprintf("%q is set by %s", k.address.key, strings.Join(k.otherManagers, " and "))
}

// changeMap applies the change from prior to planned to the map at path of object.
func (w *keyWriter) changeMap(ref kube.Ref, object kube.Object, path []string, prior, planned kube.Object) error {
	// The server would silently drop a pod template on a kind that has none.
	if parent := path[:max(len(path)-2, 0)]; len(planned) > 0 && jsonobject.GetObject(object, parent...) == nil {
		return fmt.Errorf("the object has no %s", strings.Join(parent, "."))
	}
	record, err := managedfields.Parse(object)
	if err != nil {
		return err
	}
	live := liveMap{ref: ref, object: object, record: record, path: path}
	var conflicts []string
	for _, name := range slices.Sorted(maps.Keys(prior)) {
		if planned[name] != nil {
			continue
		}
		key := w.inspectKey(live, name)
		if isAllowed := w.removeKey(key); !isAllowed {
			conflicts = append(conflicts, key.describeOwners())
		}
	}
	for _, name := range slices.Sorted(maps.Keys(planned)) {
		key := w.inspectKey(live, name)
		if isAllowed := w.setKey(key, prior[name], planned[name]); !isAllowed {
			conflicts = append(conflicts, key.describeOwners())
		} else if err := w.registry.declare(key.address, keyDeclaration{writer: w, manager: w.manager, value: planned[name]}); err != nil {
			return err
		}
	}
	if len(conflicts) > 0 {
		return fmt.Errorf("%w in %s: %s; set force = true to take over", errKeyConflict, strings.Join(path, "."), strings.Join(conflicts, ", "))
	}
	return record.Store(object)
}

// setKey returns false if the key requires force.
func (w *keyWriter) setKey(key liveKey, prior, planned any) bool {
	switch {
	case key.value == planned:
		// As a co-owner, this resource keeps the key when the others remove it.
		if len(key.ownManagers)+len(key.otherManagers) > 0 && !slices.Contains(key.ownManagers, w.manager) {
			key.record.EnsureEntry(w.manager, metav1.ManagedFieldsOperationUpdate).Fields.Insert(key.fieldPath)
		}
		return true
	case prior == planned && !w.registry.isRemoved(key.address):
		return true // Another client changed it after the plan, so the next plan shows that.
	case key.value != nil && !w.force && (len(key.otherManagers) > 0 || len(key.ownManagers) == 0 && prior == nil):
		return false
	}
	jsonobject.EnsureObject(key.object, key.path...)[key.address.key] = planned
	return true
}

// removeKey returns false if the key requires force.
func (w *keyWriter) removeKey(key liveKey) bool {
	declaration, isDeclared := w.registry.getDeclaration(key.address)
	isTakenOver := len(key.ownManagers) == 0 && len(key.otherManagers) > 0
	switch {
	case key.value == nil:
		return true
	case isDeclared:
	case isTakenOver && !w.isDestroy && !w.force:
		return false
	case len(key.otherManagers) == 0, isTakenOver && w.force:
		delete(jsonobject.GetObject(key.object, key.path...), key.address.key)
		w.registry.markRemoved(key.address)
		return true
	default:
		w.retainedKeys = append(w.retainedKeys, key.describeOwners())
	}
	for _, entry := range key.record.FindOwners(key.fieldPath) {
		if slices.Contains(key.ownManagers, entry.Manager) && entry.Manager != declaration.manager {
			entry.Remove(key.fieldPath)
		}
	}
	return true
}
