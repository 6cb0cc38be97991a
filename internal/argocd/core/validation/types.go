package validation

import (
	"cmp"
	"slices"

	"github.com/tiphys-tf/tiphys/internal/argocd"
)

// Metadata is the part of an object's metadata that the checks read.
type Metadata struct {
	Name        string            `json:"name"`
	Namespace   string            `json:"namespace"`
	Labels      map[string]string `json:"labels"`
	Annotations map[string]string `json:"annotations"`
}

// Project is a view of an AppProject.
type Project struct {
	Metadata Metadata    `json:"metadata"`
	Spec     ProjectSpec `json:"spec"`
}

// ProjectSpec contains the permissions and sync windows of a project.
type ProjectSpec struct {
	SourceRepos        []string         `json:"sourceRepos"`
	SourceNamespaces   []string         `json:"sourceNamespaces"`
	Destinations       []Destination    `json:"destinations"`
	OnlyScopedClusters bool             `json:"permitOnlyProjectScopedClusters"`
	Roles              []Role           `json:"roles"`
	Windows            []Window         `json:"syncWindows"`
	ServiceAccounts    []ServiceAccount `json:"destinationServiceAccounts"`
}

// Role is a set of permissions within a project.
type Role struct {
	Name     string   `json:"name"`
	Policies []string `json:"policies"`
	Groups   []string `json:"groups"`
}

// ServiceAccount is the account that syncs to some destinations impersonate.
type ServiceAccount struct {
	Server    string `json:"server"`
	Namespace string `json:"namespace"`
	Name      string `json:"defaultServiceAccount"`
}

// Destination is the cluster and namespace that an application deploys to. In a project, its fields are patterns.
type Destination struct {
	Server    string `json:"server"`
	Name      string `json:"name"`
	Namespace string `json:"namespace"`
}

// Application is a view of an Application.
type Application struct {
	Metadata Metadata        `json:"metadata"`
	Spec     ApplicationSpec `json:"spec"`
}

// ApplicationSpec contains the sources and destination of an application.
type ApplicationSpec struct {
	Project     string      `json:"project"`
	Destination Destination `json:"destination"`
	Source      Source      `json:"source"`
	Sources     []Source    `json:"sources"`
	Hydrator    *Hydrator   `json:"sourceHydrator"`
}

// Source is a repository location of manifests.
type Source struct {
	Name           string `json:"name"`
	RepoURL        string `json:"repoURL"`
	Path           string `json:"path"`
	Chart          string `json:"chart"`
	Ref            string `json:"ref"`
	TargetRevision string `json:"targetRevision"`
}

// Hydrator renders a source into a branch, which is then synced.
type Hydrator struct {
	Dry  Source `json:"drySource"`
	Sync struct {
		RepoURL string `json:"repoURL"`
		Path    string `json:"path"`
		Branch  string `json:"targetBranch"`
	} `json:"syncSource"`
}

// Project returns the name of the application's project.
func (a Application) Project() string { return cmp.Or(a.Spec.Project, argocd.DefaultProject) }

// Sources returns the sources of the application, from sourceHydrator, sources or source.
func (a Application) Sources() []Source {
	if h := a.Spec.Hydrator; h != nil {
		return []Source{{RepoURL: cmp.Or(h.Sync.RepoURL, h.Dry.RepoURL), Path: h.Sync.Path, TargetRevision: h.Sync.Branch}}
	}
	if len(a.Spec.Sources) > 0 {
		return a.Spec.Sources
	}
	return []Source{a.Spec.Source}
}

// listRepositories returns the distinct repository URLs that the project must permit.
func (a Application) listRepositories() []string {
	var urls []string
	if a.Spec.Hydrator != nil {
		urls = append(urls, a.Spec.Hydrator.Dry.RepoURL)
	}
	for _, source := range a.Sources() {
		urls = append(urls, source.RepoURL)
	}
	slices.Sort(urls)
	return slices.Compact(urls)
}

// Inherit returns the project with the grants and windows of a global project added.
func (p Project) Inherit(global Project) Project {
	p.Spec.SourceRepos = slices.Concat(p.Spec.SourceRepos, global.Spec.SourceRepos)
	p.Spec.Destinations = slices.Concat(p.Spec.Destinations, global.Spec.Destinations)
	p.Spec.Windows = slices.Concat(p.Spec.Windows, global.Spec.Windows)
	return p
}
