package argocd

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/tiphys-tf/tiphys/internal/argocd"
	"github.com/tiphys-tf/tiphys/internal/engine"
	"github.com/tiphys-tf/tiphys/internal/schema"
)

// tokenKind has the differences between project and account tokens.
type tokenKind struct {
	name string
	// ownerDescription completes the phrase "a token of".
	ownerDescription string
	// ownerFields identify the token's owner, in the order of an import ID.
	ownerFields schema.Fields
	// resourceFields are the other fields that only this kind's managed resource has.
	resourceFields schema.Fields
	// noExpiry is the expires_at of a token that does not expire.
	noExpiry schema.Value
}

func newProjectTokenKind() tokenKind {
	return tokenKind{
		name:             "argocd_project_token",
		ownerDescription: "a project's role",
		ownerFields: schema.NewFields(
			schema.String("project", "Name of the project.").Required().ForceNew(),
			schema.String("role", "Name of the role whose permissions the token has.").Required().ForceNew(),
		),
		resourceFields: schema.NewFields(
			schema.String("id", "ID of the token.").Computed(),
			schema.String("description", "Description, which is stored only in state. Changing it renews the token."),
		),
		noExpiry: schema.StringValue("0"),
	}
}

func newAccountTokenKind() tokenKind {
	return tokenKind{
		name:             "argocd_account_token",
		ownerDescription: "a local account",
		ownerFields: schema.NewFields(
			schema.String("account", "Name of an account with the `apiKey` capability. Defaults to the account that the provider authenticates as; required in core mode.").RejectDroppedValues().ForceNew(),
		),
		resourceFields: schema.NewFields(schema.ID("ID of the token.")),
	}
}

func (k tokenKind) newSharedFields(lifetimeDoc string) schema.Fields {
	return k.ownerFields.Append(
		newTokenDurationField("expires_in", lifetimeDoc).RejectDroppedValues().WithValidator(func(v schema.Value) error {
			// Argo CD truncates to whole seconds, and 0 means no expiry.
			if d := v.AsDuration(); d > 0 && d < time.Second {
				return fmt.Errorf("must be at least one second, got %q", v.AsString())
			}
			return nil
		}),
		schema.String("jwt", "The signed token.").Computed().Sensitive(),
		schema.String("issued_at", "Issue time, in Unix seconds.").Computed(),
		schema.String("expires_at", "Expiry time in Unix seconds, if the token expires.").Computed(),
	)
}

func newTokenDurationField(name, doc string) *schema.Field {
	return schema.Duration(name, doc).WithNormalizer(func(text string) string {
		return schema.StringValue(text).AsDuration().String()
	})
}

// validateOwner rejects a blank project or role, which would select the provider's own account.
func (k tokenKind) validateOwner(config schema.Value) error {
	if k.ownerFields.Find("role") == nil {
		return nil
	}
	return cmp.Or(newNonBlankValidator("project")(config), newNonBlankValidator("role")(config))
}

func getConfiguredOwner(v schema.Value) argocd.TokenOwner {
	return argocd.TokenOwner{Project: v.Get("project").AsString(), Role: v.Get("role").AsString(), Account: v.Get("account").AsString()}
}

// tokenRef identifies a token. Its JSON keys, and those of Owner, are stored in private state.
type tokenRef struct {
	Owner argocd.TokenOwner `json:"holder"`
	ID    string            `json:"id"`
}

// parseTokenRef returns the token of state. If account is omitted, the owner comes from
// the JWT, because the provider may now authenticate as another account.
func parseTokenRef(state schema.Value) (tokenRef, error) {
	ref := tokenRef{Owner: getConfiguredOwner(state), ID: state.Get("id").AsString()}
	if ref.Owner != (argocd.TokenOwner{}) {
		return ref, nil
	}
	token, err := argocd.ParseToken(state.Get("jwt").AsString())
	ref.Owner = token.Owner
	return ref, err
}

// issue creates the planned token and saves it in state. With an error, unconfirmed has
// the token if it may exist, and the caller must arrange its revocation.
func (k tokenKind) issue(ctx context.Context, backend argocd.Backend, op *engine.Operation, lifetime time.Duration) (unconfirmed []tokenRef, err error) {
	if err := k.validateOwner(op.Planned); err != nil {
		return nil, err
	}
	store, owner := backend.Tokens(), getConfiguredOwner(op.Planned)
	var token argocd.Token
	err = writeTokenList(ctx, owner, func(ctx context.Context) (err error) {
		if token.ID != "" { // The token of the previous attempt may exist, if a stale cache served its confirmation.
			if err := store.Revoke(ctx, token.Owner, token.ID); err != nil {
				return err
			}
		}
		token, err = store.Issue(ctx, owner, lifetime)
		return err
	}, func(ctx context.Context) (bool, error) { return checkExists(store.Get(ctx, token.Owner, token.ID)) })
	if err != nil {
		if token.ID != "" {
			unconfirmed = []tokenRef{{Owner: token.Owner, ID: token.ID}}
		}
		return unconfirmed, err
	}
	op.SetAttribute(schema.StringValue(token.JWT), "jwt")
	k.saveRecord(op, token.TokenRecord)
	return nil, nil
}

func revokeToken(ctx context.Context, backend argocd.Backend, ref tokenRef) error {
	store := backend.Tokens()
	return writeTokenList(ctx, ref.Owner,
		func(ctx context.Context) error { return store.Revoke(ctx, ref.Owner, ref.ID) },
		func(ctx context.Context) (bool, error) { return checkAbsent(store.Get(ctx, ref.Owner, ref.ID)) })
}

// writeTokenList confirms a write to the tokens of an account. Those of a role
// need no confirmation, because the server writes a project under its resourceVersion.
func writeTokenList(ctx context.Context, owner argocd.TokenOwner, write func(context.Context) error, isApplied func(context.Context) (bool, error)) error {
	if owner.IsRole() {
		return write(ctx)
	}
	return argocd.WriteAndConfirm(ctx, write, isApplied)
}

func (k tokenKind) saveRecord(op *engine.Operation, record argocd.TokenRecord) {
	expires := k.noExpiry
	if record.ExpiresAt != 0 {
		expires = schema.StringValue(strconv.FormatInt(record.ExpiresAt, 10))
	}
	op.SetAttribute(schema.StringValue(record.ID), "id")
	op.SetAttribute(schema.StringValue(strconv.FormatInt(record.IssuedAt, 10)), "issued_at")
	op.SetAttribute(expires, "expires_at")
}
