package argocd_test

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/tiphys-tf/tiphys/internal/acctest"
)

const connectedProject = `
resource "argocd_project" "p" {
  metadata {
    name = var.name
  }
  spec {
    source_repos = ["*"]
    destination {
      server    = var.dest
      namespace = "*"
    }
  }
}
`

func TestConnectionSettingsMayBeUnknownUntilApply(t *testing.T) {
	t.Parallel()
	lab := acctest.Connect(t)
	w := lab.NewWorkspace(connectedProject+`
resource "terraform_data" "install" {
  input = { address = var.address, token = var.token, insecure = true }
}

provider "argocd" {
  server_addr = terraform_data.install.output.address
  auth_token  = terraform_data.install.output.token
  insecure    = terraform_data.install.output.insecure
}
`).UnsetConnectionEnv().SetVariable("address", lab.ArgoAddr).SetVariable("token", lab.ArgoToken)
	w.Apply()
	lab.Kube.Get(acctest.BuildArgoPath("appprojects", w.Name()))
}

func TestProxyVariablesAreHonored(t *testing.T) {
	t.Parallel()
	lab := acctest.Connect(t)
	// Only this proxy knows where the reserved name argocd.invalid leads.
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		server, err := new(net.Dialer).DialContext(t.Context(), "tcp", lab.ArgoAddr)
		if err != nil || r.Method != http.MethodConnect || r.Host != "argocd.invalid:443" {
			t.Errorf("asked to %s %s: %v", r.Method, r.Host, err)
			return
		}
		defer server.Close()
		client, _, err := http.NewResponseController(w).Hijack()
		if err != nil {
			t.Error(err)
			return
		}
		defer client.Close()
		_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(client, server) }()
		_, _ = io.Copy(server, client)
	}))
	defer proxy.Close()

	w := lab.NewWorkspace(connectedProject).SetEnv("ARGOCD_SERVER", "argocd.invalid").SetEnv("HTTPS_PROXY", proxy.URL)
	w.Apply()
	lab.Kube.Get(acctest.BuildArgoPath("appprojects", w.Name()))
}

func TestInterruptEndsAWaitAndKeepsTheApplication(t *testing.T) {
	t.Parallel()
	lab := acctest.Connect(t)
	proxy := lab.StartProxy(lab.Argo.URL)
	w := lab.NewWorkspace(`
resource "argocd_application" "a" {
  wait = true # never synced, so the wait has no end of its own
  metadata {
    name = var.name
  }
  spec {
    destination {
      server    = var.dest
      namespace = var.name
    }
    source {
      repo_url = var.repo
      path     = "plain"
    }
  }
}
`).SetEnv("ARGOCD_SERVER", proxy.Addr)
	apply := w.Start("apply")
	acctest.WaitUntil(t, "the wait begins", func() bool { return proxy.CountRequests("", "/stream/") > 0 })
	apply.Interrupt()
	if result := apply.Wait(); result.ExitCode == 0 {
		t.Errorf("the apply succeeded:\n%s", result.Output)
	}
	acctest.AssertEqual(t, w.ListAddresses(), `[argocd_application.a]`)
}
