package manifest

import (
	"slices"

	"github.com/zclconf/go-cty/cty"

	"github.com/tiphys-tf/tiphys/internal/ctyconvert"
	"github.com/tiphys-tf/tiphys/internal/engine"
	"github.com/tiphys-tf/tiphys/internal/fieldpath"
	"github.com/tiphys-tf/tiphys/internal/jsonobject"
	"github.com/tiphys-tf/tiphys/internal/kube"
	"github.com/tiphys-tf/tiphys/internal/kube/document"
	"github.com/tiphys-tf/tiphys/internal/kube/sensitive"
	"github.com/tiphys-tf/tiphys/internal/kube/ssa"
	"github.com/tiphys-tf/tiphys/internal/schema"
)

// maskValue returns whole without the fields at paths. sensitiveObject is whole, or null if paths is empty.
func maskValue(whole cty.Value, paths fieldpath.Set) (masked, sensitiveObject cty.Value) {
	if len(paths) == 0 {
		return whole, newNull()
	}
	return ctyconvert.OmitPaths(whole, paths), whole
}

// maskLive returns the attributes that show live. object is the result of convertObject.
func (c change) maskLive(live *ssa.Live, object cty.Value) (a attributes) {
	content, status := ssa.OmitServerFields(live.Object), newNull()
	content["status"] = live.Object["status"]
	if content["status"] != nil {
		status = ctyconvert.FromJSON(live.Schema.Member("status"), content["status"])
	}
	masked, sensitiveObject := maskValue(joinStatus(object, status), c.buildRules(content).Find(content).Paths)
	a.object, a.status = splitStatus(masked)
	a.sensitiveObject = sensitiveObject
	return a
}

// buildRules returns the rules for masking object under the desired arguments.
func (c change) buildRules(object kube.Object) sensitive.Rules {
	rules := sensitive.Rules{Paths: slices.Concat(c.sensitivePaths, c.findMovedPaths(object))}
	if !c.unmasksFields() {
		rules.Values = c.prior.listMaskedValues()
	}
	return rules
}

// unmasksFields reports whether a path is removed from sensitive_fields.
func (c change) unmasksFields() bool {
	return slices.ContainsFunc(c.prior.sensitivePaths, func(path fieldpath.Path) bool { return !c.sensitivePaths.Covers(path) })
}

// findMovedPaths extends a sensitive path with a list index to every index if its
// value in object has moved, as it does when another client inserts an item.
func (c change) findMovedPaths(object kube.Object) (moved fieldpath.Set) {
	for _, path := range c.sensitivePaths {
		if declared := path.Find(c.desired.Source); path.HasIndex() && len(declared) > 0 && !document.IsSubset(declared, path.Find(object)) {
			moved = append(moved, path.WithWildcardIndexes())
		}
	}
	return moved
}

// listMaskedPaths returns the fields that the attribute object lacks.
func (s *state) listMaskedPaths() fieldpath.Set {
	if s.sensitiveObject.IsNull() {
		return nil
	}
	return document.FindChangedPaths(jsonobject.OmitKeys(s.getUnmaskedJSON(), "status"), s.getObjectJSON(), nil)
}

// findMaskedValues returns the secrets in state, and the strings that were masked as
// their copies. A copy must stay masked after the secret itself has changed.
func (s *state) findMaskedValues() []string {
	if s.sensitiveObject.IsNull() {
		return nil
	}
	whole, visible := s.getUnmaskedJSON(), ctyconvert.ToObject(joinStatus(s.object, s.status))
	values := sensitive.Rules{Paths: s.sensitivePaths}.Find(whole).Values
	for _, path := range document.FindChangedPaths(whole, visible, nil) {
		for _, value := range path.Find(whole) {
			if text, isString := value.(string); isString && (path.HasPrefix(fieldpath.New("status")) || path.HasPrefix(fieldpath.New("metadata"))) {
				values = append(values, text)
			}
		}
	}
	slices.Sort(values)
	return slices.Compact(values)
}

// listSecrets returns the values to redact from diagnostics. It applies the prior
// and the desired sensitive paths to both manifests.
func (c change) listSecrets() []string {
	rules := sensitive.Rules{Paths: slices.Concat(c.prior.sensitivePaths, c.sensitivePaths)}
	return slices.Concat(rules.Find(c.prior.Document).Values, rules.Find(c.desired.Document).Values, c.prior.listMaskedValues())
}

// maskStoredState masks the secrets that stored has in plain text, as the state of
// hashicorp/kubernetes does, before the CLI can print them.
func maskStoredState(stored schema.Value) (schema.Value, error) {
	s, err := parseState(stored, &engine.PrivateState{})
	if err != nil {
		return stored, err
	}
	object := s.getUnmaskedJSON()
	paths := newEmptyChange(s).buildRules(object).Find(object).Paths
	if len(paths) == 0 {
		return stored, nil
	}
	visible, masked := ctyconvert.OmitPaths(joinStatus(s.object, s.status), paths), attributes{sensitiveObject: s.unmask()}
	if s.sensitiveObject.IsNull() {
		placeholders := findPlaceholders(object) // their values are missing until a refresh
		visible, masked.sensitiveObject = ctyconvert.OmitPaths(visible, placeholders), ctyconvert.OmitPaths(masked.sensitiveObject, placeholders)
	}
	masked.object, masked.status = splitStatus(visible)
	return withAttributes(stored, masked), nil
}

// findPlaceholders returns the fields in which earlier releases stored a placeholder for a secret.
func findPlaceholders(object kube.Object) (paths fieldpath.Set) {
	document.Walk(object, nil, func(path fieldpath.Path, v any) bool {
		if v == "(sensitive)" || v == "(sensitive, changed outside Terraform)" {
			paths = append(paths, path.TrimItems())
		}
		return true
	})
	return paths
}
