package kubernetes_test

import (
	"fmt"
	"testing"

	"github.com/tiphys-tf/tiphys/internal/acctest"
)

func TestDeleteSkipsAnObjectThatAnotherInstanceDeclares(t *testing.T) {
	t.Parallel()
	const typed = `resource "kubernetes_config_map_v1" "it" {
		for_each = toset([%q])
		metadata { name = var.name }
		data = { owner = each.key }
	}`
	const manifest = `resource "kubernetes_manifest" "it" {
		manifest = { apiVersion = "v1", kind = "ConfigMap", metadata = { name = var.name, namespace = "default" }, data = { owner = "manifest" } }
	}`
	createWorkspace := func(t *testing.T) (w *acctest.Workspace, requireOwner func(string)) {
		t.Parallel()
		lab := acctest.Connect(t)
		w = lab.NewWorkspace(fmt.Sprintf(typed, "first"))
		w.Apply()
		return w, func(expected string) {
			acctest.AssertEqual(t, lab.Kube.Get(acctest.BuildPath("v1", "configmaps", "default", w.Name())).Get("data", "owner"), expected)
		}
	}

	t.Run("a new address or resource type ends with the new object", func(t *testing.T) {
		w, requireOwner := createWorkspace(t)
		w.WriteConfig(fmt.Sprintf(typed, "second")).Apply()
		requireOwner("second")
		w.WriteConfig(manifest).Apply()
		requireOwner("manifest")
	})

	t.Run("an import in the same run as the destroy of the old address is rejected", func(t *testing.T) {
		w, requireOwner := createWorkspace(t)
		w.WriteConfig(fmt.Sprintf(typed+`
		import {
			to = kubernetes_config_map_v1.it["second"]
			id = "default/%s"
		}`, "second", w.Name())).RequireError("another resource instance declares it.*moved block", "apply")
		requireOwner("first")
	})

	t.Run("a replacement under a generated name deletes the old object", func(t *testing.T) {
		t.Parallel()
		lab := acctest.Connect(t)
		w := lab.NewWorkspace(`resource "kubernetes_config_map_v1" "it" {
			metadata { generate_name = "replaced-" }
			lifecycle { create_before_destroy = true }
		}`)
		w.Apply()
		oldName := w.ReadAttributes("kubernetes_config_map_v1.it").GetString("metadata", 0, "name")
		w.Apply("-replace=kubernetes_config_map_v1.it")
		if lab.Kube.Exists(acctest.BuildPath("v1", "configmaps", "default", oldName)) {
			t.Errorf("ConfigMap %s still exists", oldName)
		}
	})
}
