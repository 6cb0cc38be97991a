package core

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"
	"uuid"

	"github.com/golang-jwt/jwt/v5"

	"github.com/tiphys-tf/tiphys/internal/argocd"
)

const (
	signingKey   = "server.secretkey"
	adminAccount = "admin"

	// clockSkew backdates the "nbf" claim, for a server whose clock is behind the local one.
	clockSkew = time.Minute
)

// Tokens implements argocd.Backend.
func (b *Backend) Tokens() argocd.Tokens { return tokens{b} }

type tokens struct{ *Backend }

func (t tokens) Issue(ctx context.Context, owner argocd.TokenOwner, lifetime time.Duration) (argocd.Token, error) {
	if !owner.IsRole() {
		if err := t.checkAccount(ctx, owner); err != nil {
			return argocd.Token{}, err
		}
	}
	token, err := t.sign(ctx, owner, lifetime)
	if err != nil {
		return argocd.Token{}, err
	}
	// The server accepts a signed token only if it is also listed.
	addRecord := func(records []argocd.TokenRecord) []argocd.TokenRecord {
		if _, err := argocd.FindToken(records, token.ID); err == nil {
			return records
		}
		return append(records, token.TokenRecord)
	}
	if owner.IsRole() {
		err = t.editRoleTokens(ctx, owner, func(byRole argocd.RoleTokens) { byRole[owner.Role] = addRecord(byRole[owner.Role]) })
	} else {
		err = t.editAccountTokens(ctx, owner, addRecord)
	}
	if err != nil && !argocd.IsUnconfirmedWrite(err) {
		return argocd.Token{}, err
	}
	return token, err
}

// Verify makes the checks of Parse in Argo CD's util/session/sessionmanager.go that a listed token can fail.
func (t tokens) Verify(ctx context.Context, token argocd.Token) error {
	secret, err := t.secrets.get(ctx, settingsSecret)
	if err != nil {
		return fmt.Errorf("reading the Secret %s to verify the token: %v", settingsSecret, err) //nolint:errorlint // ErrNotFound would be applied to the token.
	}
	_, err = jwt.Parse(token.JWT, func(*jwt.Token) (any, error) { return []byte(secret.Data[signingKey]), nil }, jwt.WithoutClaimsValidation())
	if errors.Is(err, jwt.ErrTokenSignatureInvalid) {
		return argocd.ErrTokenInvalidated
	}
	if !token.Owner.IsRole() {
		changedAt, err := time.Parse(time.RFC3339, secret.Data[getAccountKey(token.Owner, "passwordMtime")])
		if err == nil && time.Unix(token.IssuedAt, 0).Before(changedAt) {
			return argocd.ErrTokenInvalidated
		}
	}
	return nil
}

func (t tokens) checkAccount(ctx context.Context, owner argocd.TokenOwner) error {
	if owner.Account == "" {
		return errors.New("core mode has no authenticated Argo CD account: set account")
	}
	capabilities, err := t.getCapabilities(ctx, owner)
	if err == nil && !slices.Contains(capabilities, "apiKey") {
		err = fmt.Errorf("%s does not have the apiKey capability: add it to accounts.%s in the ConfigMap %s", owner, owner.Account, settingsConfigMap)
	}
	return err
}

// getCapabilities returns the capabilities of the account owner, or ErrNotFound.
func (t tokens) getCapabilities(ctx context.Context, owner argocd.TokenOwner) ([]string, error) {
	settings, err := t.getSettings(ctx)
	if err != nil {
		return nil, err
	}
	listed, declared := settings["accounts."+owner.Account]
	if !declared && owner.Account != adminAccount {
		return nil, fmt.Errorf("%s: %w", owner, argocd.ErrNotFound)
	}
	return splitList(listed), nil
}

