package kubernetes_test

import (
	"fmt"
	"testing"

	"github.com/tiphys-tf/tiphys/internal/acctest"
)

// The CLI decides which instances share a provider process, and in which order they run.
func TestKeyResourcesInOneRun(t *testing.T) {
	t.Parallel()
	buildResource := func(name, arguments string) string {
		return fmt.Sprintf("resource \"kubernetes_config_map_v1_data\" %q {\nmetadata { name = var.name }\n%s\n}\n", name, arguments)
	}
	createWorkspace := func(t *testing.T, config string) (w *acctest.Workspace, requireData func(expected string)) {
		t.Helper()
		t.Parallel()
		lab := acctest.Connect(t)
		w = lab.NewWorkspace(config)
		lab.Kube.Create(acctest.BuildPath("v1", "configmaps", "default", ""), fmt.Sprintf("{metadata: {name: %s}, data: {external: x}}", w.Name()))
		w.Apply()
		return w, func(expected string) {
			t.Helper()
			acctest.AssertEqual(t, lab.Kube.Get(acctest.BuildPath("v1", "configmaps", "default", w.Name())).Get("data"), expected)
		}
	}

	t.Run("a replacement and a new address keep the declared keys", func(t *testing.T) {
		const lifecycle = "\nlifecycle { create_before_destroy = true }"
		w, requireData := createWorkspace(t, buildResource("old", "data = { a = 1, b = 1, c = 1 }"+lifecycle))
		w.WriteConfig(buildResource("old", "data = { a = 1, b = 2 }"+lifecycle))
		w.Apply("-replace=kubernetes_config_map_v1_data.old")
		requireData(`{external: x, a: "1", b: "2"}`)
		w.WriteConfig(buildResource("new", "field_manager = \"new\"\ndata = { a = 1, b = 3 }"))
		w.Apply()
		requireData(`{external: x, a: "1", b: "3"}`)
		w.Destroy()
		requireData("{external: x}")
	})

	t.Run("a key moves between two resources in either order", func(t *testing.T) {
		buildConfig := func(first, second string) string {
			return buildResource("first", first) + buildResource("second", second+"\ndepends_on = [kubernetes_config_map_v1_data.first]")
		}
		w, requireData := createWorkspace(t, buildConfig("data = { a = 1 }", "data = { b = 1 }"))
		w.WriteConfig(buildConfig("data = { b = 1 }", "data = { a = 2 }"))
		w.Apply()
		requireData(`{external: x, a: "2", b: "1"}`)

		w.WriteConfig(buildConfig("data = { b = 2 }", "data = { a = 2, b = 3 }"))
		w.RequireError("sets the key \"b\" in data to a different value", "apply", "-auto-approve")
	})

	t.Run("a key that an unchanged resource declares is not removed", func(t *testing.T) {
		w, requireData := createWorkspace(t, buildResource("old", "data = { a = 1 }")+buildResource("new", "data = { a = 1 }"))
		w.WriteConfig(buildResource("new", "data = { a = 1 }"))
		w.RequireError("a field_manager of its own", "apply", "-auto-approve")
		w.WriteConfig(buildResource("new", "field_manager = \"new\"\ndata = { a = 1 }"))
		w.Apply()
		requireData(`{external: x, a: "1"}`)
	})
}
