package enginetest

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/zclconf/go-cty/cty"
)

func formatKey(key cty.Value) string {
	if key.Type() == cty.String {
		return key.AsString()
	}
	return key.AsBigFloat().Text('f', -1)
}

// Flatten returns the non-null scalars of v by dotted path ("spec.0.project"). An unknown is "(unknown)".
func Flatten(v cty.Value) map[string]string {
	flat := map[string]string{}
	flattenInto(flat, "", v)
	return flat
}

func flattenInto(flat map[string]string, path string, v cty.Value) {
	switch {
	case !v.IsKnown():
		flat[path] = "(unknown)"
	case v.IsNull():
	case v.Type() == cty.Bool:
		flat[path] = strconv.FormatBool(v.True())
	case v.Type().IsPrimitiveType():
		flat[path] = formatKey(v)
	default:
		i := 0
		for items := v.ElementIterator(); items.Next(); i++ {
			key, item := items.Element()
			name := strconv.Itoa(i)
			if !v.Type().IsSetType() {
				name = formatKey(key)
			}
			flattenInto(flat, strings.TrimPrefix(path+"."+name, "."), item)
		}
	}
}

// FormatValue formats v for a test failure.
func FormatValue(v cty.Value) string {
	if v.IsKnown() && v.IsNull() {
		return "null"
	}
	return fmt.Sprintf("%q", Flatten(v))
}

// listDifferences lists the scalars that differ, as `path: "before" -> "after"`.
func listDifferences(before, after cty.Value) (lines []string) {
	beforeValues, afterValues := Flatten(before), Flatten(after)
	paths := maps.Clone(beforeValues)
	maps.Copy(paths, afterValues)
	quote := func(flat map[string]string, path string) string {
		if text, ok := flat[path]; ok {
			return strconv.Quote(text)
		}
		return "null"
	}
	for _, path := range slices.Sorted(maps.Keys(paths)) {
		if beforeText, afterText := quote(beforeValues, path), quote(afterValues, path); beforeText != afterText {
			lines = append(lines, path+": "+beforeText+" -> "+afterText)
		}
	}
	return lines
}
