package patch

import (
	"fmt"
	"maps"
	"sync"

	"github.com/tiphys-tf/tiphys/internal/kube"
)

// keyAddress identifies one key of one map of one object.
type keyAddress struct{ object, mapPath, key string }

// keyDeclaration is the value that a resource instance sets for a key.
type keyDeclaration struct {
	writer  *keyWriter
	manager string
	value   any
}

// registry records what the key resources of one run do to each key. The CLI
// does not tell a provider that two instances declare one key, as they do in a
// replacement, after a change of address, or when a key moves between resources.
type registry struct {
	mu sync.Mutex
	// declared and removed are written during an apply.
	declared map[keyAddress]keyDeclaration
	removed  map[keyAddress]bool
	// plannedUses is written during a plan.
	plannedUses map[plannedKey]plannedKeyUse
}

func newRegistry(*kube.Client) *registry {
	return &registry{declared: map[keyAddress]keyDeclaration{}, removed: map[keyAddress]bool{}, plannedUses: map[plannedKey]plannedKeyUse{}}
}

type plannedKey struct {
	keyAddress
	manager string
}

type plannedKeyUse struct{ isKept, isRemoved bool }

// recordPlan rejects the removal of a key that an instance without changes keeps
// under the same field manager. The CLI does not call that instance in the apply.
func (r *registry) recordPlan(key plannedKey, isRemoval bool) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	use := r.plannedUses[key]
	use = plannedKeyUse{isKept: use.isKept || !isRemoval, isRemoved: use.isRemoved || isRemoval}
	r.plannedUses[key] = use
	if use.isKept && use.isRemoved {
		return fmt.Errorf("the plan would remove the key %q from %s of %s, but another resource with field_manager %q declares it; "+
			"give the resource that keeps the key a field_manager of its own", key.key, key.mapPath, key.object, key.manager)
	}
	return nil
}

// declare fails if another instance has declared the key with a different value.
func (r *registry) declare(address keyAddress, declaration keyDeclaration) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	other, isDeclared := r.declared[address]
	if !isDeclared {
		r.declared[address] = declaration
	} else if other.value != declaration.value {
		return fmt.Errorf("another resource sets the key %q in %s to a different value; declare it in only one of them", address.key, address.mapPath)
	}
	return nil
}

// removeDeclarations runs after the write of writer was rejected.
func (r *registry) removeDeclarations(writer *keyWriter) {
	r.mu.Lock()
	defer r.mu.Unlock()
	maps.DeleteFunc(r.declared, func(_ keyAddress, declaration keyDeclaration) bool { return declaration.writer == writer })
}

func (r *registry) getDeclaration(address keyAddress) (declaration keyDeclaration, isDeclared bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	declaration, isDeclared = r.declared[address]
	return declaration, isDeclared
}

func (r *registry) markRemoved(address keyAddress) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.removed[address] = true
}

func (r *registry) isRemoved(address keyAddress) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.removed[address]
}
