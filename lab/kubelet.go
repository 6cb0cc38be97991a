package main

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/cri-streaming/pkg/streaming/portforward"
)

const nodeManifest = `
apiVersion: v1
kind: Node
metadata: {name: lab}
status:
  addresses: [{type: InternalIP, address: 127.0.0.1}]
  daemonEndpoints: {kubeletEndpoint: {Port: %s}}
`

// startKubelet registers the Node "lab" and serves the one part of a kubelet
// that the providers use. No container runs: a Pod's annotation
// "forward.lab/8080: 1234" forwards its port 8080 to 127.0.0.1:1234.
func (l *lab) startKubelet(ctx context.Context) error {
	certificate, err := tls.LoadX509KeyPair(l.joinPath(certFile), l.joinPath(keyFile))
	if err != nil {
		return err
	}
	listener, err := listenOnLoopback(ctx)
	if err != nil {
		return err
	}
	mux := http.NewServeMux()
	mux.HandleFunc("/portForward/{namespace}/{pod}", func(w http.ResponseWriter, r *http.Request) {
		options, err := portforward.NewV4Options(r)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		pods := l.kube.Resource(schema.GroupVersionResource{Version: "v1", Resource: "pods"}).Namespace(r.PathValue("namespace"))
		portforward.ServePortForward(w, r, portForwarder{pods}, r.PathValue("pod"), "", options, time.Hour, 30*time.Second, portforward.SupportedProtocols)
	})
	l.processes.serve(ctx, "kubelet", tls.NewListener(listener, &tls.Config{Certificates: []tls.Certificate{certificate}}), mux)
	return l.applyManifests(ctx, fmt.Sprintf(nodeManifest, getPort(listener)))
}

type portForwarder struct{ pods dynamic.ResourceInterface }

// PortForward copies one connection until either side closes it or the Pod is deleted.
func (f portForwarder) PortForward(ctx context.Context, name, _ string, port int32, stream io.ReadWriteCloser) error {
	pod, err := f.pods.Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	localPort, ok := pod.GetAnnotations()[fmt.Sprintf("forward.lab/%d", port)]
	if !ok {
		return fmt.Errorf("nothing listens on port %d of pod %s", port, name)
	}
	events, err := f.pods.Watch(ctx, metav1.ListOptions{FieldSelector: "metadata.name=" + name, ResourceVersion: pod.GetResourceVersion()})
	if err != nil {
		return err
	}
	defer events.Stop()
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", net.JoinHostPort("127.0.0.1", localPort))
	if err != nil {
		return err
	}
	defer conn.Close()

	done := make(chan error, 3)
	copyStream := func(destination io.Writer, source io.Reader) {
		_, err := io.Copy(destination, source)
		done <- err
	}
	go copyStream(conn, stream)
	go copyStream(stream, conn)
	go func() {
		for event := range events.ResultChan() {
			if event.Type == watch.Deleted {
				done <- fmt.Errorf("pod %s was deleted", name)
				return
			}
		}
	}()
	return <-done
}
