package argocd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/tiphys-tf/tiphys/internal/jsonobject"
)

// Tokens issues and revokes the tokens of project roles and local accounts.
type Tokens interface {
	// Issue creates exactly one token, regardless of retries. A zero lifetime means no expiry. If the
	// outcome is unknown, it returns the token's owner and ID with a *retry.UnconfirmedError.
	Issue(ctx context.Context, owner TokenOwner, lifetime time.Duration) (Token, error)
	// Get returns ErrNotFound if the token was revoked or owner does not exist.
	Get(ctx context.Context, owner TokenOwner, id string) (TokenRecord, error)
	// Verify returns ErrTokenInvalidated if Argo CD lists token and yet rejects it.
	Verify(ctx context.Context, token Token) error
	Revoke(ctx context.Context, owner TokenOwner, id string) error
}

// ErrTokenInvalidated reports a token that was signed with another server.secretkey,
// or was issued before its account's password changed.
var ErrTokenInvalidated = errors.New("server.secretkey or the account's password changed after the token was issued")

// TokenOwner is a project role or a local account. Only Issue accepts the zero value, which is the
// authenticated account. The JSON keys are stored in private state.
type TokenOwner struct {
	Project string `json:"project,omitempty"`
	Role    string `json:"role,omitempty"`
	Account string `json:"account,omitempty"`
}

// IsRole reports whether the owner is a project's role.
func (o TokenOwner) IsRole() bool { return o.Project != "" || o.Role != "" }

// Subject returns the "sub" claim of the owner's tokens.
func (o TokenOwner) Subject() string {
	if o.IsRole() {
		return "proj:" + o.Project + ":" + o.Role
	}
	return o.Account + ":apiKey"
}

func (o TokenOwner) String() string {
	if o.IsRole() {
		return fmt.Sprintf("role %q of project %q", o.Role, o.Project)
	}
	return fmt.Sprintf("account %q", o.Account)
}

// TokenRecord is the metadata that Argo CD stores for a token. Times are Unix seconds, and a
// token that never expires has a zero ExpiresAt.
type TokenRecord struct {
	ID        string `json:"id"`
	IssuedAt  int64  `json:"iat"`
	ExpiresAt int64  `json:"exp,omitempty"`
}

// Token is a token with its secret, which is available only when it is issued.
type Token struct {
	TokenRecord
	Owner TokenOwner
	JWT   string
}

// ParseToken reads a token's claims, and does not verify them.
func ParseToken(signed string) (Token, error) {
	var claims jwt.RegisteredClaims
	// The parser's error may quote the token.
	if _, _, err := jwt.NewParser().ParseUnverified(signed, &claims); err != nil || claims.IssuedAt == nil {
		return Token{}, errors.New("the token is not a JWT of Argo CD")
	}
	token := Token{ID: claims.ID, IssuedAt: claims.IssuedAt.Unix(), JWT: signed}
	if claims.ExpiresAt != nil {
		token.ExpiresAt = claims.ExpiresAt.Unix()
	}
	if parts := strings.Split(claims.Subject, ":"); len(parts) == 3 && parts[0] == "proj" {
		token.Owner = TokenOwner{Project: parts[1], Role: parts[2]}
	} else {
		token.Owner = TokenOwner{Account: parts[0]}
	}
	return token, nil
}

// FindToken returns the record with id, or ErrNotFound.
func FindToken(records []TokenRecord, id string) (TokenRecord, error) {
	for _, record := range records {
		if record.ID == id {
			return record, nil
		}
	}
	return TokenRecord{}, fmt.Errorf("token %q: %w", id, ErrNotFound)
}

// RoleTokens maps the name of each role of a project to its tokens.
type RoleTokens map[string][]TokenRecord

// GetRoleTokens returns an entry for every role of project. Argo CD lists tokens in both spec and
// status, and accepts those in either (NormalizeJWTTokens in
// pkg/apis/application/v1alpha1/app_project_types.go).
func GetRoleTokens(project Object) RoleTokens {
	tokens := RoleTokens{}
	for _, role := range jsonobject.GetObjects(project, "spec", "roles") {
		name := jsonobject.GetString(role, "name")
		var records []TokenRecord
		seen := map[string]bool{}
		for _, entry := range slices.Concat(jsonobject.GetObjects(project, "status", "jwtTokensByRole", name, "items"), jsonobject.GetObjects(role, "jwtTokens")) {
			issuedAt := jsonobject.Get[int64](entry, "iat")
			// A legacy token has no ID, and is identified by its issue time.
			id := cmp.Or(jsonobject.GetString(entry, "id"), strconv.FormatInt(issuedAt, 10))
			if !seen[id] {
				seen[id] = true
				records = append(records, TokenRecord{ID: id, IssuedAt: issuedAt, ExpiresAt: jsonobject.Get[int64](entry, "exp")})
			}
		}
		tokens[name] = records
	}
	return tokens
}

// Revoke removes token id from role. Argo CD accepts an unlisted token if its role lists another with
// the same issue time (GetJWTToken in app_project_types.go), so those others get an unused issue time. They
// stay valid, because they are matched by ID.
func (t RoleTokens) Revoke(role, id string, now time.Time) (removed bool) {
	revoked, err := FindToken(t[role], id)
	if err != nil {
		return false
	}
	unusedTime := now.Unix() + 1
	for _, record := range t[role] {
		unusedTime = max(unusedTime, record.IssuedAt+1)
	}
	t[role] = slices.DeleteFunc(t[role], func(record TokenRecord) bool { return record.ID == id })
	for i, record := range t[role] {
		if record.IssuedAt == revoked.IssuedAt && record.ID != strconv.FormatInt(record.IssuedAt, 10) {
			t[role][i].IssuedAt = unusedTime
		}
	}
	return true
}

// WriteTo replaces the tokens in project, newest first as Argo CD orders them. It omits those of a
// role that project does not have.
func (t RoleTokens) WriteTo(project Object) {
	byRole := Object{}
	for _, role := range jsonobject.GetObjects(project, "spec", "roles") {
		name := jsonobject.GetString(role, "name")
		delete(role, "jwtTokens")
		byRole[name] = Object{}
		if records := t[name]; len(records) > 0 {
			role["jwtTokens"], byRole[name] = encodeTokenRecords(records), Object{"items": encodeTokenRecords(records)}
		}
	}
	status := jsonobject.EnsureObject(project, "status")
	delete(status, "jwtTokensByRole")
	if len(byRole) > 0 {
		status["jwtTokensByRole"] = byRole
	}
}

func encodeTokenRecords(records []TokenRecord) []any {
	newestFirst := func(a, b TokenRecord) int { return cmp.Compare(b.IssuedAt, a.IssuedAt) }
	entries := make([]any, 0, len(records))
	for _, record := range slices.SortedStableFunc(slices.Values(records), newestFirst) {
		entry := Object{"id": record.ID, "iat": record.IssuedAt}
		if record.ExpiresAt != 0 {
			entry["exp"] = record.ExpiresAt
		}
		entries = append(entries, entry)
	}
	return entries
}
