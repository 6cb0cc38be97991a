package kinds

import (
	"cmp"
	"context"
	"encoding/base64"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/tiphys-tf/tiphys/internal/engine"
	"github.com/tiphys-tf/tiphys/internal/jsonobject"
	"github.com/tiphys-tf/tiphys/internal/kube"
	"github.com/tiphys-tf/tiphys/internal/provider/kubernetes/typed"
	"github.com/tiphys-tf/tiphys/internal/schema"
)

const tokenSecretType = "kubernetes.io/service-account-token" //nolint:gosec // The name of a type, not a credential.

// secretPrivateKey is the key of secretPrivate in private state.
const secretPrivateKey = "secret"

type secretPrivate struct {
	// WriteOnlyKeys were sent from write-only attributes. It is nil in the state of hashicorp/kubernetes.
	WriteOnlyKeys []string `json:"write_only,omitzero"`
	// MissingKeys are those of WriteOnlyKeys that the last refresh did not find.
	MissingKeys []string `json:"missing,omitempty"`
	// IsImported is set while binary_data comes from an import and not from the configuration.
	IsImported bool `json:"imported,omitempty"`
}

// newSecret splits the one map of a Secret into the two of a ConfigMap: binaryData
// contains the keys that binary_data declares, and data the others.
func newSecret() *typed.Kind {
	data := newDataField(schema.Base64("data", "UTF-8 values, by key.")).Sensitive()
	binaryData := newDataField(newBytesField("binary_data", "All values, base64-encoded, by key.")).Sensitive()
	secretType := schema.String("type", "Type of the Secret, such as `kubernetes.io/tls`.")
	immutable := schema.Bool("immutable", immutableDoc)
	outputs := typed.NewOutputs(data, binaryData, secretType, immutable)
	return &typed.Kind{
		Name:     "secret",
		Doc:      "A Secret. Its values are stored in state unless they are set through write-only attributes.",
		Resource: kube.NewCoreResource("Secret", "secrets"),
		Fields: schema.NewFields(
			data.OptionalComputed().KeepZeroValue().WithDescription("UTF-8 values, by key. When omitted, it contains those that other clients write."),
			binaryData.OptionalComputed().WithDescription("Base64-encoded values, by key. Imported ones are kept until the configuration sets any values."),
			secretType.Default(schema.StringValue("Opaque")).ForceNew(),
			immutable,
		).Append(newWriteOnlyFields()...),
		Timeouts:        engine.Timeouts{Create: time.Minute},
		ImmutableFields: []string{"data", "binary_data", "data_wo_revision", "binary_data_wo_revision", "immutable"},
		Wait: &typed.Wait{
			Attribute:        "wait_for_service_account_token",
			Doc:              "Waits, on creation of a service account's token Secret, for the token.",
			Default:          true,
			GetPendingReason: getTokenPendingReason,
			DeletionCause:    "the annotation kubernetes.io/service-account.name names no service account",
		},
		DataSource: &typed.Lookup{
			Fields: outputs.ReplaceField("binary_data", func(f *schema.Field) *schema.Field {
				return f.ResetToOptional().WithDescription("Set keys to `\"\"` to read their values here, base64-encoded, instead of in `data`.")
			}),
			HasGenerateName: true,
			TransformLive: func(config schema.Value, live kube.Object) {
				splitData(live, func(key string) bool { return !config.Get("binary_data", key).IsNull() })
			},
		},
		Ephemeral: &typed.Lookup{Fields: outputs, HasGenerateName: true, TransformLive: func(_ schema.Value, live kube.Object) {
			live["binaryData"] = maps.Clone(jsonobject.GetObject(live, "data"))
			maps.DeleteFunc(jsonobject.GetObject(live, "data"), func(key string, _ any) bool { return !isUTF8Value(live, key) })
		}},
		Validate:                validateSecret,
		Plan:                    planSecret,
		ApplyImportOption:       importRevision,
		TransformLive:           transformLiveSecret,
		Write:                   writeSecret,
		RecordUnconfirmedUpdate: recordAttemptedKeys,
		UpgradePrivateState: func(stored []byte, private *engine.PrivateState) {
			private.Set(secretPrivateKey, secretPrivate{WriteOnlyKeys: strings.Fields(string(stored))})
		},
	}
}

// splitData moves the keys that isBinary accepts from data to binaryData.
func splitData(secret kube.Object, isBinary func(key string) bool) {
	data, binaryData := jsonobject.EnsureObject(secret, "data"), jsonobject.EnsureObject(secret, "binaryData")
	for key, value := range data {
		if isBinary(key) {
			binaryData[key] = value
			delete(data, key)
		}
	}
}

