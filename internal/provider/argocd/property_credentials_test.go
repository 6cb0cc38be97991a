package argocd

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/ProtonMail/go-crypto/openpgp/packet"

	"github.com/tiphys-tf/tiphys/internal/acctest"
	"github.com/tiphys-tf/tiphys/internal/engine/enginetest"
)

// isolatedSettings is a new namespace that contains Argo CD's settings. These kinds
// edit objects that every other test shares.
type isolatedSettings struct {
	*acctest.Lab
	namespace string
}

// newIsolatedSettings returns the settings with a driver for core mode, or for an argocd-server of their own.
func newIsolatedSettings(t *testing.T, isCore bool) (isolatedSettings, *enginetest.Driver) {
	t.Helper()
	lab := acctest.Connect(t)
	s := isolatedSettings{lab, lab.CreateNamespace()}
	create := func(apiVersion, kind, name, rest string) {
		lab.Kube.Create(acctest.BuildPath(apiVersion, strings.ToLower(kind)+"s", s.namespace, ""),
			fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: %s, labels: {app.kubernetes.io/part-of: argocd}}, %s}", apiVersion, kind, name, rest))
	}
	create("v1", "ConfigMap", "argocd-cm", "data: {accounts.a: apiKey, accounts.b: apiKey}")
	for _, name := range []string{"gpg-keys", "ssh-known-hosts", "tls-certs", "rbac"} {
		create("v1", "ConfigMap", "argocd-"+name+"-cm", "")
	}
	shared := lab.Kube.Get(acctest.BuildPath("v1", "secrets", "argocd", "argocd-secret"))
	data := ""
	for _, key := range []string{"server.secretkey", "admin.password", "admin.passwordMtime", "tls.crt", "tls.key"} {
		data += fmt.Sprintf("%s: %q, ", key, shared.GetString("data", key))
	}
	create("v1", "Secret", "argocd-secret", "data: {"+data+"}")
	create("argoproj.io/v1alpha1", "AppProject", "team", "spec: {roles: [{name: a}, {name: b}]}")
	block := fmt.Sprintf("core = true\ncore_namespace = %q\nkubernetes {\nconfig_path = %q\n}", s.namespace, lab.Kubeconfig)
	if !isCore {
		block = buildAPIBlock(lab.StartServer("--namespace", s.namespace).Addr, lab.ArgoToken)
	}
	return s, enginetest.New(t, Provider(), block)
}

func decodeData(secret acctest.Object) map[string]any {
	data, _ := secret["data"].(map[string]any)
	decoded := map[string]any{}
	for key := range data {
		text, _ := base64.StdEncoding.DecodeString(secret.GetString("data", key))
		decoded[key] = string(text)
	}
	return decoded
}

// findSecret returns the Secret of a type whose data has value under key, or nil.
func (s isolatedSettings) findSecret(secretType, key, value string) acctest.Object {
	for _, item := range s.Kube.Get(acctest.BuildPath("v1", "secrets", s.namespace, "") + "?labelSelector=argocd.argoproj.io/secret-type=" + secretType).GetList("items") {
		if secret, _ := item.(map[string]any); decodeData(secret)[key] == value {
			return secret
		}
	}
	return nil
}

