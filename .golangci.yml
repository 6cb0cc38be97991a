version: "2"

run:
  allow-serial-runners: true

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errname
    - errorlint
    - forcetypeassert
    - gochecknoinits
    - gocritic
    - intrange
    - misspell
    - nilerr
    - noctx
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    # The layers of docs/architecture.md. A package imports only its own layer and lower ones.
    depguard:
      rules:
        no-terraform:
          files:
            - "**/internal/jsonobject/**"
            - "**/internal/fieldpath/**"
            - "**/internal/yamldoc/**"
            - "**/internal/httptransport/**"
            - "**/internal/retry/**"
            - "**/internal/concurrent/**"
            - "**/internal/redact/**"
            - "**/internal/kube/**"
            - "**/internal/argocd/**"
            - "!$test"
          deny:
            - { pkg: github.com/hashicorp/terraform, desc: clients are independent of Terraform }
            - { pkg: github.com/zclconf/go-cty, desc: clients work on plain JSON }
            - { pkg: github.com/tiphys-tf/tiphys/internal/ctyconvert, desc: clients are independent of Terraform }
            - { pkg: github.com/tiphys-tf/tiphys/internal/engine, desc: clients are independent of Terraform }
            - { pkg: github.com/tiphys-tf/tiphys/internal/schema, desc: clients are independent of Terraform }
            - { pkg: github.com/tiphys-tf/tiphys/internal/provider, desc: clients are independent of Terraform }
        no-server:
          files:
            - "**/internal/jsonobject/**"
            - "**/internal/fieldpath/**"
            - "**/internal/yamldoc/**"
            - "**/internal/httptransport/**"
            - "**/internal/retry/**"
            - "**/internal/concurrent/**"
            - "**/internal/redact/**"
            - "**/internal/schema/**"
            - "**/internal/engine/**"
            - "!$test"
          deny:
            - { pkg: github.com/tiphys-tf/tiphys/internal/argocd, desc: this layer knows no server }
            - { pkg: github.com/tiphys-tf/tiphys/internal/kube, desc: this layer knows no server }
        terraform:
          files:
            - "**/internal/schema/**"
            - "**/internal/engine/**"
            - "**/internal/ctyconvert/**"
            - "!$test"
          deny:
            - { pkg: github.com/tiphys-tf/tiphys/internal/provider, desc: providers are a higher layer }
        schema:
          files:
            - "**/internal/schema/**"
            - "**/internal/ctyconvert/**"
            - "!$test"
          deny:
            - { pkg: github.com/tiphys-tf/tiphys/internal/engine, desc: the engine builds on schema }
        kubernetes:
          files:
            - "**/internal/kube/**"
            - "**/internal/ctyconvert/**"
            - "**/internal/provider/kubernetes/**"
            - "!$test"
          deny:
            - { pkg: github.com/tiphys-tf/tiphys/internal/argocd, desc: Argo CD is a higher layer }
            - { pkg: github.com/tiphys-tf/tiphys/internal/provider/argocd, desc: Argo CD is a higher layer }
        kubernetes-client:
          files:
            - "**/internal/kube/*.go"
            - "!$test"
          deny:
            - { pkg: github.com/tiphys-tf/tiphys/internal/kube/, desc: the client is the lowest layer of kube }
        kubernetes-helpers:
          files:
            - "**/internal/kube/document/**"
            - "**/internal/kube/managedfields/**"
            - "**/internal/kube/openapi/**"
            - "**/internal/kube/readiness/**"
            - "**/internal/kube/sensitive/**"
            - "!$test"
          deny:
            - { pkg: github.com/tiphys-tf/tiphys/internal/kube/lifecycle, desc: writes are a higher layer }
            - { pkg: github.com/tiphys-tf/tiphys/internal/kube/ssa, desc: writes are a higher layer }
        kubernetes-lifecycle:
          files:
            - "**/internal/kube/lifecycle/**"
            - "!$test"
          deny:
            - { pkg: github.com/tiphys-tf/tiphys/internal/kube/ssa, desc: server-side apply builds on lifecycle }
        argocd-interfaces:
          files:
            - "**/internal/argocd/*.go"
            - "**/internal/argocd/credential/**"
            - "!$test"
          deny:
            - { pkg: github.com/tiphys-tf/tiphys/internal/argocd/connect, desc: backends are a higher layer }
            - { pkg: github.com/tiphys-tf/tiphys/internal/argocd/core, desc: backends are a higher layer }
            - { pkg: github.com/tiphys-tf/tiphys/internal/argocd/rest, desc: backends are a higher layer }
        argocd-rest:
          files:
            - "**/internal/argocd/rest/**"
            - "!$test"
          deny:
            - { pkg: github.com/tiphys-tf/tiphys/internal/argocd/core, desc: the backends are independent }
        argocd-core:
          files:
            - "**/internal/argocd/core/**"
            - "!$test"
          deny:
            - { pkg: github.com/tiphys-tf/tiphys/internal/argocd/rest, desc: the backends are independent }
        shared-fields:
          files:
            - "**/internal/provider/kubeconfig/**"
            - "**/internal/provider/objectmeta/**"
            - "!$test"
          deny:
            - { pkg: github.com/tiphys-tf/tiphys/internal/provider/argocd, desc: both providers use these fields }
            - { pkg: github.com/tiphys-tf/tiphys/internal/provider/kubernetes, desc: both providers use these fields }
        argocd-provider:
          files:
            - "**/internal/provider/argocd/**"
            - "!$test"
          deny:
            - { pkg: github.com/tiphys-tf/tiphys/internal/argocd/rest, desc: use the Backend that argocd/connect returns }
            - { pkg: github.com/tiphys-tf/tiphys/internal/provider/kubernetes, desc: use the Backend that argocd/connect returns }
        manifest-family:
          files:
            - "**/internal/provider/kubernetes/manifest/**"
            - "**/internal/provider/kubernetes/clusterinfo/**"
            - "!$test"
          deny:
            - { pkg: github.com/tiphys-tf/tiphys/internal/provider/kubernetes/patch, desc: resource families are independent }
            - { pkg: github.com/tiphys-tf/tiphys/internal/provider/kubernetes/typed, desc: resource families are independent }
            - { pkg: github.com/tiphys-tf/tiphys/internal/provider/kubernetes/kinds, desc: resource families are independent }
        patch-family:
          files:
            - "**/internal/provider/kubernetes/patch/**"
            - "!$test"
          deny:
            - { pkg: github.com/tiphys-tf/tiphys/internal/provider/kubernetes/manifest, desc: resource families are independent }
            - { pkg: github.com/tiphys-tf/tiphys/internal/provider/kubernetes/typed, desc: resource families are independent }
            - { pkg: github.com/tiphys-tf/tiphys/internal/provider/kubernetes/kinds, desc: resource families are independent }
        typed-family:
          files:
            - "**/internal/provider/kubernetes/typed/**"
            - "**/internal/provider/kubernetes/kinds/**"
            - "!$test"
          deny:
            - { pkg: github.com/tiphys-tf/tiphys/internal/provider/kubernetes/manifest, desc: resource families are independent }
            - { pkg: github.com/tiphys-tf/tiphys/internal/provider/kubernetes/patch, desc: resource families are independent }
        kinds:
          files:
            - "**/internal/provider/kubernetes/kinds/**"
            - "!$test"
          deny:
            - { pkg: github.com/tiphys-tf/tiphys/internal/kube/lifecycle, desc: a kind is fields and hooks that typed runs }
            - { pkg: github.com/tiphys-tf/tiphys/internal/kube/ssa, desc: a kind is fields and hooks that typed runs }
        small-binaries:
          files: ["**/cmd/**", "**/internal/**", "!$test"]
          deny:
            - { pkg: k8s.io/api/, desc: it costs size and start-up time }
            - { pkg: k8s.io/client-go/discovery, desc: it links every built-in type }
            - { pkg: k8s.io/client-go/kubernetes, desc: it links every built-in type }
            - { pkg: k8s.io/client-go/restmapper, desc: it links every built-in type }
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofmt, goimports]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
