package argocd

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/tiphys-tf/tiphys/internal/argocd"
	"github.com/tiphys-tf/tiphys/internal/engine"
	"github.com/tiphys-tf/tiphys/internal/schema"
)

// defaultEphemeralLifetime limits a token whose run is killed before it can revoke it.
const defaultEphemeralLifetime = 24 * time.Hour

const ephemeralTokenKey = "token"

func (k tokenKind) newEphemeral(roles *pendingRoles) *ephemeral {
	return &ephemeral{
		Name: k.name,
		Doc:  "Issues a token of " + k.ownerDescription + " that is in neither plan nor state, and revokes it at the end of the run.",
		Fields: k.newSharedFields("Maximum lifetime of the token. Defaults to `24h`.").Append(
			schema.String("id", "ID of the token.").Computed(),
			schema.Bool("keep", "Leave the token valid after the run. Requires `expires_in`, because every plan and every apply issues one."),
		),
		Validate: k.validateEphemeral,
		Open: func(ctx context.Context, backend argocd.Backend, op *engine.Operation) error {
			if owner := getConfiguredOwner(op.Planned); owner.IsRole() && roles.contains(owner) {
				return fmt.Errorf("%s is created by this run, so %w; with OpenTofu, add depends_on for the project", owner, engine.ErrUnknownUntilApply)
			}
			return k.open(ctx, backend, op)
		},
		Close: func(ctx context.Context, backend argocd.Backend, private *engine.PrivateState) error {
			return revokeToken(ctx, backend, private.Get[tokenRef](ephemeralTokenKey))
		},
	}
}

func (k tokenKind) validateEphemeral(config schema.Value) error {
	if lifetime := config.Get("expires_in"); config.Get("keep").AsBool() && lifetime.IsWhollyKnown() && lifetime.AsDuration() == 0 {
		return schema.Attr("expires_in").Errorf("must be set for a token that is kept, because it would otherwise never expire")
	}
	return k.validateOwner(config)
}

func (k tokenKind) open(ctx context.Context, backend argocd.Backend, op *engine.Operation) error {
	unconfirmed, err := k.issue(ctx, backend, op, cmp.Or(op.Planned.Get("expires_in").AsDuration(), defaultEphemeralLifetime))
	for _, ref := range unconfirmed { // The CLI does not close a resource that failed to open.
		if backend.Tokens().Revoke(ctx, ref.Owner, ref.ID) != nil {
			err = fmt.Errorf("%w; revoke the token %s if %s has it", err, ref.ID, ref.Owner)
		}
	}
	if err != nil || op.Planned.Get("keep").AsBool() {
		return err
	}
	ref, err := parseTokenRef(op.State())
	if err != nil {
		return err
	}
	op.PrivateState.Set(ephemeralTokenKey, ref)
	return nil
}
