package lifecycle_test

import (
	"errors"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/tiphys-tf/tiphys/internal/acctest/faults"
	"github.com/tiphys-tf/tiphys/internal/jsonobject"
	"github.com/tiphys-tf/tiphys/internal/kube"
	"github.com/tiphys-tf/tiphys/internal/kube/lifecycle"
)

func TestWriteRetries(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]faults.Fault{
		"a lost response":               faults.DropResponse,
		"a 502 after the commit":        faults.AfterCommit(faults.RespondWithHTML(http.StatusBadGateway)),
		"an empty 200 after the commit": faults.AfterCommit(faults.Respond(http.StatusOK, "application/json", "")),
	} {
		t.Run("no write is repeated after "+name, func(t *testing.T) {
			f := newFixture(t)
			methods := []string{http.MethodPost, http.MethodPut, http.MethodDelete}
			for _, method := range methods {
				f.injectOnce(method, fault)
			}
			live := f.postConfigMap()
			jsonobject.GetObject(live, "data")["key"] = "b"
			live, err := f.client.Update(t.Context(), f.ref.Resource, live, kube.WriteOptions{})
			f.requireNoError(err)
			if jsonobject.GetString(live, "data", "key") != "b" {
				t.Errorf("the update gave %v", live)
			}
			_, err = lifecycle.RequestDeletion(t.Context(), f.client, f.ref, lifecycle.GetIdentity(live))
			f.requireNoError(err)
			for _, method := range methods {
				if sent := f.proxy.CountRequests(method, ""); sent != 1 {
					t.Errorf("%s was sent %d times", method, sent)
				}
			}
		})
	}

	t.Run("a dropped create is repeated, and never adopts an existing object", func(t *testing.T) {
		f := newFixture(t)
		f.injectOnce(http.MethodPost, faults.DropRequest)
		f.postConfigMap()
		f.injectOnce(http.MethodPost, faults.DropRequest)
		if _, _, err := lifecycle.CreateByPost(t.Context(), f.client, f.ref.Resource, f.buildObject("b"), kube.WriteOptions{FieldManager: "second"}); !errors.Is(err, kube.ErrExists) {
			t.Errorf("got %v", err)
		}
	})

	t.Run("a throttled write respects Retry-After, and is not read back", func(t *testing.T) {
		f := newFixture(t)
		f.injectOnce(http.MethodPost, func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
			w.Header().Set("Retry-After", "1")
			w.WriteHeader(http.StatusTooManyRequests)
		})
		start := time.Now()
		f.postConfigMap()
		if time.Since(start) < time.Second || f.proxy.CountRequests("", "") != 2 {
			t.Errorf("%d requests were sent in %s", f.proxy.CountRequests("", ""), time.Since(start))
		}
	})
}

func TestServerErrors(t *testing.T) {
	t.Parallel()
	respond := func(code int, fields string) faults.Fault {
		return faults.Respond(code, "application/json", fmt.Sprintf(`{"kind": "Status", "code": %d, %s}`, code, fields))
	}
	for name, test := range map[string]struct {
		fault               faults.Fault
		postCount, getCount int
		isCreated           bool
	}{
		"a quota conflict is repeated without a read": {
			respond(http.StatusConflict, `"reason": "Conflict", "details": {"kind": "resourcequotas", "name": "q"}`), 2, 0, true,
		},
		"a 500 without a reason is read back": {
			faults.AfterCommit(respond(http.StatusInternalServerError, `"message": "rpc error: code = Unavailable"`)), 1, 1, true,
		},
		"an ill-typed object is not repeated": {
			respond(http.StatusInternalServerError, `"message": "failed to create typed patch object"`), 1, 0, false,
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.injectOnce(http.MethodPost, test.fault)
			_, _, err := lifecycle.CreateByPost(t.Context(), f.client, f.ref.Resource, f.buildObject("a"), kube.WriteOptions{})
			postCount, getCount := f.proxy.CountRequests(http.MethodPost, ""), f.proxy.CountRequests(http.MethodGet, "")
			if (err == nil) != test.isCreated || f.Kube.Exists(f.getPath()) != test.isCreated || postCount != test.postCount || getCount != test.getCount {
				t.Errorf("got %v after %d POST and %d GET requests", err, postCount, getCount)
			}
		})
	}
}
