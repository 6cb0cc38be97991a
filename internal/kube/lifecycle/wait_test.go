package lifecycle_test

import (
	"context"
	"errors"
	"net/http"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/tiphys-tf/tiphys/internal/acctest"
	"github.com/tiphys-tf/tiphys/internal/acctest/faults"
	"github.com/tiphys-tf/tiphys/internal/jsonobject"
	"github.com/tiphys-tf/tiphys/internal/kube"
	"github.com/tiphys-tf/tiphys/internal/kube/lifecycle"
)

func TestWaitUntil(t *testing.T) {
	t.Parallel()
	forbidden := faults.Respond(http.StatusForbidden, "application/json", `{"kind": "Status", "code": 403, "reason": "Forbidden"}`)
	for name, test := range map[string]struct {
		rule       faults.Rule
		watchCount int
	}{
		"a watch reports the change":              {faults.Rule{Fault: faults.Delay(0)}, 1},
		"a dropped watch is resumed":              {faults.Rule{FaultCount: 2, Fault: faults.DropRequest}, 3},
		"a forbidden watch falls back to polling": {faults.Rule{Fault: forbidden}, 1},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			test.rule.Path = "watch=true"
			f.proxy.Inject(test.rule)
			created := f.postConfigMap()
			var waiter errgroup.Group
			waiter.Go(func() error {
				_, err := lifecycle.WaitUntil(t.Context(), f.client, f.ref, created, func(live kube.Object) (bool, error) { return jsonobject.GetString(live, "data", "key") == "b", nil })
				return err
			})
			acctest.WaitUntil(t, "the watch is open", func() bool { return f.proxy.CountRequests("", "watch=true") >= test.watchCount })
			f.Kube.Patch(f.getPath(), "data: {key: b}")
			f.requireNoError(waiter.Wait())
			if f.proxy.CountRequests("", "watch=true") > test.watchCount {
				t.Errorf("%d watches were opened", f.proxy.CountRequests("", "watch=true"))
			}
		})
	}

	t.Run("an interrupt returns the last version of the object", func(t *testing.T) {
		f := newFixture(t)
		f.postConfigMap()
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		last, err := lifecycle.WaitUntil(ctx, f.client, f.ref, nil, func(kube.Object) (bool, error) {
			cancel()
			return false, nil
		})
		if !errors.Is(err, context.Canceled) || jsonobject.GetString(last, "data", "key") != "a" {
			t.Errorf("got %v and %v", last, err)
		}
	})
}

func TestWaitOnObjectOlderThanWatchCache(t *testing.T) {
	f := newFixture(t)
	f.proxy.Inject(faults.Rule{Path: "resourceVersion=", Fault: faults.Respond(http.StatusOK, "application/json",
		`{"type": "ERROR", "object": {"kind": "Status", "code": 410, "reason": "Expired"}}`)})
	created := f.postConfigMap()
	result := make(chan error)
	go func() {
		_, err := lifecycle.WaitUntil(t.Context(), f.client, f.ref, created, func(live kube.Object) (bool, error) { return live == nil, nil })
		result <- err
	}()
	acctest.WaitUntil(t, "a second watch is open", func() bool { return f.proxy.CountRequests("", "watch=true") >= 2 })
	f.Kube.Delete(f.getPath())
	f.requireNoError(<-result)
	if expiredCount := f.proxy.CountRequests("", "resourceVersion="); expiredCount != 1 {
		t.Errorf("%d watches started from the expired resourceVersion", expiredCount)
	}
}
