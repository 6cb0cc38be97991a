package core

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/tiphys-tf/tiphys/internal/acctest"
	"github.com/tiphys-tf/tiphys/internal/acctest/faults"
	"github.com/tiphys-tf/tiphys/internal/argocd"
	"github.com/tiphys-tf/tiphys/internal/jsonobject"
	"github.com/tiphys-tf/tiphys/internal/kube"
)

// installation is an isolated Argo CD: a namespace with argocd-cm, and no controller.
type installation struct {
	*Backend
	t     *testing.T
	lab   *acctest.Lab
	proxy *faults.Proxy
}

func newInstallation(t *testing.T, settings string) installation {
	t.Parallel()
	lab := acctest.Connect(t)
	argo := installation{t: t, lab: lab, proxy: lab.StartProxy(lab.Kube.URL)}
	argo.Backend = argo.connect(lab.KubeToken, acctest.GenerateName("argocd"))
	lab.Kube.Create(acctest.BuildPath("v1", "namespaces", "", ""), `metadata: {name: `+argo.namespace+`}`)
	argo.createObject("v1", "ConfigMap", settingsConfigMap, "", `data: {`+settings+`}`)
	return argo
}

func (argo installation) connect(token, namespace string) *Backend {
	client, err := kube.New(kube.Config{Host: argo.proxy.URL, Token: token, Insecure: true})
	requireError(argo.t, err, "")
	return New(client, namespace)
}

func (argo installation) createObject(apiVersion, kind, name, labels, body string) {
	argo.t.Helper()
	argo.lab.Kube.Create(acctest.BuildPath(apiVersion, strings.ToLower(kind)+"s", argo.namespace, ""),
		fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: %s, labels: {%s}}, %s}", apiVersion, kind, name, labels, body))
}

func (argo installation) createProject(name, labels, spec string) {
	argo.createObject("argoproj.io/v1alpha1", "AppProject", name, labels, "spec: {"+spec+"}")
}

func (argo installation) buildObject(name, spec string) (buildObject argocd.Object) {
	requireError(argo.t, yaml.Unmarshal([]byte("metadata: {name: "+name+"}\nspec: {"+spec+"}"), &buildObject), "")
	return buildObject
}

func (argo installation) createApp(name, spec string, validate bool) error {
	_, err := argo.Applications().Create(argo.t.Context(), argo.buildObject(name, spec), validate)
	return err
}

// requireError requires that the message of err contains expected, or
// that err is nil if expected is empty.
func requireError(t *testing.T, err error, expected string) {
	t.Helper()
	if (err == nil) != (expected == "") || (err != nil && !strings.Contains(err.Error(), expected)) {
		t.Fatalf("got error %v, expected %q", err, expected)
	}
}

const (
	fromGit = `source: {repoURL: "https://127.0.0.1:1/a", path: p}`
	toLocal = `destination: {name: in-cluster}, `
)

func TestWrongNamespaceIsAnError(t *testing.T) {
	wrongBackend := newInstallation(t, "").connect(acctest.Connect(t).KubeToken, "kube-public")
	_, err := wrongBackend.Projects().Get(t.Context(), "shop")
	requireError(t, err, "core_namespace")
	if errors.Is(err, argocd.ErrNotFound) {
		t.Error("the project was reported as not found")
	}
	requireError(t, wrongBackend.ApplicationSets().Delete(t.Context(), argocd.Ref{Name: "shop"}), "core_namespace")
}

func TestPermissionOnApplicationsIsSufficient(t *testing.T) {
	argo := newInstallation(t, "")
	const rbac = "rbac.authorization.k8s.io"
	argo.createObject(rbac+"/v1", "Role", "apps", "", `rules: [{apiGroups: [argoproj.io], resources: [applications], verbs: ["*"]}]`)
	argo.createObject(rbac+"/v1", "RoleBinding", "apps", "", `roleRef: {apiGroup: `+rbac+`, kind: Role, name: apps}, subjects: [{kind: User, name: tenant}]`)
	argo.Backend = argo.connect(argo.lab.TenantToken, argo.namespace)

	requireError(t, argo.createApp("web", toLocal+fromGit, true), "set validate = false")
	acctest.WaitUntil(t, "the tenant creates it", func() bool { return argo.createApp("web", toLocal+fromGit, false) == nil })
	if version, err := argo.Version(t.Context()); version != "" || err != nil {
		t.Errorf("got version %q and error %v, expected neither", version, err)
	}
}

