package argocd

import (
	"cmp"
	"strings"

	"github.com/tiphys-tf/tiphys/internal/argocd"
	"github.com/tiphys-tf/tiphys/internal/jsonobject"
)

// getFirstBlock returns the first instance of the block at path in stored state, or nil.
func getFirstBlock(state map[string]any, path ...string) map[string]any {
	for _, name := range path {
		instances := jsonobject.Get[[]any](state, name)
		if len(instances) == 0 {
			return nil
		}
		state, _ = instances[0].(map[string]any)
	}
	return state
}

// convertMapToBlock upgrades parent[name], which early versions of argoproj-labs/argocd stored as a map.
func convertMapToBlock(parent map[string]any, name string) {
	switch entries, isMap := parent[name].(map[string]any); {
	case len(entries) > 0:
		parent[name] = []any{entries}
	case isMap:
		delete(parent, name)
	}
}

// upgradeID rewrites the bare name that early versions of argoproj-labs/argocd used as the ID.
func upgradeID(state map[string]any) {
	if id := jsonobject.GetString(state, "id"); !strings.Contains(id, ":") {
		metadata := getFirstBlock(state, "metadata")
		name := cmp.Or(jsonobject.GetString(metadata, "name"), id)
		state["id"] = formatNamespacedID(argocd.Ref{Name: name, Namespace: jsonobject.GetString(metadata, "namespace")})
	}
}

func upgradeApplication(_ int64, state map[string]any) error {
	upgradeID(state)
	policy := getFirstBlock(state, "spec", "sync_policy")
	convertMapToBlock(policy, "automated")
	convertMapToBlock(getFirstBlock(policy, "retry"), "backoff")
	return nil
}
