package validation_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	"github.com/tiphys-tf/tiphys/internal/argocd/core/validation"
)

func mustParse[T any](t *testing.T, name, spec string) T {
	t.Helper()
	var value T
	if err := yaml.Unmarshal(fmt.Appendf(nil, "{metadata: {name: %s, namespace: argocd}, spec: {%s}}", name, spec), &value); err != nil {
		t.Fatal(err)
	}
	return value
}

func newProject(t *testing.T, spec string) validation.Project {
	return mustParse[validation.Project](t, "shop", spec)
}
func newApplication(t *testing.T, spec string) validation.Application {
	return mustParse[validation.Application](t, "web", spec)
}

// assertError checks that the message of err contains expected, or that
// err is nil if expected is empty.
func assertError(t *testing.T, err error, expected string) {
	t.Helper()
	if (err == nil) != (expected == "") || (err != nil && !strings.Contains(err.Error(), expected)) {
		t.Errorf("got error %v, expected %q", err, expected)
	}
}

func newClusters() validation.Clusters {
	return validation.Clusters{
		{Server: "https://east", Name: "east"},
		{Server: "https://own", Name: "own", Project: "shop", Namespaces: []string{"web"}},
		{Server: "https://duplicate-1", Name: "duplicate"},
		{Server: "https://duplicate-2", Name: "duplicate"},
	}.WithLocal(true)
}

func TestSources(t *testing.T) {
	const rejected = "is not permitted"
	for _, tc := range []struct{ name, patterns, url, expected string }{
		{"a single asterisk alone matches slashes", `"*"`, "https://git/a/b", ""},
		{"an asterisk in a pattern does not match a slash", `"https://git/*"`, "https://git/a/b", rejected},
		{"a double asterisk matches slashes", `"https://git/**"`, "https://git/a/b", ""},
		{"case and the git suffix are ignored", `"https://Git/A.git"`, "https://git/a", ""},
		{"both SSH URL formats are equivalent", `"ssh://git@host/a/*"`, "git@host:a/b.git", ""},
		{"a denial overrides a grant", `"*", "!https://git/a"`, "https://git/a", rejected},
		{"a denial grants the rest", `"!https://git/a"`, "https://git/b", ""},
		{"no entry grants nothing", ``, "https://git/a", rejected},
		{"a password is omitted from the message", ``, "https://me:hunter2@git/a", "repository https://git/a is"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			p := newProject(t, `destinations: [{server: "*", namespace: "*"}], sourceRepos: [`+tc.patterns+`]`)
			a := newApplication(t, `destination: {name: east}, sources: [{repoURL: "`+tc.url+`"}]`)
			assertError(t, p.CheckApplication(a, newClusters()), tc.expected)
		})
	}
}

func TestHydratorRepositories(t *testing.T) {
	a := newApplication(t, `destination: {name: east}, sourceHydrator: {drySource: {repoURL: "https://git/dry"}, syncSource: {repoURL: "https://git/sync"}}`)
	for patterns, expected := range map[string]string{"https://git/*": "", "https://git/dry": "git/sync is not", "https://git/sync": "git/dry is not"} {
		p := newProject(t, `destinations: [{server: "*", namespace: "*"}], sourceRepos: ["`+patterns+`"]`)
		assertError(t, p.CheckApplication(a, newClusters()), expected)
	}
}

