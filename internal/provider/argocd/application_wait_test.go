package argocd

import (
	"fmt"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/tiphys-tf/tiphys/internal/acctest"
	"github.com/tiphys-tf/tiphys/internal/argocd"
)

const createNamespacePolicy = "sync_policy { sync_options = [\"CreateNamespace=true\"] }"

// buildGreetingApplication returns a Helm application whose ConfigMap contains text.
func (f fixture) buildGreetingApplication(top, text, spec string) string {
	return f.buildApplication(applicationBody{top: top, source: `helm { values = "greeting: ` + text + `" }`, spec: spec})
}

func (f fixture) assertGreeting(text string) {
	f.t.Helper()
	acctest.AssertEqual(f.t, f.Kube.Get(acctest.BuildPath("v1", "configmaps", f.name, f.name)).Get("data", "greeting"), text)
}

func TestApplicationWait(t *testing.T) {
	t.Parallel()
	runOnBothBackends(t, "the new spec is deployed when apply returns, and deleted when destroy does", func(t *testing.T, f fixture) {
		const automated = "sync_policy {\nsync_options = [\"CreateNamespace=true\"]\nautomated {}\n}"
		r := f.NewResource("argocd_application")
		for _, text := range []string{"first", "second"} {
			requireNoError(t, r.Apply(f.buildGreetingApplication("wait = true", text, automated)))
			f.assertGreeting(text)
			if actual := r.Attr("status.0.health.0.status") + r.Attr("status.0.sync.0.status"); actual != "HealthySynced" {
				t.Errorf("the status in state is %q", actual)
			}
		}
		r.MustDestroy()
		if f.Kube.Exists(acctest.BuildArgoPath(applications, f.name)) || f.Kube.Exists(acctest.BuildPath("v1", "configmaps", f.name, f.name)) {
			t.Error("the application or what it deployed still exists")
		}
	})
	runOnBothBackends(t, "a failed sync ends the wait with its message, and the corrected spec applies", func(t *testing.T, f fixture) {
		r := f.NewResource("argocd_application")
		r.RequireError(f.buildApplication(applicationBody{top: "sync = true\nwait = true", path: "broken", spec: createNamespacePolicy}), `the sync failed.*\n  - \w+ \S+ failed: `)
		if !r.Exists() {
			t.Fatal("the application is not in state")
		}
		r.MustApply(f.buildGreetingApplication("sync = true\nwait = true", "corrected", createNamespacePolicy))
		f.assertGreeting("corrected")
	})
	runOnBothBackends(t, "an automatic sync that may not be retried ends the wait at its first failure", func(_ *testing.T, f fixture) {
		const policy = "sync_policy {\nsync_options = [\"CreateNamespace=true\"]\nautomated {}\nretry { limit = 0 }\n}"
		f.NewResource("argocd_application").RequireError(f.buildApplication(applicationBody{top: "wait = true\ntimeouts { create = \"1m\" }", path: "broken", spec: policy}), "the sync failed")
	})
	t.Run("a timeout names what is unhealthy", func(t *testing.T) {
		t.Parallel()
		f := newFixture(t, false)
		r := f.NewResource("argocd_application")
		r.MustApply(f.buildApplication(applicationBody{top: "sync = true", path: "unhealthy", spec: createNamespacePolicy}))
		acctest.WaitUntil(t, "it progresses", func() bool {
			live := f.Kube.Get(acctest.BuildArgoPath(applications, f.name))
			return live.GetString("status", "health", "status") == "Progressing" && live.GetString("status", "operationState", "phase") == "Succeeded"
		})
		r.RequireError(f.buildApplication(applicationBody{top: "wait = true\ntimeouts { update = \"10s\" }", metadata: `labels = { a = "b" }`, path: "unhealthy", spec: createNamespacePolicy}),
			`timed out after 10s.*\n  - \w+ \S+ is Progressing`)
	})
}

