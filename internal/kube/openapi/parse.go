package openapi

import (
	"bytes"
	"encoding/json"
	"fmt"
	"path"
	"strings"
	"sync"
)

const (
	objectMetaName = "io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta"
	quantityName   = "io.k8s.apimachinery.pkg.api.resource.Quantity"
)

// rawSchema is the part of an OpenAPI schema that determines a Schema.
type rawSchema struct {
	Ref         string                `json:"$ref"`
	AllOf       []*rawSchema          `json:"allOf"`
	Type        string                `json:"type"`
	Format      string                `json:"format"`
	Properties  map[string]*rawSchema `json:"properties"`
	Additional  additionalProperties  `json:"additionalProperties"`
	Default     any                   `json:"default"`
	Items       *rawSchema            `json:"items"`
	IntOrString bool                  `json:"x-kubernetes-int-or-string"`
	Preserve    bool                  `json:"x-kubernetes-preserve-unknown-fields"`
	ListType    string                `json:"x-kubernetes-list-type"`
	ListKeys    []string              `json:"x-kubernetes-list-map-keys"`
	MergeKey    string                `json:"x-kubernetes-patch-merge-key"`
	Strategy    string                `json:"x-kubernetes-patch-strategy"`
	MapType     string                `json:"x-kubernetes-map-type"`
	Kinds       []struct {
		Group, Version, Kind string
	} `json:"x-kubernetes-group-version-kind"`
}

// additionalProperties is a schema or a boolean.
type additionalProperties struct {
	allowed bool
	schema  *rawSchema
}

func (a *additionalProperties) UnmarshalJSON(text []byte) error {
	if bytes.HasPrefix(text, []byte("{")) {
		return json.Unmarshal(text, &a.schema)
	}
	return json.Unmarshal(text, &a.allowed)
}

// Document is the OpenAPI document of one API group and version. It is safe for concurrent use.
type Document struct {
	schemas map[string]*rawSchema
	names   map[[2]string]string // by apiVersion and kind

	mu    sync.Mutex
	built map[string]*Schema
	roots map[string]*Schema
}

// Parse parses the response to /openapi/v3/apis/GROUP/VERSION.
func Parse(text []byte) (*Document, error) {
	var parsed struct {
		Components struct{ Schemas map[string]*rawSchema }
	}
	if err := json.Unmarshal(text, &parsed); err != nil {
		return nil, fmt.Errorf("parsing the OpenAPI document: %w", err)
	}
	d := &Document{
		schemas: parsed.Components.Schemas,
		names:   map[[2]string]string{},
		built:   map[string]*Schema{},
		roots:   map[string]*Schema{},
	}
	for name, raw := range d.schemas {
		if raw == nil {
			continue
		}
		for _, k := range raw.Kinds {
			d.names[[2]string{path.Join(k.Group, k.Version), k.Kind}] = name
		}
	}
	return d, nil
}

// FindSchema returns the schema of a kind, or nil if the document lacks it. It is
// always a Struct with apiVersion, kind and the standard metadata.
func (d *Document) FindSchema(apiVersion, kind string) *Schema {
	name, ok := d.names[[2]string{apiVersion, kind}]
	if !ok {
		return nil
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.roots[name] == nil {
		root := d.buildStruct(d.schemas[name])
		root.AllowsUnknownFields = root.AllowsUnknownFields || len(root.Fields) == 0
		root.isBuiltIn = strings.HasPrefix(name, "io.k8s.api.") || strings.HasPrefix(name, "io.k8s.apiextensions-apiserver.")
		root.Fields["apiVersion"], root.Fields["kind"] = newScalar(String, nil), newScalar(String, nil)
		root.Fields["metadata"] = d.buildNamed(objectMetaName)
		d.roots[name] = root
	}
	return d.roots[name]
}

func (d *Document) buildNamed(name string) *Schema {
	if s, ok := d.built[name]; ok {
		return s
	}
	d.built[name] = nil // a recursive reference is free-form
	switch {
	case name == quantityName:
		d.built[name] = newScalar(Quantity, nil)
	case !strings.HasSuffix(name, ".JSONSchemaProps"): // the schema inside a CRD stays free-form
		d.built[name] = d.buildSchema(d.schemas[name])
	}
	return d.built[name]
}

func (d *Document) buildSchema(raw *rawSchema) *Schema {
	switch {
	case raw == nil:
		return nil
	case raw.Ref != "":
		return d.buildNamed(path.Base(raw.Ref))
	case raw.IntOrString || raw.Format == "int-or-string":
		return newScalar(IntOrString, nil)
	}
	switch raw.Type {
	case "string":
		return newScalar(String, raw.Default)
	case "integer", "number":
		return newScalar(Number, raw.Default)
	case "boolean":
		return newScalar(Bool, raw.Default)
	case "array":
		return d.buildList(raw)
	case "object":
		if len(raw.Properties) > 0 {
			return d.buildStruct(raw)
		}
		if raw.Additional.schema != nil {
			elem := d.buildSchema(raw.Additional.schema)
			return &Schema{kind: Map, elem: elem, Atomic: raw.MapType == "atomic", isUniform: elem.IsUniform()}
		}
	case "":
		if len(raw.AllOf) == 1 { // a reference with its own description
			return d.buildSchema(raw.AllOf[0])
		}
	}
	return nil
}

func newScalar(kind Kind, defaultValue any) *Schema {
	return &Schema{kind: kind, isUniform: true, defaultValue: defaultValue}
}

func (d *Document) buildList(raw *rawSchema) *Schema {
	s := &Schema{kind: List, elem: d.buildSchema(raw.Items), Keys: raw.ListKeys}
	s.isUniform = s.elem.IsUniform()
	isMerged := raw.ListType == "" && strings.Contains(raw.Strategy, "merge")
	if isMerged && raw.MergeKey != "" {
		s.Keys = []string{raw.MergeKey}
	}
	s.Atomic = !isMerged && raw.ListType != "map" && raw.ListType != "set"
	return s
}

func (d *Document) buildStruct(raw *rawSchema) *Schema {
	s := &Schema{kind: Struct, Fields: make(map[string]*Schema, len(raw.Properties)), Atomic: raw.MapType == "atomic"}
	s.AllowsUnknownFields = raw.Preserve || raw.Additional.allowed || raw.Additional.schema != nil
	s.isUniform = !s.AllowsUnknownFields
	for name, property := range raw.Properties {
		s.Fields[name] = d.buildSchema(property)
		s.isUniform = s.isUniform && s.Fields[name].IsUniform()
	}
	return s
}
