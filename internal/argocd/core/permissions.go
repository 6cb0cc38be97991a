package core

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/yaml"

	"github.com/tiphys-tf/tiphys/internal/argocd"
	"github.com/tiphys-tf/tiphys/internal/argocd/core/validation"
	"github.com/tiphys-tf/tiphys/internal/argocd/credential"
)

func (b *Backend) checkPermissions(ctx context.Context, app validation.Application) error {
	project, err := b.getEffectiveProject(ctx, app.Project())
	if err != nil {
		return err
	}
	clusters, err := b.listDestinationClusters(ctx)
	if err != nil {
		return err
	}
	// Scoped repositories only add grants, so they are read only if the first check fails.
	if project.WithScoped(nil, clusters).CheckApplication(app, clusters) == nil {
		return nil
	}
	repositories, err := b.secrets.list(ctx, secretTypeLabel+"=repository")
	if err != nil {
		return err
	}
	var scoped []string
	for _, repository := range repositories {
		if repository.Data["project"] == app.Project() {
			scoped = append(scoped, repository.Data["url"])
		}
	}
	if err := project.WithScoped(scoped, clusters).CheckApplication(app, clusters); err != nil {
		return fmt.Errorf("application %q is invalid: %w", app.Metadata.Name, err)
	}
	return nil
}

// getEffectiveProject returns a project merged with its global projects (GetAppVirtualProject in
// util/argo/argo.go).
func (b *Backend) getEffectiveProject(ctx context.Context, name string) (validation.Project, error) {
	project, err := b.getProject(ctx, name)
	if err != nil {
		return project, translateMissingProject(name, err)
	}
	settings, err := b.getSettings(ctx)
	if err != nil {
		return project, err
	}
	var globals []struct {
		Name     string               `json:"projectName"`
		Selector metav1.LabelSelector `json:"labelSelector"`
	}
	if err := yaml.Unmarshal([]byte(settings["globalProjects"]), &globals); err != nil {
		return project, fmt.Errorf("globalProjects in the ConfigMap %s: %w", settingsConfigMap, err)
	}
	for _, entry := range globals {
		selector, err := metav1.LabelSelectorAsSelector(&entry.Selector)
		if err != nil {
			return project, fmt.Errorf("globalProjects in the ConfigMap %s: %w", settingsConfigMap, err)
		}
		if entry.Name == name || !selector.Matches(labels.Set(project.Metadata.Labels)) {
			continue
		}
		global, err := b.getProject(ctx, entry.Name)
		if err != nil && !errors.Is(err, argocd.ErrNotFound) {
			return project, err
		}
		project = project.Inherit(global)
	}
	return project, nil
}

func (b *Backend) getProject(ctx context.Context, name string) (validation.Project, error) {
	object, err := b.Projects().Get(ctx, name)
	if err != nil {
		return validation.Project{}, err
	}
	return convertTo[validation.Project](object)
}

// translateMissingProject replaces ErrNotFound, which a caller would apply to its own object.
func translateMissingProject(name string, err error) error {
	if errors.Is(err, argocd.ErrNotFound) {
		return fmt.Errorf("project %q does not exist: create it first", name)
	}
	return err
}

// listDestinationClusters returns the clusters that applications can reference.
func (b *Backend) listDestinationClusters(ctx context.Context) (validation.Clusters, error) {
	settings, err := b.getSettings(ctx)
	if err != nil {
		return nil, err
	}
	secrets, err := b.secrets.list(ctx, secretTypeLabel+"=cluster")
	if err != nil {
		return nil, err
	}
	clusters := make(validation.Clusters, len(secrets))
	for i, secret := range secrets {
		server := credential.TrimServer(secret.Data["server"])
		clusters[i] = validation.Cluster{
			Server:     server,
			Name:       cmp.Or(secret.Data["name"], server),
			Project:    secret.Data["project"],
			Namespaces: splitList(secret.Data["namespaces"]),
		}
	}
	return clusters.WithLocal(isLocalClusterEnabled(settings)), nil
}
