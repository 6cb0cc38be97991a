package argocd

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/tiphys-tf/tiphys/internal/argocd"
	"github.com/tiphys-tf/tiphys/internal/engine"
	"github.com/tiphys-tf/tiphys/internal/jsonobject"
	"github.com/tiphys-tf/tiphys/internal/schema"
)

const keepOverridesAttribute = "keep_undeclared_overrides"

// overrideList is the list source[tool][key], to which other clients add entries.
type overrideList struct{ tool, key string }

func (l overrideList) getEntries(source argocd.Object) []any {
	return jsonobject.Get[[]any](source, l.tool, l.key)
}

// getOverrideName returns the name of a Helm parameter, or the image that a
// Kustomize override of the form [old=]new[:tag][@digest] replaces.
func getOverrideName(entry any) string {
	if parameter, isParameter := entry.(argocd.Object); isParameter {
		return jsonobject.GetString(parameter, "name")
	}
	name, _ := entry.(string)
	name, _, _ = strings.Cut(name, "=")
	name, _, _ = strings.Cut(name, "@")
	if repository, tag, hasColon := strings.CutLast(name, ":"); hasColon && !strings.Contains(tag, "/") {
		return repository
	}
	return name
}

func containsOverride(entries []any, entry any) bool {
	return slices.ContainsFunc(entries, func(other any) bool { return getOverrideName(other) == getOverrideName(entry) })
}

type undeclaredOverrides struct {
	list        overrideList
	sourceIndex int
	entries     []any
}

// listOrigins returns the repository, path and chart of each
// source of app, as a key by which to match sources.
func listOrigins(app argocd.Object) (origins []string) {
	for _, source := range getSources(jsonobject.GetObject(app, "spec")) {
		origins = append(origins, fmt.Sprintf("%s\n%s\n%s", jsonobject.GetString(source, "repoURL"), jsonobject.GetString(source, "path"), jsonobject.GetString(source, "chart")))
	}
	return origins
}

// pairOrigins returns the index in to of each origin in from, or -1. If no source
// was added or removed, one whose origin changed is paired by its index.
func pairOrigins(from, to []string) []int {
	indexes, unpaired := make([]int, len(from)), slices.Clone(to)
	for i, origin := range from {
		indexes[i] = slices.Index(unpaired, origin)
		if indexes[i] >= 0 {
			unpaired[indexes[i]] = ""
		}
	}
	for i := range from {
		if indexes[i] < 0 && len(from) == len(to) && unpaired[i] != "" {
			indexes[i] = i
		}
	}
	return indexes
}

// extractUndeclaredOverrides removes from app the overrides that the application declared lacks, and returns them.
func extractUndeclaredOverrides(app, declared argocd.Object) (extracted []undeclaredOverrides) {
	declaredSources, declaredIndexes := getSources(jsonobject.GetObject(declared, "spec")), pairOrigins(listOrigins(app), listOrigins(declared))
	for i, source := range getSources(jsonobject.GetObject(app, "spec")) {
		for _, list := range []overrideList{{tool: "helm", key: "parameters"}, {tool: "kustomize", key: "images"}} {
			var kept, undeclared []any
			for _, entry := range list.getEntries(source) {
				if j := declaredIndexes[i]; j >= 0 && containsOverride(list.getEntries(declaredSources[j]), entry) {
					kept = append(kept, entry)
				} else {
					undeclared = append(undeclared, entry)
				}
			}
			if len(undeclared) > 0 {
				jsonobject.GetObject(source, list.tool)[list.key] = kept
				extracted = append(extracted, undeclaredOverrides{list: list, sourceIndex: i, entries: undeclared})
			}
		}
	}
	return extracted
}

// restore adds the entries to source, except those that the user has since declared.
func (o undeclaredOverrides) restore(source argocd.Object) {
	entries := o.list.getEntries(source)
	for _, entry := range o.entries {
		if !containsOverride(entries, entry) {
			entries = append(entries, entry)
		}
	}
	jsonobject.EnsureObject(source, o.list.tool)[o.list.key] = entries
}

