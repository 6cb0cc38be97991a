package engine

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/tiphys-tf/tiphys/internal/concurrent"
	"github.com/tiphys-tf/tiphys/internal/schema"
)

// deletionTimeout is how long a create that found its object waits for another
// instance to start deleting it. The CLI starts both at once, in either order.
const deletionTimeout = 2 * time.Second

// objectRegistry records what the resource instances of one run do to each
// server object, by Resource.ObjectKey. The CLI does not tell a provider that two
// instances name one object, as they do when a resource gets a new address.
type objectRegistry struct {
	locks concurrent.Locks

	mu      sync.Mutex
	objects map[string]*objectRecord
}

type objectRecord struct {
	isDeclared       bool // by an instance that stays in the configuration
	isCreated        bool
	isDestroyPlanned bool
	// deleting is closed when a delete starts. It is nil until a create waits for one.
	deleting chan struct{}
}

// update changes the record of key, and returns a copy.
func (r *objectRegistry) update(key string, change func(*objectRecord)) objectRecord {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.objects == nil {
		r.objects = map[string]*objectRecord{}
	}
	if r.objects[key] == nil {
		r.objects[key] = &objectRecord{}
	}
	change(r.objects[key])
	return *r.objects[key]
}

func newStillDeclaredError(key string) error {
	return fmt.Errorf("%s was not deleted, because another resource instance declares it. If the resource has a new address, add a moved block "+
		"from the old address to the new one. Otherwise use a removed block with destroy = false for the old instance", key)
}

// recordPlan rejects a plan in which one instance keeps an object and another destroys it.
func (r *objectRegistry) recordPlan(key string, isDestroy bool) error {
	record := r.update(key, func(record *objectRecord) {
		record.isDeclared, record.isDestroyPlanned = record.isDeclared || !isDestroy, record.isDestroyPlanned || isDestroy
	})
	if record.isDeclared && record.isDestroyPlanned {
		return newStillDeclaredError(key)
	}
	return nil
}

// runCreate calls create, and calls it again after another instance has deleted the object that it found.
func (r *objectRegistry) runCreate(ctx context.Context, key string, create func() error) error {
	var deleting chan struct{}
	createOnce := func(mayWait bool) error {
		return r.runLocked(ctx, key, func() (err error) {
			// A server may accept an equal create twice, as argocd-server does.
			if r.update(key, func(*objectRecord) {}).isCreated {
				err = fmt.Errorf("%s already exists: another resource instance has created it in this run; remove one of the two", key)
			} else {
				err = create()
			}
			_, exists := errors.AsType[*ExistsError](err)
			r.update(key, func(record *objectRecord) {
				if !mayWait || !exists || record.isDeclared {
					// A failed create is recorded too, because it may have been committed.
					record.isDeclared, record.isCreated = true, record.isCreated || err == nil
					return
				}
				if record.deleting == nil {
					record.deleting = make(chan struct{})
				}
				deleting = record.deleting
			})
			return err
		})
	}
	err := createOnce(true)
	if deleting == nil {
		return err
	}
	select {
	case <-deleting:
	case <-ctx.Done():
	case <-time.After(deletionTimeout):
	}
	// If no delete has started by now, reject a later one: it would leave the new instance without an object.
	if r.update(key, func(record *objectRecord) { record.isDeclared = record.isDeclared || record.deleting == deleting }).isDeclared {
		return err
	}
	return createOnce(false)
}

// runDelete calls deleteObject, unless another instance declares the object.
func (r *objectRegistry) runDelete(ctx context.Context, key string, deleteObject func() error) error {
	return r.runLocked(ctx, key, func() error {
		record := r.update(key, func(record *objectRecord) {
			if record.deleting != nil && !record.isDeclared {
				close(record.deleting)
				record.deleting = nil
			}
		})
		switch {
		case record.isCreated:
			return nil // That create succeeded, so the object of this instance no longer existed.
		case record.isDeclared:
			return newStillDeclaredError(key)
		}
		return deleteObject()
	})
}

func (r *objectRegistry) runLocked(ctx context.Context, key string, call func() error) error {
	unlock, err := r.locks.Lock(ctx, key)
	if err != nil {
		return err
	}
	defer unlock()
	return call()
}

// getObjectKey returns "" for a resource type that has no ObjectKey.
func (s *server[C]) getObjectKey(ctx context.Context, resource *Resource[C], state schema.Value) (string, error) {
	if resource.ObjectKey == nil {
		return "", nil
	}
	conn, err := s.connect(ctx)
	if err != nil {
		return "", err
	}
	return resource.ObjectKey(ctx, conn, state)
}

// checkSharedObject records the plan of an existing instance in the registry.
func (s *server[C]) checkSharedObject(ctx context.Context, resource *Resource[C], p *Plan[C]) error {
	if p.Prior.IsNull() || p.RequiresReplace() || !s.getConfig().IsWhollyKnown() {
		return nil
	}
	key, err := s.getObjectKey(ctx, resource, p.Prior)
	if err != nil || key == "" {
		return err
	}
	return s.objects.Load().recordPlan(key, p.Config.IsNull())
}

// callWrite calls the create, update or delete handler of op under the registry's rules.
func (s *server[C]) callWrite(ctx context.Context, resource *Resource[C], handler Handler[C], op *Operation) error {
	write := func() error { return s.bindHandler(handler, op)(ctx) }
	if !op.Prior.IsNull() && !op.Planned.IsNull() {
		return write()
	}
	key, err := s.getObjectKey(ctx, resource, op.state)
	switch {
	case err != nil:
		return err
	case key == "":
		return write()
	case op.Prior.IsNull():
		return s.objects.Load().runCreate(ctx, key, write)
	}
	return s.objects.Load().runDelete(ctx, key, write)
}
