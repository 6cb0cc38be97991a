package rest

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc/codes"

	"github.com/tiphys-tf/tiphys/internal/argocd"
	"github.com/tiphys-tf/tiphys/internal/argocd/credential"
	"github.com/tiphys-tf/tiphys/internal/concurrent"
	"github.com/tiphys-tf/tiphys/internal/retry"
)

// GPGKeys implements argocd.Backend.
func (c *Client) GPGKeys() argocd.GPGKeys { return gpgKeys{c} }

// gpgKeys serializes all requests, reads included: the server selects gpg's temporary key ring through
// a process-wide environment variable (ValidatePGPKeys in util/sourceintegrity/gpg.go). A list runs
// gpg on every stored key, so concurrent readers share one.
type gpgKeys struct{ *Client }

type gpgJob = concurrent.Job[credential.GPGKey, credential.GPGKey]

// gpgRetryTimeout bounds the retries of errors that another client's overlapping requests cause.
const gpgRetryTimeout = 5 * time.Second

// sendSerialized makes one attempt. Every failure of gpg has the code Unknown.
func (g gpgKeys) sendSerialized[T any](ctx context.Context, r request) (T, error) {
	result, err := g.sendLocked[T](ctx, "gpgkeys", r)
	switch {
	case matchesAPIError(err, codes.Unknown, "no such key", "No such key"): // Argo CD 2 capitalizes it.
		err = argocd.ErrNotFound
	case hasCode(err, codes.Unknown):
		err = retry.MarkRetryable(gpgRetryTimeout, err)
	}
	return result, err
}

func (g gpgKeys) list(ctx context.Context) ([]credential.GPGKey, error) {
	return retry.Do(ctx, func(ctx context.Context) ([]credential.GPGKey, error) {
		response, err := g.sendSerialized[listResponse[credential.GPGKey]](ctx, newGet(buildAPIPath("gpgkeys"), nil))
		return response.Items, err
	})
}

func (g gpgKeys) Describe(ctx context.Context, id string) (credential.GPGKey, error) {
	return retryNotFound(ctx, func(ctx context.Context) (credential.GPGKey, error) {
		keys, err := g.credentials.gpgKeys.GetFresh(ctx, struct{}{}, g.list)
		if err != nil {
			return credential.GPGKey{}, err
		}
		return findGPGKey(keys, id)
	})
}

func findGPGKey(keys []credential.GPGKey, id string) (credential.GPGKey, error) {
	if i := slices.IndexFunc(keys, func(key credential.GPGKey) bool { return key.ID == id }); i >= 0 {
		return keys[i], nil
	}
	return credential.GPGKey{}, argocd.ErrNotFound
}

func (g gpgKeys) Get(ctx context.Context, id string) (credential.GPGKey, error) {
	return retry.Do(ctx, func(ctx context.Context) (credential.GPGKey, error) {
		key, err := g.sendSerialized[credential.GPGKey](ctx, newGet(buildAPIPath("gpgkeys", id), nil))
		if err == nil && key.ID != id {
			err = retry.MarkRetryable(gpgRetryTimeout, fmt.Errorf("expected GPG key %q in the response, got %q", id, key.ID))
		}
		return key, err
	})
}

func (g gpgKeys) Create(ctx context.Context, key credential.GPGKey) (credential.GPGKey, error) {
	return g.credentials.newGPGKeys.Do(ctx, key, func(ctx context.Context, jobs []*gpgJob) {
		// After a lost response, only this list distinguishes an added key from an existing one.
		existing, err := g.list(ctx)
		if err != nil {
			concurrent.FailJobs(jobs, err)
			return
		}
		for _, job := range jobs {
			if _, err := findGPGKey(existing, job.In.ID); err == nil {
				job.Err = argocd.ErrExists
			}
			existing = append(existing, job.In)
		}
		err = g.createAll(ctx, listPendingJobs(jobs))
		argocd.FinishBatch(listPendingJobs(jobs), err, isAPIError(err) && len(jobs) > 1, func(job *gpgJob) error { return g.createAll(ctx, []*gpgJob{job}) })
	})
}

func listPendingJobs(jobs []*gpgJob) []*gpgJob {
	return slices.DeleteFunc(slices.Clone(jobs), func(job *gpgJob) bool { return job.Err != nil || job.Out.ID != "" })
}

type gpgCreateResponse struct {
	Created listResponse[credential.GPGKey] `json:"created"`
	Skipped []string                        `json:"skipped"`
}

// createAll posts keys that did not exist, until each job has a result.
func (g gpgKeys) createAll(ctx context.Context, jobs []*gpgJob) error {
	if len(jobs) == 0 {
		return nil
	}
	isResponseLost := false
	_, err := retry.Write(ctx, func(ctx context.Context) (struct{}, error) {
		var keyRing strings.Builder
		for _, job := range listPendingJobs(jobs) {
			keyRing.WriteString(job.In.Data)
		}
		response, err := g.sendSerialized[gpgCreateResponse](ctx,
			request{method: http.MethodPost, path: buildAPIPath("gpgkeys"), body: credential.GPGKey{Data: keyRing.String()}})
		if err != nil {
			isResponseLost = isResponseLost || !hasCode(err, codes.Unknown, codes.Aborted)
			return struct{}{}, err
		}
		recordCreatedKeys(jobs, response.Created.Items)
		for _, job := range listPendingJobs(jobs) {
			switch {
			case !slices.Contains(response.Skipped, job.In.ID):
				err = retry.MarkUncommitted(gpgRetryTimeout, errors.New("the server's gpg did not import the key"))
			case isResponseLost: // The earlier request was committed late.
				job.Out = job.In
			default:
				job.Err = argocd.ErrExists
			}
		}
		return struct{}{}, err
	}, func(ctx context.Context) (struct{}, bool, error) {
		if !isResponseLost {
			return struct{}{}, false, nil
		}
		keys, err := g.list(ctx)
		recordCreatedKeys(jobs, keys)
		return struct{}{}, len(listPendingJobs(jobs)) == 0, err
	})
	return err
}

func recordCreatedKeys(jobs []*gpgJob, created []credential.GPGKey) {
	for _, job := range listPendingJobs(jobs) {
		if key, err := findGPGKey(created, job.In.ID); err == nil {
			job.Out = key
		}
	}
}

func (g gpgKeys) Delete(ctx context.Context, id string) error {
	_, err := retry.Do(ctx, func(ctx context.Context) (struct{}, error) {
		return g.sendSerialized[struct{}](ctx, request{method: http.MethodDelete, path: buildAPIPath("gpgkeys"), query: url.Values{"keyID": {id}}})
	})
	return argocd.IgnoreNotFound(err)
}