// newSecretSubject describes a resource that Argo CD stores as one Secret, which has the attribute urlName under urlKey.
func (s isolatedSettings) newSecretSubject(resourceType, secretType, urlName, urlKey string, options enginetest.GeneratorOptions) enginetest.Subject {
	return enginetest.Subject{
		Type: resourceType,
		NewOptions: func() enginetest.GeneratorOptions {
			values := maps.Clone(options.Values)
			values[urlName] = enginetest.NewChoices("https://127.0.0.1:1/" + acctest.GenerateName("r"))
			return enginetest.GeneratorOptions{Values: values, AlwaysSet: options.AlwaysSet}
		},
		ReadLive: func(state map[string]string) map[string]any {
			secret := s.findSecret(secretType, urlKey, state[urlName])
			if secret == nil {
				return nil
			}
			live := decodeData(secret)
			live[urlName], live["uid"] = state[urlName], secret.GetString("metadata", "uid")
			if config, ok := live["config"].(string); ok {
				var parsed map[string]any
				if json.Unmarshal([]byte(config), &parsed) == nil {
					live["config"] = parsed
				}
				if namespaces, _ := live["namespaces"].(string); namespaces != "" {
					var items []any
					for namespace := range strings.SplitSeq(namespaces, ",") {
						items = append(items, namespace)
					}
					live["namespaces"] = items
				}
				live["labels"], live["annotations"] = secret.Get("metadata", "labels"), secret.Get("metadata", "annotations")
			}
			return live
		},
		EditLive: func(state map[string]string) {
			name := s.findSecret(secretType, urlKey, state[urlName]).GetString("metadata", "name")
			s.Kube.Patch(acctest.BuildPath("v1", "secrets", s.namespace, name), acctest.Object{"stringData": acctest.Object{acctest.GenerateName(enginetest.ForeignMarker): "x"}})
		},
		ServerValues: `^url = |secret-type = |managed-by = `,
		Rejections:   `^Invalid |overwrite_`,
	}
}

func TestCredentialsChangeAsPlanned(t *testing.T) {
	t.Parallel()
	newChoices := enginetest.NewChoices
	// Argo CD tests connections, so nothing may lead it to a cloud's login, or to a program.
	values := map[string][]*string{
		"id": nil, "overwrite_credentials": nil, "project": newChoices("team"), "type": newChoices("git", "helm"), "enable_oci": nil, "insecure_oci_force_http": nil, "proxy": nil, "proxy_url": nil,
		"use_azure_workload_identity": nil, "username": newChoices("a", "b", ""), "tls_client_cert_data": nil, "name": newChoices("a", "b"), "no_proxy": newChoices("a", ""),
		"githubapp_enterprise_base_url": newChoices("http://127.0.0.1:1"), "azure_active_directory_endpoint": newChoices("http://127.0.0.1:1"),
		"azure_service_principal_client_id": nil, "azure_service_principal_tenant_id": nil, "exec_provider_config": nil, "aws_auth_config": nil,
		"namespaces": newChoices("a", "b", ""), "labels": newChoices("a", ""), "ca_data": nil, "cert_data": nil, "server_name": newChoices("a", ""),
	}
	for _, secret := range []string{"ssh_private_key", "tls_client_cert_key", "githubapp_private_key", "gcp_service_account_key", "azure_service_principal_client_secret", "key_data"} {
		values[secret], values[secret+"_wo"], values[secret+"_wo_version"] = nil, nil, nil
	}
	for _, secret := range []string{"password", "bearer_token"} { // A write-only value is in no plan to compare with.
		values[secret+"_wo"], values[secret+"_wo_version"] = nil, nil
	}
	options := enginetest.GeneratorOptions{Values: values, AlwaysSet: []string{"project", "server"}}
	for backend, isCore := range map[string]bool{"api": false, "core": true} {
		t.Run(backend, func(t *testing.T) {
			t.Parallel()
			acctest.Connect(t).SkipIfArgoCD2()
			s, driver := newIsolatedSettings(t, isCore)
			subjects := []enginetest.Subject{
				s.newSecretSubject("argocd_repository", "repository", "repo", "url", options),
				s.newSecretSubject("argocd_repository_credentials", "repo-creds", "url", "url", options),
			}
			if isCore { // The API server accepts only a cluster that it can reach.
				subjects = append(subjects, s.newSecretSubject("argocd_cluster", "cluster", "server", "server", options))
			}
			for _, subject := range subjects {
				t.Run(subject.Type, func(t *testing.T) { enginetest.CheckProperties(t, driver, subject) })
			}
		})
	}
}

// getVersion returns the resourceVersion of a ConfigMap, whose entries have no UID.
func (s isolatedSettings) getVersion(name string) string {
	return s.Kube.Get(acctest.BuildPath("v1", "configmaps", s.namespace, name)).GetString("metadata", "resourceVersion")
}

