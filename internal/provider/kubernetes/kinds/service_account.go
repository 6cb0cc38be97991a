package kinds

import (
	"slices"

	"github.com/tiphys-tf/tiphys/internal/engine"
	"github.com/tiphys-tf/tiphys/internal/jsonobject"
	"github.com/tiphys-tf/tiphys/internal/kube"
	"github.com/tiphys-tf/tiphys/internal/provider/kubernetes/typed"
	"github.com/tiphys-tf/tiphys/internal/schema"
)

func newServiceAccountResource() kube.Resource {
	return kube.NewCoreResource("ServiceAccount", "serviceaccounts")
}

func newServiceAccount() *typed.Kind {
	secretName := schema.String("name", "Name of a Secret in the same namespace.")
	secrets := schema.Blocks("secret", "Secret that the account's pods may mount.", secretName).Key("secrets")
	pullSecrets := schema.Blocks("image_pull_secret", "Secret with which the account's pods pull images.", secretName).Key("imagePullSecrets")
	automount := schema.Bool("automount_service_account_token", "Whether a token is mounted in the account's pods.")
	defaultSecret := schema.String("default_secret_name", "Token Secret that Kubernetes created before 1.24; otherwise empty.").Computed().ReadZeroValue().
		Deprecated("Kubernetes no longer creates this Secret. Declare a kubernetes_secret_v1 of type " + tokenSecretType + ".")
	return &typed.Kind{
		Name:     "service_account",
		Doc:      "A service account.",
		Resource: newServiceAccountResource(),
		Fields:   schema.NewFields(secrets.Unordered(), pullSecrets.Unordered(), automount.Default(schema.BoolValue(true)), defaultSecret),
		DataSource: &typed.Lookup{
			Fields: typed.NewOutputs(secrets, pullSecrets, automount, defaultSecret),
			TransformLive: func(_ schema.Value, live kube.Object) {
				if live["automountServiceAccountToken"] == nil {
					live["automountServiceAccountToken"] = true
				}
			},
		},
		TransformLive: preserveDefaultSecret,
	}
}

// preserveDefaultSecret keeps the default_secret_name of an old state, and omits that Secret from the secret blocks.
func preserveDefaultSecret(state schema.Value, _ *engine.PrivateState, live kube.Object) {
	name := state.Get("default_secret_name").AsString()
	if references, ok := live["secrets"].([]any); ok && name != "" {
		live["secrets"] = slices.DeleteFunc(references, func(reference any) bool {
			object, _ := reference.(kube.Object)
			return jsonobject.GetString(object, "name") == name
		})
	}
	live["defaultSecretName"] = name
}
