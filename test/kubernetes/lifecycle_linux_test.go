package kubernetes_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	"github.com/tiphys-tf/tiphys/internal/acctest"
	"github.com/tiphys-tf/tiphys/internal/acctest/faults"
)

func TestTerminatedApplyRecordsItsCreates(t *testing.T) {
	t.Parallel()
	const secretCount = 3
	lab := acctest.Connect(t)
	namespace, proxy := lab.CreateNamespace(), lab.StartProxy(lab.Kube.URL)
	var committed sync.WaitGroup
	committed.Add(secretCount)
	terminated := make(chan struct{})
	proxy.Inject(faults.Rule{Method: http.MethodPost, Fault: func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		response := httptest.NewRecorder()
		next.ServeHTTP(response, r)
		committed.Done()
		<-terminated
		faults.Delay(200*time.Millisecond)(w, r, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			faults.Respond(response.Code, "application/json", response.Body.String())(w, r, nil)
		}))
	}})
	w := lab.NewWorkspace(fmt.Sprintf(`
		provider "kubernetes" {
			host     = "https://%s"
			token    = %q
			insecure = true
		}
		resource "kubernetes_secret_v1" "it" {
			count = %d
			metadata {
				generate_name = "terminated-"
				namespace     = %q
			}
		}`, proxy.Addr, lab.KubeToken, secretCount, namespace)).UnsetConnectionEnv()

	apply := w.Start("apply")
	committed.Wait()
	apply.Terminate()
	close(terminated)
	result := apply.Wait()

	created := lab.Kube.Get(acctest.BuildPath("v1", "secrets", namespace, "")).GetList("items")
	if recorded := w.ListAddresses(); len(created) != secretCount || len(recorded) != secretCount {
		t.Errorf("%d Secrets exist, and the state has %q:\n%s", len(created), recorded, result.Output)
	}
}
