package schema

import "slices"

// Planner computes the planned state of a resource.
type Planner struct {
	// KeepLegacyDefaults preserves a prior value that equals the field's LegacyDefault.
	KeepLegacyDefaults bool
	// Plan sets SawLegacyDefault if it visits such a field, and KeptLegacyDefaults if it preserves one.
	SawLegacyDefault, KeptLegacyDefaults bool
}

// Plan returns config with defaults applied, write-only values removed, and computed values taken
// from prior, or unknown if there is no prior.
func (p *Planner) Plan(fs Fields, prior, config Value) Value {
	return p.planObject(fs.asObject(), prior, config)
}

// ApplyDefaults is Plan for a configuration that has no prior state.
func (fs Fields) ApplyDefaults(config Value) Value { return new(Planner).Plan(fs, Value{}, config) }

func (p *Planner) planObject(f *Field, prior, config Value) Value {
	if config.kind != mapValue {
		return config
	}
	return f.buildObject(len(config.attrs), func(child *Field) Value {
		configured := config.attrs[child.name]
		if configured.IsNull() && child.defaultFunc != nil {
			configured = child.defaultFunc(prior, config)
		}
		return p.planField(child, prior, configured)
	})
}

func (p *Planner) planField(f *Field, parent, config Value) Value {
	prior := parent.Get(f.name)
	p.SawLegacyDefault = p.SawLegacyDefault || !f.legacyDefault.IsNull()
	switch {
	case f.hasFlag(writeOnly):
		return Value{}
	case f.hasFlag(computed|optionalComputed) && config.IsNull():
		if parent.IsNull() {
			return Unknown()
		}
		return prior
	case f.hasFlag(optionalComputed) && !f.isSet(config) && !prior.IsNull() && !prior.IsUnknown():
		return prior
	case f.kind == objectKind:
		return p.planObject(f, prior, config)
	case f.isList() && f.elem.kind == objectKind:
		getPriorItem := f.matchPriorItems(prior, config)
		return config.mapItems(func(i int, item Value) Value { return p.planObject(f.elem, getPriorItem(i), item) })
	case config.IsNull() && p.KeepLegacyDefaults && !f.legacyDefault.IsNull() && (prior.IsUnknown() || f.isIdentical(prior, f.legacyDefault)):
		p.KeptLegacyDefaults = true
		return prior
	}
	return config.Or(f.defaultValue)
}

// matchPriorItems returns a function that finds the prior state of item i of config. Its result
// must not change when unknowns are resolved, or the CLI would reject the final plan as
// inconsistent.
func (f *Field) matchPriorItems(prior, config Value) func(i int) Value {
	if !f.elem.hasMergeKey() {
		if f.kind == setKind && !f.hasFlag(singleton) {
			return func(int) Value { return Value{} }
		}
		return prior.Index
	}
	if prior.IsUnknown() || slices.ContainsFunc(config.items, f.elem.isMergeKeyUnknown) {
		return func(int) Value { return Unknown() }
	}
	byMergeKey := make(map[string][]Value, len(prior.items))
	for _, item := range prior.items {
		key := f.elem.getMergeKey(item)
		byMergeKey[key] = append(byMergeKey[key], item)
	}
	return func(i int) (item Value) {
		if key := f.elem.getMergeKey(config.items[i]); len(byMergeKey[key]) > 0 {
			item, byMergeKey[key] = byMergeKey[key][0], byMergeKey[key][1:]
		}
		return item
	}
}

func (f *Field) isMergeKeyUnknown(v Value) bool {
	return slices.ContainsFunc(f.fields, func(child *Field) bool {
		return child.hasFlag(mergeKey) && !v.Get(child.name).IsWhollyKnown()
	})
}

// MarkComputedUnknown returns planned with its ComputedOnUpdate fields unknown.
func (fs Fields) MarkComputedUnknown(planned Value) Value {
	return fs.asObject().rewriteFields(planned, func(f *Field, v Value) (Value, bool) {
		if f.hasFlag(computedOnUpdate) {
			return Unknown(), true
		}
		return v, f.hasFlag(computed)
	})
}

// ToConfig returns a configuration that describes state, without computed and unset values.
func (fs Fields) ToConfig(state Value) Value {
	return fs.asObject().rewriteFields(state, func(f *Field, v Value) (Value, bool) {
		isComputed := f.hasFlag(computed) || f.hasFlag(stateOnly) && f.hasFlag(optionalComputed)
		if isComputed || f.getObject() == nil && !f.hasFlag(required|keepBlockIfZero) && !f.isSet(v) {
			return Value{}, true
		}
		return v, false
	})
}

// rewriteFields replaces each field of v with the result of change, and descends into it unless
// change returns done.
func (f *Field) rewriteFields(v Value, change func(*Field, Value) (_ Value, done bool)) Value {
	switch {
	case f.getObject() == nil:
		return v
	case f.isList():
		return v.mapItems(func(_ int, item Value) Value { return f.elem.rewriteFields(item, change) })
	case f.kind != objectKind || v.kind != mapValue:
		return v
	}
	return f.buildObject(len(v.attrs), func(child *Field) Value {
		value, done := change(child, v.attrs[child.name])
		if done {
			return value
		}
		return child.rewriteFields(value, change)
	})
}

// ListReplacePaths returns the paths of the ForceNew fields that differ between prior and planned.
func (fs Fields) ListReplacePaths(prior, planned Value) []Path {
	return fs.asObject().listReplacePaths(nil, prior, planned)
}

func (f *Field) listReplacePaths(path Path, prior, planned Value) (paths []Path) {
	switch {
	case prior.IsNull() && planned.IsNull():
	case f.hasFlag(forceNew):
		if !f.isEquivalent(prior, planned) {
			return []Path{path}
		}
	case f.kind == objectKind:
		for _, child := range f.fields {
			if child.hasFlag(forceNew) || child.getObject() != nil && !child.hasFlag(computed) {
				paths = append(paths, child.listReplacePaths(path.Attr(child.name), prior.Get(child.name), planned.Get(child.name))...)
			}
		}
	case f.isList():
		for i := range max(len(prior.items), len(planned.items)) {
			paths = append(paths, f.elem.listReplacePaths(path.Index(i), prior.Index(i), planned.Index(i))...)
		}
		// The CLI can follow a path only through a list that has the item on both sides.
		if len(paths) > 0 && (f.kind == setKind || len(prior.items) != len(planned.items)) {
			return []Path{path}
		}
	}
	return paths
}
