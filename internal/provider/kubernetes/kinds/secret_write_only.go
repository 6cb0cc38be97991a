package kinds

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tiphys-tf/tiphys/internal/engine"
	"github.com/tiphys-tf/tiphys/internal/jsonobject"
	"github.com/tiphys-tf/tiphys/internal/kube"
	"github.com/tiphys-tf/tiphys/internal/kube/managedfields"
	"github.com/tiphys-tf/tiphys/internal/provider/kubernetes/typed"
	"github.com/tiphys-tf/tiphys/internal/schema"
)

// newWriteOnlyMaps returns the write-only attributes of a Secret. Each has a
// stored variant without the suffix "_wo", and a trigger with the suffix "_revision".
func newWriteOnlyMaps() schema.Fields {
	return schema.NewFields(
		newDataField(schema.Base64("data_wo", "Like `data`, but not stored in the plan or the state.")).Key("data_wo"),
		newDataField(newBytesField("binary_data_wo", "Like `binary_data`, but not stored in the plan or the state.")).Key("binary_data_wo"),
	)
}

func newWriteOnlyFields() (fields schema.Fields) {
	for _, field := range newWriteOnlyMaps() {
		name := field.Info().Name
		// StateOnly, because all four maps are one in JSON; see setWriteOnlyValues. Not Sensitive, because
		// the CLI never shows the value, and a sensitive mark in state makes hashicorp/kubernetes plan an update.
		fields = append(fields,
			field.WriteOnly(name+"_revision").StateOnly(),
			schema.Int(name+"_revision", "Change this to send `"+name+"` again. When omitted, each plan compares the values with the Secret.").StateOnly().WithValidator(func(v schema.Value) error {
				if v.AsInt() < 1 {
					return fmt.Errorf("must be 1 or more, got %d", v.AsInt())
				}
				return nil
			}),
		)
	}
	return fields
}

func validateWriteOnly(config schema.Value) error {
	for _, storedName := range []string{"data", "binary_data"} {
		name := storedName + "_wo"
		switch values := config.Get(name); {
		case values.IsNull() && config.Get(name+"_revision").AsInt() > 0:
			return schema.Attr(name+"_revision").Errorf("requires %s", name)
		case len(values.Attrs()) > 0 && len(config.Get(storedName).Attrs()) > 0:
			return schema.Attr(name).Errorf("cannot be set together with %s", storedName)
		}
	}
	return nil
}

func hasRevision(state schema.Value) bool {
	return state.Get("data_wo_revision").AsInt() > 0 || state.Get("binary_data_wo_revision").AsInt() > 0
}

// importRevision sets a revision in an imported state, so that no value is read into it.
func importRevision(state schema.Value, option string) (schema.Value, error) {
	name, text, _ := strings.Cut(option, "=")
	revision, err := strconv.ParseInt(text, 10, 64)
	if err != nil || revision < 1 || name != "data_wo_revision" && name != "binary_data_wo_revision" {
		return state, fmt.Errorf("the option of an import ID must be data_wo_revision=N or binary_data_wo_revision=N with N of 1 or more, got %q", option)
	}
	return state.With(schema.IntValue(revision), name), nil
}

// isKeyConfigured also counts a write-only key with a null value, which an
// ephemeral variable has in a run that does not supply it.
func isKeyConfigured(config schema.Value, key string) bool {
	return slices.ContainsFunc(listValueMaps(), func(name string) bool {
		value, hasKey := config.Get(name).Attrs()[key]
		return config.Get(name).IsUnknown() || hasKey && (!value.IsNull() || strings.HasSuffix(name, "_wo"))
	})
}

// removesKeysImmediately reports whether a write-only key that is no longer
// configured is deleted without a change of revision.
func removesKeysImmediately(config schema.Value) bool {
	return configuresValues(config) && config.Get("data_wo_revision").IsNull() && config.Get("binary_data_wo_revision").IsNull()
}

// planWriteOnly plans an update for the write-only keys that must be written or
// deleted although no revision changes, and returns those keys.
func planWriteOnly(ctx context.Context, p *typed.Plan, private secretPrivate) (pendingKeys []string, err error) {
	if p.Prior.IsNull() {
		return nil, nil
	}
	if removesKeysImmediately(p.Config) {
		pendingKeys = slices.DeleteFunc(slices.Clone(private.WriteOnlyKeys), func(key string) bool { return isKeyConfigured(p.Config, key) })
	}
	for _, name := range []string{"data_wo", "binary_data_wo"} {
		keys, err := listUnsentKeys(ctx, p, private, name)
		if err != nil {
			return nil, err
		}
		pendingKeys = append(pendingKeys, keys...)
	}
	if len(pendingKeys) == 0 {
		return nil, nil
	}
	p.Planned = p.Planned.With(schema.Unknown(), "metadata", "resource_version")
	if p.Prior.Get("immutable").AsBool() {
		p.RequireReplace(schema.Attr("metadata").Index(0).Attr("resource_version"))
	}
	slices.Sort(pendingKeys)
	if !p.IsApplying {
		p.Warn("Write-only values of a Secret will change", fmt.Sprintf(
			"The apply writes or deletes the keys %q of Secret %q, which a plan cannot show.", pendingKeys, p.Prior.Get("id").AsString()))
	}
	return pendingKeys, nil
}

