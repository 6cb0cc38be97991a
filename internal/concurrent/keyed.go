package concurrent

import (
	"context"
	"sync"
)

// Keyed is a map of reference-counted values: concurrent callers share the V of a key, which is
// deleted when the last one releases it.
type Keyed[K comparable, V any] struct {
	mu      sync.Mutex
	entries map[K]*keyedEntry[V]
}

type keyedEntry[V any] struct {
	value          V
	referenceCount int
}

// Acquire returns the V of key, which is a zero value for the first caller.
func (k *Keyed[K, V]) Acquire(key K) (value *V, release func()) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.entries == nil {
		k.entries = map[K]*keyedEntry[V]{}
	}
	entry := k.entries[key]
	if entry == nil {
		entry = &keyedEntry[V]{}
		k.entries[key] = entry
	}
	entry.referenceCount++
	return &entry.value, func() {
		k.mu.Lock()
		defer k.mu.Unlock()
		if entry.referenceCount--; entry.referenceCount == 0 {
			delete(k.entries, key)
		}
	}
}

// Locks serializes work by key, in order of arrival.
type Locks struct{ mutexes Keyed[string, contextMutex] }

// Lock waits until key is unlocked, and returns the function that unlocks it again.
func (l *Locks) Lock(ctx context.Context, key string) (unlock func(), err error) {
	mutex, release := l.mutexes.Acquire(key)
	if err := mutex.lock(ctx); err != nil {
		release()
		return nil, err
	}
	return func() {
		mutex.unlock()
		release()
	}, nil
}

// contextMutex is a mutex whose wait ends with a context.
type contextMutex struct {
	initialize sync.Once
	semaphore  chan struct{}
}

func (m *contextMutex) lock(ctx context.Context) error {
	m.initialize.Do(func() { m.semaphore = make(chan struct{}, 1) })
	select {
	case m.semaphore <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (m *contextMutex) unlock() { <-m.semaphore }
