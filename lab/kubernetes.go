package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

func (l *lab) startKubernetes(ctx context.Context) error {
	ports, err := findFreePorts(ctx, 3)
	if err != nil {
		return err
	}
	etcd, peer := "https://127.0.0.1:"+ports[0], "https://127.0.0.1:"+ports[1]
	l.kubeURL = "https://127.0.0.1:" + ports[2]
	if err := l.writeKubeUsers(); err != nil {
		return err
	}

	if err := l.processes.start(ctx, "etcd", "--data-dir=etcd", "--unsafe-no-fsync",
		"--listen-client-urls="+etcd, "--advertise-client-urls="+etcd,
		"--listen-peer-urls="+peer, "--initial-advertise-peer-urls="+peer, "--initial-cluster=default="+peer,
		// Other users of the machine can connect to a loopback port.
		"--client-cert-auth", "--trusted-ca-file="+certFile, "--cert-file="+certFile, "--key-file="+keyFile,
		"--peer-client-cert-auth", "--peer-trusted-ca-file="+certFile, "--peer-cert-file="+certFile, "--peer-key-file="+keyFile,
	); err != nil {
		return err
	}
	if err := l.processes.start(ctx, "kube-apiserver", "--etcd-servers="+etcd,
		"--etcd-cafile="+certFile, "--etcd-certfile="+certFile, "--etcd-keyfile="+keyFile,
		"--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--secure-port="+ports[2],
		"--endpoint-reconciler-type=none", // the reconciler rejects a loopback address
		"--tls-cert-file="+certFile, "--tls-private-key-file="+keyFile, "--client-ca-file="+certFile,
		"--token-auth-file=tokens.csv", "--authorization-mode=RBAC",
		"--service-account-key-file="+keyFile, "--service-account-signing-key-file="+keyFile,
		"--service-account-issuer=https://kubernetes.default.svc", "--service-cluster-ip-range=10.96.0.0/16",
		"--disable-admission-plugins=ServiceAccount", // a Pod need not wait for the default ServiceAccount
		"--kubelet-preferred-address-types=InternalIP",
	); err != nil {
		return err
	}

	config := &rest.Config{Host: l.kubeURL, BearerToken: l.adminToken, QPS: -1, WarningHandler: rest.NoWarnings{}}
	config.CAFile = l.joinPath(certFile)
	if l.kube, err = dynamic.NewForConfig(config); err != nil {
		return err
	}
	probe, err := rest.UnversionedRESTClientFor(dynamic.ConfigFor(config))
	if err != nil {
		return err
	}
	return retryUntilSuccess(ctx, "kube-apiserver", func(ctx context.Context) error {
		return probe.Get().AbsPath("/readyz").MaxRetries(0).Do(ctx).Error()
	})
}

// startControllerManager must run after the CRDs exist, since the garbage collector
// discovers new kinds only every 30 seconds. Workloads have no controller.
func (l *lab) startControllerManager(ctx context.Context) error {
	return l.processes.start(ctx, "kube-controller-manager", "--kubeconfig=kubeconfig", "--secure-port=0",
		"--leader-elect=false", "--kube-api-qps=1000", "--kube-api-burst=2000",
		"--controllers=garbagecollector,namespace,serviceaccount,serviceaccount-token,clusterrole-aggregation",
		"--service-account-private-key-file="+keyFile, "--root-ca-file="+certFile)
}

// writeKubeUsers declares an administrator, and a tenant who starts with no permissions.
func (l *lab) writeKubeUsers() error {
	caCertificate, err := os.ReadFile(l.joinPath(certFile))
	if err != nil {
		return err
	}
	return errors.Join(
		l.writeFile("tokens.csv", l.adminToken+",admin,1,system:masters\n"+l.tenantToken+",tenant,2\n", 0o600),
		clientcmd.WriteToFile(clientcmdapi.Config{
			CurrentContext: "lab",
			Clusters:       map[string]*clientcmdapi.Cluster{"lab": {Server: l.kubeURL, CertificateAuthorityData: caCertificate}},
			AuthInfos:      map[string]*clientcmdapi.AuthInfo{"admin": {Token: l.adminToken}, "tenant": {Token: l.tenantToken}},
			Contexts: map[string]*clientcmdapi.Context{
				"lab":    {Cluster: "lab", AuthInfo: "admin", Namespace: "argocd"},
				"tenant": {Cluster: "lab", AuthInfo: "tenant", Namespace: "default"},
			},
		}, l.joinPath("kubeconfig")),
	)
}

// applyManifests creates each object of a YAML stream with its status.
func (l *lab) applyManifests(ctx context.Context, manifests string) error {
	decoder := yaml.NewYAMLToJSONDecoder(strings.NewReader(manifests))
	for {
		var object unstructured.Unstructured
		if err := decoder.Decode(&object); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		resource, _ := meta.UnsafeGuessKindToResource(object.GroupVersionKind())
		if err := retryUntilSuccess(ctx, fmt.Sprintf("%s %s", object.GetKind(), object.GetName()), func(ctx context.Context) error {
			client := l.kube.Resource(resource).Namespace(object.GetNamespace())
			options := metav1.ApplyOptions{FieldManager: "lab"}
			_, err := client.Apply(ctx, object.GetName(), &object, options)
			if err == nil && object.Object["status"] != nil {
				_, err = client.ApplyStatus(ctx, object.GetName(), &object, options)
			}
			return err
		}); err != nil {
			return err
		}
	}
}
