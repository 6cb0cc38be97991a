package engine

import (
	"bytes"
	"encoding/json"
	"maps"
	"reflect"
)

// PrivateState is data that the CLI stores with a resource instance and never
// shows. Each user has its own key. Keys and JSON names are part of the state format.
type PrivateState struct{ entries map[string]json.RawMessage }

// Get returns the value of key, or the zero value if there is none of that type.
func (p *PrivateState) Get[T any](key string) (value T) {
	if json.Unmarshal(p.entries[key], &value) != nil {
		var zero T
		return zero
	}
	return value
}

// Set stores value under key, or deletes key for a zero value. It panics for a type that has no JSON form.
func (p *PrivateState) Set[T any](key string, value T) {
	if reflect.ValueOf(&value).Elem().IsZero() {
		delete(p.entries, key)
		return
	}
	encoded, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	if p.entries == nil {
		p.entries = map[string]json.RawMessage{}
	}
	p.entries[key] = encoded
}

// Clone returns a copy that later calls of Set on p do not change.
func (p *PrivateState) Clone() PrivateState { return PrivateState{entries: maps.Clone(p.entries)} }

// privateData is the private state of a resource instance: the engine's flags and the resource's PrivateState.
type privateData struct {
	// IsRefreshed is set after Tiphys has read or written the resource; see server.mayKeepRepresentation.
	IsRefreshed bool `json:"r,omitempty"`
	// IgnoresLegacyDefaults is set after a plan that preserved no LegacyDefault value.
	IgnoresLegacyDefaults bool `json:"x,omitempty"`
	// Entries are those of the resource's PrivateState.
	Entries map[string]json.RawMessage `json:"k,omitempty"`
	// Resource is the resource's own data in format version 1.
	Resource []byte `json:"d,omitempty"`
}

// privateEnvelope is a format that the peers can parse too, so that a user can migrate back.
type privateEnvelope struct {
	Tiphys []byte `json:"tiphys"`
}

// decodePrivateData returns the zero value for private state that a peer wrote.
func decodePrivateData(header string, stored []byte) (p privateData) {
	stored = bytes.TrimPrefix(stored, []byte(header))
	var outer privateEnvelope
	if json.Unmarshal(stored, &outer) != nil || json.Unmarshal(outer.Tiphys, &p) != nil {
		return privateData{}
	}
	return p
}

// encode returns the stored form of p, with the resource's own data replaced by state.
func (p privateData) encode(header string, state PrivateState) []byte {
	p.Resource, p.Entries = nil, state.entries
	if !p.IsRefreshed && !p.IgnoresLegacyDefaults && len(p.Entries) == 0 {
		return nil
	}
	inner, _ := json.Marshal(p) // Neither type can fail to marshal.
	outer, _ := json.Marshal(privateEnvelope{inner})
	return append([]byte(header), outer...)
}

// decodePrivate reads stored private state, and upgrades that of format version 1.
func (r *Resource[C]) decodePrivate(stored []byte) privateData {
	p := decodePrivateData(r.PrivateHeader, stored)
	if r.UpgradePrivateState != nil && len(p.Resource) > 0 {
		upgraded := PrivateState{p.Entries}
		r.UpgradePrivateState(p.Resource, &upgraded)
		p.Entries = upgraded.entries
	}
	return p
}