func (t tokens) sign(ctx context.Context, owner argocd.TokenOwner, lifetime time.Duration) (argocd.Token, error) {
	secret, err := t.secrets.get(ctx, settingsSecret)
	if err != nil {
		return argocd.Token{}, err
	}
	key := secret.Data[signingKey]
	if key == "" {
		return argocd.Token{}, fmt.Errorf("the Secret %s has no %s to sign a token with: argocd-server adds one when it first starts", settingsSecret, signingKey)
	}
	now := time.Now()
	claims := jwt.RegisteredClaims{
		Issuer:    "argocd",
		Subject:   owner.Subject(),
		ID:        uuid.New().String(),
		IssuedAt:  jwt.NewNumericDate(now),
		NotBefore: jwt.NewNumericDate(now.Add(-clockSkew)),
	}
	if lifetime > 0 {
		claims.ExpiresAt = jwt.NewNumericDate(now.Add(lifetime.Truncate(time.Second)))
	}
	signed, err := jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString([]byte(key))
	if err != nil {
		return argocd.Token{}, err
	}
	return argocd.ParseToken(signed)
}

func (t tokens) Get(ctx context.Context, owner argocd.TokenOwner, id string) (argocd.TokenRecord, error) {
	records, err := t.listTokenRecords(ctx, owner)
	if err != nil {
		return argocd.TokenRecord{}, err
	}
	return argocd.FindToken(records, id)
}

func (t tokens) listTokenRecords(ctx context.Context, owner argocd.TokenOwner) ([]argocd.TokenRecord, error) {
	if owner.IsRole() {
		project, err := t.Projects().Get(ctx, owner.Project)
		return argocd.GetRoleTokens(project)[owner.Role], err
	}
	if _, err := t.getCapabilities(ctx, owner); err != nil {
		return nil, err
	}
	secret, err := t.secrets.get(ctx, settingsSecret)
	if err != nil {
		return nil, err
	}
	return parseAccountTokens(secret, owner)
}

func (t tokens) Revoke(ctx context.Context, owner argocd.TokenOwner, id string) (err error) {
	if owner.IsRole() {
		err = t.editRoleTokens(ctx, owner, func(byRole argocd.RoleTokens) { byRole.Revoke(owner.Role, id, time.Now()) })
	} else {
		err = t.editAccountTokens(ctx, owner, func(records []argocd.TokenRecord) []argocd.TokenRecord {
			return slices.DeleteFunc(records, func(record argocd.TokenRecord) bool { return record.ID == id })
		})
	}
	return argocd.IgnoreNotFound(err)
}

// editAccountTokens writes only if change alters the number of tokens, as does editRoleTokens.
func (t tokens) editAccountTokens(ctx context.Context, owner argocd.TokenOwner, change func([]argocd.TokenRecord) []argocd.TokenRecord) error {
	_, err := t.secrets.edit(ctx, settingsSecret, func(secret *record) error {
		before, err := parseAccountTokens(*secret, owner)
		if err != nil {
			return err
		}
		switch after := change(before); len(after) {
		case len(before):
		case 0:
			delete(secret.Data, getAccountKey(owner, "tokens"))
		default:
			encoded, err := json.Marshal(after)
			secret.Data[getAccountKey(owner, "tokens")] = string(encoded)
			return err
		}
		return nil
	})
	return err
}

func (t tokens) editRoleTokens(ctx context.Context, owner argocd.TokenOwner, change func(argocd.RoleTokens)) error {
	_, err := t.projects.modify(ctx, t.projects.getRef("", owner.Project), func(_ context.Context, live argocd.Object) (bool, error) {
		byRole := argocd.GetRoleTokens(live)
		before, exists := byRole[owner.Role]
		if !exists {
			return false, fmt.Errorf("%s: %w", owner, argocd.ErrNotFound)
		}
		change(byRole)
		byRole.WriteTo(live)
		return len(byRole[owner.Role]) != len(before), nil
	})
	return err
}

func parseAccountTokens(secret record, owner argocd.TokenOwner) ([]argocd.TokenRecord, error) {
	var records []argocd.TokenRecord
	if text := secret.Data[getAccountKey(owner, "tokens")]; text != "" && json.Unmarshal([]byte(text), &records) != nil {
		return nil, fmt.Errorf("%s in the Secret %s is not a JSON list of tokens: repair or remove it", getAccountKey(owner, "tokens"), settingsSecret)
	}
	return records, nil
}

// getAccountKey returns the key in argocd-secret of one of an account's properties.
func getAccountKey(owner argocd.TokenOwner, property string) string {
	if owner.Account == adminAccount {
		return "admin." + property
	}
	return "accounts." + owner.Account + "." + property
}
