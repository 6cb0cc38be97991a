package predict

import (
	"reflect"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"github.com/tiphys-tf/tiphys/internal/ctyconvert"
	"github.com/tiphys-tf/tiphys/internal/fieldpath"
	"github.com/tiphys-tf/tiphys/internal/jsonobject"
	"github.com/tiphys-tf/tiphys/internal/kube"
	"github.com/tiphys-tf/tiphys/internal/kube/document"
	"github.com/tiphys-tf/tiphys/internal/kube/openapi"
	"github.com/tiphys-tf/tiphys/internal/kube/ssa"
)

// Update returns the object that the update from prior to desired will produce.
// stored is the unmasked object in state, without status, and layout describes it.
func Update(prior ssa.State, desired ssa.Manifest, stored cty.Value, layout Layout) cty.Value {
	var priorDoc kube.Object
	if !prior.IsImported() { // an imported manifest has not been applied
		priorDoc = document.DropNulls(prior.GetSentDocument(), layout.FreeForm)
	}
	desiredDoc := document.DropNulls(desired.Document, layout.FreeForm)
	p := predictor{
		isImported: prior.IsImported(), computed: desired.Computed, ignored: desired.Ignored, layout: layout,
		drifted: prior.Record.ListDriftToRevert(desired.Options), volatile: slices.Clone(prior.Record.Dropped),
	}
	template := fieldpath.New("spec", "template")
	changesTemplate := p.drifted.Overlaps(template) || !reflect.DeepEqual(template.Find(priorDoc), template.Find(desiredDoc))
	if key := GetRevisionAnnotation(prior.ID.Kind); key != "" && changesTemplate {
		p.volatile = append(p.volatile, fieldpath.New("metadata", "annotations", key))
	}
	if desiredDoc["apiVersion"] != prior.ID.APIVersion {
		p.volatile = append(p.volatile, ListKindSpecificPaths(stored)...)
	}
	return p.predictField(field{stored: stored, prior: priorDoc, desired: desiredDoc})
}

// ChangesStatus reports whether the update itself, and not a controller after it, may change the status.
func ChangesStatus(prior ssa.State, desired ssa.Manifest) bool {
	priorDoc := prior.GetSentDocument()
	isChanged := func(keys ...string) bool {
		return !reflect.DeepEqual(jsonobject.Get[any](priorDoc, keys...), jsonobject.Get[any](desired.Document, keys...))
	}
	return isChanged("apiVersion") ||
		prior.ID.Kind == "Service" && (isChanged("spec", "type") || document.IsUnknown(desired.Document["spec"])) ||
		prior.ID.Kind == "CustomResourceDefinition" && isChanged("spec")
}

// Create returns the object that a create of coerced will produce, with an unknown for
// each field that is not declared. template is coerced with the types of the schema s.
func Create(s *openapi.Schema, coerced kube.Object, computed fieldpath.Set) (predicted, template cty.Value) {
	id := ssa.GetID(coerced)
	template = ctyconvert.FromJSON(s.OmitField("status"), document.ReplaceWithNil(coerced, document.Unknown{}))
	// The server adds keys or items to these.
	p := predictor{isCreate: true, computed: computed, volatile: fieldpath.Set{
		fieldpath.New("metadata", "labels"), fieldpath.New("metadata", "annotations"), fieldpath.New("metadata", "finalizers"),
		fieldpath.New("spec", "template", "metadata"), fieldpath.New("spec", "finalizers"),
		fieldpath.New("spec", "clusterIPs"), fieldpath.New("spec", "ipFamilies"),
	}}
	switch spec := fieldpath.New("spec"); {
	case !s.IsBuiltIn(): // the same apply may change its CRD, and with it every type
		p.volatile = append(p.volatile, ListKindSpecificPaths(template)...)
	case id.IsSecret():
		p.volatile = append(p.volatile, fieldpath.New("data"))
	case id.Kind == "Pod":
		p.volatile = append(p.volatile, spec.AppendKey("volumes"), spec.AppendKey("tolerations"), spec.AppendKey("nodeSelector"), spec.AppendKey("imagePullSecrets"),
			spec.AppendWildcard().AppendWildcard().AppendKey("volumeMounts"), spec.AppendWildcard().AppendWildcard().AppendKey("resources"))
	case id.Kind == "LimitRange":
		p.volatile = append(p.volatile, spec.AppendKey("limits").AppendWildcard())
	}
	p.volatile = append(p.volatile, BuildLayout(s, coerced).FreeForm...)
	return p.predictField(field{stored: template, desired: coerced, mayChangeDefaults: true}), template
}

// ListKindSpecificPaths returns the top-level fields that belong to the kind's own schema.
func ListKindSpecificPaths(object cty.Value) fieldpath.Set {
	var paths fieldpath.Set
	for name := range object.Type().AttributeTypes() {
		if name != "apiVersion" && name != "kind" && name != "metadata" {
			paths = append(paths, fieldpath.New(name))
		}
	}
	return paths
}

// GetRevisionAnnotation returns the annotation that changes with each pod template of kind, or "".
func GetRevisionAnnotation(kind string) string {
	return map[string]string{
		"Deployment": "deployment.kubernetes.io/revision",
		"DaemonSet":  "deprecated.daemonset.template.generation",
	}[kind]
}
