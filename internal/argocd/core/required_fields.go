package core

import "github.com/tiphys-tf/tiphys/internal/argocd"

// addRequiredFields recursively adds the fields that Argo CD's CRDs require but allow to be empty.
// argocd-server adds them by encoding its Go structs. Without them, Kubernetes rejects a partial
// template, or a resource kind of the core API group.
func addRequiredFields(fields argocd.Object) {
	for key, value := range fields {
		switch key {
		case "sourceIntegrity":
			continue // Its "git" is not a generator, and has no optional field.
		case "valuesObject", "elements", "input":
			continue // These contain free-form user data.
		}
		children, isList := value.([]any)
		if !isList {
			children = []any{value}
		}
		for _, child := range children {
			if object, ok := child.(argocd.Object); ok {
				for name, zeroValue := range getRequiredFields(key) {
					if object[name] == nil {
						object[name] = zeroValue
					}
				}
				addRequiredFields(object)
			}
		}
	}
}

// getRequiredFields returns the required fields of the object under key, with zero values.
func getRequiredFields(key string) argocd.Object {
	switch key {
	case "template":
		return argocd.Object{"metadata": argocd.Object{}, "spec": argocd.Object{}}
	case "spec":
		return argocd.Object{"project": "", "destination": argocd.Object{}}
	case "source", "sources":
		return argocd.Object{"repoURL": ""}
	case "drySource":
		return argocd.Object{"repoURL": "", "path": "", "targetRevision": ""}
	case "syncSource":
		return argocd.Object{"path": "", "targetBranch": ""}
	case "env", "extVars", "tlas", "info":
		return argocd.Object{"name": "", "value": ""}
	case "replicas":
		return argocd.Object{"count": int64(0)}
	case "ignoreDifferences":
		return argocd.Object{"kind": ""}
	case "git", "oci":
		return argocd.Object{"revision": ""}
	case "gitea", "bitbucketServer":
		return argocd.Object{"api": ""}
	case "clusterResourceWhitelist", "clusterResourceBlacklist", "namespaceResourceWhitelist", "namespaceResourceBlacklist":
		return argocd.Object{"group": "", "kind": ""}
	case "destinationServiceAccounts":
		return argocd.Object{"server": ""}
	default:
		return nil
	}
}
