package faults_test

import (
	"crypto/tls"
	"crypto/x509"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/tiphys-tf/tiphys/internal/acctest/faults"
)

func TestProxy(t *testing.T) {
	const dropped = 0
	for name, test := range map[string]struct {
		rule           faults.Rule
		statuses       []int
		committedCount int32
	}{
		"drops the request":    {rule: faults.Rule{SkipCount: 1, FaultCount: 1, Fault: faults.DropRequest}, statuses: []int{200, dropped, 200}, committedCount: 2},
		"drops the response":   {rule: faults.Rule{FaultCount: 2, Fault: faults.DropResponse}, statuses: []int{dropped, dropped, 200}, committedCount: 3},
		"responds with HTML":   {rule: faults.Rule{Path: "/things", Fault: faults.RespondWithHTML(502)}, statuses: []int{502, 502, 502}, committedCount: 0},
		"forwards other paths": {rule: faults.Rule{Path: "/others", Fault: faults.DropRequest}, statuses: []int{200, 200, 200}, committedCount: 3},
	} {
		t.Run(name, func(t *testing.T) {
			var committedCount atomic.Int32
			server := httptest.NewTLSServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { committedCount.Add(1) }))
			defer server.Close()
			clientTLS := &tls.Config{RootCAs: x509.NewCertPool()}
			clientTLS.RootCAs.AddCert(server.Certificate())
			proxy, err := faults.NewProxy(server.URL, server.TLS.Certificates[0], clientTLS)
			if err != nil {
				t.Fatal(err)
			}
			defer proxy.Close()
			proxy.Inject(test.rule)

			statuses := make([]int, 3)
			for i := range statuses {
				request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, proxy.URL+"/things", http.NoBody)
				if err != nil {
					t.Fatal(err)
				}
				if response, err := server.Client().Do(request); err == nil {
					statuses[i] = response.StatusCode
					_ = response.Body.Close()
				}
			}
			if requestCount := proxy.CountRequests(http.MethodPost, "/things"); !slices.Equal(statuses, test.statuses) || committedCount.Load() != test.committedCount || requestCount != 3 {
				t.Errorf("got statuses %v, %d committed of %d requests; expected %v, %d of 3", statuses, committedCount.Load(), requestCount, test.statuses, test.committedCount)
			}
		})
	}
}
