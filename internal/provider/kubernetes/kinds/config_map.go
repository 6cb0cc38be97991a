package kinds

import (
	"github.com/tiphys-tf/tiphys/internal/kube"
	"github.com/tiphys-tf/tiphys/internal/provider/kubernetes/typed"
	"github.com/tiphys-tf/tiphys/internal/schema"
)

func newConfigMap() *typed.Kind {
	fields := schema.NewFields(
		newDataField(schema.String("data", "UTF-8 values, by key.")),
		newDataField(newBytesField("binary_data", "Base64-encoded values, by key.")),
		schema.Bool("immutable", immutableDoc),
	)
	return &typed.Kind{
		Name:            "config_map",
		Doc:             "A ConfigMap.",
		Resource:        kube.NewCoreResource("ConfigMap", "configmaps"),
		Fields:          fields,
		EmptyMaps:       []string{"data", "binary_data"},
		ImmutableFields: []string{"data", "binary_data", "immutable"},
		DataSource:      &typed.Lookup{Fields: typed.AllowInConfig(typed.NewOutputs(fields...), "immutable", immutableDoc)},
		Validate:        func(config schema.Value) error { return validateDistinctKeys(config, "data", "binary_data") },
	}
}
