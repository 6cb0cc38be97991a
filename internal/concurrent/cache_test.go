package concurrent_test

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tiphys-tf/tiphys/internal/concurrent"
)

func TestGetFreshIsSharedButNeverStale(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var (
			cache        concurrent.Cache[string, int64]
			value, reads atomic.Int64
			callers      sync.WaitGroup
		)
		for range 100 {
			callers.Go(func() {
				written := value.Add(1)
				got, err := cache.GetFresh(t.Context(), "key", func(context.Context) (int64, error) {
					reads.Add(1)
					defer time.Sleep(time.Second)
					return value.Load(), nil
				})
				if err != nil || got < written {
					t.Errorf("wrote %d, then read %d, %v", written, got, err)
				}
			})
			time.Sleep(25 * time.Millisecond)
		}
		callers.Wait()
		if reads.Load() > 5 {
			t.Errorf("%d reads in 2.5 seconds, at a second each", reads.Load())
		}
	})
}

func TestCacheReturnsOnlyValidResults(t *testing.T) {
	var cache concurrent.Cache[string, int]
	var loadErr error
	loadCount, ctx := 0, t.Context()
	load := func(context.Context) (int, error) {
		loadCount++
		return loadCount, loadErr
	}
	get := func(key string) func() (int, error) { return func() (int, error) { return cache.Get(ctx, key, load) } }
	getIf := func(isUsable bool) func() (int, error) {
		return func() (int, error) { return cache.GetIf(ctx, "a", func(int) bool { return isUsable }, load) }
	}
	getFresh := func(key string) func() (int, error) {
		return func() (int, error) { return cache.GetFresh(ctx, key, load) }
	}
	invalidateDuringLoad := func() (int, error) {
		return cache.GetFresh(ctx, "a", func(ctx context.Context) (int, error) {
			cache.Invalidate("a")
			return load(ctx)
		})
	}
	errLoad := errors.New("load failed")
	for _, step := range []struct {
		behavior string
		call     func() (int, error)
		loadErr  error
		expected int
	}{
		{"an error is returned", get("a"), errLoad, 1},
		{"an error is not cached", get("a"), nil, 2},
		{"a value is cached", get("a"), nil, 2},
		{"a usable value is not reloaded", getIf(true), nil, 2},
		{"an unusable value is reloaded", getIf(false), nil, 3},
		{"GetFresh always loads", getFresh("a"), errLoad, 4},
		{"an error does not replace a value", get("a"), nil, 3},
		{"GetFresh loads another key", getFresh("b"), nil, 5},
		{"GetFresh retains nothing", get("b"), nil, 6},
		{"an invalidated load is returned to its caller", invalidateDuringLoad, nil, 7},
		{"an invalidated load is not cached", get("a"), nil, 8},
	} {
		loadErr = step.loadErr
		if got, err := step.call(); got != step.expected || !errors.Is(err, step.loadErr) {
			t.Fatalf("%s: expected load %d, got %d, %v", step.behavior, step.expected, got, err)
		}
	}
}

func TestCacheDoesNotShareADeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var cache concurrent.Cache[string, int]
		var callers sync.WaitGroup
		// The second caller's load would be fresh enough for the third, but it times out.
		for i, timeout := range []time.Duration{time.Hour, 90 * time.Second, time.Hour} {
			callers.Go(func() {
				ctx, cancel := context.WithTimeout(t.Context(), timeout)
				defer cancel()
				_, err := cache.GetFresh(ctx, "key", func(ctx context.Context) (int, error) {
					time.Sleep(time.Minute)
					return 0, ctx.Err()
				})
				if (err != nil) != (i == 1) {
					t.Errorf("caller %d got %v", i, err)
				}
			})
			synctest.Wait()
		}
		callers.Wait()
	})
}
