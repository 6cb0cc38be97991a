package acctest

import (
	"fmt"
	"net"
	"net/http"
	"path"
	"strings"

	"golang.org/x/crypto/bcrypt"
)

// ServerFieldPattern matches the dotted paths of a Kubernetes object that no configuration sets.
const ServerFieldPattern = `^(apiVersion|kind|status|metadata\.(uid|resourceVersion|generation|creationTimestamp|managedFields))\b`

// BuildPath returns the Kubernetes API path of an object. An empty namespace means
// cluster scope, and an empty name the collection.
func BuildPath(apiVersion, plural, namespace, name string) string {
	root := "/api"
	if strings.Contains(apiVersion, "/") {
		root = "/apis"
	}
	if namespace != "" {
		namespace = "namespaces/" + namespace
	}
	return path.Join(root, apiVersion, namespace, plural, name)
}

// BuildArgoPath is [BuildPath] for applications, applicationsets or appprojects in
// Argo CD's own namespace.
func BuildArgoPath(plural, name string) string {
	return BuildPath("argoproj.io/v1alpha1", plural, "argocd", name)
}

// CreateNamespace creates a namespace with a unique name, in which Argo CD also
// accepts applications and ApplicationSets.
func (l *Lab) CreateNamespace() string {
	l.t.Helper()
	name := GenerateName("team")
	l.Kube.Create(BuildPath("v1", "namespaces", "", ""), Object{"metadata": Object{"name": name}})
	return name
}

// Account is a local Argo CD account that has the login and apiKey capabilities.
type Account struct {
	Name, Password string
	Token          string // from a login
}

// CreateAccount creates an account with a unique name. Each permission is the end of
// a policy line, such as "applications, get, default/*, allow".
func (l *Lab) CreateAccount(permissions ...string) Account {
	l.t.Helper()
	account := Account{Name: GenerateName("account"), Password: GenerateName("password")}
	hash, err := bcrypt.GenerateFromPassword([]byte(account.Password), bcrypt.MinCost)
	must(l.t, err)
	// The last line of the policy is a marker, which shows that the server has loaded it.
	var policy strings.Builder
	for _, permission := range permissions {
		fmt.Fprintf(&policy, "p, %s, %s\n", account.Name, permission)
	}
	fmt.Fprintf(&policy, "p, %[1]s, exec, create, loaded/%[1]s, allow\n", account.Name)

	l.Kube.Patch(BuildPath("v1", "configmaps", "argocd", "argocd-rbac-cm"), Object{"data": Object{"policy." + account.Name + ".csv": policy.String()}})
	l.Kube.Patch(BuildPath("v1", "secrets", "argocd", "argocd-secret"), Object{"data": Object{"accounts." + account.Name + ".password": hash}})
	l.Kube.Patch(BuildPath("v1", "configmaps", "argocd", "argocd-cm"), Object{"data": Object{"accounts." + account.Name: "apiKey, login"}})
	WaitUntil(l.t, "Argo CD has loaded the account", func() bool { return l.Argo.Exists("/api/v1/account/" + account.Name) })
	WaitUntil(l.t, "the account can log in", func() bool {
		_, session := l.Argo.SendRequest(http.MethodPost, "/api/v1/session", Object{"username": account.Name, "password": account.Password})
		account.Token = session.GetString("token")
		return account.Token != ""
	})
	accountAPI := l.Argo
	accountAPI.Token = account.Token
	WaitUntil(l.t, "the account has its permissions", func() bool {
		return accountAPI.Get("/api/v1/account/can-i/exec/create/loaded/"+account.Name).GetString("value") == "yes"
	})
	return account
}

// Pod describes a Pod on the lab's Node, for which no container runs.
type Pod struct {
	Namespace, Name string
	Labels          map[string]string
	Port            int    // the container's port
	Target          string // the loopback host:port that port-forwarding reaches
	NotReady        bool
}

// CreatePod creates a running Pod and returns its API path. Deleting it closes its tunnels.
func (l *Lab) CreatePod(pod Pod) string {
	l.t.Helper()
	_, target, err := net.SplitHostPort(pod.Target)
	must(l.t, err)
	l.Kube.Create(BuildPath("v1", "pods", pod.Namespace, ""), Object{
		"metadata": Object{"name": pod.Name, "labels": pod.Labels, "annotations": Object{fmt.Sprintf("forward.lab/%d", pod.Port): target}},
		"spec": Object{
			"nodeName":                      "lab",
			"terminationGracePeriodSeconds": 0,
			"containers":                    []Object{{"name": "main", "image": "none", "ports": []Object{{"containerPort": pod.Port}}}},
		},
	})
	ready := "True"
	if pod.NotReady {
		ready = "False"
	}
	podPath := BuildPath("v1", "pods", pod.Namespace, pod.Name)
	l.Kube.Patch(podPath+"/status", Object{"status": Object{"phase": "Running", "conditions": []Object{{"type": "Ready", "status": ready}}}})
	return podPath
}

// GenerateApplicationName is [GenerateName] for a test that creates applications or
// ApplicationSets. When the test ends, it deletes those whose name starts with the result:
// the controller would render them again after each new CRD, and delay other tests.
func (l *Lab) GenerateApplicationName(prefix string) string {
	name := GenerateName(prefix)
	l.t.Cleanup(func() {
		for _, plural := range []string{"applicationsets", "applications"} {
			list := l.Kube.Get(BuildArgoPath(plural, ""))
			for i := range list.GetList("items") {
				if found := list.GetString("items", i, "metadata", "name"); strings.HasPrefix(found, name) {
					l.Kube.Delete(BuildArgoPath(plural, found))
				}
			}
		}
	})
	return name
}