// listUnsentKeys returns the keys of the write-only map name whose values the Secret lacks.
func listUnsentKeys(ctx context.Context, p *typed.Plan, private secretPrivate, name string) (keys []string, err error) {
	values, comparesValues := p.Config.Get(name), p.Config.Get(name+"_revision").IsNull()
	switch {
	case values.IsNull(), p.HasChanged(name + "_revision"), !comparesValues && private.WriteOnlyKeys == nil:
		return nil, nil
	case values.IsUnknown() && comparesValues:
		return []string{"(known after apply)"}, nil
	}
	var live kube.Object
	if comparesValues {
		if live, err = p.GetLive(ctx); err != nil {
			return nil, err
		}
	}
	encoded := jsonobject.GetObject(newWriteOnlyMaps().Encode(p.Config), name)
	for key, value := range values.Attrs() {
		isSent := slices.Contains(private.WriteOnlyKeys, key) && !slices.Contains(private.MissingKeys, key)
		if !value.IsNull() && (!isSent || comparesValues && (value.IsUnknown() || jsonobject.GetObject(live, "data")[key] != encoded[key])) {
			keys = append(keys, key)
		}
	}
	return keys, nil
}

// setWriteOnlyValues sets the write-only values in data, and returns the keys to record.
// While its revision is unchanged, a key that was sent before keeps its value in original,
// so that an unrelated update does not rotate a value that differs in every run.
func setWriteOnlyValues(op *typed.Operation, recordedKeys []string, original, data kube.Object) ([]string, error) {
	previousKeys, err := listSentKeys(op, recordedKeys, original)
	if err != nil {
		return nil, err
	}
	sentKeys, removesKeys := []string{}, removesKeysImmediately(op.Config)
	encoded := newWriteOnlyMaps().Encode(op.Config)
	for _, name := range []string{"data_wo", "binary_data_wo"} {
		isRevised := op.HasChanged(name + "_revision")
		removesKeys = removesKeys || isRevised
		keepsValues := !isRevised && !op.Config.Get(name+"_revision").IsNull()
		for key, value := range jsonobject.GetObject(encoded, name) {
			if current := jsonobject.GetObject(original, "data")[key]; keepsValues && current != nil && slices.Contains(previousKeys, key) {
				value = current
			}
			data[key], sentKeys = value, append(sentKeys, key)
		}
	}
	for _, key := range previousKeys {
		switch {
		case !op.Config.Get("data", key).IsNull(), !op.Config.Get("binary_data", key).IsNull():
		case removesKeys && !isKeyConfigured(op.Config, key):
			delete(data, key)
		default:
			sentKeys = append(sentKeys, key)
		}
	}
	if len(sentKeys) == 0 && !hasRevision(op.Planned) {
		return nil, nil
	}
	slices.Sort(sentKeys)
	return slices.Compact(sentKeys), nil
}

// listSentKeys returns the keys that write-only attributes have set in secret.
// hashicorp/kubernetes records none, so its keys are derived from managedFields.
func listSentKeys(op *typed.Operation, recordedKeys []string, secret kube.Object) ([]string, error) {
	if recordedKeys != nil || !hasRevision(op.Prior) {
		return recordedKeys, nil
	}
	record, err := managedfields.Parse(secret)
	if err != nil {
		return nil, err
	}
	const legacyFieldManager = "HashiCorp"
	return slices.DeleteFunc(slices.Collect(maps.Keys(jsonobject.GetObject(secret, "data"))), func(key string) bool {
		managers := record.ListManagers(managedfields.AppendKeys(nil, "data", key))
		return !op.Prior.Get("data", key).IsNull() || !op.Prior.Get("binary_data", key).IsNull() ||
			len(managers) > 0 && !slices.Contains(managers, legacyFieldManager)
	}), nil
}

// removeWriteOnlyValues removes from live the values that must not enter the state. While
// any are write-only, data keeps only its declared keys, because any other may be write-only.
func removeWriteOnlyValues(state schema.Value, writeOnlyKeys []string, live kube.Object) {
	if !hasRevision(state) && len(writeOnlyKeys) == 0 {
		return
	}
	declared := state.Get("data")
	// After a switch to data_wo, hashicorp/kubernetes keeps the former values of data in state.
	if declared.IsNull() || state.Get("data_wo_revision").AsInt() > 0 && len(declared.Attrs()) > 0 {
		delete(live, "data")
	}
	maps.DeleteFunc(jsonobject.GetObject(live, "data"), func(key string, _ any) bool {
		return declared.Attrs()[key].IsNull() || slices.Contains(writeOnlyKeys, key)
	})
}

// recordAttemptedKeys prevents the next refresh from reading into state a write-only value that may have been committed.
func recordAttemptedKeys(privateState, attempted *engine.PrivateState) {
	private := privateState.Get[secretPrivate](secretPrivateKey)
	for _, key := range attempted.Get[secretPrivate](secretPrivateKey).WriteOnlyKeys {
		if !slices.Contains(private.WriteOnlyKeys, key) {
			private.WriteOnlyKeys = append(private.WriteOnlyKeys, key)
		}
	}
	privateState.Set(secretPrivateKey, private)
}
