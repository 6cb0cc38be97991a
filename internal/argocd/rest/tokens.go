package rest

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"time"
	"uuid"

	"google.golang.org/grpc/codes"

	"github.com/tiphys-tf/tiphys/internal/argocd"
	"github.com/tiphys-tf/tiphys/internal/concurrent"
	"github.com/tiphys-tf/tiphys/internal/retry"
)

// Tokens implements argocd.Backend.
func (c *Client) Tokens() argocd.Tokens { return tokens{c} }

type tokens struct{ *Client }

type tokenResponse struct {
	Token string `json:"token"`
}

func (r *tokenResponse) isValid() bool { return r.Token != "" }

func (t tokens) Issue(ctx context.Context, owner argocd.TokenOwner, lifetime time.Duration) (argocd.Token, error) {
	if owner == (argocd.TokenOwner{}) {
		var err error
		if owner.Account, err = t.getCurrentAccount(ctx); err != nil {
			return argocd.Token{}, err
		}
	}
	unlock, err := t.lockOwner(ctx, owner)
	if err != nil {
		return argocd.Token{}, err
	}
	defer unlock()

	// Every attempt has the same ID, so that the server stores at most one token.
	id := uuid.New().String()
	issue := request{method: http.MethodPost, path: buildTokenPath(owner), body: argocd.Object{"id": id, "expiresIn": int64(lifetime.Seconds())}}
	token, err := retry.Write(ctx, func(ctx context.Context) (argocd.Token, error) {
		response, err := t.send[tokenResponse](ctx, issue)
		switch {
		case matchesAPIError(err, codes.InvalidArgument, id), matchesAPIError(err, codes.Unknown, id): // An abandoned attempt was committed late.
			return argocd.Token{}, retry.MarkTransient(err)
		case err != nil:
			return argocd.Token{}, markConflict(err)
		}
		return argocd.ParseToken(response.Token)
	}, func(ctx context.Context) (argocd.Token, bool, error) {
		// The JWT was in the lost response, so a committed token is unusable.
		return argocd.Token{}, false, t.revoke(ctx, owner, id)
	})
	if argocd.IsUnconfirmedWrite(err) {
		token = argocd.Token{Owner: owner, ID: id}
	}
	return token, err
}

func (t tokens) getCurrentAccount(ctx context.Context) (string, error) {
	user, err := t.get[userInfoResponse](ctx, buildAPIPath("session", "userinfo"), nil)
	if err != nil {
		return "", err
	}
	if user.Username == "" || user.Issuer != "argocd" {
		return "", errors.New("the provider is not authenticated as a local account: set account")
	}
	return user.Username, nil
}

func (t tokens) Get(ctx context.Context, owner argocd.TokenOwner, id string) (argocd.TokenRecord, error) {
	if owner.IsRole() {
		return t.getRoleToken(ctx, owner, id)
	}
	return retryNotFound(ctx, func(ctx context.Context) (argocd.TokenRecord, error) {
		account, err := t.get[accountResponse](ctx, buildAPIPath("account", owner.Account), nil)
		if err != nil && !hasCode(err, codes.NotFound) {
			return argocd.TokenRecord{}, err
		}
		records := make([]argocd.TokenRecord, len(account.Tokens))
		for i, token := range account.Tokens {
			records[i] = argocd.TokenRecord(token)
		}
		return argocd.FindToken(records, id)
	})
}

// Verify sends a request with the token. The response names the cause of a
// rejection, unless anonymous access is enabled (Parse in util/session/sessionmanager.go).
func (t tokens) Verify(ctx context.Context, token argocd.Token) error {
	_, err := retry.Do(ctx, func(ctx context.Context) (struct{}, error) {
		return t.attempt[struct{}](ctx, newGet(buildAPIPath("account", "can-i", "projects", "get", "none"), nil), token.JWT)
	})
	switch {
	case matchesAPIError(err, codes.Unauthenticated, "signature is invalid", "password has changed"):
		return argocd.ErrTokenInvalidated
	case hasCode(err, codes.Unauthenticated): // A new token would not help a disabled account, or a cache that lacks this one.
		return nil
	}
	return err
}

type accountResponse struct {
	Name   string `json:"name"`
	Tokens []struct {
		ID        string `json:"id"`
		IssuedAt  int64  `json:"issuedAt"`
		ExpiresAt int64  `json:"expiresAt"`
	} `json:"tokens"`
}

func (r *accountResponse) isValid() bool { return r.Name != "" }

func (t tokens) Revoke(ctx context.Context, owner argocd.TokenOwner, id string) error {
	if !owner.IsRole() {
		return t.revokeSerialized(ctx, owner, id)
	}
	batch, release := t.revocations.Acquire(owner.Project)
	defer release()
	_, err := batch.Do(ctx, revocation{owner: owner, id: id}, t.revokeAll)
	return err
}

func (t tokens) revokeSerialized(ctx context.Context, owner argocd.TokenOwner, id string) error {
	unlock, err := t.lockOwner(ctx, owner)
	if err != nil {
		return err
	}
	defer unlock()
	return t.revoke(ctx, owner, id)
}

