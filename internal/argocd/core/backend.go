package core

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strings"

	"golang.org/x/mod/semver"

	"github.com/tiphys-tf/tiphys/internal/argocd"
	"github.com/tiphys-tf/tiphys/internal/concurrent"
	"github.com/tiphys-tf/tiphys/internal/jsonobject"
	"github.com/tiphys-tf/tiphys/internal/kube"
)

// The names of Argo CD's settings objects, which are the same in every installation.
const (
	settingsConfigMap = "argocd-cm"
	settingsSecret    = "argocd-secret"
)

// secretTypeLabel marks the Secrets that contain repositories, credentials and clusters.
const secretTypeLabel = "argocd.argoproj.io/secret-type"

// Backend is an argocd.Backend on the Kubernetes API.
type Backend struct {
	kube      *kube.Client
	namespace string

	apps, applicationSets, projects *store
	secrets, configMaps             *recordStore

	ownedApplications argocd.OwnedApplicationCache
	installationCheck concurrent.Cache[struct{}, struct{}]
	version           concurrent.Cache[struct{}, string]
}

// New returns the backend for the Argo CD in a namespace. It makes no request.
func New(client *kube.Client, namespace string) *Backend {
	b := &Backend{kube: client, namespace: namespace}
	newStore := func(apiVersion, kind string) *store {
		plural := strings.ToLower(kind) + "s"
		return &store{backend: b, resource: kube.Resource{APIVersion: apiVersion, Kind: kind, Plural: plural, Namespaced: true}}
	}
	b.apps, b.applicationSets, b.projects = newStore(argocd.APIVersion, "Application"), newStore(argocd.APIVersion, "ApplicationSet"), newStore(argocd.APIVersion, "AppProject")
	b.secrets = &recordStore{objects: newStore("v1", "Secret"), isBase64: true}
	b.configMaps = &recordStore{objects: newStore("v1", "ConfigMap")}
	return b
}

// checkInstalled fails for a wrong namespace or cluster, in which every object would otherwise be
// reported as deleted.
func (b *Backend) checkInstalled(ctx context.Context) error {
	_, err := b.installationCheck.Get(ctx, struct{}{}, func(ctx context.Context) (struct{}, error) {
		_, err := b.kube.Get(ctx, b.configMaps.objects.getRef("", settingsConfigMap))
		switch {
		case errors.Is(err, kube.ErrNotFound):
			err = b.newNotInstalledError()
		case errors.Is(err, kube.ErrForbidden):
			err = nil // Permission on the managed objects is sufficient.
		}
		return struct{}{}, err
	})
	return err
}

func (b *Backend) newNotInstalledError() error {
	return fmt.Errorf("there is no Argo CD in namespace %q, which lacks the ConfigMap %s: check the cluster, and set core_namespace", b.namespace, settingsConfigMap)
}

// Version implements argocd.Backend. It reads the image of the repository
// server, which unlike argocd-server is part of every installation.
func (b *Backend) Version(ctx context.Context) (string, error) {
	return b.version.Get(ctx, struct{}{}, func(ctx context.Context) (string, error) {
		deployments, err := b.kube.List(ctx,
			kube.Resource{APIVersion: "apps/v1", Kind: "Deployment", Plural: "deployments", Namespaced: true},
			kube.ListOptions{Namespace: b.namespace, LabelSelector: "app.kubernetes.io/part-of=argocd,app.kubernetes.io/component=repo-server"})
		if errors.Is(err, kube.ErrForbidden) {
			return "", nil
		}
		for _, deployment := range deployments {
			for _, container := range jsonobject.GetObjects(deployment, "spec", "template", "spec", "containers") {
				// A sidecar may run another version of the same image.
				if version := parseImageVersion(jsonobject.GetString(container, "image")); version != "" && strings.HasSuffix(jsonobject.GetString(container, "name"), "repo-server") {
					return version, nil
				}
			}
		}
		return "", err
	})
}

// parseImageVersion returns the tag of the official image or a mirror of it, and "" for a custom
// build, whose tag may not be an Argo CD version.
func parseImageVersion(image string) string {
	image, _, _ = strings.Cut(image, "@")
	repository, nameAndTag := path.Split(image)
	name, tag, _ := strings.Cut(nameAndTag, ":")
	if path.Base(repository) != "argoproj" || name != "argocd" || semver.Canonical(tag) != tag {
		return ""
	}
	return tag
}