func TestDestinations(t *testing.T) {
	const rejected, anywhere = "is not permitted", `{server: "*", namespace: "*"}`
	for _, tc := range []struct{ name, entries, extraSpec, destination, expected string }{
		{"a name is matched by its server", `{server: "https://east", namespace: web}`, "", `name: east, namespace: web`, ""},
		{"a server is matched by its name", `{name: "e*", namespace: web}`, "", `server: "https://east/", namespace: web`, ""},
		{"the namespace must match too", `{name: east, namespace: web}`, "", `name: east, namespace: db`, rejected},
		{"a denied namespace overrides a grant", anywhere + `, {server: "*", namespace: "!db"}`, "", `name: east, namespace: db`, rejected},
		{"a denied server overrides a grant", anywhere + `, {server: "!https://east", namespace: "*"}`, "", `name: east`, rejected},
		{"a name denied for another namespace is allowed", anywhere + `, {name: "!east", namespace: db}`, "", `name: east, namespace: web`, ""},
		{"a denied name overrides the server of its entry", `{server: "*", name: "!east", namespace: "*"}`, "", `name: east, namespace: web`, rejected},
		{"a namespace denied by cluster name overrides a grant", anywhere + `, {name: east, namespace: "!db"}`, "", `name: east, namespace: db`, rejected},
		{"a server denied for another namespace is allowed", anywhere + `, {server: "!https://east", namespace: db}`, "", `name: east, namespace: web`, ""},
		{"a scoped cluster needs no entry", ``, "", `name: own, namespace: web`, ""},
		{"a scoped cluster grants only its namespaces", ``, "", `name: own, namespace: db`, rejected},
		{"a project may be restricted to its scoped clusters", anywhere, "permitOnlyProjectScopedClusters: true", `name: east`, rejected},
		{"the local cluster needs no registration", anywhere, "", `name: in-cluster`, ""},
		{"an unknown cluster is rejected", anywhere, "", `server: "https://west"`, "not found"},
		{"an ambiguous name is rejected", anywhere, "", `name: duplicate`, "2 clusters"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			p := newProject(t, `sourceRepos: ["*"], destinations: [`+tc.entries+`], `+tc.extraSpec).WithScoped(nil, newClusters())
			assertError(t, p.CheckApplication(newApplication(t, `destination: {`+tc.destination+`}`), newClusters()), tc.expected)
		})
	}
	t.Run("the local cluster can be disabled", func(t *testing.T) {
		_, err := newClusters().WithLocal(false).Resolve(validation.Destination{Name: "in-cluster"})
		assertError(t, err, "not found")
	})
}

func TestSourceNamespaces(t *testing.T) {
	p := newProject(t, `sourceNamespaces: ["team-*", "/^ops-[0-9]+$/"]`)
	for namespace, expected := range map[string]bool{"argocd": true, "team-a": true, "ops-1": true, "ops-x": false, "other": false} {
		if got := p.PermitsNamespace(namespace); got != expected {
			t.Errorf("namespace %s: admitted = %t, expected %t", namespace, got, expected)
		}
	}
}

func TestRevokesGrant(t *testing.T) {
	a := newApplication(t, `destination: {name: east, namespace: web}, sources: [{repoURL: "https://git/a"}, {repoURL: "https://git/b"}]`)
	const wide, east = `sourceRepos: ["*"], destinations: [{name: "*", namespace: "*"}]`, `destinations: [{name: east, namespace: web}]`
	for _, tc := range []struct {
		name, before, after string
		expected            bool
	}{
		{"restricting to the sources in use revokes nothing", wide, `sourceRepos: ["https://git/*"], ` + east, false},
		{"removing the second source revokes a grant", wide, `sourceRepos: ["https://git/a"], ` + east, true},
		{"removing the destination revokes a grant", wide, `sourceRepos: ["*"]`, true},
		{"an application that was not permitted loses nothing", ``, east, false},
	} {
		t.Run(tc.name, func(t *testing.T) {
			if got := newProject(t, tc.before).RevokesGrant(newProject(t, tc.after), a, newClusters()); got != tc.expected {
				t.Errorf("got %t, expected %t", got, tc.expected)
			}
		})
	}
}

func TestSyncWindows(t *testing.T) {
	const (
		blocked = "blocked by sync window"
		now     = `schedule: "0 12 * * *", duration: 1h, `
		later   = `schedule: "0 21 * * *", duration: 1h, `
		all     = `applications: ["*"]`
	)
	noon := time.Date(2026, 3, 2, 12, 30, 0, 0, time.UTC)
	a := newApplication(t, `destination: {name: east, namespace: shop}`)
	for _, tc := range []struct{ name, windows, expected string }{
		{"an active deny window blocks", `{kind: deny, ` + now + all + `}`, blocked},
		{"an inactive deny window does not", `{kind: deny, ` + later + all + `}`, ""},
		{"a deny window may permit manual syncs", `{kind: deny, manualSync: true, ` + now + all + `}`, ""},
		{"every active deny window must permit manual syncs", `{kind: deny, manualSync: true, ` + now + all + `}, {kind: deny, ` + now + all + `}`, blocked},
		{"deny overrides allow", `{kind: allow, ` + now + all + `}, {kind: deny, ` + now + all + `}`, blocked},
		{"an inactive allow window blocks", `{kind: allow, ` + later + all + `}`, blocked},
		{"one active allow window is enough", `{kind: allow, ` + later + all + `}, {kind: allow, ` + now + all + `}`, ""},
		{"the schedule is read in its zone", `{kind: deny, timeZone: Asia/Tokyo, ` + later + all + `}`, blocked},
		{"any one list may match", `{kind: deny, ` + now + `applications: [db], clusters: ["e*"]}`, blocked},
		{"with the and operator all must", `{kind: deny, andOperator: true, ` + now + `applications: [db], namespaces: [shop]}`, ""},
		{"an invalid window blocks", `{kind: deny, schedule: "TZ=UTC", duration: 1h, ` + all + `}`, "invalid sync window"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			assertError(t, newProject(t, `syncWindows: [`+tc.windows+`]`).CheckSyncWindows(a, noon), tc.expected)
		})
	}
}

