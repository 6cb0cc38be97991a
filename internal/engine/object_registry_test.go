package engine

import (
	"errors"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestDeletePreservesWhatAnotherInstanceDeclares(t *testing.T) {
	t.Parallel()
	for behavior, c := range map[string]struct {
		owner                    string
		createDelay, deleteDelay time.Duration
		expectedOwner            string
		expectsErrors            bool
	}{
		"the delete comes first":               {owner: "old", createDelay: time.Millisecond, expectedOwner: "new"},
		"the create waits for a prompt delete": {owner: "old", deleteDelay: deletionTimeout / 2, expectedOwner: "new"},
		"a late delete is rejected":            {owner: "old", deleteDelay: 2 * deletionTimeout, expectedOwner: "old", expectsErrors: true},
		"the old object no longer existed":     {deleteDelay: time.Minute, expectedOwner: "new"},
	} {
		t.Run(behavior, func(t *testing.T) {
			t.Parallel()
			synctest.Test(t, func(t *testing.T) {
				var registry objectRegistry
				var group sync.WaitGroup
				var createErr, deleteErr error
				owner := c.owner
				group.Go(func() {
					time.Sleep(c.createDelay)
					createErr = registry.runCreate(t.Context(), "key", func() error {
						if owner != "" {
							return &ExistsError{}
						}
						owner = "new"
						return nil
					})
				})
				time.Sleep(c.deleteDelay)
				deleteErr = registry.runDelete(t.Context(), "key", func() error {
					time.Sleep(10 * deletionTimeout)
					owner = ""
					return nil
				})
				group.Wait()
				if owner != c.expectedOwner || (createErr != nil) != c.expectsErrors || (deleteErr != nil) != c.expectsErrors {
					t.Errorf("the owner is %q; the create returned %v and the delete %v", owner, createErr, deleteErr)
				}
			})
		})
	}
}

func TestOneObjectIsCreatedOnceInARun(t *testing.T) {
	t.Parallel()
	var registry objectRegistry
	create := func() error { return registry.runCreate(t.Context(), "key", func() error { return nil }) }
	if first, second := create(), create(); first != nil || second == nil || !strings.Contains(second.Error(), "already exists") {
		t.Errorf("got %v, then %v", first, second)
	}
}

func TestPlanThatKeepsAndDestroysOneObjectIsRejected(t *testing.T) {
	t.Parallel()
	for _, destroyFirst := range []bool{true, false} {
		var registry objectRegistry
		if err := errors.Join(registry.recordPlan("key", destroyFirst), registry.recordPlan("other", !destroyFirst)); err != nil {
			t.Fatal(err)
		}
		if err := registry.recordPlan("key", !destroyFirst); err == nil || !strings.Contains(err.Error(), "moved block") {
			t.Errorf("with the destroy first (%t): got %v", destroyFirst, err)
		}
	}
}
