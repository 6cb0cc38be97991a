# Packages one provider. `make dist` runs it for each, with PROVIDER and VERSION set.
version: 2
project_name: tiphys
dist: build/goreleaser

snapshot:
  version_template: "{{ .Env.VERSION }}"

builds:
  - main: ./cmd/terraform-provider-{{ .Env.PROVIDER }}
    binary: terraform-provider-{{ .Env.PROVIDER }}_v{{ .Version }}
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: [-s -w]
    mod_timestamp: "{{ .CommitTimestamp }}"
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]

archives:
  - formats: [zip]
    name_template: terraform-provider-{{ .Env.PROVIDER }}_{{ .Version }}_{{ .Os }}_{{ .Arch }}
    files: [LICENSE]

checksum:
  name_template: terraform-provider-{{ .Env.PROVIDER }}_{{ .Version }}_SHA256SUMS
  extra_files:
    - glob: terraform-registry-manifest.json
      name_template: terraform-provider-{{ .Env.PROVIDER }}_{{ .Version }}_manifest.json