func TestProjectValidation(t *testing.T) {
	policy := func(rule string) string { return `roles: [{name: ci, policies: ["` + rule + `"]}]` }
	const window = `kind: deny, schedule: "0 1 * * *", duration: 1h, applications: [a]`
	for _, tc := range []struct{ name, spec, expected string }{
		{"a policy may be spaced freely", policy("p,proj:shop:ci,  applications, action/apps/Deployment/restart,shop/ns/*,allow"), ""},
		{"a policy has six terms", policy("p, proj:shop:ci, applications, get"), "must have the form"},
		{"a policy is about its own role", policy("p, role:admin, applications, get, shop/*, allow"), "subject"},
		{"a policy stays within the project", policy("p, proj:shop:ci, applications, get, */*, allow"), "the object must"},
		{"a policy cannot reach accounts", policy("p, proj:shop:ci, accounts, get, shop/*, allow"), "the resource must"},
		{"a policy names a real action", policy("p, proj:shop:ci, applications, read, shop/*, allow"), "not an action"},
		{"a policy has an effect", policy("p, proj:shop:ci, applications, get, shop/*, permit"), "the effect must"},
		{"a role name has no colon", `roles: [{name: "a:b"}]`, "invalid role name"},
		{"roles differ in name", `roles: [{name: a}, {name: a}]`, "listed twice"},
		{"a group with a comma is quoted", `roles: [{name: a, groups: ["x,y"]}]`, "invalid group"},
		{"a quoted group may contain a comma", `roles: [{name: a, groups: ['"x,y"']}]`, ""},
		{"a group cannot add a policy line", `roles: [{name: a, groups: ["x\np"]}]`, "invalid group"},
		{"destinations differ", `destinations: [{name: a, namespace: b}, {name: a, namespace: b}]`, "listed twice"},
		{"a pattern cannot deny everything", `sourceRepos: ["!*"]`, "denies everything"},
		{"a window needs no time zone", `syncWindows: [{` + window + `}]`, ""},
		{"a window has a known zone", `syncWindows: [{timeZone: Mars/Base, ` + window + `}]`, "time zone"},
		{"a window has at least one selector", `syncWindows: [{kind: deny, schedule: "0 1 * * *", duration: 1h}]`, "at least one of applications"},
		{"a service account is not a pattern", `destinationServiceAccounts: [{server: "*", defaultServiceAccount: "*"}]`, "must be the name of a service account"},
	} {
		t.Run(tc.name, func(t *testing.T) { assertError(t, newProject(t, tc.spec).Validate(), tc.expected) })
	}
}

func TestApplicationValidation(t *testing.T) {
	const destination = `destination: {name: east}, `
	for _, tc := range []struct{ name, spec, expected string }{
		{"a destination has one address", `destination: {name: a, server: b}, source: {repoURL: r, path: p}`, "either a server or a name"},
		{"a source has content", destination + `source: {repoURL: r, ref: v}`, "a path or a chart"},
		{"one of several sources may be a reference", destination + `sources: [{repoURL: r, ref: v}, {repoURL: r, path: p}]`, ""},
		{"a chart has a revision", destination + `source: {repoURL: r, chart: c}`, "target revision"},
		{"source names differ", destination + `sources: [{name: a, repoURL: r, path: p}, {name: a, repoURL: r, path: q}]`, "listed twice"},
		{"a hydrator replaces a source", destination + `sourceHydrator: {drySource: {repoURL: r}, syncSource: {targetBranch: b}}`, ""},
	} {
		t.Run(tc.name, func(t *testing.T) { assertError(t, newApplication(t, tc.spec).Validate(), tc.expected) })
	}
}
