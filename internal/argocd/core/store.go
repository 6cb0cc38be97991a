package core

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/tiphys-tf/tiphys/internal/argocd"
	"github.com/tiphys-tf/tiphys/internal/concurrent"
	"github.com/tiphys-tf/tiphys/internal/jsonobject"
	"github.com/tiphys-tf/tiphys/internal/kube"
	"github.com/tiphys-tf/tiphys/internal/kube/lifecycle"
	"github.com/tiphys-tf/tiphys/internal/retry"
)

const fieldManager = "tiphys"

// store reads and writes one kind of object. An empty namespace is the control plane namespace.
type store struct {
	backend  *Backend
	resource kube.Resource

	gets  concurrent.Cache[kube.Ref, argocd.Object]
	lists concurrent.Cache[kube.ListOptions, []argocd.Object]
	edits concurrent.Keyed[kube.Ref, concurrent.Batch[edit, argocd.Object]]
}

// edit modifies live in place. It runs again after a conflict, possibly on its own result if the
// response to the write was lost.
type edit func(ctx context.Context, live argocd.Object) (changed bool, err error)

// normalizeFunc converts object to the representation that argocd-server stores, and checks it.
type normalizeFunc func(ctx context.Context, object argocd.Object) error

type editJob = concurrent.Job[edit, argocd.Object]

func (s *store) getRef(namespace, name string) kube.Ref {
	return s.resource.NewRef(cmp.Or(namespace, s.backend.namespace), name)
}

func (s *store) getKubeRef(ref argocd.Ref) kube.Ref { return s.getRef(ref.Namespace, ref.Name) }

// get returns an object that the caller may modify.
func (s *store) get(ctx context.Context, ref kube.Ref) (argocd.Object, error) {
	if err := s.backend.checkInstalled(ctx); err != nil {
		return nil, err
	}
	object, err := s.gets.GetFresh(ctx, ref, func(ctx context.Context) (argocd.Object, error) { return s.backend.kube.Get(ctx, ref) })
	return runtime.DeepCopyJSON(object), translateError(ref, err)
}

// list returns shared objects, which the caller must not modify. Unlike in the other methods, an empty
// namespace means all namespaces.
func (s *store) list(ctx context.Context, options kube.ListOptions) ([]argocd.Object, error) {
	if err := s.backend.checkInstalled(ctx); err != nil {
		return nil, err
	}
	return s.lists.GetFresh(ctx, options, func(ctx context.Context) ([]argocd.Object, error) {
		return s.backend.kube.List(ctx, s.resource, options)
	})
}

// create requires object to have a name and a namespace.
func (s *store) create(ctx context.Context, object argocd.Object) (argocd.Object, error) {
	if err := s.backend.checkInstalled(ctx); err != nil {
		return nil, err
	}
	created, err := lifecycle.TryCreateByPost(ctx, s.backend.kube, s.resource, object, kube.NewStrictWriteOptions(fieldManager))
	unconfirmed, _ := errors.AsType[*lifecycle.UnconfirmedCreateError](err)
	switch id := argocd.GetCreationID(object); {
	case unconfirmed != nil:
		return nil, &retry.UnconfirmedError{Write: unconfirmed.Err, Read: unconfirmed.Err}
	case errors.Is(err, kube.ErrNotFound): // The namespace or the CRD is missing, not the object.
		return nil, err
	case err == nil && id != "" && !argocd.IsCreatedBy(created, id): // The read after a lost response found another client's object.
		created, err = nil, kube.ErrExists
	}
	return created, translateError(s.resource.GetRef(object), err)
}

// copyNewObject returns a deep copy of object in which metadata.namespace is set.
func (s *store) copyNewObject(object argocd.Object) (argocd.Object, error) {
	copied, err := convertTo[argocd.Object](object)
	if err != nil {
		return nil, err
	}
	jsonobject.EnsureObject(copied, "metadata")["namespace"] = cmp.Or(argocd.GetRef(copied).Namespace, s.backend.namespace)
	return copied, nil
}

