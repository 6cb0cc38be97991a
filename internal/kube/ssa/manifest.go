package ssa

import (
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/tiphys-tf/tiphys/internal/fieldpath"
	"github.com/tiphys-tf/tiphys/internal/jsonobject"
	"github.com/tiphys-tf/tiphys/internal/kube"
	"github.com/tiphys-tf/tiphys/internal/kube/document"
)

// Options are the settings of the applies of one object.
type Options struct {
	// Other clients may change Computed fields until their declared value changes.
	Computed fieldpath.Set
	// Ignored fields are sent on creation only.
	Ignored fieldpath.Set

	FieldManager string
	Force        bool
	// CRDWaitTimeout is how long a write waits for the CRD of its kind.
	CRDWaitTimeout time.Duration
}

// Manifest is the desired state of one object. Its documents must not be modified.
type Manifest struct {
	Options
	ID ID
	// Source is the manifest as configured, and Document its normalized form for a
	// request. See package document. Both are nil if the manifest is null or unknown.
	Source, Document kube.Object
}

// NewManifest normalizes source and the paths in options.
func NewManifest(source kube.Object, options Options) Manifest {
	options.Computed, options.Ignored = ResolvePaths(source, options.Computed), ResolvePaths(source, options.Ignored)
	return Manifest{Options: options, ID: GetID(source), Source: source, Document: normalizeDocument(source)}
}

// isTolerated reports whether other clients may change the declared field at path.
func (o Options) isTolerated(path fieldpath.Path) bool {
	return o.Ignored.Covers(path) || o.Computed.Covers(path)
}

func (o Options) buildWriteOptions() kube.WriteOptions {
	return kube.WriteOptions{FieldManager: o.FieldManager, Force: o.Force}
}

// ValidateSource runs the checks of source that need no cluster. Unknown values are valid.
func ValidateSource(source any) error {
	if document.IsUnknown(source) {
		return nil
	}
	doc, isObject := source.(kube.Object)
	if !isObject {
		return errors.New("a manifest must be one object; decode YAML with provider::kubernetes::manifest_decode or yamldecode, and use for_each for several")
	}
	for _, key := range []string{"apiVersion", "kind"} {
		if jsonobject.GetString(doc, key) == "" && !document.IsUnknown(doc[key]) {
			return fmt.Errorf("%s is required, and must be a string", key)
		}
	}
	if getMetadataText(doc, "name") == "" && !document.IsUnknown(doc["metadata"]) && !document.IsUnknown(document.GetMember(doc["metadata"], "name")) {
		return errors.New("metadata.name is required; server-side apply cannot use generateName")
	}
	return nil
}

func normalizeDocument(source kube.Object) kube.Object {
	doc := OmitServerFields(source)
	maps.DeleteFunc(doc, func(_ string, member any) bool { return document.IsNull(member) })
	if metadata := document.DropNulls(jsonobject.GetObject(doc, "metadata"), nil); metadata != nil {
		if metadata["namespace"] == "" {
			delete(metadata, "namespace")
		}
		doc["metadata"] = metadata
	}
	if GetID(doc).IsSecret() && doc["stringData"] != nil {
		mergeStringData(doc)
	}
	// An aggregated role is usually declared with empty rules, which its controller fills.
	if rules, isList := doc["rules"].([]any); isList && len(rules) == 0 && doc["kind"] == "ClusterRole" && doc["aggregationRule"] != nil {
		delete(doc, "rules")
	}
	return doc
}

// ResolvePaths converts paths in source to paths in the stored object.
func ResolvePaths(source kube.Object, paths fieldpath.Set) (resolved fieldpath.Set) {
	data, stringData := fieldpath.New("data"), fieldpath.New("stringData")
	for _, path := range paths {
		path = path.JoinDottedKeys(source)
		switch {
		case !GetID(source).IsSecret() || !slices.Equal(path[:1], stringData):
			resolved = append(resolved, path)
		case len(path.TrimItems()) > 1 || source["data"] == nil || document.IsNull(source["data"]):
			resolved = append(resolved, slices.Concat(data, path[1:]))
		default: // all of stringData, but not the keys declared in data
			for _, key := range document.ListKeys(source["stringData"]) {
				resolved = append(resolved, data.AppendKey(key))
			}
		}
	}
	return resolved
}

// mergeStringData moves a Secret's stringData into data. The server does not store
// stringData, so an apply of it could neither conflict nor remove a key.
func mergeStringData(doc kube.Object) {
	if document.IsUnknown(doc["stringData"]) || document.IsUnknown(doc["data"]) {
		doc["data"] = document.Unknown{}
		delete(doc, "stringData")
		return
	}
	stringData, data := jsonobject.GetObject(doc, "stringData"), jsonobject.GetObject(doc, "data")
	if stringData == nil || data == nil && doc["data"] != nil {
		return // coercion rejects the wrong type
	}
	merged := kube.Object{}
	maps.Copy(merged, data)
	for key, v := range document.DropNulls(stringData, nil) {
		if text, ok := document.FormatScalar(v); ok {
			v = base64.StdEncoding.EncodeToString([]byte(text))
		}
		merged[key] = v
	}
	doc["data"] = merged
	delete(doc, "stringData")
}

// checkScope compares the namespace in doc with the scope of resource.
func checkScope(resource kube.Resource, doc kube.Object) error {
	switch namespace := jsonobject.GetObject(doc, "metadata")["namespace"]; {
	case document.IsUnknown(doc["metadata"]) || document.IsUnknown(namespace):
	case resource.Namespaced && namespace == nil:
		return fmt.Errorf("a %s is namespaced: set metadata.namespace", resource.Kind)
	case !resource.Namespaced && namespace != nil:
		return fmt.Errorf("a %s is cluster-scoped: remove metadata.namespace", resource.Kind)
	}
	return nil
}

// OmitServerFields returns object without status and the metadata that only the
// server writes. It copies the top level and the metadata.
func OmitServerFields(object kube.Object) kube.Object {
	doc := jsonobject.OmitKeys(object, "status")
	if metadata := jsonobject.GetObject(doc, "metadata"); metadata != nil {
		doc["metadata"] = jsonobject.OmitKeys(metadata, "uid", "creationTimestamp", "resourceVersion", "generation", "selfLink", "managedFields")
	}
	return doc
}
