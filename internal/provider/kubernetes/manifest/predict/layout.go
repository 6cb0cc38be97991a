package predict

import (
	"slices"

	"github.com/tiphys-tf/tiphys/internal/fieldpath"
	"github.com/tiphys-tf/tiphys/internal/kube"
	"github.com/tiphys-tf/tiphys/internal/kube/document"
	"github.com/tiphys-tf/tiphys/internal/kube/openapi"
)

// Layout is the part of the schema that Update needs. It is stored in private state,
// and contains only the paths of outermost values that exist in the object.
type Layout struct {
	// Atomic are the objects, and lists of objects, that an apply replaces as a whole.
	Atomic fieldpath.Set `json:"atomic,omitempty"`
	// FreeForm are the values that accept any key, and in which a null is data.
	FreeForm fieldpath.Set `json:"freeForm,omitempty"`
}

// BuildLayout returns the Layout of object, whose schema is s.
func BuildLayout(s *openapi.Schema, object kube.Object) (layout Layout) {
	for _, key := range document.ListKeys(object) {
		layout.visit(s.Member(key), object[key], fieldpath.New(key), false, false)
	}
	return Layout{Atomic: layout.Atomic.WithWildcardIndexes(), FreeForm: layout.FreeForm.WithWildcardIndexes()}
}

func (l *Layout) visit(s *openapi.Schema, v any, path fieldpath.Path, inAtomic, inFreeForm bool) {
	members, isObject := v.(kube.Object)
	items, isList := v.([]any)
	if !isObject && !isList {
		return
	}
	if !inFreeForm && (s.Kind() == openapi.FreeForm || s.AllowsUnknownFields) {
		l.FreeForm, inFreeForm = append(l.FreeForm, path), true
	}
	if !inAtomic && s.IsAtomic(v) && (isObject || slices.ContainsFunc(items, document.IsComposite)) {
		l.Atomic, inAtomic = append(l.Atomic, path), true
	}
	if inAtomic && (inFreeForm || s.IsUniform()) {
		return
	}
	for _, key := range document.ListKeys(v) {
		l.visit(s.Member(key), members[key], path.AppendKey(key), inAtomic, inFreeForm)
	}
	for index, item := range items {
		l.visit(s.Item(), item, path.AppendIndex(index), inAtomic, inFreeForm)
	}
}
