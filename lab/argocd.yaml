apiVersion: v1
kind: Namespace
metadata: {name: argocd}
---
apiVersion: v1
kind: Namespace
metadata: {name: team-a}
---
apiVersion: v1
kind: Namespace
metadata: {name: team-b}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: argocd-rbac-cm, namespace: argocd, labels: {app.kubernetes.io/part-of: argocd}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: argocd-gpg-keys-cm, namespace: argocd, labels: {app.kubernetes.io/part-of: argocd}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: argocd-ssh-known-hosts-cm, namespace: argocd, labels: {app.kubernetes.io/part-of: argocd}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: argocd-tls-certs-cm, namespace: argocd, labels: {app.kubernetes.io/part-of: argocd}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: argocd-cmd-params-cm, namespace: argocd, labels: {app.kubernetes.io/part-of: argocd}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: argocd-cm, namespace: argocd, labels: {app.kubernetes.io/part-of: argocd}}
data:
  accounts.admin: apiKey, login
  accounts.test: apiKey
---
apiVersion: v1
kind: Secret
metadata: {name: argocd-secret, namespace: argocd, labels: {app.kubernetes.io/part-of: argocd}}
stringData:
  admin.password: ${PASSWORD_HASH}
  admin.passwordMtime: "2020-01-01T00:00:00Z"
  server.secretkey: ${SIGNING_KEY}
  tls.crt: ${CERT}
  tls.key: ${KEY}
---
apiVersion: argoproj.io/v1alpha1
kind: AppProject
metadata: {name: default, namespace: argocd}
spec:
  sourceRepos: ["*"]
  sourceNamespaces: [team-*]
  destinations: [{server: "*", namespace: "*"}]
  clusterResourceWhitelist: [{group: "*", kind: "*"}]
---
apiVersion: v1
kind: Service
metadata:
  name: argocd-server
  namespace: argocd
  labels: {app.kubernetes.io/name: argocd-server, app.kubernetes.io/component: server}
spec:
  selector: {app.kubernetes.io/name: argocd-server}
  ports: [{name: https, port: 443, targetPort: 8080}]
---
apiVersion: v1
kind: Pod
metadata:
  name: argocd-server
  namespace: argocd
  labels: {app.kubernetes.io/name: argocd-server}
  annotations:
    forward.lab/8080: ${SERVER_PORT}
spec:
  nodeName: lab
  terminationGracePeriodSeconds: 0
  containers: [{name: server, image: none, ports: [{containerPort: 8080}]}]
status:
  phase: Running
  conditions: [{type: Ready, status: "True"}]
