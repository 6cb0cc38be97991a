package argocd

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tiphys-tf/tiphys/internal/argocd"
	"github.com/tiphys-tf/tiphys/internal/argocd/credential"
	"github.com/tiphys-tf/tiphys/internal/engine"
	"github.com/tiphys-tf/tiphys/internal/jsonobject"
	"github.com/tiphys-tf/tiphys/internal/schema"
)

// credentialResource has the CRUD handlers of a repository, a credential template
// or a cluster: an object whose secrets the API server stores and never returns.
type credentialResource struct {
	kindName string
	fields   schema.Fields
	getStore func(argocd.Backend) argocd.SecretStore
	// urlField is the name of the URL, both as an attribute and in JSON.
	urlField   string
	getAddress func(state schema.Value) argocd.Address
	buildID    func(state schema.Value) string
	// refresh returns the state for entry, which it must not modify.
	refresh func(fields schema.Fields, prior schema.Value, entry argocd.Entry) schema.Value
	// listOwnerValues returns the visible values that usually differ between two owners' objects at one URL.
	listOwnerValues func(live argocd.Object) []string

	// The remaining fields are optional.

	// adjustPlan changes the plan of an existing object that stays in the configuration.
	adjustPlan func(p *plan, fields schema.Fields)
	// resolveImportID returns the URL that an import ID refers to.
	resolveImportID func(ctx context.Context, store argocd.SecretStore, id string) (string, error)
	// setDefaults completes desired before a create.
	setDefaults func(desired argocd.Object, planned schema.Value)
	// finishWrite adjusts the state after a write that returned live.
	finishWrite func(state schema.Value, live argocd.Object) schema.Value
	// recordChange adjusts private after a successful update that modified a field.
	recordChange func(private *credentialPrivate, prior schema.Value, change argocd.Change)
}

func (r credentialResource) completeResource(declaration resource) *resource {
	declaration.Fields, declaration.Validate, declaration.Plan = r.fields, newNonBlankValidator(r.urlField), r.plan
	declaration.NormalizeState, declaration.UpgradePrivateState = r.normalizeState, upgradeCredentialPrivate
	declaration.Create, declaration.Read, declaration.Update, declaration.Delete = r.create, r.read, r.update, r.delete
	return &declaration
}

func (r credentialResource) parseURLImportID(id string) (schema.Value, error) {
	return newStringObject(r.urlField, id), nil
}

// decodeListResult returns the state of an import of live. A URL that contains credentials
// becomes null: without them, a generated configuration would replace the object.
func (r credentialResource) decodeListResult(live argocd.Object) schema.Value {
	state := r.withID(r.refresh(r.fields, schema.Value{}, argocd.Entry{Visible: live}))
	if hasURLCredentials(state.Get(r.urlField).AsString()) {
		return state.With(schema.Value{}, r.urlField)
	}
	return state
}

// translateError names the object in an error, and adds the remedy.
func (r credentialResource) translateError(op *engine.Operation, err error) error {
	if err == nil {
		return nil
	}
	state := op.Planned.Or(op.Prior)
	object := r.describeObject(op, state)
	if _, ok := errors.AsType[*argocd.WouldEraseError](err); ok {
		return fmt.Errorf("%s: %w\n\nNothing was changed. The API server replaces all credentials at once and never returns them. "+
			"To keep the stored values, put them in the configuration, or apply with core = true. To send a new write-only value, "+
			"change its _wo_version. To replace everything with the configuration, set overwrite_credentials = true", object, err)
	}
	return wrapObjectError(translateUpdateError(err), object, r.buildID(state))
}

// describeObject names the object of state for a diagnostic, and masks the credentials of its URL there.
func (r credentialResource) describeObject(op *engine.Operation, state schema.Value) string {
	address := r.getAddress(state).URL
	op.Redact(credential.ListURLCredentials(address)...)
	return fmt.Sprintf("%s %q", r.kindName, credential.StripURLCredentials(address))
}

// buildObjectKey returns an engine.Resource.ObjectKey. A digest replaces the
// credentials of canonicalURL, which are part of the object's identity.
func (r credentialResource) buildObjectKey(canonicalURL, project string) string {
	if canonicalURL == "" {
		return ""
	}
	key := r.kindName + " " + credential.StripURLCredentials(canonicalURL)
	if hasURLCredentials(canonicalURL) {
		key += fmt.Sprintf(" (credentials %.4x)", sha256.Sum256([]byte(canonicalURL)))
	}
	if project != "" {
		key += " of project " + project
	}
	return key
}

