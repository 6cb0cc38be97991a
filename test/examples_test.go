package test_test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/tiphys-tf/tiphys/internal/acctest"
)

func TestDemo(t *testing.T) {
	t.Parallel()
	w := acctest.Connect(t).NewWorkspace(acctest.ReadExample(t, "demo/main.tf"))
	w.Apply()
	acctest.AssertEqual(t, w.ReadOutput("deployed"), `{greeting: ahoy, replicas: "2"}`)
	w.RequireEmptyPlan()
}

// One run of the CLI validates all examples, each as a separate module.
func TestExamplesValidate(t *testing.T) {
	t.Parallel()
	w := acctest.Connect(t).NewWorkspace("").SkipIfVersionBelow("1.14", "")
	const providers = `terraform {
  required_providers {
    argocd     = { source = "terraform.local/tiphys/argocd" }
    kubernetes = { source = "terraform.local/tiphys/kubernetes" }
  }
}`
	var root strings.Builder
	for _, name := range listExamples(t, "*/*/*/*.tf", "*/provider/*.tf") {
		text := acctest.ReadExample(t, name)
		w.WriteFile(name, text)
		if !strings.Contains(text, "required_providers") {
			w.WriteFile(filepath.Join(filepath.Dir(name), "providers.tf"), providers)
		}
		fmt.Fprintf(&root, "module %q {\n  source = %q\n", convertToIdentifier(name), "./"+filepath.Dir(name))
		for _, variable := range regexp.MustCompile(`(?m)^variable "(\w+)"`).FindAllStringSubmatch(text, -1) {
			fmt.Fprintf(&root, "  %s = var.unknown\n", variable[1])
		}
		root.WriteString("}\n")
	}
	if root.Len() == 0 {
		t.Fatal("found no examples")
	}
	for _, name := range listExamples(t, "*/*/*/*.tfquery.hcl") {
		w.WriteFile(convertToIdentifier(name)+".tfquery.hcl", acctest.ReadExample(t, name))
	}
	w.WriteConfig(root.String() + `variable "unknown" {}`)

	for _, command := range [][]string{{"get"}, {"validate", "-query"}} {
		if result := w.Run(command[0], command[1:]...); result.ExitCode != 0 {
			t.Fatal(result.Output)
		}
	}
}

// listExamples returns the files under examples/ that match the patterns.
func listExamples(t *testing.T, patterns ...string) (names []string) {
	t.Helper()
	for _, pattern := range patterns {
		found, err := fs.Glob(os.DirFS("../examples"), pattern)
		if err != nil {
			t.Fatal(err)
		}
		names = append(names, found...)
	}
	return names
}

func convertToIdentifier(name string) string {
	return strings.NewReplacer("/", "_", ".", "_").Replace(name)
}
