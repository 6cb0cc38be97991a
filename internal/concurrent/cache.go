package concurrent

import (
	"context"
	"sync/atomic"
)

// Cache shares the results of loads by key, and runs one load at a time for
// each key. A load runs with its caller's context, and its result is shared
// only if that context has not ended: one caller's deadline is not another's.
// Callers must not modify a result. A Cache of one value has the key type struct{}.
type Cache[K comparable, V any] struct{ entries Keyed[K, cacheEntry[V]] }

type cacheEntry[V any] struct {
	mutex contextMutex
	// lastStarted is the number of the latest load, counted from 1.
	lastStarted atomic.Uint64
	// version counts the calls of Invalidate.
	version atomic.Uint64

	// The remaining fields are guarded by mutex.
	lastResult, lastSuccess loadResult[V]
	isRetained              bool
}

type loadResult[V any] struct {
	number, version uint64
	value           V
	err             error
}

// Get returns the cached value of key, or calls load and caches its value.
// Errors are not cached.
func (c *Cache[K, V]) Get(ctx context.Context, key K, load func(context.Context) (V, error)) (V, error) {
	return c.GetIf(ctx, key, func(V) bool { return true }, load)
}

// GetIf is Get, except that a value whose load started before this call is
// returned only if isUsable accepts it.
func (c *Cache[K, V]) GetIf(ctx context.Context, key K, isUsable func(V) bool, load func(context.Context) (V, error)) (V, error) {
	return c.withLockedEntry(ctx, key, func(entry *cacheEntry[V], startedBeforeCall uint64) (V, error) {
		if !entry.isRetained {
			c.entries.Acquire(key) // This reference is never released.
			entry.isRetained = true
		}
		cached := entry.lastSuccess
		isValid := cached.number > 0 && cached.version == entry.version.Load()
		if isValid && (cached.number > startedBeforeCall || isUsable(cached.value)) {
			return cached.value, nil
		}
		return entry.runLoad(ctx, load)
	})
}

// GetFresh returns the value or error of a load that started after this call.
// Unlike singleflight, it never returns data older than the caller's last write.
// It retains a value only for a key that was also passed to Get or GetIf.
func (c *Cache[K, V]) GetFresh(ctx context.Context, key K, load func(context.Context) (V, error)) (V, error) {
	return c.withLockedEntry(ctx, key, func(entry *cacheEntry[V], startedBeforeCall uint64) (V, error) {
		if entry.lastResult.number > startedBeforeCall {
			return entry.lastResult.value, entry.lastResult.err
		}
		return entry.runLoad(ctx, load)
	})
}

// Invalidate makes Get and GetIf ignore every load of key that has already started.
func (c *Cache[K, V]) Invalidate(key K) {
	entry, release := c.entries.Acquire(key)
	defer release()
	entry.version.Add(1)
}

func (c *Cache[K, V]) withLockedEntry(ctx context.Context, key K, get func(entry *cacheEntry[V], startedBeforeCall uint64) (V, error)) (V, error) {
	entry, release := c.entries.Acquire(key)
	defer release()
	startedBeforeCall := entry.lastStarted.Load()
	if err := entry.mutex.lock(ctx); err != nil {
		var zero V
		return zero, err
	}
	defer entry.mutex.unlock()
	return get(entry, startedBeforeCall)
}

func (e *cacheEntry[V]) runLoad(ctx context.Context, load func(context.Context) (V, error)) (V, error) {
	result := loadResult[V]{number: e.lastStarted.Add(1), version: e.version.Load()}
	result.value, result.err = load(ctx)
	if ctx.Err() == nil {
		e.lastResult = result
		if result.err == nil {
			e.lastSuccess = result
		}
	}
	return result.value, result.err
}
