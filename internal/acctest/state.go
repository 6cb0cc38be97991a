package acctest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
)

// ReadStateFile returns the text of the state file, or "" if there is none yet.
func (w *Workspace) ReadStateFile() string {
	w.t.Helper()
	content, err := os.ReadFile(filepath.Join(w.Dir, "terraform.tfstate"))
	if !os.IsNotExist(err) {
		must(w.t, err)
	}
	return string(content)
}

// ReadOutput returns the value of an output.
func (w *Workspace) ReadOutput(name string) any {
	w.t.Helper()
	return w.readState().Get("outputs", name, "value")
}

// ReadAttributes returns the attributes in state of an address, such as `argocd_project.a["x"]`.
func (w *Workspace) ReadAttributes(address string) Object {
	w.t.Helper()
	attributes, ok := w.ReadInstances()[address]
	if !ok {
		w.t.Fatalf("%s is not in state, which contains %v", address, w.ListAddresses())
	}
	return attributes
}

// ListAddresses returns the sorted addresses in state.
func (w *Workspace) ListAddresses() []string {
	w.t.Helper()
	return slices.Sorted(maps.Keys(w.ReadInstances()))
}

// readState decodes the state file, which is faster than `terraform show`.
func (w *Workspace) readState() Object {
	w.t.Helper()
	var s Object
	must(w.t, json.Unmarshal([]byte(cmp.Or(w.ReadStateFile(), "{}")), &s))
	return s
}

// ReadInstances returns the attributes of every address in state.
func (w *Workspace) ReadInstances() map[string]Object {
	w.t.Helper()
	s := w.readState()
	found := map[string]Object{}
	for r := range s.GetList("resources") {
		address := s.GetString("resources", r, "type") + "." + s.GetString("resources", r, "name")
		if s.GetString("resources", r, "mode") == "data" {
			address = "data." + address
		}
		if module := s.GetString("resources", r, "module"); module != "" {
			address = module + "." + address
		}
		for i := range s.GetList("resources", r, "instances") {
			index := ""
			if key := s.Get("resources", r, "instances", i, "index_key"); key != nil {
				index = fmt.Sprintf("[%#v]", key)
			}
			attributes, _ := s.Get("resources", r, "instances", i, "attributes").(map[string]any)
			found[address+index] = attributes
		}
	}
	return found
}