func (t tokens) revoke(ctx context.Context, owner argocd.TokenOwner, id string) error {
	revoke := request{method: http.MethodDelete, path: buildTokenPath(owner, id)}
	if owner.IsRole() {
		// With a valid issue time and an unknown ID, the server revokes another token with that issue time
		// (RemoveJWTToken in pkg/apis/application/v1alpha1/app_project_types.go).
		revoke.path, revoke.query = buildTokenPath(owner, "-1"), url.Values{"id": {id}}
	}
	_, err := retry.Do(ctx, func(ctx context.Context) (struct{}, error) {
		return struct{}{}, argocd.IgnoreNotFound(translateNotFound(markConflict(t.execute(ctx, revoke))))
	})
	return err
}

// lockOwner serializes writes to the object that lists the tokens of owner. All accounts share one
// Secret, in which a write can revert another: see argocd.WriteAndConfirm.
func (t tokens) lockOwner(ctx context.Context, owner argocd.TokenOwner) (unlock func(), err error) {
	if owner.IsRole() {
		return t.locks.Lock(ctx, "project/"+owner.Project)
	}
	return t.locks.Lock(ctx, "accounts")
}

func buildTokenPath(owner argocd.TokenOwner, subpath ...string) string {
	segments := []string{"account", owner.Account, "token"}
	if owner.IsRole() {
		segments = []string{"projects", owner.Project, "roles", owner.Role, "token"}
	}
	return buildAPIPath(append(segments, subpath...)...)
}

// bulkRevocationThreshold is the number of tokens from which one update of their
// project is cheaper than a request for each.
const bulkRevocationThreshold = 5

type revocation struct {
	owner argocd.TokenOwner
	id    string
}

type revocationJob = concurrent.Job[revocation, struct{}]

func (t tokens) getRoleToken(ctx context.Context, owner argocd.TokenOwner, id string) (argocd.TokenRecord, error) {
	byRole, err := t.roleTokenReads.GetFresh(ctx, owner.Project, func(ctx context.Context) (argocd.RoleTokens, error) {
		project, err := t.Projects().Get(ctx, owner.Project)
		return argocd.GetRoleTokens(project), err
	})
	if err != nil {
		return argocd.TokenRecord{}, err
	}
	return argocd.FindToken(byRole[owner.Role], id)
}

// revokeAll updates the project for bulkRevocationThreshold tokens or more, or if a request to revoke
// one would leave it valid. Otherwise it sends those requests, which a member of
// a role is allowed to do without permission to update the project.
func (t tokens) revokeAll(ctx context.Context, jobs []*revocationJob) {
	projectName := jobs[0].In.owner.Project // A batch is for one project.
	project, readErr := t.Projects().Get(ctx, projectName)
	if errors.Is(readErr, argocd.ErrNotFound) {
		return
	}
	listedCount, sameSecondJobs := removeTokens(project, jobs)
	if len(sameSecondJobs) > 0 || listedCount >= bulkRevocationThreshold {
		_, err := t.Projects().Update(ctx, projectName, func(live argocd.Object) bool {
			listedCount, sameSecondJobs = removeTokens(live, jobs)
			return listedCount > 0
		})
		if argocd.IgnoreNotFound(err) == nil {
			return
		}
		for _, job := range sameSecondJobs {
			job.Err = fmt.Errorf("token %s was not revoked: Argo CD would accept it while %s has another token with the same issue time, "+
				"and changing that needs the permission \"projects, update\": %w", job.In.id, job.In.owner, err)
		}
	}
	for _, job := range jobs {
		if job.Err != nil {
			continue
		}
		job.Err = t.revokeSerialized(ctx, job.In.owner, job.In.id)
		if job.Err == nil && readErr != nil {
			job.Err = fmt.Errorf("token %s was removed, but stays valid if %s has another token with the same issue time, "+
				"and reading the project to check that failed: %w", job.In.id, job.In.owner, readErr)
		}
	}
}

// removeTokens removes the tokens of jobs from project, which may be nil. sameSecondJobs
// has the jobs whose token was issued in the same second as one that remains.
func removeTokens(project argocd.Object, jobs []*revocationJob) (listedCount int, sameSecondJobs []*revocationJob) {
	original, byRole := argocd.GetRoleTokens(project), argocd.GetRoleTokens(project)
	for _, job := range jobs {
		if byRole.Revoke(job.In.owner.Role, job.In.id, time.Now()) {
			listedCount++
		}
	}
	for _, job := range jobs {
		role := job.In.owner.Role
		revoked, err := argocd.FindToken(original[role], job.In.id)
		if err == nil && slices.ContainsFunc(original[role], func(other argocd.TokenRecord) bool {
			_, err := argocd.FindToken(byRole[role], other.ID)
			return err == nil && other.IssuedAt == revoked.IssuedAt
		}) {
			sameSecondJobs = append(sameSecondJobs, job)
		}
	}
	if listedCount > 0 {
		byRole.WriteTo(project)
	}
	return listedCount, sameSecondJobs
}