// normalizeState removes the URL credentials from a stored ID, which the CLI prints before any refresh.
func (r credentialResource) normalizeState(state schema.Value) (schema.Value, error) {
	address, id := r.getAddress(state).URL, state.Get("id").AsString()
	if !hasURLCredentials(address) || id == "" {
		return state, nil
	}
	return state.With(schema.StringValue(strings.ReplaceAll(id, address, credential.StripURLCredentials(address))), "id"), nil
}

func (r credentialResource) plan(_ context.Context, p *plan) error {
	warnOfTrimmedPassword(p)
	if r.adjustPlan != nil && !p.Prior.IsNull() && !p.Config.IsNull() {
		r.adjustPlan(p, r.fields)
	}
	return nil
}

func (r credentialResource) create(ctx context.Context, backend argocd.Backend, op *engine.Operation) error {
	desired := op.EncodePlanned()
	if r.setDefaults != nil {
		r.setDefaults(desired, op.Planned)
	}
	live, err := r.getStore(backend).Create(ctx, desired)
	if live == nil && argocd.IsUnconfirmedWrite(err) { // The next refresh removes it from state if it does not exist.
		live = desired
	}
	if live != nil {
		r.saveWrite(op, live, credentialPrivate{Origin: originCreated})
		op.SetAttribute(schema.StringValue(r.buildID(op.State())), "id")
	}
	return r.translateError(op, err)
}

func (r credentialResource) saveWrite(op *engine.Operation, live argocd.Object, private credentialPrivate) {
	op.SaveState(live)
	if r.finishWrite != nil {
		op.SetAttribute(r.finishWrite(op.State(), live))
	}
	private.OwnerDigest = "" // A write's response lacks some visible fields.
	op.PrivateState.Set(credentialPrivateKey, private)
}

func (r credentialResource) read(ctx context.Context, backend argocd.Backend, op *engine.Operation) error {
	store, prior := r.getStore(backend), op.Prior
	if isImport(prior) && r.resolveImportID != nil {
		address, err := r.resolveImportID(ctx, store, prior.Get(r.urlField).AsString())
		if err != nil {
			return r.translateError(op, err)
		}
		prior = prior.With(schema.StringValue(address), r.urlField)
	}
	entry, err := store.Get(ctx, r.getAddress(prior))
	if isImport(prior) && errors.Is(err, argocd.ErrNotFound) {
		prior, err = r.restoreURLCredentials(ctx, store, prior)
		if err == nil {
			entry, err = store.Get(ctx, r.getAddress(prior))
		}
	}
	if err != nil {
		return r.translateError(op, translateReadError(err))
	}
	private := r.getPrivate(op)
	private.UID, private.OwnerDigest = entry.UID, r.computeOwnerDigest(entry.Visible)
	op.PrivateState.Set(credentialPrivateKey, private)
	state := r.refresh(r.fields, prior, entry)
	if entry.Stored != nil {
		state = applyHiddenDrift(r.fields, state, entry)
	}
	op.SetAttribute(r.withID(state))
	return nil
}

// restoreURLCredentials resolves an import ID, which omits the credentials of a URL.
func (r credentialResource) restoreURLCredentials(ctx context.Context, store argocd.SecretStore, imported schema.Value) (schema.Value, error) {
	address := r.getAddress(imported)
	all, err := store.List(ctx)
	matches := slices.DeleteFunc(all, func(live argocd.Object) bool {
		return credential.StripURLCredentials(jsonobject.GetString(live, r.urlField)) != address.URL ||
			r.urlField == "repo" && jsonobject.GetString(live, "project") != address.Project
	})
	switch {
	case err != nil:
		return imported, err
	case len(matches) == 0:
		return imported, argocd.ErrNotFound
	case len(matches) > 1:
		return imported, fmt.Errorf("%d entries have this URL with different credentials in it: import by the full URL", len(matches))
	}
	return imported.With(schema.StringValue(jsonobject.GetString(matches[0], r.urlField)), r.urlField), nil
}

func isImport(state schema.Value) bool { return state.Get("id").IsNull() }

