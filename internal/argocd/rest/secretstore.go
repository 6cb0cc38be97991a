package rest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"google.golang.org/grpc/codes"

	"github.com/tiphys-tf/tiphys/internal/argocd"
	"github.com/tiphys-tf/tiphys/internal/argocd/credential"
	"github.com/tiphys-tf/tiphys/internal/concurrent"
	"github.com/tiphys-tf/tiphys/internal/jsonobject"
	"github.com/tiphys-tf/tiphys/internal/retry"
)

// settingsCacheLag is how long an object must be missing before it is reported as not found. The
// server reads Secrets and ConfigMaps only from a watch cache, which can lag behind a write through
// another replica (GetSecretsLister in util/settings/settings.go).
const settingsCacheLag = 250 * time.Millisecond

// credentialState is shared by concurrent callers of the credential stores.
type credentialState struct {
	lists           concurrent.Cache[string, []argocd.Object] // by collection
	certificates    concurrent.Cache[struct{}, []certificate]
	newCertificates concurrent.Batch[credential.Certificate, struct{}]
	gpgKeys         concurrent.Cache[struct{}, []credential.GPGKey]
	newGPGKeys      concurrent.Batch[credential.GPGKey, credential.GPGKey]
	// inheritance is write-locked by a write to a template, and read-locked by a
	// repository update, which compares inherited values before and after its write.
	inheritance sync.RWMutex
}

// findFunc returns the listed object at an address, or nil.
type findFunc func(context.Context, argocd.Address) (argocd.Object, error)

// repositoryCollection has the reads and requests that repositories and credential templates share.
type repositoryCollection struct {
	*Client
	name       string // the path segment under /api/v1
	getAddress func(argocd.Object) argocd.Address
}

func (c repositoryCollection) List(ctx context.Context) ([]argocd.Object, error) {
	return c.getItems[argocd.Object](ctx, buildAPIPath(c.name), nil)
}

// getSharedList is List in one request for all concurrent callers, who must not modify the result.
func (c repositoryCollection) getSharedList(ctx context.Context) ([]argocd.Object, error) {
	return c.credentials.lists.GetFresh(ctx, c.name, c.List)
}

// find returns a copy of the object at address, or nil.
func (c repositoryCollection) find(ctx context.Context, address argocd.Address) (argocd.Object, error) {
	items, err := c.getSharedList(ctx)
	index := slices.IndexFunc(items, func(item argocd.Object) bool { return c.getAddress(item) == address })
	if index < 0 {
		index = slices.IndexFunc(items, func(item argocd.Object) bool { return c.getAddress(item).IsSameRepository(address) })
	}
	if index < 0 {
		return nil, err
	}
	return maps.Clone(items[index]), nil
}

func (c repositoryCollection) Get(ctx context.Context, address argocd.Address) (argocd.Entry, error) {
	return c.getListed(ctx, "repositories", address, c.find)
}

func (c repositoryCollection) newPost(object argocd.Object) request {
	return request{method: http.MethodPost, path: buildAPIPath(c.name), body: object, secrets: listRepositorySecrets(object)}
}

// newObjectRequest returns a request without a body for the URL of object.
func (c repositoryCollection) newObjectRequest(method string, object argocd.Object) request {
	return request{method: method, path: buildAPIPath(c.name, c.getAddress(object).URL), secrets: listRepositorySecrets(object)}
}

// retryNotFound repeats read while it returns argocd.ErrNotFound, for settingsCacheLag.
func retryNotFound[T any](ctx context.Context, read func(context.Context) (T, error)) (T, error) {
	return retry.Do(ctx, func(ctx context.Context) (T, error) {
		result, err := read(ctx)
		if errors.Is(err, argocd.ErrNotFound) {
			err = retry.MarkRetryable(settingsCacheLag, err)
		}
		return result, err
	})
}

// getListed finds an object. Lists omit what RBAC hides, so a missing object is
// ErrNotFound only if the caller would be allowed to get it.
func (c *Client) getListed(ctx context.Context, rbacResource string, address argocd.Address, find findFunc) (argocd.Entry, error) {
	object, err := retryNotFound(ctx, func(ctx context.Context) (argocd.Object, error) {
		object, err := find(ctx, address)
		if object == nil {
			err = cmp.Or(err, argocd.ErrNotFound)
		}
		return object, err
	})
	if !errors.Is(err, argocd.ErrNotFound) {
		return argocd.Entry{Visible: object}, err
	}
	isAllowed, err := c.canIAccess(ctx, rbacResource, "get", address)
	switch {
	case err != nil:
		return argocd.Entry{}, err
	case !isAllowed:
		return argocd.Entry{}, fmt.Errorf("permission denied: the account cannot determine whether the object exists; "+
			"allow %q on %q in Argo CD's RBAC policy", "get", rbacResource)
	}
	return argocd.Entry{}, argocd.ErrNotFound
}

// canIAccess reports whether RBAC allows an action on the object at address.
func (c *Client) canIAccess(ctx context.Context, rbacResource, action string, address argocd.Address) (bool, error) {
	name := address.URL
	if address.Project != "" {
		name = address.Project + "/" + name
	}
	// The router splits a path at its last colon, which would otherwise be the one before a port
	// (ServeMux.ServeHTTP in runtime/mux.go of grpc-gateway 1.16).
	response, err := c.get[struct {
		Value string `json:"value"`
	}](ctx, buildAPIPath("account", "can-i", rbacResource, action, name+":"), nil)
	return response.Value == "yes", err
}

func countByField(items []argocd.Object, field, value string) (count int) {
	for _, item := range items {
		if jsonobject.GetString(item, field) == value {
			count++
		}
	}
	return count
}

