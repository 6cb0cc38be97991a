package argocd

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tiphys-tf/tiphys/internal/argocd"
	"github.com/tiphys-tf/tiphys/internal/engine"
	"github.com/tiphys-tf/tiphys/internal/schema"
)

// pendingTokensKey is the private state key of the tokens that the next apply
// must revoke. If the current token is among them, that apply renews it.
const pendingTokensKey = "pending_tokens"

func (k tokenKind) newResource() *resource {
	return &resource{
		Name: k.name,
		Doc: "Manages a token of " + k.ownerDescription + ". The token is stored in the state; the ephemeral resource of this name stores nothing. " +
			"A renewal issues the new token before it revokes the old one.",
		Fields: k.newSharedFields("Lifetime of the token, such as `12h`. By default it never expires. Changing it renews the token.").Append(k.resourceFields...).Append(
			newTokenDurationField("renew_after", "Renew the token once it is older than this."),
			newTokenDurationField("renew_before", "Renew the token when its remaining lifetime is less than this. Requires `expires_in`."),
		),
		Validate: k.validate,
		Plan:     planToken,
		Create:   k.create,
		Read:     k.read,
		Update:   k.update,
		Delete:   deleteToken,
		Import:   k.parseImportID,
		Identity: k.newIdentity(),
		UpgradePrivateState: func(stored []byte, private *engine.PrivateState) {
			private.Set(pendingTokensKey, json.RawMessage(stored)) // Format version 1 is the same array of tokenRef.
		},
	}
}

func (k tokenKind) validate(config schema.Value) error {
	if lifetime := config.Get("expires_in"); lifetime.IsWhollyKnown() && config.Get("renew_before").AsDuration() > lifetime.AsDuration() {
		return schema.Attr("renew_before").Errorf("requires expires_in, and cannot be greater than it, got %q", config.Get("renew_before").AsString())
	}
	return k.validateOwner(config)
}

func (k tokenKind) create(ctx context.Context, backend argocd.Backend, op *engine.Operation) error {
	unconfirmed, err := k.issue(ctx, backend, op, op.Planned.Get("expires_in").AsDuration())
	if len(unconfirmed) > 0 { // The resource is tainted, so the next apply revokes the token.
		op.SetAttribute(schema.StringValue(unconfirmed[0].ID), "id")
		op.PrivateState.Set(pendingTokensKey, unconfirmed)
	}
	return err
}

// findStateToken returns the token of op.Prior, and those whose revocation is pending.
func findStateToken(op *engine.Operation) (current tokenRef, pending []tokenRef, err error) {
	pending = op.PrivateState.Get[[]tokenRef](pendingTokensKey)
	// If account is omitted, only the private state has the owner of an unconfirmed token.
	if index := slices.IndexFunc(pending, func(ref tokenRef) bool { return ref.ID == op.Prior.Get("id").AsString() }); index >= 0 {
		return pending[index], pending, nil
	}
	current, err = parseTokenRef(op.Prior)
	return current, pending, err
}

func (k tokenKind) read(ctx context.Context, backend argocd.Backend, op *engine.Operation) error {
	current, pending, err := findStateToken(op)
	if err != nil {
		return err
	}
	record, err := backend.Tokens().Get(ctx, current.Owner, current.ID)
	if err != nil {
		return translateReadError(err)
	}
	if op.Prior.Get("issued_at").AsString() == "" { // A token is immutable, so only an import lacks these attributes.
		k.saveRecord(op, record)
	}
	token, parseErr := argocd.ParseToken(op.Prior.Get("jwt").AsString())
	if parseErr != nil || slices.Contains(pending, current) {
		return nil //nolint:nilerr // An import has no jwt to verify.
	}
	err = backend.Tokens().Verify(ctx, token)
	if errors.Is(err, argocd.ErrTokenInvalidated) {
		op.Warn("A token is no longer valid", fmt.Sprintf("Argo CD rejects token %s of %s: %v. The next apply renews it.", current.ID, current.Owner, err))
		op.PrivateState.Set(pendingTokensKey, append(pending, current))
		return nil
	}
	return err
}

func listRenewedAttributes() []string { return []string{"id", "jwt", "issued_at", "expires_at"} }

// planToken marks the token unknown in every update: renewal can become due between plan and
// apply, and the apply cannot change a value that the plan showed as known.
func planToken(_ context.Context, p *plan) error {
	if p.Prior.IsNull() || p.Config.IsNull() {
		return nil
	}
	if p.HasChanged() || len(p.PrivateState.Get[[]tokenRef](pendingTokensKey)) > 0 || isRenewalDue(p.Prior, p.Planned, time.Now()) {
		for _, name := range listRenewedAttributes() {
			p.Planned = p.Planned.With(schema.Unknown(), name)
		}
	}
	return nil
}

