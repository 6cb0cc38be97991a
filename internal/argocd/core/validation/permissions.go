package validation

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/gobwas/glob"

	"github.com/tiphys-tf/tiphys/internal/argocd"
	"github.com/tiphys-tf/tiphys/internal/argocd/credential"
)

// WithScoped returns p with repoURLs and its project-scoped clusters added to its grants.
func (p Project) WithScoped(repoURLs []string, clusters Clusters) Project {
	scoped := ProjectSpec{SourceRepos: repoURLs}
	for _, c := range clusters {
		if c.Project != p.Metadata.Name {
			continue
		}
		namespaces := c.Namespaces
		if len(namespaces) == 0 {
			namespaces = []string{"*"}
		}
		for _, namespace := range namespaces {
			scoped.Destinations = append(scoped.Destinations, Destination{Server: c.Server, Namespace: namespace})
		}
	}
	return p.Inherit(Project{Spec: scoped})
}

// CheckApplication returns an error for each part of app that p does not permit (ValidatePermissions
// in util/argo/argo.go).
func (p Project) CheckApplication(app Application, clusters Clusters) error {
	var errs errorList
	name := p.Metadata.Name
	if !p.PermitsNamespace(app.Metadata.Namespace) {
		errs.addf("applications in namespace %q are not permitted in project %q: add it to the project's source namespaces", app.Metadata.Namespace, name)
	}
	for _, url := range app.listRepositories() {
		if !p.permitsRepository(url) {
			errs.addf("repository %s is not permitted in project %q: add it to the project's source repositories", credential.StripURLCredentials(url), name)
		}
	}
	destination := app.Spec.Destination
	if cluster, err := clusters.Resolve(destination); err != nil {
		errs = append(errs, err)
	} else if !p.permitsDestination(cluster, destination.Namespace) {
		errs.addf("destination %s, namespace %q, is not permitted in project %q: add it to the project's allowed destinations", cluster.Server, destination.Namespace, name)
	}
	return errors.Join(errs...)
}

// RevokesGrant reports whether app would lose a source or its destination if p
// were replaced by next.
func (p Project) RevokesGrant(next Project, app Application, clusters Clusters) bool {
	if slices.ContainsFunc(app.listRepositories(), func(url string) bool { return p.permitsRepository(url) && !next.permitsRepository(url) }) {
		return true
	}
	destination := app.Spec.Destination
	cluster, err := clusters.Resolve(destination)
	// An application without a cluster is already invalid.
	return err == nil && p.permitsDestination(cluster, destination.Namespace) && !next.permitsDestination(cluster, destination.Namespace)
}

// HasSameGrants reports whether two projects list the same sources and destinations.
func (p Project) HasSameGrants(other Project) bool {
	return slices.Equal(p.Spec.SourceRepos, other.Spec.SourceRepos) &&
		slices.Equal(p.Spec.Destinations, other.Spec.Destinations) &&
		p.Spec.OnlyScopedClusters == other.Spec.OnlyScopedClusters
}

// PermitsNamespace reports whether the project's applications may be in namespace.
func (p Project) PermitsNamespace(namespace string) bool {
	return namespace == p.Metadata.Namespace || MatchesNamespace(p.Spec.SourceNamespaces, namespace)
}

// MatchesNamespace reports whether namespace matches one of patterns, which are globs or /regular expressions/.
func MatchesNamespace(patterns []string, namespace string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		if len(pattern) <= 2 || pattern[0] != '/' || pattern[len(pattern)-1] != '/' {
			return matchesGlob(pattern, namespace)
		}
		// Argo CD also supports look-around (MatchStringInList in util/glob/list.go), and package regexp does
		// not. An expression that does not compile is left to the controller.
		matched, err := regexp.MatchString(pattern[1:len(pattern)-1], namespace)
		return matched || err != nil
	})
}

// permitsRepository follows IsSourcePermitted in pkg/apis/application/v1alpha1/app_project_types.go.
func (p Project) permitsRepository(url string) bool {
	url = credential.NormalizeRepoURL(url)
	permitted := false
	for _, entry := range p.Spec.SourceRepos {
		pattern, isNegated := strings.CutPrefix(entry, "!")
		isMatch := matchesGlob(credential.NormalizeRepoURL(pattern), url, '/')
		if isNegated && isMatch {
			return false
		}
		// A negated entry permits every URL that it does not match.
		permitted = permitted || isNegated || isMatch
	}
	return permitted
}

// permitsDestination follows isDestinationMatched in the same file.
func (p Project) permitsDestination(cluster Cluster, namespace string) bool {
	if p.Spec.OnlyScopedClusters && cluster.Project != p.Metadata.Name {
		return false
	}
	permitted := false
	for _, entry := range p.Spec.Destinations {
		byName, byServer, inNamespace := matchPattern(entry.Name, cluster.Name), matchPattern(entry.Server, cluster.Server), matchPattern(entry.Namespace, namespace)
		switch {
		case (byName == denied || byServer == denied) && inNamespace == granted:
			return false
		case byName != granted && byServer != granted:
		case inNamespace == denied:
			return false
		case inNamespace == granted:
			permitted = true
		}
	}
	return permitted
}

type matchResult int

const (
	unmatched matchResult = iota
	granted
	denied
)

func matchPattern(entry, value string) matchResult {
	pattern, isNegated := strings.CutPrefix(entry, "!")
	switch isMatch := matchesGlob(pattern, value); {
	case isNegated && isMatch:
		return denied
	case isNegated || isMatch:
		return granted
	default:
		return unmatched
	}
}

// matchesGlob is false for an invalid pattern, as is Match in util/glob/glob.go.
func matchesGlob(pattern, value string, separators ...rune) bool {
	if pattern == "*" {
		return true
	}
	compiled, err := glob.Compile(pattern, separators...)
	return err == nil && compiled.Match(value)
}

// Cluster is a cluster that Argo CD may deploy to.
type Cluster struct {
	Server, Name string
	// Project is the project that the cluster is scoped to, if any.
	Project    string
	Namespaces []string
}

// Clusters is every cluster that Argo CD knows.
type Clusters []Cluster

// WithLocal adds the local cluster, or removes it if enabled is false.
func (cs Clusters) WithLocal(enabled bool) Clusters {
	return argocd.WithLocalCluster(cs, Cluster{Server: argocd.LocalServer, Name: argocd.LocalName}, enabled, func(c Cluster) string { return c.Server })
}

// Resolve returns the cluster that d refers to (GetDestinationCluster in util/argo/argo.go).
func (cs Clusters) Resolve(d Destination) (Cluster, error) {
	matching := slices.DeleteFunc(slices.Clone(cs), func(c Cluster) bool {
		if d.Server != "" {
			return c.Server != credential.TrimServer(d.Server)
		}
		return c.Name != d.Name
	})
	switch {
	case len(matching) > 1 && d.Server == "":
		return Cluster{}, fmt.Errorf("%d clusters are named %q: set destination.server instead", len(matching), d.Name)
	case len(matching) > 0:
		return matching[0], nil
	case d.Server == "" && d.Name == argocd.LocalName: // This name also refers to a renamed local cluster.
		return cs.Resolve(Destination{Server: argocd.LocalServer})
	}
	return Cluster{}, fmt.Errorf("destination cluster %q is not found: register it with Argo CD first", cmp.Or(d.Server, d.Name))
}
