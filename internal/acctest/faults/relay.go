package faults

import (
	"bytes"
	"context"
	"net"
	"sync"
	"time"
)

// Relay forwards TCP connections from a free loopback port to a target, with a
// fixed round-trip time. It does not limit bandwidth.
type Relay struct {
	Addr string // host:port

	listener  net.Listener
	target    string
	roundTrip time.Duration

	mu      sync.Mutex
	clients map[net.Conn]struct{}
}

// NewRelay starts a relay to a host:port.
func NewRelay(ctx context.Context, target string, roundTrip time.Duration) (*Relay, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	r := &Relay{Addr: listener.Addr().String(), listener: listener, target: target, roundTrip: roundTrip, clients: map[net.Conn]struct{}{}}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go r.relayConnection(context.WithoutCancel(ctx), client)
		}
	}()
	return r, nil
}

func (r *Relay) relayConnection(ctx context.Context, client net.Conn) {
	r.mu.Lock()
	r.clients[client] = struct{}{}
	r.mu.Unlock()
	defer func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		delete(r.clients, client)
		_ = client.Close()
	}()

	time.Sleep(r.roundTrip) // TCP's handshake
	server, err := new(net.Dialer).DialContext(ctx, "tcp", r.target)
	if err != nil {
		return
	}
	go r.copyWithDelay(server, client)
	r.copyWithDelay(client, server)
}

// copyWithDelay writes each chunk half a round trip after it was read, then closes destination.
func (r *Relay) copyWithDelay(destination, source net.Conn) {
	type chunk struct {
		data         []byte
		deliveryTime time.Time
	}
	inFlight := make(chan chunk, 1024)
	go func() {
		defer close(inFlight)
		buffer := make([]byte, 64<<10)
		for {
			n, err := source.Read(buffer)
			if err != nil {
				return
			}
			inFlight <- chunk{bytes.Clone(buffer[:n]), time.Now().Add(r.roundTrip / 2)}
		}
	}()
	for c := range inFlight {
		time.Sleep(time.Until(c.deliveryTime))
		_, _ = destination.Write(c.data) // if destination is closed, the opposite copy closes source
	}
	_ = destination.Close()
}

// CloseConnections closes every open connection. New ones are still accepted.
func (r *Relay) CloseConnections() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for client := range r.clients {
		_ = client.Close()
	}
}

// Close stops the relay and its connections.
func (r *Relay) Close() error {
	defer r.CloseConnections()
	return r.listener.Close()
}