// isRenewalDue reports whether the token in prior must be renewed at the time now. Once due, it stays due.
func isRenewalDue(prior, planned schema.Value, now time.Time) bool {
	issued, expires := prior.Get("issued_at").AsInt(), prior.Get("expires_at").AsInt()
	getSeconds := func(v schema.Value, name string) int64 { return int64(v.Get(name).AsDuration().Seconds()) }
	// An import knows the token's real lifetime, but neither expires_in nor a description.
	isImported := prior.Get("jwt").AsString() == "" && prior.Get("description").IsNull()
	switch lifetime := getSeconds(planned, "expires_in"); {
	case lifetime != getSeconds(prior, "expires_in") && lifetime != max(expires-issued, 0):
		return true
	case planned.Get("description").AsString() != prior.Get("description").AsString() && !isImported:
		return true
	case planned.Get("renew_after").AsString() != "" && now.Unix()-issued > getSeconds(planned, "renew_after"):
		return true
	default:
		return expires != 0 && expires-now.Unix() < max(getSeconds(planned, "renew_before"), 1)
	}
}

func (k tokenKind) update(ctx context.Context, backend argocd.Backend, op *engine.Operation) error {
	if !op.Planned.Get("id").IsUnknown() {
		return nil // Only the representation of a value has changed.
	}
	current, pending, err := findStateToken(op)
	if err != nil {
		return err
	}
	if !slices.Contains(pending, current) && !isRenewalDue(op.Prior, op.Planned, time.Now()) {
		for _, name := range listRenewedAttributes() {
			op.SetAttribute(op.Prior.Get(name), name)
		}
		return revokePending(ctx, backend, op, pending)
	}
	// Argo CD accepts a revoked role token while the role has another with the same issue time
	// (GetJWTToken in pkg/apis/application/v1alpha1/app_project_types.go), so the new token needs a later second.
	if delay := time.Until(time.Unix(op.Prior.Get("issued_at").AsInt()+1, 0)); current.Owner.IsRole() {
		time.Sleep(min(delay, time.Second))
	}
	unconfirmed, err := k.issue(ctx, backend, op, op.Planned.Get("expires_in").AsDuration())
	if err != nil {
		op.PrivateState.Set(pendingTokensKey, append(pending, unconfirmed...))
		return err
	}
	return revokePending(ctx, backend, op, moveToEnd(pending, current))
}

// moveToEnd returns a copy of refs that has last once, at its end.
func moveToEnd(refs []tokenRef, last tokenRef) []tokenRef {
	return append(slices.DeleteFunc(slices.Clone(refs), func(ref tokenRef) bool { return ref == last }), last)
}

func deleteToken(ctx context.Context, backend argocd.Backend, op *engine.Operation) error {
	current, pending, err := findStateToken(op)
	if err != nil {
		return err
	}
	for _, ref := range moveToEnd(pending, current) {
		if err := revokeToken(ctx, backend, ref); err != nil {
			return err
		}
	}
	return nil
}

// revokePending revokes replaced tokens. Those that it cannot revoke stay in the
// private state, and the next apply retries them.
func revokePending(ctx context.Context, backend argocd.Backend, op *engine.Operation, refs []tokenRef) error {
	for index, ref := range refs {
		if err := revokeToken(ctx, backend, ref); err != nil {
			op.PrivateState.Set(pendingTokensKey, refs[index:])
			return fmt.Errorf("the replaced token %s is not revoked yet; apply again to revoke it: %w", ref.ID, err)
		}
	}
	op.PrivateState.Set(pendingTokensKey, []tokenRef(nil))
	return nil
}

// listImportIDParts returns the attribute names of the colon-separated parts of an import ID.
func (k tokenKind) listImportIDParts() []string {
	names := make([]string, len(k.ownerFields))
	for i, field := range k.ownerFields {
		names[i] = field.Info().Name
	}
	return append(names, "id")
}

func (k tokenKind) parseImportID(id string) (schema.Value, error) {
	names := k.listImportIDParts()
	parts := strings.SplitN(id, ":", len(names))
	if len(parts) < len(names) || slices.Contains(parts, "") {
		return schema.Value{}, fmt.Errorf("the import ID must have the form %s", strings.Join(names, ":"))
	}
	var state schema.Value
	for i, name := range names {
		state = state.With(schema.StringValue(parts[i]), name)
	}
	return state, nil
}

func (k tokenKind) newIdentity() *engine.Identity {
	var fields schema.Fields
	for _, name := range k.listImportIDParts() {
		fields = append(fields, schema.String(name, "The token's "+name+".").Required())
	}
	return &engine.Identity{
		Fields: fields,
		FromState: func(state schema.Value) schema.Value {
			ref, _ := parseTokenRef(state) // The CRUD handlers report this error.
			parts := map[string]string{"account": ref.Owner.Account, "id": ref.ID}
			if ref.Owner.IsRole() {
				parts = map[string]string{"project": ref.Owner.Project, "role": ref.Owner.Role, "id": ref.ID}
			}
			return schema.StringMapValue(parts)
		},
		ToImportID: func(identity schema.Value) string {
			parts := k.listImportIDParts()
			for i, name := range parts {
				parts[i] = identity.Get(name).AsString()
			}
			return strings.Join(parts, ":")
		},
	}
}
