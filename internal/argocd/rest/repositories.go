package rest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/tiphys-tf/tiphys/internal/argocd"
	"github.com/tiphys-tf/tiphys/internal/jsonobject"
	"github.com/tiphys-tf/tiphys/internal/retry"
)

// Repositories implements argocd.Backend.
func (c *Client) Repositories() argocd.SecretStore { return c.newRepositories() }

func (c *Client) newRepositories() repositories {
	return repositories{repositoryCollection{Client: c, name: "repositories", getAddress: argocd.GetRepositoryAddress}}
}

// repositories reads only lists, because the server builds the whole list for a single read too (Get
// in server/repository/repository.go).
type repositories struct{ repositoryCollection }

// hostKeyDelay is how long a new SSH host key may take to reach the repo
// server, which reads it from a mounted ConfigMap.
const hostKeyDelay = 2 * time.Minute

func (r repositories) newPut(repository argocd.Object) request {
	put := r.newObjectRequest(http.MethodPut, repository)
	put.body = repository
	return put
}

func (r repositories) Create(ctx context.Context, repository argocd.Object) (argocd.Object, error) {
	_, err := createListed(ctx, argocd.GetRepositoryAddress(repository), r.find, func(ctx context.Context) (argocd.Object, error) {
		created, err := r.send[argocd.Object](ctx, r.newPost(repository))
		if rejection, ok := errors.AsType[*APIError](err); ok && strings.Contains(rejection.Message, "knownhosts: key is unknown") {
			err = retry.MarkUncommitted(hostKeyDelay, err)
		}
		return created, err
	})
	if err != nil {
		return nil, err
	}
	return r.readBack(ctx, repository)
}

// readBack reads what the response to a write omits: the connection state and the inherited fields.
func (r repositories) readBack(ctx context.Context, written argocd.Object) (argocd.Object, error) {
	live, err := r.find(ctx, argocd.GetRepositoryAddress(written))
	if live == nil { // The cache of another replica may not have the write yet.
		live = jsonobject.OmitKeys(written, argocd.ListHiddenFields()...)
	}
	if ctx.Err() != nil { // The write is committed, and an error would taint the resource.
		err = nil
	}
	return live, err
}

// omitDerivedFields returns the fields of a listed repository that are neither computed nor possibly inherited.
func omitDerivedFields(live argocd.Object) argocd.Object {
	derived := []string{"insecure", "inheritedCreds", "connectionState"} // insecure is the disjunction of three flags.
	if jsonobject.IsSet(live, "inheritedCreds") {
		derived = slices.Concat(derived, argocd.ListInheritedDefaults(), argocd.ListInheritedFlags())
	}
	return jsonobject.OmitKeys(live, derived...)
}

// Update replaces the whole repository, as the API requires. The server sends
// the resourceVersion of its cached Secret, so a stale cache causes a conflict.
func (r repositories) Update(ctx context.Context, address argocd.Address, change argocd.Change) (argocd.Object, error) {
	attempt := newUpdateAttempt(r, address, change, func(ctx context.Context, live argocd.Object) (argocd.Object, error) {
		desired := change.Apply(omitDerivedFields(live), slices.Collect(maps.Keys(change.New))...)
		desired["repo"] = live["repo"]
		if !change.Overwrite {
			if err := r.checkStoredFields(ctx, change, desired); err != nil {
				return nil, err
			}
		}
		if err := r.execute(ctx, r.newPut(desired)); err != nil {
			return nil, markConflict(err)
		}
		if jsonobject.IsSet(live, "inheritedCreds") {
			return r.restoreOwnSettings(ctx, change, live, desired)
		}
		if !argocd.HasCredentials(desired) && argocd.HasCredentials(change.Old) {
			return r.readBack(ctx, desired)
		}
		updated := jsonobject.OmitKeys(desired, argocd.ListHiddenFields()...)
		updated["connectionState"] = live["connectionState"] // An update does not repeat the connection test.
		return updated, nil
	})
	return retry.Do(ctx, func(ctx context.Context) (argocd.Object, error) {
		r.credentials.inheritance.RLock()
		defer r.credentials.inheritance.RUnlock()
		return attempt(ctx)
	})
}

// restoreOwnSettings reads an inheriting repository after an update that omitted
// the settings that may be its template's. A setting that has changed as a
// result was the repository's own, and is written back: no read distinguishes the two beforehand.
func (r repositories) restoreOwnSettings(ctx context.Context, change argocd.Change, before, written argocd.Object) (argocd.Object, error) {
	after, err := r.readBack(ctx, written)
	if err != nil || !jsonobject.IsSet(after, "inheritedCreds") {
		return after, err
	}
	restored := maps.Clone(written)
	for _, field := range argocd.ListInheritedDefaults() {
		// A repository that sets username does not inherit.
		isUnplanned := field != "username" && change.Old[field] == nil && written[field] == nil
		if isUnplanned && jsonobject.IsSet(before, field) && before[field] != after[field] {
			restored[field] = before[field]
		}
	}
	if len(restored) == len(written) {
		return after, nil
	}
	if err := r.executeWithRetry(ctx, r.newPut(restored)); err != nil {
		return after, fmt.Errorf("restoring the proxy or other settings that were set outside the configuration: %w", err)
	}
	return r.readBack(ctx, restored)
}

// checkStoredFields fails if desired differs from the stored repository in a field that change does not modify.
func (r repositories) checkStoredFields(ctx context.Context, change argocd.Change, desired argocd.Object) error {
	differingFields, err := r.compareWithStored(ctx, r.newPost(desired))
	if err != nil {
		return err
	}
	ignoredFields := []string{"type"} // The list has it, and defaults it differently from the comparison.
	if containsField(differingFields, "inheritedCreds") {
		// The server compared the template's values, and the repository has no credentials. The
		// exception is gcpServiceAccountKey, which does not stop inheritance and so may be its own.
		ignoredFields = slices.Concat(argocd.ListInheritedDefaults(), argocd.ListInheritedFlags(), argocd.ListCredentialFields(),
			[]string{"inheritedCreds", "tlsClientCertKey"})
	}
	return rejectUnplannedFields(change, differingFields, ignoredFields...)
}

func (r repositories) Delete(ctx context.Context, address argocd.Address, deletion argocd.Deletion) error {
	return deleteListed(ctx, r, address, deletion, r.markManaged, func(ctx context.Context, live argocd.Object) error {
		deleteRequest := r.newObjectRequest(http.MethodDelete, live)
		deleteRequest.query = url.Values{"appProject": {address.Project}}
		return r.execute(ctx, deleteRequest)
	})
}

// markManaged updates a repository so that the server will delete its Secret,
// or returns ErrSecretRetained. The update erases the credentials, so it is sent
// only if the deletion is allowed too.
func (r repositories) markManaged(ctx context.Context, live argocd.Object) error {
	allowed, err := r.canIAccess(ctx, "repositories", "delete", argocd.GetRepositoryAddress(live))
	if err != nil || !allowed || r.execute(ctx, r.newPut(jsonobject.OmitKeys(live, "inheritedCreds", "connectionState"))) != nil {
		return argocd.ErrSecretRetained
	}
	return nil
}