func TestFieldMissingFromCRDIsRejected(t *testing.T) {
	argo := newInstallation(t, "")
	err := argo.createApp("web", "unknownField: 1, "+toLocal+fromGit, false)
	requireError(t, err, "upgrade Argo CD")
	requireError(t, err, "spec.unknownField")
}

func TestGrantsComeFromScopedAndGlobalObjects(t *testing.T) {
	argo := newInstallation(t, `cluster.inClusterEnabled: "false", globalProjects: "[{projectName: base, labelSelector: {matchLabels: {inherits: base}}}]"`)
	argo.createProject("base", "", `sourceRepos: ["*"], destinations: [{name: "*", namespace: "*"}],
  syncWindows: [{kind: deny, schedule: "* * * * *", duration: 1h, applications: ["*"]}]`)
	argo.createProject("inheriting", "inherits: base", "")
	argo.createProject("owner", "", "")
	argo.createProject("unrelated", "", "")
	argo.createObject("v1", "Secret", "cluster", secretTypeLabel+": cluster", `stringData: {name: east, server: "https://east.example.com", project: owner}`)
	argo.createObject("v1", "Secret", "repo", secretTypeLabel+": repository", `stringData: {url: "https://127.0.0.1:1/a.git", project: owner}`)

	for project, expected := range map[string]string{"inheriting": "", "owner": "", "unrelated": "not permitted"} {
		requireError(t, argo.createApp(project, "project: "+project+", destination: {name: east}, "+fromGit, true), expected)
	}
	requireError(t, argo.createApp("local", "project: inheriting, "+toLocal+fromGit, true), "not found")
	_, err := argo.Applications().Sync(t.Context(), argocd.Ref{Name: "inheriting"}, argocd.SyncOptions{})
	requireError(t, err, "blocked by sync window")
}

func TestRunningOperationIsNotOverwritten(t *testing.T) {
	argo := newInstallation(t, "")
	argo.createProject("default", "", "")
	requireError(t, argo.createApp("web", toLocal+fromGit, false), "")
	ref := argocd.Ref{Name: "web"}
	_, err := argo.Applications().Sync(t.Context(), ref, argocd.SyncOptions{Revision: "first"})
	requireError(t, err, "")

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	argo.proxy.Inject(faults.Rule{Path: "watch=true", Fault: func(http.ResponseWriter, *http.Request, http.Handler) { cancel() }})
	_, err = argo.Applications().Sync(ctx, ref, argocd.SyncOptions{Revision: "second"})
	requireError(t, err, "another operation is running")
	app, err := argo.Applications().Get(t.Context(), ref)
	requireError(t, err, "")
	acctest.AssertEqual(t, jsonobject.GetObject(app, "operation", "sync"), `{revision: first, prune: false, dryRun: false, `+fromGit+`}`)
}

func TestCascadeWithMissingProjectIsRejected(t *testing.T) {
	argo := newInstallation(t, "")
	requireError(t, argo.createApp("web", "project: missing, "+toLocal+fromGit, false), "")
	ref := argocd.Ref{Name: "web"}
	requireError(t, argo.Applications().Delete(t.Context(), ref, argocd.DeleteOptions{Cascade: true}), "set cascade = false")
	requireError(t, argo.Applications().Delete(t.Context(), ref, argocd.DeleteOptions{}), "")
}

func TestUnwatchedNamespaceIsRejected(t *testing.T) {
	argo := newInstallation(t, "")
	argo.createObject("v1", "ConfigMap", parametersConfigMap, "", `data: {application.namespaces: "other, team-*"}`)
	for namespace, expected := range map[string]string{argo.lab.CreateNamespace(): "", "default": "never be reconciled"} {
		app := argo.buildObject(argo.namespace, toLocal+fromGit)
		jsonobject.GetObject(app, "metadata")["namespace"] = namespace
		_, err := argo.Applications().Create(t.Context(), app, false)
		requireError(t, err, expected)
	}
}