// readToken returns the owner of a token if Argo CD lists it.
func (s isolatedSettings) readToken(state map[string]string) map[string]any {
	listed := decodeData(s.Kube.Get(acctest.BuildPath("v1", "secrets", s.namespace, "argocd-secret")))["accounts."+state["account"]+".tokens"]
	if state["account"] == "" {
		project := s.Kube.Get(acctest.BuildPath("argoproj.io/v1alpha1", appProjects, s.namespace, state["project"]))
		listed = project.Get("status", "jwtTokensByRole", state["role"])
	}
	if !strings.Contains(fmt.Sprint(listed), state["id"]) {
		return nil
	}
	return map[string]any{"uid": state["id"], "account": state["account"], "project": state["project"], "role": state["role"]}
}

func TestTokensAndKeysChangeAsPlanned(t *testing.T) {
	t.Parallel()
	newChoices := enginetest.NewChoices
	newTokenSubject := func(_ *testing.T, s isolatedSettings) enginetest.Subject {
		return enginetest.Subject{
			NewOptions: func() enginetest.GeneratorOptions {
				return enginetest.GeneratorOptions{AlwaysSet: []string{"account", "expires_in"}, Values: map[string][]*string{
					"id": nil, "description": nil, "account": newChoices("a", "b"), "project": newChoices("team"), "role": newChoices("a", "b"), "expires_in": newChoices("2h", "120m", "3h"),
					"renew_after": append(newChoices("", "1h"), nil), "renew_before": append(newChoices("", "1m"), nil),
				}}
			},
			ReadLive:  s.readToken,
			StateOnly: []string{"expires_in", "renew_after", "renew_before"},
		}
	}
	readEntries := func(s isolatedSettings, name string) acctest.Object {
		entries, _ := s.Kube.Get(acctest.BuildPath("v1", "configmaps", s.namespace, name))["data"].(map[string]any)
		return entries
	}
	for resourceType, newSubject := range map[string]func(*testing.T, isolatedSettings) enginetest.Subject{
		"argocd_project_token": newTokenSubject,
		"argocd_account_token": newTokenSubject,
		"argocd_gpg_key": func(t *testing.T, s isolatedSettings) enginetest.Subject {
			return enginetest.Subject{
				NewOptions: func() enginetest.GeneratorOptions {
					key, _ := newSigningKey(t, packet.Config{Algorithm: packet.PubKeyAlgoEdDSA})
					return enginetest.GeneratorOptions{Values: map[string][]*string{"public_key": newChoices(key, addBOMAndCRLF(key))}}
				},
				ReadLive: func(state map[string]string) map[string]any {
					if !strings.Contains(readEntries(s, "argocd-gpg-keys-cm").GetString(state["id"]), "BEGIN PGP PUBLIC KEY BLOCK") {
						return nil
					}
					return map[string]any{"uid": s.getVersion("argocd-gpg-keys-cm")}
				},
				StateOnly: []string{"public_key"}, // The key ID is compared instead.
			}
		},
		"argocd_repository_certificate": func(t *testing.T, s isolatedSettings) enginetest.Subject {
			return enginetest.Subject{
				NewOptions: func() enginetest.GeneratorOptions {
					first, _ := newHostKey(t)
					second, _ := newHostKey(t)
					return enginetest.GeneratorOptions{AlwaysSet: []string{"ssh"}, Values: map[string][]*string{
						"https": nil, "server_name": newChoices("a.example.com", "[b.example.com]:2222"),
						"cert_subtype": newChoices("ssh-ed25519"), "cert_data": newChoices(first, second),
					}}
				},
				ReadLive: func(state map[string]string) map[string]any {
					for line := range strings.Lines(readEntries(s, "argocd-ssh-known-hosts-cm").GetString("ssh_known_hosts")) {
						if words := strings.Fields(line); len(words) == 3 && words[0] == state["ssh.0.server_name"] {
							entry := map[string]any{"serverName": words[0], "certSubtype": words[1], "certData": words[2]}
							return map[string]any{"uid": s.getVersion("argocd-ssh-known-hosts-cm"), "ssh": entry}
						}
					}
					return nil
				},
			}
		},
	} {
		t.Run(resourceType, func(t *testing.T) {
			t.Parallel()
			s, driver := newIsolatedSettings(t, true)
			subject := newSubject(t, s)
			subject.Type = resourceType
			enginetest.CheckProperties(t, driver, subject)
		})
	}
}
