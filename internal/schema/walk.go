package schema

import (
	"maps"
	"slices"

	"golang.org/x/mod/semver"
)

// walk visits f and its non-null descendants in v, parents first.
func (f *Field) walk(path Path, v Value, visit func(Path, *Field, Value)) {
	if v.IsNull() {
		return
	}
	visit(path, f, v)
	switch f.kind {
	case objectKind:
		for _, child := range f.fields {
			if attr := v.attrs[child.name]; !attr.IsNull() {
				child.walk(path.Attr(child.name), attr, visit)
			}
		}
	case mapKind:
		for _, key := range slices.Sorted(maps.Keys(v.attrs)) {
			f.elem.walk(path.Key(key), v.attrs[key], visit)
		}
	case setKind: // A set has no indexes.
		for _, item := range v.items {
			f.elem.walk(path, item, visit)
		}
	default:
		for i, item := range v.items {
			f.elem.walk(path.Index(i), item, visit)
		}
	}
}

// ListWriteOnlyPaths returns the paths of the write-only values in config.
func (fs Fields) ListWriteOnlyPaths(config Value) (paths []Path) {
	fs.asObject().walk(nil, config, func(path Path, f *Field, _ Value) {
		if f.hasFlag(writeOnly) {
			paths = append(paths, path)
		}
	})
	return paths
}

// FindMinServerVersion returns the path and version of the field with the highest Since that is
// set in v. The version is "" if there is none.
func (fs Fields) FindMinServerVersion(v Value) (newestPath Path, version string) {
	fs.asObject().walk(nil, v, func(path Path, f *Field, v Value) {
		if f.since != "" && !f.hasFlag(computed) && semver.Compare("v"+f.since, "v"+version) > 0 && f.isSet(v) {
			newestPath, version = path, f.since
		}
	})
	return newestPath, version
}

// ListSecrets returns the strings in the sensitive fields of v.
func (fs Fields) ListSecrets(v Value) (secrets []string) {
	fs.asObject().walk(nil, v, func(_ Path, f *Field, v Value) {
		if !f.hasFlag(sensitive) {
			return
		}
		f.walk(nil, v, func(_ Path, _ *Field, v Value) {
			if v.kind == stringValue {
				secrets = append(secrets, v.text)
			}
		})
	})
	return secrets
}
