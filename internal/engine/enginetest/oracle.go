package enginetest

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/tiphys-tf/tiphys/internal/schema"
)

// This file compares Terraform values with live JSON. It takes only names and
// keys from the field definitions, and none of the code that decides what is sent.

// unorderedList is the expected JSON of a Terraform set.
type unorderedList []any

// freeForm is the expected JSON of a string that contains JSON, in which null and {} are data.
type freeForm struct{ value any }

// buildExpectedObject returns the JSON that an object value describes, without zero scalars.
func buildExpectedObject(fields schema.Fields, v cty.Value) map[string]any {
	object := map[string]any{}
	for _, f := range fields {
		info := f.Info()
		if info.StateOnly || !info.Required && !info.Optional {
			continue
		}
		switch expected := buildExpectedValue(info, v.GetAttr(info.Name)); {
		case expected == nil, isZero(expected) && !info.KeepsEmptyBlock:
		case len(info.Key) == 0:
			inline, _ := expected.(map[string]any)
			maps.Copy(object, inline)
		default:
			parent := object
			for _, key := range info.Key[:len(info.Key)-1] {
				child, ok := parent[key].(map[string]any)
				if !ok {
					child = map[string]any{}
				}
				parent[key], parent = child, child
			}
			parent[info.Key[len(info.Key)-1]] = expected
		}
	}
	return object
}

func buildExpectedValue(info schema.Info, v cty.Value) any {
	switch ty := v.Type(); {
	case v.IsNull():
		return nil
	case v.RawEquals(cty.StringVal("")) && info.Default != "":
		return parseScalar(info.Default)
	case ty.IsPrimitiveType():
		return parseScalar(Flatten(v)[""])
	case ty.IsObjectType():
		return buildExpectedObject(info.Fields, v)
	case ty.IsMapType():
		entries := map[string]any{}
		for key, entry := range v.AsValueMap() {
			if !entry.IsNull() {
				entries[key] = buildExpectedValue(info.Elem.Info(), entry)
			}
		}
		return entries
	}
	var items []any
	for _, item := range v.AsValueSlice() {
		expected := buildExpectedValue(info.Elem.Info(), item)
		if info.Single {
			return expected
		}
		isEmptyBlock := info.Fields != nil && isZero(expected) && !info.KeepsEmptyBlock
		if expected != nil && !isEmptyBlock && (expected != "" || !info.Elem.Info().OmitsEmptyItems) {
			items = append(items, expected)
		}
	}
	if items == nil {
		return nil
	}
	if v.Type().IsSetType() {
		return unorderedList(items)
	}
	return items
}

// copyOmittedValues copies into prior the live value of each field that the plan
// sets, and that an imported state lacks because the server does not return it.
func copyOmittedValues(fields schema.Fields, prior, planned, live map[string]any) {
	for _, f := range fields {
		info := f.Info()
		if len(info.Key) != 1 || planned[info.Key[0]] == nil {
			continue
		}
		key := info.Key[0]
		if info.OmittedFromResponse && prior[key] == nil {
			prior[key] = live[key]
		} else if plannedBlock, ok := planned[key].(map[string]any); ok && info.Single {
			priorBlock, _ := prior[key].(map[string]any)
			liveBlock, _ := live[key].(map[string]any)
			if priorBlock == nil {
				priorBlock = map[string]any{}
			}
			copyOmittedValues(info.Fields, priorBlock, plannedBlock, liveBlock)
			prior[key] = priorBlock
		}
	}
}

// parseScalar makes "2" equal to 2, and a JSON string equal to the value that it contains.
func parseScalar(text string) any {
	var parsed any
	if json.Unmarshal([]byte(text), &parsed) != nil {
		return text
	}
	switch parsed.(type) {
	case map[string]any, []any:
		return freeForm{parsed}
	}
	return parsed
}

func isZero(value any) bool {
	if free, ok := value.(freeForm); ok {
		value = free.value
	}
	switch v := reflect.ValueOf(value); v.Kind() {
	case reflect.Invalid:
		return true
	case reflect.Map, reflect.Slice:
		return v.Len() == 0
	default:
		return v.IsZero()
	}
}

// findMissingValue returns an error for the first part of expected that live lacks.
func findMissingValue(path string, expected, live any) error {
	missing := fmt.Errorf("%s: configured %v, but the live object has %v", path, expected, live)
	if text, ok := live.(string); ok {
		live = parseScalar(text)
	}
	switch expected := expected.(type) {
	case map[string]any:
		object, ok := live.(map[string]any)
		if !ok {
			return missing
		}
		for _, key := range slices.Sorted(maps.Keys(expected)) {
			if err := findMissingValue(path+"."+key, expected[key], object[key]); err != nil {
				return err
			}
		}
	case []any, unorderedList:
		if array, _ := live.([]any); !containsItems(expected, array) {
			return missing
		}
	case freeForm:
		if !reflect.DeepEqual(expected, live) && !reflect.DeepEqual(expected.value, live) {
			return missing
		}
	default:
		if !reflect.DeepEqual(expected, live) {
			return missing
		}
	}
	return nil
}

// containsItems reports whether each expected item has a live item of its own, in order for a list.
func containsItems(expected any, live []any) bool {
	items, ordered := expected.([]any)
	if set, ok := expected.(unorderedList); ok {
		items = set
	}
	if len(items) == 0 {
		return true
	}
	for i, candidate := range live {
		if findMissingValue("", items[0], candidate) != nil {
			continue
		}
		if ordered {
			return containsItems(items[1:], live[i+1:])
		}
		if containsItems(unorderedList(items[1:]), slices.Delete(slices.Clone(live), i, i+1)) {
			return true
		}
	}
	return false
}

// leafCounts counts non-zero scalars by "path = value". Paths have no list indexes.
type leafCounts map[string]int

func (counts leafCounts) add(path string, value any, sign int) {
	if text, ok := value.(string); ok {
		value = parseScalar(text)
	}
	switch value := value.(type) {
	case freeForm:
		counts.add(path, value.value, sign)
	case unorderedList:
		counts.add(path, []any(value), sign)
	case []any:
		for _, item := range value {
			counts.add(path, item, sign)
		}
	case map[string]any:
		for key, entry := range value {
			counts.add(path+"."+key, entry, sign)
		}
	default:
		if !isZero(value) {
			counts[fmt.Sprintf("%s = %v", strings.TrimPrefix(path, "."), value)] += sign
		}
	}
}

// listChanges returns the scalars that after has more or fewer of than before, as
// "+1 path = value", except those that isIgnored accepts.
func listChanges(before, after map[string]any, isIgnored func(leaf string) bool) (changes []string) {
	counts := leafCounts{}
	counts.add("", before, -1)
	counts.add("", after, +1)
	for _, leaf := range slices.Sorted(maps.Keys(counts)) {
		if counts[leaf] != 0 && !isIgnored(leaf) {
			changes = append(changes, fmt.Sprintf("%+d %s", counts[leaf], leaf))
		}
	}
	return changes
}