func (r credentialResource) withID(state schema.Value) schema.Value {
	return state.With(state.Get("id").Or(schema.StringValue(r.buildID(state))), "id")
}

func (r credentialResource) update(ctx context.Context, backend argocd.Backend, op *engine.Operation) error {
	known, isValueMissing := restoreWriteOnlyValues(r.fields, op.Prior, op.Planned, op.Config)
	private := r.getPrivate(op)
	change := argocd.Change{
		Old:        r.fields.Encode(known),
		New:        op.EncodePlanned(),
		Imported:   private.Origin == originImported,
		Superseded: private.Superseded,
		// A _wo_version without a value declares a secret that must stay.
		Overwrite: op.Planned.Get("overwrite_credentials").AsBool() && !isValueMissing,
	}
	live, err := r.getStore(backend).Update(ctx, r.getAddress(op.Prior), change)
	if live != nil {
		r.saveWrite(op, live, private)
	}
	if err == nil && r.recordChange != nil && len(change.ListModifiedFields()) > 0 {
		recorded := r.getPrivate(op)
		r.recordChange(&recorded, op.Prior, change)
		op.PrivateState.Set(credentialPrivateKey, recorded)
	}
	return r.translateError(op, err)
}

func (r credentialResource) delete(ctx context.Context, backend argocd.Backend, op *engine.Operation) error {
	private := r.getPrivate(op)
	err := r.getStore(backend).Delete(ctx, r.getAddress(op.Prior), argocd.Deletion{
		Imported: private.Origin == originImported,
		Verify:   func(entry argocd.Entry) error { return r.verifyOwner(private, entry) },
	})
	if errors.Is(err, argocd.ErrSecretRetained) {
		op.Warn("The Secret of an imported "+r.kindName+" may remain", fmt.Sprintf(
			"Argo CD no longer uses the %s. If Argo CD never wrote its Secret, the API server removed only the label "+
				"argocd.argoproj.io/secret-type, and the credentials are still in Argo CD's namespace: delete that Secret with kubectl.",
			r.describeObject(op, op.Prior)))
		return nil
	}
	return r.translateError(op, err)
}

const credentialPrivateKey = "credential"

// The values of credentialPrivate.Origin.
const (
	originCreated  = "created"
	originImported = "imported"
)

type credentialPrivate struct {
	// Origin is originCreated if Argo CD wrote and named the Secret.
	Origin string `json:"origin"`
	// UID is that of the Secret at the last refresh in core mode.
	UID string `json:"uid,omitempty"`
	// OwnerDigest is used instead of UID with the API server, which returns no UID.
	OwnerDigest string `json:"digest,omitempty"`
	// Superseded is the argocd.Change.Superseded of the next update.
	Superseded map[string]string `json:"superseded,omitempty"`
}

// upgradeCredentialPrivate converts private state format version 1, which is the origin alone.
func upgradeCredentialPrivate(stored []byte, private *engine.PrivateState) {
	private.Set(credentialPrivateKey, credentialPrivate{Origin: string(stored)})
}

func (r credentialResource) getPrivate(op *engine.Operation) credentialPrivate {
	private := op.PrivateState.Get[credentialPrivate](credentialPrivateKey)
	if private.Origin != "" {
		return private
	}
	// This is an import, or a state of argoproj-labs/argocd, in which an import has no secret.
	private.Origin = originImported
	if containsSecret(r.fields, op.Prior) {
		private.Origin = originCreated
	}
	return private
}

func (r credentialResource) computeOwnerDigest(live argocd.Object) string {
	return fmt.Sprintf("%.8x", sha256.Sum256(fmt.Appendf(nil, "%q", r.listOwnerValues(live))))
}

// verifyOwner checks that entry is the object that the last refresh read.
func (r credentialResource) verifyOwner(private credentialPrivate, entry argocd.Entry) error {
	switch hasUIDs := private.UID != "" && entry.UID != ""; {
	case hasUIDs && private.UID != entry.UID:
		return argocd.ErrNotFound
	case !hasUIDs && private.OwnerDigest != "" && private.OwnerDigest != r.computeOwnerDigest(entry.Visible):
		return errors.New("it was not deleted, because another client replaced or reconfigured it after the last refresh: " +
			"plan again to delete it anyway, or remove it from the state")
	}
	return nil
}
