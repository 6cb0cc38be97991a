package faults

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"sync"
	"time"
)

// Fault handles one request instead of the proxy. Calling next forwards it to the server.
type Fault func(w http.ResponseWriter, r *http.Request, next http.Handler)

// DropRequest closes the connection before the server receives the request.
func DropRequest(http.ResponseWriter, *http.Request, http.Handler) { panic(http.ErrAbortHandler) }

// DropResponse forwards the request, then closes the connection without a response.
func DropResponse(w http.ResponseWriter, r *http.Request, next http.Handler) {
	AfterCommit(DropRequest)(w, r, next)
}

// Hang never responds.
func Hang(_ http.ResponseWriter, r *http.Request, _ http.Handler) {
	_, _ = io.Copy(io.Discard, r.Body) // net/http detects a disconnect only after the body is read
	<-r.Context().Done()
}

// AfterCommit forwards the request, discards the response, and applies fault.
func AfterCommit(fault Fault) Fault {
	return func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		next.ServeHTTP(httptest.NewRecorder(), r)
		fault(w, r, next)
	}
}

// Respond sends a response without forwarding the request.
func Respond(status int, contentType, body string) Fault {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.Header().Set("Content-Type", contentType)
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body) // the client may have disconnected
	}
}

// RespondWithHTML responds with a load balancer's HTML page.
func RespondWithHTML(status int) Fault {
	return Respond(status, "text/html", fmt.Sprintf("<html><body><h1>%d %s</h1></body></html>", status, http.StatusText(status)))
}

// Delay forwards the request after duration.
func Delay(duration time.Duration) Fault {
	return func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		select {
		case <-time.After(duration):
			next.ServeHTTP(w, r)
		case <-r.Context().Done():
		}
	}
}

// ApplyRandomly applies one of faults to each request with probability, from 0 to 1.
func ApplyRandomly(seed uint64, probability float64, faults ...Fault) Fault {
	var mu sync.Mutex
	random := rand.New(rand.NewPCG(seed, 0))
	return func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		mu.Lock()
		isSelected, fault := random.Float64() < probability, faults[random.IntN(len(faults))]
		mu.Unlock()
		if isSelected {
			fault(w, r, next)
		} else {
			next.ServeHTTP(w, r)
		}
	}
}