func TestProjectGuards(t *testing.T) {
	argo := newInstallation(t, "")
	argo.createProject("default", "", "")
	requireError(t, argo.Projects().Delete(t.Context(), argocd.Ref{Name: "default"}), "reserved")

	project := argo.buildObject("shop", "")
	jsonobject.GetObject(project, "metadata")["namespace"] = "default"
	_, err := argo.Projects().Create(t.Context(), project)
	requireError(t, err, "must be in Argo CD's namespace")
}

func TestTokensRequireSigningKeyAndValidList(t *testing.T) {
	argo := newInstallation(t, "accounts.admin: apiKey, accounts.ci: apiKey")
	argo.createObject("v1", "Secret", settingsSecret, "", `stringData: {accounts.ci.tokens: "[oops"}`)
	issue := func(account string) error {
		_, err := argo.Tokens().Issue(t.Context(), argocd.TokenOwner{Account: account}, 0)
		return err
	}
	requireError(t, issue(""), "set account")
	requireError(t, issue("admin"), "has no server.secretkey")

	path := acctest.BuildPath("v1", "secrets", argo.namespace, settingsSecret)
	argo.lab.Kube.Patch(path, `stringData: {server.secretkey: key}`)
	requireError(t, issue("ci"), "repair or remove it")
	requireError(t, issue("admin"), "")
	if argo.lab.Kube.Get(path).GetString("data", "admin.tokens") == "" {
		t.Error("the administrator's token is not under admin.tokens")
	}
}

func TestConcurrentEditsAreBatchedAndFailIndependently(t *testing.T) {
	argo := newInstallation(t, "")
	argo.proxy.Inject(faults.Rule{Method: http.MethodGet, Fault: faults.Delay(50 * time.Millisecond)})
	const validEditCount = 20
	editAll := func(keys map[string]string) {
		var edits sync.WaitGroup
		for key, expected := range keys {
			edits.Go(func() {
				_, err := argo.configMaps.edit(t.Context(), settingsConfigMap, func(r *record) error {
					if r.Data[key] = "set"; key == "failing" {
						return errors.New("edit failed")
					}
					return nil
				})
				if !strings.Contains(fmt.Sprint(err), expected) {
					t.Errorf("key %q: got error %v, expected %q", key, err, expected)
				}
			})
		}
		edits.Wait()
	}
	keys := map[string]string{"failing": "edit failed"}
	for i := range validEditCount {
		keys[fmt.Sprint("key", i)] = "<nil>"
	}
	editAll(keys)
	if writes := argo.proxy.CountRequests(http.MethodPut, ""); writes >= validEditCount {
		t.Errorf("%d edits took %d writes", validEditCount, writes)
	}
	editAll(map[string]string{"not a key": "invalid", "a": "<nil>", "b": "<nil>", "c": "<nil>"})

	settings, err := argo.getSettings(t.Context())
	requireError(t, err, "")
	if len(settings) != validEditCount+3 {
		t.Errorf("got the keys %v", settings)
	}
}

func TestVersionIsThatOfTheRepositoryServer(t *testing.T) {
	argo := newInstallation(t, "")
	argo.createObject("apps/v1", "Deployment", "repo", "app.kubernetes.io/part-of: argocd, app.kubernetes.io/component: repo-server",
		`spec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [
  {name: plugin, image: "argoproj/argocd:v2.9.0"}, {name: repo-server, image: "mirror.example.com:5000/argoproj/argocd:v3.1.2@sha256:00"}]}}}`)
	if version, err := argo.Version(t.Context()); version != "v3.1.2" || err != nil {
		t.Errorf("got version %q and error %v", version, err)
	}
	for _, image := range []string{"argoproj/argocd", "argoproj/argocd:latest", "argoproj/argocd:v3", "example.com/custom/argocd:v1.0.0"} {
		if version := parseImageVersion(image); version != "" {
			t.Errorf("%s was parsed as version %s", image, version)
		}
	}
}