// createListed calls post unless find returns an object. The server itself accepts a create that
// equals an existing object, and detects only a Secret with the name that it generates
// (CreateRepository in util/db/repository_secrets.go).
func createListed(ctx context.Context, address argocd.Address, find findFunc, post func(context.Context) (argocd.Object, error)) (argocd.Object, error) {
	existing, err := find(ctx, address)
	if err != nil || existing != nil {
		return nil, cmp.Or(err, argocd.ErrExists)
	}
	created, err := retry.Write(ctx, post, func(ctx context.Context) (argocd.Object, bool, error) {
		object, err := find(ctx, address)
		return object, object != nil, err
	})
	if matchesAPIError(err, codes.InvalidArgument, specDiffersMessage) {
		return nil, argocd.ErrExists
	}
	return created, err
}

// newUpdateAttempt returns a function that reads the object at address, and passes it to write unless change is empty.
func newUpdateAttempt(store argocd.SecretStore, address argocd.Address, change argocd.Change, write writeFunc) readFunc {
	return func(ctx context.Context) (argocd.Object, error) {
		entry, err := store.Get(ctx, address)
		if err != nil || len(change.ListModifiedFields()) == 0 {
			return entry.Visible, err
		}
		return write(ctx, entry.Visible)
	}
}

// deleteListed reads and verifies an object before each attempt to delete it: for a missing one, the
// server deletes the closest match (getRepositorySecret and getRepoCredsSecret in
// util/db/repository_secrets.go). For an imported object it first calls markManaged, and returns that
// error if the deletion succeeds.
func deleteListed(
	ctx context.Context, store argocd.SecretStore, address argocd.Address, deletion argocd.Deletion, markManaged, send func(context.Context, argocd.Object) error,
) error {
	var retainedErr error
	_, err := retry.Do(ctx, func(ctx context.Context) (struct{}, error) {
		entry, err := store.Get(ctx, address)
		if err == nil && deletion.Verify != nil {
			err = deletion.Verify(entry)
		}
		if err != nil {
			return struct{}{}, err
		}
		if deletion.Imported {
			retainedErr = markManaged(ctx, entry.Visible)
		}
		err = markConflict(send(ctx, entry.Visible))
		if hasCode(err, codes.NotFound, codes.PermissionDenied, codes.Unknown) {
			if _, readErr := store.Get(ctx, address); errors.Is(readErr, argocd.ErrNotFound) {
				return struct{}{}, nil
			}
		}
		return struct{}{}, err
	})
	return cmp.Or(argocd.IgnoreNotFound(err), retainedErr)
}

// compareWithStored sends a create request for an existing object. The server
// returns no secret, but it accepts the request if the objects are equal, and
// otherwise names the Go fields that differ (GenerateSpecIsDifferentErrorMessage
// in util/argo/argo.go). The result is the concatenated segments of those paths.
func (c *Client) compareWithStored(ctx context.Context, create request) ([]string, error) {
	err := c.execute(ctx, create)
	rejection, isRejected := errors.AsType[*APIError](err)
	if !isRejected || retry.IsTransient(err) {
		return nil, err
	}
	_, keys, found := strings.Cut(rejection.unredactedMessage, "difference in keys ")
	if rejection.Code != codes.InvalidArgument || !found { // The connection test failed, or the account may not create.
		return nil, &argocd.WouldEraseError{Cause: err}
	}
	return strings.Split(strings.Trim(keys, `"`), ","), nil
}

// containsField compares without case, so that a Go field name matches its JSON name.
func containsField(fields []string, name string) bool {
	return slices.ContainsFunc(fields, func(field string) bool { return strings.EqualFold(field, name) })
}

// rejectUnplannedFields returns a *argocd.WouldEraseError if change does not
// modify one of the top-level differingFields, other than the ignoredFields.
func rejectUnplannedFields(change argocd.Change, differingFields []string, ignoredFields ...string) error {
	ignoredFields = append(change.ListModifiedFields(), ignoredFields...)
	var erased []string
	for _, field := range differingFields {
		if containsField(ignoredFields, field) {
			continue
		}
		known := slices.Concat(argocd.ListHiddenFields(), argocd.ListInheritedDefaults(), argocd.ListInheritedFlags())
		if index := slices.IndexFunc(known, func(name string) bool { return strings.EqualFold(name, field) }); index >= 0 {
			field = known[index]
		}
		erased = append(erased, field)
	}
	if len(erased) > 0 {
		return &argocd.WouldEraseError{Fields: erased}
	}
	return nil
}

// errImportedSecret is why compareWithStored is unsafe for an imported template or cluster.
var errImportedSecret = errors.New("the object was imported, and if its Secret was not named by Argo CD, a comparison would create a second one")

// rejectDuplicates fails if one URL has several Secrets, of which Argo CD uses any one.
func rejectDuplicates(secretCount int) error {
	if secretCount < 2 {
		return nil
	}
	return errors.New("more than one Secret in Argo CD's namespace has this URL, and the API server cannot address a single one: " +
		"delete all but one of them with kubectl")
}

// listRepositorySecrets returns the values that no error about a repository or a template may quote.
func listRepositorySecrets(object argocd.Object) []string {
	var secrets []string
	for _, field := range argocd.ListSecretFields() {
		if secret := jsonobject.GetString(object, field); secret != "" {
			secrets = append(secrets, secret, url.QueryEscape(secret))
		}
	}
	for _, field := range []string{"repo", "url", "proxy"} {
		secrets = append(secrets, credential.ListURLCredentials(jsonobject.GetString(object, field))...)
	}
	return secrets
}
