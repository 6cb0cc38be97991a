package enginetest

import (
	"bufio"
	"context"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/tiphys-tf/tiphys/internal/engine"
	"github.com/tiphys-tf/tiphys/internal/schema"
)

// LintProvider runs Fields.Lint on all field definitions of provider.
func LintProvider[C any](t *testing.T, provider *engine.Provider[C]) {
	t.Helper()
	lint := func(name string, fields schema.Fields) {
		t.Helper()
		if err := fields.Lint(); err != nil {
			t.Errorf("%s:\n%v", name, err)
		}
	}
	lint("provider block", provider.Fields)
	for _, resource := range provider.Resources {
		lint("resource "+resource.Name, resource.Fields)
		if resource.List != nil {
			lint("list "+resource.Name, resource.List.Fields)
		}
		if resource.Identity != nil {
			lint("identity of "+resource.Name, resource.Identity.Fields)
		}
	}
	if provider.DataSources != nil {
		for _, data := range provider.DataSources() {
			lint("data source "+data.Name, data.Fields)
		}
	}
	for _, ephemeral := range provider.Ephemerals {
		lint("ephemeral resource "+ephemeral.Name, ephemeral.Fields)
	}
	for _, action := range provider.Actions {
		lint("action "+action.Name, action.Fields)
	}
	for _, function := range provider.Functions {
		lint("function "+function.Name, function.Parameters)
	}
}

// RequireDebugMode runs main with -debug in a child process, which repeats the
// calling test. It requires the reattach value for address, and a clean exit on an interrupt.
func RequireDebugMode(t *testing.T, main func(), address string) {
	t.Helper()
	const childVariable = "TIPHYS_TEST_DEBUG_CHILD"
	if os.Getenv(childVariable) != "" {
		os.Args = []string{os.Args[0], "-debug"}
		main()
		return
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	child := exec.CommandContext(ctx, must(os.Executable())(t), "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), childVariable+"=1")
	output := bufio.NewScanner(must(child.StdoutPipe())(t))
	must(0, child.Start())(t)
	isPrinted := false
	for output.Scan() {
		if strings.Contains(output.Text(), `TF_REATTACH_PROVIDERS='{"`+address+`"`) {
			isPrinted = true
			must(0, child.Process.Signal(os.Interrupt))(t)
		}
	}
	if err := child.Wait(); err != nil || !isPrinted {
		t.Errorf("TF_REATTACH_PROVIDERS was printed: %t; the process ended with %v", isPrinted, err)
	}
}
