package manifest

import (
	"errors"
	"maps"

	"github.com/zclconf/go-cty/cty"

	"github.com/tiphys-tf/tiphys/internal/ctyconvert"
	"github.com/tiphys-tf/tiphys/internal/kube"
	"github.com/tiphys-tf/tiphys/internal/kube/openapi"
	"github.com/tiphys-tf/tiphys/internal/kube/ssa"
	"github.com/tiphys-tf/tiphys/internal/schema"
)

// attributes are the computed attributes that show the live object.
type attributes struct {
	// object and status lack the masked fields.
	object, status cty.Value
	// sensitiveObject is the whole object with its status, or null if nothing is masked.
	sensitiveObject cty.Value
}

func newUnknownAttributes() attributes {
	return attributes{object: cty.DynamicVal, status: cty.DynamicVal, sensitiveObject: cty.DynamicVal}
}

func parseAttributes(resource schema.Value) (a attributes, err error) {
	var objectErr, statusErr, sensitiveErr error
	a.object, objectErr = resource.Get("object").AsCty()
	a.status, statusErr = resource.Get("status").AsCty()
	a.sensitiveObject, sensitiveErr = resource.Get("sensitive_object").AsCty()
	return a, errors.Join(objectErr, statusErr, sensitiveErr)
}

func (a attributes) indexByName() map[string]cty.Value {
	return map[string]cty.Value{"object": a.object, "status": a.status, "sensitive_object": a.sensitiveObject}
}

func withAttributes(resource schema.Value, a attributes) schema.Value {
	for name, value := range a.indexByName() {
		resource = resource.With(newDynamicValue(value), name)
	}
	return resource
}

// unmask returns the whole object, with the member status.
func (a attributes) unmask() cty.Value {
	if !a.sensitiveObject.IsNull() {
		return a.sensitiveObject
	}
	return joinStatus(a.object, a.status)
}

func (a attributes) isWhollyKnown() bool {
	return a.object.IsWhollyKnown() && a.status.IsWhollyKnown() && a.sensitiveObject.IsWhollyKnown()
}

// resolveUnknowns returns a, which is a plan, with each unknown replaced by its value in actual.
func (a attributes) resolveUnknowns(actual attributes) attributes {
	resolve := func(planned, actual cty.Value) cty.Value {
		if planned.IsWhollyKnown() {
			return planned
		}
		return ctyconvert.ResolveUnknowns(planned, actual)
	}
	resolved := attributes{object: resolve(a.object, actual.object), status: resolve(a.status, actual.status), sensitiveObject: actual.sensitiveObject}
	if a.sensitiveObject.IsKnown() {
		resolved.sensitiveObject = resolve(a.sensitiveObject, actual.unmask())
	}
	return resolved
}

// convertObject returns live as the attribute object shows it, before masking.
func convertObject(root *openapi.Schema, live kube.Object) cty.Value {
	return ctyconvert.FromJSON(root.OmitField("status"), ssa.OmitServerFields(live))
}

func newNull() cty.Value { return cty.NullVal(cty.DynamicPseudoType) }

func joinStatus(object, status cty.Value) cty.Value {
	if !ctyconvert.IsKnownObject(object) {
		return object
	}
	members := map[string]cty.Value{"status": status}
	maps.Copy(members, object.AsValueMap())
	return cty.ObjectVal(members)
}

func splitStatus(whole cty.Value) (object, status cty.Value) {
	if !ctyconvert.IsKnownObject(whole) {
		return whole, newNull()
	}
	members := whole.AsValueMap()
	delete(members, "status")
	return cty.ObjectVal(members), ctyconvert.GetMember(whole, "status")
}

// newDynamicValue returns v as the value of a Dynamic field.
func newDynamicValue(v cty.Value) schema.Value {
	switch {
	case v.Type() != cty.DynamicPseudoType:
		return schema.CtyValue(v)
	case v.IsKnown():
		return schema.Value{}
	default:
		return schema.Unknown()
	}
}

// hasObjectArgument reports whether config sets object, as generated configuration
// and ignore_changes do. The plan cannot change the attribute then.
func hasObjectArgument(config schema.Value) bool {
	object, err := config.Get("object").AsCty()
	return err == nil && !object.IsNull()
}
