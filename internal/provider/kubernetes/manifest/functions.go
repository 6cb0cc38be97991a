package manifest

import (
	"errors"
	"fmt"

	"github.com/tiphys-tf/tiphys/internal/ctyconvert"
	"github.com/tiphys-tf/tiphys/internal/engine"
	"github.com/tiphys-tf/tiphys/internal/kube/document"
	"github.com/tiphys-tf/tiphys/internal/schema"
	"github.com/tiphys-tf/tiphys/internal/yamldoc"
)

// NewFunctions returns the provider functions that decode and encode manifests.
func NewFunctions() []*engine.Function {
	return []*engine.Function{
		{
			Name:       "manifest_decode",
			Summary:    "Decodes one manifest from YAML",
			Doc:        "Decodes YAML that contains exactly one Kubernetes manifest into an object. Empty documents are skipped.",
			Parameters: schema.NewFields(schema.String("manifest", "YAML or JSON text.")),
			Returns:    schema.Dynamic("manifest", "The manifest."),
			Call:       decodeManifest,
		},
		{
			Name:       "manifest_decode_multi",
			Summary:    "Decodes every manifest of a YAML stream",
			Doc:        "Decodes YAML documents that each contain a Kubernetes manifest into a tuple of objects. Empty documents are skipped.",
			Parameters: schema.NewFields(schema.String("manifest", "YAML text, with `---` between documents.")),
			Returns:    schema.Dynamic("manifests", "The manifests, in order."),
			Call:       decodeManifests,
		},
		{
			Name:       "manifest_encode",
			Summary:    "Encodes manifests as YAML",
			Doc:        "Encodes a Kubernetes manifest as a YAML document, or a sequence of them as documents that each start with `---`.",
			Parameters: schema.NewFields(schema.Dynamic("manifest", "A manifest, or a list, tuple or set of them.")),
			Returns:    schema.String("yaml", "The YAML text."),
			Call:       encodeManifests,
		},
	}
}

func decodeManifest(args []schema.Value) (schema.Value, error) {
	manifests, err := yamldoc.DecodeManifests(args[0].AsString())
	if err != nil {
		return schema.Value{}, err
	}
	if len(manifests) == 0 {
		return schema.Value{}, errors.New("the text contains no manifest: it is empty, or has only comments")
	}
	if len(manifests) > 1 {
		return schema.Value{}, fmt.Errorf("the text contains %d manifests, and manifest_decode takes exactly one; use manifest_decode_multi", len(manifests))
	}
	return newDynamicValue(ctyconvert.FromJSON(nil, manifests[0])), nil
}

func decodeManifests(args []schema.Value) (schema.Value, error) {
	manifests, err := yamldoc.DecodeManifests(args[0].AsString())
	items := document.MapItems(manifests, func(_ int, manifest map[string]any) any { return manifest })
	return newDynamicValue(ctyconvert.FromJSON(nil, items)), err
}

func encodeManifests(args []schema.Value) (schema.Value, error) {
	manifests, err := args[0].AsCty()
	if err != nil {
		return schema.Value{}, err
	}
	if !manifests.IsWhollyKnown() {
		return schema.Unknown(), nil
	}
	text, err := yamldoc.EncodeManifests(document.ReplaceWithNil(ctyconvert.ToJSONWithNulls(manifests), document.Null{}))
	return schema.StringValue(text), err
}