func isUTF8Value(secret kube.Object, key string) bool {
	decoded, err := base64.StdEncoding.DecodeString(jsonobject.GetString(secret, "data", key))
	return err == nil && utf8.Valid(decoded)
}

func validateSecret(config schema.Value) error {
	return cmp.Or(validateWriteOnly(config), validateDistinctKeys(config, listValueMaps()...))
}

// listValueMaps returns the attributes that set values of a Secret.
func listValueMaps() []string { return []string{"data", "binary_data", "data_wo", "binary_data_wo"} }

func configuresValues(config schema.Value) bool {
	return slices.ContainsFunc(listValueMaps(), func(name string) bool { return !config.Get(name).IsNull() })
}

func planSecret(ctx context.Context, p *typed.Plan) error {
	private := p.PrivateState.Get[secretPrivate](secretPrivateKey)
	// Generated configuration has null for every sensitive attribute, which must not delete the imported values.
	if p.Prior.IsNull() || len(p.Prior.Get("binary_data").Attrs()) > 0 && (!private.IsImported || configuresValues(p.Config)) {
		p.Planned = p.Planned.With(p.Config.Get("binary_data"), "binary_data")
	}
	pendingKeys, err := planWriteOnly(ctx, p, private)
	if err != nil {
		return err
	}
	movesKey := p.HasChanged("binary_data") || p.HasChanged("binary_data_wo_revision") || p.HasChanged("data_wo_revision") ||
		slices.ContainsFunc(pendingKeys, func(key string) bool { return !p.Prior.Get("data", key).IsNull() })
	switch {
	case !p.Config.Get("data").IsNull():
	case !p.Config.Get("data_wo").IsNull() && (p.Prior.IsNull() || len(p.Prior.Get("data").Attrs()) > 0):
		p.Planned = p.Planned.With(schema.Value{}, "data")
	case p.Config.Get("data_wo").IsNull() && movesKey:
		p.Planned = p.Planned.With(schema.Unknown(), "data")
	}
	return nil
}

func transformLiveSecret(state schema.Value, privateState *engine.PrivateState, live kube.Object) {
	private := privateState.Get[secretPrivate](secretPrivateKey)
	isImport := state.Get("metadata").IsNull()
	importsValues := isImport && !hasRevision(state)
	if isImport && !importsValues {
		private.WriteOnlyKeys = []string{}
	}
	splitData(live, func(key string) bool {
		return !state.Get("binary_data", key).IsNull() || importsValues && !isUTF8Value(live, key)
	})
	private.IsImported = (private.IsImported || importsValues) && len(jsonobject.GetObject(live, "binaryData")) > 0
	private.MissingKeys = slices.DeleteFunc(slices.Clone(private.WriteOnlyKeys), func(key string) bool { return jsonobject.GetObject(live, "data")[key] != nil })
	privateState.Set(secretPrivateKey, private)
	removeWriteOnlyValues(state, private.WriteOnlyKeys, live)
}

func writeSecret(op *typed.Operation, secret kube.Object) error {
	original := kube.Object{"metadata": secret["metadata"], "data": maps.Clone(jsonobject.GetObject(secret, "data"))}
	splitData(secret, func(key string) bool { return !op.Prior.Get("binary_data", key).IsNull() })
	if err := op.MergeChange(secret); err != nil {
		return err
	}
	data := jsonobject.EnsureObject(secret, "data")
	maps.Copy(data, jsonobject.GetObject(secret, "binaryData"))
	delete(secret, "binaryData")
	private := op.PrivateState.Get[secretPrivate](secretPrivateKey)
	sentKeys, err := setWriteOnlyValues(op, private.WriteOnlyKeys, original, data)
	if err != nil {
		return err
	}
	for key := range data {
		op.Redact(jsonobject.GetString(data, key)) // An admission webhook can quote values that are not in state.
	}
	if len(data) == 0 {
		delete(secret, "data")
	}
	private.WriteOnlyKeys, private.IsImported = sentKeys, private.IsImported && !configuresValues(op.Config)
	op.PrivateState.Set(secretPrivateKey, private)
	return nil
}

func getTokenPendingReason(live kube.Object) (string, error) {
	if jsonobject.GetString(live, "type") == tokenSecretType && jsonobject.GetString(live, "data", "token") == "" {
		return "it has no token", nil
	}
	return "", nil
}
