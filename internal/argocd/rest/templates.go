package rest

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/tiphys-tf/tiphys/internal/argocd"
	"github.com/tiphys-tf/tiphys/internal/jsonobject"
	"github.com/tiphys-tf/tiphys/internal/retry"
)

// CredentialTemplates implements argocd.Backend.
func (c *Client) CredentialTemplates() argocd.SecretStore {
	return templates{repositoryCollection{Client: c, name: "repocreds", getAddress: argocd.GetTemplateAddress}}
}

// templates confirms the exact URL before each write, because the server writes to the template with
// the longest matching prefix (getRepositoryCredentialIndex in util/db/repository_secrets.go).
type templates struct{ repositoryCollection }

// countSecrets returns the number of Secrets that have the URL of template.
func (t templates) countSecrets(ctx context.Context, template argocd.Object) (int, error) {
	items, err := t.getSharedList(ctx)
	return countByField(items, "url", jsonobject.GetString(template, "url")), err
}

func (t templates) sendWrite(ctx context.Context, write request) error {
	t.credentials.inheritance.Lock()
	defer t.credentials.inheritance.Unlock()
	return t.execute(ctx, write)
}

func (t templates) post(ctx context.Context, template argocd.Object, query url.Values) (argocd.Object, error) {
	post := t.newPost(template)
	post.query = query
	if err := t.sendWrite(ctx, post); err != nil {
		return nil, markConflict(err)
	}
	return argocd.Object{"url": template["url"], "username": template["username"]}, nil
}

func (t templates) Create(ctx context.Context, template argocd.Object) (argocd.Object, error) {
	address := argocd.GetTemplateAddress(template)
	isPosted := false
	created, err := createListed(ctx, address, t.find, func(ctx context.Context) (argocd.Object, error) {
		isPosted = true
		return t.post(ctx, template, nil)
	})
	if isPosted && errors.Is(err, argocd.ErrExists) {
		if repository, _ := t.newRepositories().find(ctx, address); repository != nil {
			return nil, errors.New("a repository is registered with this exact URL, so Argo CD rejects the template: " +
				"set the credentials on the repository, or use a shorter url")
		}
	}
	return created, err
}

// Update is an upsert, because the server does not unescape the URL in the path of a PUT
// (bug21955WorkaroundInterceptor in server/server.go).
func (t templates) Update(ctx context.Context, address argocd.Address, change argocd.Change) (argocd.Object, error) {
	var desired argocd.Object
	updated, err := retry.Do(ctx, newUpdateAttempt(t, address, change, func(ctx context.Context, live argocd.Object) (argocd.Object, error) {
		desired = change.Apply(live, slices.Collect(maps.Keys(change.New))...)
		desired["url"] = live["url"]
		if !change.Overwrite {
			if err := t.checkStoredFields(ctx, change, desired); err != nil {
				return nil, err
			}
		}
		return t.post(ctx, desired, url.Values{"upsert": {"true"}})
	}))
	if err != nil || desired == nil || !change.Overwrite {
		return updated, err
	}
	return updated, t.removeDuplicates(ctx, desired)
}

// checkStoredFields fails if desired differs from the stored template in a field that change does not modify.
func (t templates) checkStoredFields(ctx context.Context, change argocd.Change, desired argocd.Object) error {
	if change.Imported {
		return &argocd.WouldEraseError{Cause: errImportedSecret}
	}
	differingFields, err := t.compareWithStored(ctx, t.newPost(desired))
	if containsField(differingFields, "type") && jsonobject.GetString(desired, "type") == "git" { // A Secret may omit the default.
		differingFields, err = t.compareWithStored(ctx, t.newPost(jsonobject.OmitKeys(desired, "type")))
	}
	if err != nil {
		return err
	}
	count, err := t.countSecrets(ctx, desired)
	return cmp.Or(err, rejectDuplicates(count), rejectUnplannedFields(change, differingFields))
}

// removeDuplicates leaves one template at a URL. An upsert adds a second Secret beside
// one whose Secret was not named by Argo CD, and the server would use either at
// random. A deletion cannot select one, so all are deleted and desired is created again.
func (t templates) removeDuplicates(ctx context.Context, desired argocd.Object) error {
	count, err := t.countSecrets(ctx, desired)
	if count < 2 {
		return err
	}
	// An interrupt between the two steps would leave no template.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	for range count {
		if err := t.Delete(ctx, argocd.GetTemplateAddress(desired), argocd.Deletion{}); err != nil {
			return err
		}
	}
	_, err = t.Create(ctx, desired)
	return err
}

func (t templates) Delete(ctx context.Context, address argocd.Address, deletion argocd.Deletion) error {
	// No request can update the Secret of an imported template, and so mark it as managed.
	markManaged := func(context.Context, argocd.Object) error { return argocd.ErrSecretRetained }
	return deleteListed(ctx, t, address, deletion, markManaged, func(ctx context.Context, live argocd.Object) error {
		return t.sendWrite(ctx, t.newObjectRequest(http.MethodDelete, live))
	})
}
