# One value everywhere, or the build cache is of no use.
export CGO_ENABLED ?= 0
export AWS_EC2_METADATA_DISABLED := true

VERSION ?= $(shell sed -n 's/^appVersion: *//p' deploy/evenkeel/Chart.yaml)
ARCH    ?= $(shell go env GOARCH)
IMAGE   ?= evenkeel:$(VERSION)
PLATFORMS ?= linux-amd64 linux-arm64 darwin-amd64 darwin-arm64 windows-amd64
GUEST   ?= bin/guest
MODULES := . sandbox tools
LINK    := -s -w -X evenkeel.dev/evenkeel/internal/cli.release=$(VERSION)
RELEASE := go build -trimpath -ldflags '$(LINK)'

# What the commands in tools/ are told. docs/install.md explains REGISTRY, PLAIN_HTTP and ARCHES.
PLAIN_HTTP ?= false
ARCHES     ?= $(if $(filter command,$(origin ARCH)),$(ARCH))
TOOL  = $(if $(shell command -v go),,$(error Go is not on PATH: install Go 1.26 or later))go -C tools run
CLONE = -root '$(CURDIR)' -version '$(VERSION)' -ldflags '$(LINK)'
PUSH  = -registry '$(or $(REGISTRY),$(error say where to push: make $@ REGISTRY=registry.example/team))' -plain-http=$(PLAIN_HTTP)

.PHONY: build demo sandbox test test-race test-upgrades test-replay test-gitops test-node guest lint lint-page lint-scripts vulncheck ci generate chaos simulation bench
.PHONY: image example-image install push example dist publish release clean

build:
	go build -o bin/evenkeel ./cmd/evenkeel

demo:
	@go run ./demo/sandbox build
	go run ./demo $(ARGS)

sandbox:
	go run ./demo/sandbox $(ARGS)

# Each package under test/ starts a control plane, so only two run at once.
test:
	go run ./demo/sandbox build
	go test -p 2 -timeout 20m $(ARGS) ./...
	go -C sandbox test $(ARGS) ./...
	go -C tools test $(ARGS) ./...

# The sandbox is built as ever. The tests and the evenkeel binary that they run get the race detector.
test-race:
	go run ./demo/sandbox build
	CGO_ENABLED=1 go test -race -p 1 -timeout 40m $(ARGS) ./...

# From every released commit. make test upgrades only from the oldest and the newest.
test-upgrades:
	go test -count 1 -timeout 30m ./test/upgrade -every-release $(ARGS)

# The replay's model beside Kubernetes' own HPA controller. make test compares it with transcripts of such runs.
test-replay:
	EVENKEEL_REPLAY_PERIOD=$(or $(PERIOD),5s) go test -count 1 -timeout 40m -v ./test/replay -run Sandbox $(ARGS)

# Real Argo CD and Flux. docs/gitops.md lists the variables that lead to them.
test-gitops:
	$(if $(ARGOCD_BIN)$(FLUX_BIN),,$(error set ARGOCD_BIN or FLUX_BIN: see docs/gitops.md))
	go test -count 1 -timeout 1h -v ./test/gitops $(ARGS)

# The image and the chart on a real kubelet, in an emulated guest. docs/real-node.md lists what it needs.
test-node:
	go test -count 1 -timeout 1h -v ./test/node -node $(ARGS)

guest:
	test/node/guest/build $(GUEST)

# The linter caches findings by content, but with the paths of the checkout that it ran in. A cache that two checkouts
# share sends it to the other's files for nolint comments, so each has its own.
lint: export GOLANGCI_LINT_CACHE := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/evenkeel-lint$(CURDIR)
lint:
	set -e; for module in $(MODULES); do (cd $$module && go vet ./... && golangci-lint run --config $(CURDIR)/.golangci.yml ./...); done

# The dashboard's scripts. Only this target needs Node.
lint-page:
	cd internal/dashboard && npm ci --ignore-scripts --no-audit --no-fund && npm run check

# The workflows, and every file that begins as a shell script.
lint-scripts:
	actionlint
	git grep -lE '^#!/.*[/ ](ba)?sh$$' -- ':!*.go' ':!*.md' ':!*.yaml' | xargs shellcheck

# Known vulnerabilities that the evenkeel binary can reach. It asks Go's database, or the one in ARGS='-db file:///path'.
vulncheck:
	go run golang.org/x/vuln/cmd/govulncheck@v1.11.0 $(ARGS) ./cmd/evenkeel

# Installs the tools that the checks need, and runs all that a change must pass but vulncheck.
ci:
	.ci/run

generate:
	go generate ./...

# Every fault in full, and the soak beside them.
chaos:
	go run ./demo/sandbox build
	go test -count 1 -timeout 6h -v ./test/chaos -full $(ARGS)

# The seeds after SKIP up to SEEDS, of every simulation. Each package uses all cores, and every run that fails is reported.
SEEDS ?= 100000
SKIP  ?= 0
simulation:
	status=0; for part in simulation simulation/statefulset; do \
		go test -count 1 -timeout 0 -v ./internal/rollout/$$part -seeds $(SEEDS) -skip $(SKIP) -failures 0 $(ARGS) || status=1; \
	done; exit $$status

# ARGO_CONTROLLER, KEDA_OPERATOR and KEDA_CRDS add the peers. A missed goal fails it, once all have run.
bench:
	status=0; for part in rollouts 'autoscale $(ARGS)' analysis waker admission mixed; do go run ./bench/$$part || status=1; done; exit $$status

image:
	GOOS=linux GOARCH=$(ARCH) $(RELEASE) -o dist/linux-$(ARCH)/evenkeel ./cmd/evenkeel
	go -C tools run ./image -binary ../dist/linux-$(ARCH)/evenkeel -arch $(ARCH) -name $(IMAGE) -out ../dist/evenkeel-image-$(ARCH).tar controller

example-image:
	GOOS=linux GOARCH=$(ARCH) $(RELEASE) -o dist/linux-$(ARCH)/evenkeel-example ./examples/app
	go -C tools run ./image -binary ../dist/linux-$(ARCH)/evenkeel-example -arch $(ARCH) -name evenkeel-example:$(VERSION) -out ../dist/evenkeel-example-image-$(ARCH).tar

# From a clone to a running Evenkeel on the current kubectl context. ARGS go to Helm.
install:
	@$(TOOL) ./install $(CLONE) $(PUSH) -arches '$(ARCHES)' -- $(ARGS)

# Only the image, for an install by other means.
push:
	@$(TOOL) ./push $(CLONE) $(PUSH) -arches '$(ARCHES)'

# The tutorial's application, as $(REGISTRY)/evenkeel-example:1.
example:
	@$(TOOL) ./push $(CLONE) $(PUSH) -arches '$(ARCHES)' -example

dist:
	@$(TOOL) ./dist $(CLONE) $(PLATFORMS)

# What dist writes, and the image and the chart in a registry. See docs/releasing.md.
publish:
	@$(TOOL) ./publish $(CLONE) $(PUSH) $(PLATFORMS)

# What publish does, and a GitHub release with the files.
release:
	@$(TOOL) ./publish $(CLONE) $(PUSH) -github '$(or $(GITHUB_REPOSITORY),$(error set GITHUB_REPOSITORY to OWNER/NAME))' $(PLATFORMS)

clean:
	rm -rf bin dist