func omitUndeclaredOverrides(app, declared argocd.Object) argocd.Object {
	app = runtime.DeepCopyJSON(app)
	extractUndeclaredOverrides(app, declared)
	return app
}

// warnOfKeptOverrides corrects the plan that turns keep_undeclared_overrides on.
// Its prior state has the overrides of other tools, which the diff shows as removed.
func warnOfKeptOverrides(p *plan, fields schema.Fields) {
	if p.Prior.IsNull() || p.RequiresReplace() || p.Prior.Get(keepOverridesAttribute).AsBool() || !p.Planned.Get(keepOverridesAttribute).AsBool() {
		return
	}
	var names []string
	for _, overrides := range extractUndeclaredOverrides(fields.Encode(p.Prior), fields.Encode(p.Planned)) {
		for _, entry := range overrides.entries {
			names = append(names, fmt.Sprintf("source[%d].%s.%s: %s", overrides.sourceIndex, overrides.list.tool, overrides.list.key, getOverrideName(entry)))
		}
	}
	if len(names) > 0 {
		p.Warn("Overrides that the plan shows as removed are kept", "With "+keepOverridesAttribute+
			", these leave the state but stay in the application. To delete one, remove it in an apply before you set the option:"+formatBulletList(names))
	}
}

// newOverrideKeepingMerge returns a merge that preserves the undeclared overrides of the live object.
func newOverrideKeepingMerge(op *engine.Operation, fields schema.Fields) mergeFunc {
	prior := op.Prior
	if !prior.Get(keepOverridesAttribute).AsBool() {
		// The option was not set during the refresh, so prior contains other clients' overrides.
		prior = fields.Refresh(prior, omitUndeclaredOverrides(fields.Encode(prior), fields.Encode(op.Planned)))
	}
	return func(live argocd.Object) (bool, error) {
		merged := runtime.DeepCopyJSON(live)
		extracted := extractUndeclaredOverrides(merged, fields.Encode(prior))
		changed, err := fields.Merge(merged, prior, op.Planned)
		if !changed {
			return false, err
		}
		sources, indexes := getSources(jsonobject.GetObject(merged, "spec")), pairOrigins(listOrigins(live), listOrigins(merged))
		for _, overrides := range extracted {
			// Drop the overrides of a removed source, and of a tool that the source no longer uses.
			if i := indexes[overrides.sourceIndex]; i >= 0 && !usesOtherTool(sources[i], overrides.list.tool) {
				overrides.restore(sources[i])
			}
		}
		clear(live)
		maps.Copy(live, merged)
		return true, nil
	}
}

// usesOtherTool reports whether source has options for another tool. Argo CD rejects options for two.
func usesOtherTool(source argocd.Object, tool string) bool {
	return slices.ContainsFunc([]string{"helm", "kustomize", "directory", "plugin"}, func(other string) bool {
		return other != tool && len(jsonobject.GetObject(source, other)) > 0
	})
}

// restoreKustomizeFlags copies from declared to app each kustomize block that has only flags which
// modify other options. Argo CD removes such a block (NormalizeSource in util/argo/argo.go, and
// ApplicationSourceKustomize.IsZero), which would be a permanent diff.
func restoreKustomizeFlags(app, declared argocd.Object) {
	flags := []string{"forceCommonLabels", "forceCommonAnnotations", "commonAnnotationsEnvsubst", "labelWithoutSelector", "labelIncludeTemplates"}
	declaredSources, declaredIndexes := getSources(jsonobject.GetObject(declared, "spec")), pairOrigins(listOrigins(app), listOrigins(declared))
	for i, source := range getSources(jsonobject.GetObject(app, "spec")) {
		if declaredIndexes[i] < 0 || source["kustomize"] != nil {
			continue
		}
		declaredSource := declaredSources[declaredIndexes[i]]
		if usesOtherTool(source, "kustomize") && !usesOtherTool(declaredSource, "kustomize") {
			continue // Another client changed the tool.
		}
		options := jsonobject.GetObject(declaredSource, "kustomize")
		if len(options) > 0 && len(jsonobject.OmitKeys(options, flags...)) == 0 {
			source["kustomize"] = maps.Clone(options)
		}
	}
}
