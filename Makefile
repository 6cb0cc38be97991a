VERSION := 0.1.0
PROVIDERS := argocd kubernetes
PLUGINS ?= $(HOME)/.terraform.d/plugins
PKG ?= ./...
# The CLI for demo, test and bench: terraform, tofu, or a path to either.
export TF ?= terraform
# Starts a lab for one test command. With IN_LAB= the tests use the lab of the environment.
IN_LAB = $(LAB) run --

PLATFORM = $(shell go env GOOS)_$(shell go env GOARCH)
EXE = $(shell go env GOEXE)
LAB := build/lab
LAB_GO := go -C lab
LINT := build/golangci-lint
DEV_TOOLS := tools=$$($(LAB) tools dev) && PATH="$$tools:$$PATH" &&
TEST_PROVIDERS := build/test
# Most tests wait for a server, so more of them run at once than there are cores.
GO_TEST := go test -count=1 -parallel 4 -timeout 30m

.PHONY: help build install demo lab test test-opentofu test-oldest lint docs docs-check dist bench clean $(LAB) $(LINT) $(TEST_PROVIDERS)

help: ## List the targets
	@sed -n 's/^\([a-z-]*\):.*## \(.*\)/make \1\t\2/p' Makefile | expand -t 20

build: ## Build both providers into build/bin
	go build -trimpath -ldflags '-s -w' -o build/bin/ ./cmd/...

install: build ## Install both providers where terraform and tofu find them
	@for name in $(PROVIDERS); do \
	  dir="$(PLUGINS)/terraform.local/tiphys/$$name/$(VERSION)/$(PLATFORM)"; \
	  mkdir -p "$$dir" && \
	  install "build/bin/terraform-provider-$$name$(EXE)" "$$dir/terraform-provider-$${name}_v$(VERSION)$(EXE)" || exit; \
	  echo "installed terraform.local/tiphys/$$name $(VERSION) in $(PLUGINS)"; \
	done

demo: $(LAB) ## Deploy an application with a real Argo CD, then clean up
	@$(MAKE) --no-print-directory install PLUGINS="$(CURDIR)/build/plugins"
	$(LAB) run -- examples/demo/run.sh "$(CURDIR)/build/plugins"

lab: $(LAB) ## Start Kubernetes and Argo CD, and print the environment to use
	@$(LAB) up

test: $(LAB) ## Run every test against a lab, with the race detector (PKG=..., ARGS=...)
	$(LAB_GO) test -count=1 ./...
	go build -race -ldflags '-s -w' -o build/race/ ./cmd/...
	TIPHYS_PROVIDERS="$(CURDIR)/build/race" $(IN_LAB) $(GO_TEST) -race $(ARGS) $(PKG)

test-opentofu: $(LAB) $(TEST_PROVIDERS) ## Run the CLI tests with OpenTofu
	TF=tofu TIPHYS_PROVIDERS="$(CURDIR)/$(TEST_PROVIDERS)" $(IN_LAB) $(GO_TEST) $(ARGS) ./test/...

test-oldest: $(LAB) $(TEST_PROVIDERS) ## Run the smoke test with Terraform 1.5 and Argo CD 2.14
	tools=$$($(LAB) tools oldest) && TF="$$tools/terraform" ARGOCD_LINE=2.14 TIPHYS_PROVIDERS="$(CURDIR)/$(TEST_PROVIDERS)" \
	  $(IN_LAB) $(GO_TEST) -v -run TestSmoke $(ARGS) ./test

lint: $(LAB) $(LINT) ## Run go vet, go fix, golangci-lint and actionlint
	go vet $(PKG)
	$(LAB_GO) vet ./...
	go fix -diff $(PKG)
	$(LAB_GO) fix -diff ./...
	$(LINT) run $(PKG)
	cd lab && ../$(LINT) run ./...
	$(DEV_TOOLS) actionlint

docs: ## Generate the reference pages from the field definitions and the examples
	go run ./tools/docgen

docs-check: ## Fail if the reference pages are stale
	go run ./tools/docgen -check

dist: $(LAB) ## Package both providers for six platforms; dist/ is a filesystem mirror
	rm -rf dist
	$(DEV_TOOLS) for name in $(PROVIDERS); do \
	  dir=dist/terraform.local/tiphys/$$name; \
	  PROVIDER=$$name VERSION=$(VERSION) goreleaser release --snapshot --clean $(ARGS) && \
	  mkdir -p $$dir && \
	  cp build/goreleaser/*.zip build/goreleaser/*_SHA256SUMS $$dir && \
	  cp terraform-registry-manifest.json $$dir/terraform-provider-$${name}_$(VERSION)_manifest.json || exit; \
	done

bench: build $(LAB) ## Measure Tiphys, the peers and the baseline (ARGS=-help)
	go build -trimpath -ldflags '-s -w' -o build/bench/ ./bench ./bench/meter ./bench/baseline/...
	$(LAB) run -measure -- build/bench/bench $(ARGS)

clean: ## Remove build/ and dist/
	rm -rf build dist

$(LAB):
	$(LAB_GO) build -o ../$@ .

# Without -trimpath, which would recompile the packages that go vet and go test have cached.
$(TEST_PROVIDERS):
	go build -ldflags '-s -w' -o $@/ ./cmd/...

# A binary release cannot read the export data of a newer Go, so it is built from source.
$(LINT):
	go build -modfile=tools/golangci-lint.mod -o $@ github.com/golangci/golangci-lint/v2/cmd/golangci-lint
