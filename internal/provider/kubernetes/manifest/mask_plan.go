package manifest

import (
	"reflect"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"github.com/tiphys-tf/tiphys/internal/ctyconvert"
	"github.com/tiphys-tf/tiphys/internal/fieldpath"
	"github.com/tiphys-tf/tiphys/internal/kube"
	"github.com/tiphys-tf/tiphys/internal/kube/document"
	"github.com/tiphys-tf/tiphys/internal/kube/sensitive"
	"github.com/tiphys-tf/tiphys/internal/provider/kubernetes/manifest/predict"
	"github.com/tiphys-tf/tiphys/internal/redact"
)

// maskPlan returns predicted without the masked fields at paths. template has the
// types of its fields. Whether a field is masked depends on its value, and changes
// the type of its ancestors, so an unknown that may be a secret makes its parent
// unknown. isUncertain reports that the apply may mask more fields than paths.
func (c change) maskPlan(predicted, template cty.Value) (masked cty.Value, paths fieldpath.Set, isUncertain bool) {
	declared, object := c.desired.Document, ctyconvert.ToObject(predicted)
	rules := c.buildRules(object)
	possiblePaths := slices.Concat(rules.Find(declared).Paths, c.prior.listMaskedPaths()).WithWildcardIndexes()
	rules.Paths = slices.DeleteFunc(rules.Paths, func(path fieldpath.Path) bool { return c.prior.defersMask(path, object) })
	paths = rules.Find(object).Paths
	masked = ctyconvert.WidenForOmission(ctyconvert.OmitPaths(predicted, paths), possiblePaths)

	w := widener{apiVersion: c.desired.ID.APIVersion, untyped: c.prior.layout.FreeForm, hasMasks: len(paths)+len(possiblePaths) > 0}
	if sensitive.IsThirdParty(w.apiVersion) { // the layout has no free-form scalars, and the same apply may change the CRD
		w.untyped = predict.ListKindSpecificPaths(template)
	}
	if document.ContainsUnknown(declared) {
		masked = w.widen(masked, template.Type(), declared, nil)
		// An annotation may be a copy of an unknown secret.
		if w.hasMasks || w.hasWidened {
			masked = markAnnotationsUnknown(masked)
		}
		// The CLI would reject a second plan in which defersMask restores an attribute.
		if slices.ContainsFunc(c.sensitivePaths, func(path fieldpath.Path) bool {
			return c.prior.isNewlySensitive(path) && document.ContainsUnknown(path.Find(declared))
		}) {
			masked = cty.DynamicVal
		}
	}
	return masked, paths, len(possiblePaths) > 0 || w.hasWidened
}

func (s *state) isNewlySensitive(path fieldpath.Path) bool {
	return !s.IsImported() && !s.sensitivePaths.Covers(path) && len(path.Find(s.getObjectJSON())) > 0
}

// defersMask reports whether path is newly sensitive and keeps its value. A plan
// that removed it from object would print the value, so maskStoredState removes it in the next run.
func (s *state) defersMask(path fieldpath.Path, predicted kube.Object) bool {
	return s.isNewlySensitive(path) && reflect.DeepEqual(path.Find(s.getObjectJSON()), path.Find(predicted))
}

func markAnnotationsUnknown(planned cty.Value) cty.Value {
	if !ctyconvert.IsKnownObject(planned) || !ctyconvert.IsKnownObject(ctyconvert.GetMember(planned, "metadata")) {
		return planned
	}
	members := planned.AsValueMap()
	metadata := members["metadata"].AsValueMap()
	if annotations, exists := metadata["annotations"]; exists && !annotations.IsNull() {
		metadata["annotations"] = cty.DynamicVal
	}
	members["metadata"] = cty.ObjectVal(metadata)
	return cty.ObjectVal(members)
}

// widener makes unknown each object or collection whose type depends on an unknown in the manifest.
type widener struct {
	apiVersion string
	// untyped are the fields whose next value may have another type than the stored one.
	untyped              fieldpath.Set
	hasMasks, hasWidened bool
}

// widen returns planned with those parts unknown. t is its type in state or in the schema.
func (w *widener) widen(planned cty.Value, t cty.Type, declared any, path fieldpath.Path) cty.Value {
	members, isObject := declared.(kube.Object)
	switch {
	case !document.ContainsUnknown(declared) || t.IsPrimitiveType() && !w.untyped.Covers(path):
		return planned
	case !isObject || !ctyconvert.IsKnownObject(planned) || t.IsMapType():
		if mayHaveSecret := w.mayContainUnknownSecret(declared, t, path); mayHaveSecret || w.hasMasks {
			w.hasWidened = w.hasWidened || mayHaveSecret
			return cty.DynamicVal
		}
		return planned
	}
	widened := planned.AsValueMap()
	for _, key := range document.ListKeys(members) {
		memberType := ctyconvert.GetMemberType(t, key)
		// A free-form top-level field is assumed not to be a secret string, so that the name stays known.
		if w.mayBeMasked(members, key, memberType, path) && (len(path) > 0 || memberType != cty.DynamicPseudoType) {
			w.hasWidened = true
			return cty.DynamicVal
		}
		if _, exists := widened[key]; exists && !sensitive.IsPublicObject(path, key) {
			widened[key] = w.widen(widened[key], memberType, members[key], path.AppendKey(key))
		}
	}
	return cty.ObjectVal(widened)
}

// isUnknownLeaf reports whether declared is unknown, or a list with an unknown item. A list is masked whole.
func isUnknownLeaf(declared any) bool {
	return document.IsUnknown(declared) || slices.ContainsFunc(document.GetItems(declared), isUnknownLeaf)
}

// mayBeMasked reports whether an unknown in the member key, of type t, decides if a member of the object at path is masked.
func (w *widener) mayBeMasked(members kube.Object, key string, t cty.Type, path fieldpath.Path) bool {
	switch {
	case !isUnknownLeaf(members[key]) || sensitive.IsPublicObject(path, key):
		return false
	case key == "name" && members["value"] != nil:
		return true
	case w.untyped.Covers(path.AppendKey(key)) && (len(path) > 0 || t.IsPrimitiveType()):
		return true
	case t.IsPrimitiveType() && sensitive.IsIdentifier(w.apiVersion, path, key):
		return false
	}
	for ctyconvert.HasItems(t) {
		t = ctyconvert.GetItemType(t, 0)
	}
	return t == cty.String || t == cty.DynamicPseudoType || t == cty.Number && (key == "value" || redact.IsSecret(key, "1234567890"))
}

func (w *widener) mayContainUnknownSecret(declared any, t cty.Type, path fieldpath.Path) bool {
	members, _ := declared.(kube.Object)
	for key, member := range members {
		if w.mayBeMasked(members, key, ctyconvert.GetMemberType(t, key), path) ||
			!sensitive.IsPublicObject(path, key) && w.mayContainUnknownSecret(member, ctyconvert.GetMemberType(t, key), path.AppendKey(key)) {
			return true
		}
	}
	for index, item := range document.GetItems(declared) {
		if w.mayContainUnknownSecret(item, ctyconvert.GetItemType(t, index), path.AppendIndex(index)) {
			return true
		}
	}
	return document.IsUnknown(declared) && (!t.IsPrimitiveType() || w.untyped.Covers(path))
}