// modify reads, edits and writes an object, and returns the result.
// Concurrent edits share one read and one write.
func (s *store) modify(ctx context.Context, ref kube.Ref, change edit) (argocd.Object, error) {
	batch, release := s.edits.Acquire(ref)
	defer release()
	return batch.Do(ctx, change, func(ctx context.Context, jobs []*editJob) {
		err := s.commit(ctx, ref, jobs...)
		argocd.FinishBatch(jobs, err, isInvalidContentError(err) && len(jobs) > 1, func(job *editJob) error { return s.commit(ctx, ref, job) })
	})
}

// update is modify with change, followed by normalize if that changed the object.
func (s *store) update(ctx context.Context, ref argocd.Ref, change argocd.Edit, normalize normalizeFunc) (argocd.Object, error) {
	return s.modify(ctx, s.getKubeRef(ref), func(ctx context.Context, live argocd.Object) (bool, error) {
		if !change(live) {
			return false, nil
		}
		return true, normalize(ctx, live)
	})
}

func (s *store) commit(ctx context.Context, ref kube.Ref, jobs ...*editJob) error {
	if err := s.backend.checkInstalled(ctx); err != nil {
		return err
	}
	// A PUT, because a merge patch cannot store the null that unsets a Helm value.
	result, err := lifecycle.Modify(ctx, s.backend.kube, ref, lifecycle.Identity{}, lifecycle.NewReplaceWriter(kube.NewStrictWriteOptions(fieldManager)), func(live argocd.Object) error {
		for _, job := range jobs {
			// Each edit gets a copy, so that a failed edit has no effect.
			next := runtime.DeepCopyJSON(live)
			changed, err := job.In(ctx, next)
			job.Err = err
			if err == nil && changed {
				clear(live)
				maps.Copy(live, next)
			}
		}
		return nil
	})
	for _, job := range jobs {
		if err == nil && job.Err == nil {
			job.Out = runtime.DeepCopyJSON(result)
		}
	}
	return translateError(ref, err)
}

// delete skips an object with another UID, unless uid is "". It does not wait for finalizers.
func (s *store) delete(ctx context.Context, ref kube.Ref, uid string) error {
	if err := s.backend.checkInstalled(ctx); err != nil {
		return err
	}
	_, err := lifecycle.RequestDeletion(ctx, s.backend.kube, ref, lifecycle.Identity{UID: uid})
	return err
}

// getIdentified is get, with ErrNotFound also for an object that ref does not identify.
func (s *store) getIdentified(ctx context.Context, ref argocd.Ref) (argocd.Object, error) {
	live, err := s.get(ctx, s.getKubeRef(ref))
	if err == nil && !ref.Identifies(live) {
		return nil, argocd.ErrNotFound
	}
	return live, err
}

func isInvalidContentError(err error) bool {
	return errors.Is(err, kube.ErrInvalid) || kube.GetStatusCode(err) == http.StatusBadRequest
}

func translateError(ref kube.Ref, err error) error {
	switch {
	case errors.Is(err, kube.ErrNotFound):
		return fmt.Errorf("%s: %w", ref, argocd.ErrNotFound)
	case errors.Is(err, kube.ErrExists):
		return fmt.Errorf("%s %w", ref, argocd.ErrExists)
	case isInvalidContentError(err) && strings.Contains(err.Error(), "unknown field"): // The Status has no distinct reason for this.
		return fmt.Errorf("the installed %s CRD lacks a field and would drop it: remove the setting, or upgrade Argo CD: %w", ref.Kind, err)
	default:
		return err
	}
}

// convertTo converts source to T through its JSON encoding.
func convertTo[T any, Source argocd.Object | []argocd.Object](source Source) (T, error) {
	var result T
	encoded, err := json.Marshal(source)
	if err == nil {
		err = jsonobject.Unmarshal(encoded, &result)
	}
	return result, err
}

func deleteEmptyObjects(parent argocd.Object, keys ...string) {
	for _, key := range keys {
		if len(jsonobject.GetObject(parent, key)) == 0 {
			delete(parent, key)
		}
	}
}
