package kube

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/tiphys-tf/tiphys/internal/acctest"
)

func TestForwardSelectsAReadyPodAndFailsOver(t *testing.T) {
	f := newFixture(t)
	namespace := f.lab.CreateNamespace()
	createPod := func(name string, notReady bool) string {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, name) }))
		t.Cleanup(server.Close)
		return f.lab.CreatePod(acctest.Pod{
			Namespace: namespace, Name: name, Labels: map[string]string{"app": "x"},
			Port: 8080, Target: server.Listener.Addr().String(), NotReady: notReady,
		})
	}
	client := &http.Client{Transport: &http.Transport{DialContext: f.NewForwarder(namespace, "app=x", 8080).DialContext, DisableKeepAlives: true}}
	getPodName := func() (string, error) {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://pod", nil)
		f.requireNoError(err)
		response, err := client.Do(request)
		if err != nil {
			return "", err
		}
		defer func() { _ = response.Body.Close() }()
		name, err := io.ReadAll(response.Body)
		return string(name), err
	}

	createPod("a", true)
	if _, err := getPodName(); !isErrorType[*NoPodError](err) {
		t.Errorf("with no ready pod: %v", err)
	}
	first := createPod("b", false)
	createPod("c", false)
	for range 2 {
		if name, err := getPodName(); name != "b" {
			t.Errorf("got %q and %v", name, err)
		}
	}
	if tunnelCount := f.proxy.CountRequests("", "/portforward"); tunnelCount != 1 {
		t.Errorf("%d tunnels were opened", tunnelCount)
	}
	f.lab.Kube.Delete(first)
	acctest.WaitUntil(t, "the next pod responds", func() bool {
		name, _ := getPodName()
		return name == "c"
	})
}