func TestApplicationReadiness(t *testing.T) {
	t.Parallel()
	const (
		spec    = `spec: {destination: {name: c}, source: {repoURL: r, path: new}}, `
		current = `comparedTo: {destination: {name: c, server: s}, source: {repoURL: r, path: new, helm: {}}}, revision: abc`
		healthy = `health: {status: Healthy}, `
	)
	buildFailedSync := func(startedAt, path string) string {
		return `operationState: {phase: Failed, message: boom, startedAt: ` + startedAt + `, syncResult: {revision: abc, source: {repoURL: r, path: ` + path + `}}}`
	}
	readiness := newApplicationReadiness(mustParseYAML(t, `{status: {operationState: {startedAt: earlier}}}`))
	for behavior, c := range map[string]struct{ app, expected string }{
		"healthy and synced for this spec":            {`status: {` + healthy + `sync: {status: Synced, ` + current + `}}`, "done"},
		"healthy and synced for the old spec":         {`status: {` + healthy + `sync: {status: Synced, ` + strings.Replace(current, "new", "old", 1) + `}}`, "waiting"},
		"a sync is pending":                           {`operation: {sync: {}}, status: {` + healthy + `sync: {status: Synced, ` + current + `}}`, "waiting"},
		"the old spec failed":                         {`status: {sync: {status: OutOfSync, ` + current + `}, ` + buildFailedSync("later", "old") + `}`, "waiting"},
		"this spec failed since the write":            {`status: {` + healthy + `sync: {status: Synced, ` + current + `}, ` + buildFailedSync("later", "new") + `}`, "failed"},
		"this spec failed before, with no retry left": {`status: {sync: {status: OutOfSync, ` + current + `}, ` + buildFailedSync("earlier", "new") + `}`, "failed"},
		"an old failure has since been resolved":      {`status: {` + healthy + `sync: {status: Synced, ` + current + `}, ` + buildFailedSync("earlier", "new") + `}`, "done"},
	} {
		actual := "waiting"
		if done, err := readiness.evaluateStatus(mustParseYAML(t, "{"+spec+c.app+"}")); err != nil {
			actual = "failed"
		} else if done {
			actual = "done"
		}
		if actual != c.expected {
			t.Errorf("%s: %s, expected %s", behavior, actual, c.expected)
		}
	}
}

func mustParseYAML(t *testing.T, text string) (object argocd.Object) {
	t.Helper()
	requireNoError(t, yaml.Unmarshal([]byte(text), &object))
	return object
}

func TestApplicationActions(t *testing.T) {
	t.Parallel()
	runOnBothBackends(t, "sync, dry run, refresh and rollback", func(t *testing.T, f fixture) {
		invokeAction := func(action, extra, expected string) {
			t.Helper()
			progress, err := f.InvokeAction("argocd_application_"+action, f.expandTemplate("name = \"$name\"\n"+extra))
			if output := fmt.Sprint(progress, err); !strings.Contains(output, f.expandTemplate(expected)) {
				t.Fatalf("%s printed %s, expected %q", action, output, expected)
			}
		}
		invokeAction("sync", "", `application "$name" does not exist`)
		r := f.NewResource("argocd_application")
		r.MustApply(f.buildGreetingApplication("", "first", createNamespacePolicy))
		invokeAction("sync", `revision = "v1.0.0"`, "ConfigMap $name/$name: ")
		invokeAction("rollback", "", "no earlier sync")
		r.MustApply(f.buildGreetingApplication("", "second", createNamespacePolicy))
		invokeAction("refresh", "hard = true", "is OutOfSync")
		invokeAction("sync", "dry_run = true", "Succeeded")
		f.assertGreeting("first")
		invokeAction("sync", "resources = []", "would sync everything")
		invokeAction("sync", `resources = [{ kind = "ConfigMap", name = "$name", group = "apps" }]`, "match no object")
		invokeAction("sync", `resources = [{ kind = "ConfigMap", name = "$name", namespace = "$name" }]`, "Succeeded")
		f.assertGreeting("second")
		invokeAction("sync", "", "Succeeded")
		invokeAction("rollback", "", "Succeeded")
		f.assertGreeting("first")
	})
}
