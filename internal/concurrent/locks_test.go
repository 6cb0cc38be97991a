package concurrent_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tiphys-tf/tiphys/internal/concurrent"
)

func TestLocksBlockOnlyTheSameKey(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var locks concurrent.Locks
		tryLock := func(key string) (func(), error) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			return locks.Lock(ctx, key)
		}
		unlock, err := tryLock("a")
		if err != nil {
			t.Fatal(err)
		}
		if _, err := tryLock("b"); err != nil {
			t.Errorf("another key: %v", err)
		}
		if _, err := tryLock("a"); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("a locked key: %v", err)
		}
		unlock()
		if _, err := tryLock("a"); err != nil {
			t.Errorf("an unlocked key: %v", err)
		}
	})
}
