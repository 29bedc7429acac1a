# build, demo and vsix need only Go, Node 20 and make. lint, conformance, agents,
# servers and e2e also use programs that `make tools` installs. test and e2e need
# bubblewrap, e2e Chromium, and windows what test/windows/run names.

VERSION := $(shell node -p "require('./package.json').version")
TARGET := $(shell node -p "process.platform + '-' + process.arch")
NPM_TARGETS := linux-x64 linux-arm64 darwin-x64 darwin-arm64 win32-x64 win32-arm64
# The Linux binary is static, but VS Code wants packages of its own for Alpine.
TARGETS := $(NPM_TARGETS) alpine-x64 alpine-arm64
NPM_DIST := dist/npm

GO_BUILD := CGO_ENABLED=0 go build -trimpath -ldflags "-X main.version=$(VERSION)"
MODULES := node_modules/.package-lock.json
NPM_BIN := node_modules/.bin
TOOLS := .tools/node22
VSIX := dist/roo-mcp-sidecar-$(TARGET).vsix

GOLANGCI_LINT ?= $(firstword $(wildcard $(TOOLS)/bin/golangci-lint) golangci-lint)
# The cache holds absolute paths, so one that another checkout has filled gives false findings.
export GOLANGCI_LINT_CACHE := $(CURDIR)/.tools/lint-cache
CODE ?= $(shell command -v code || command -v code-server)

.PHONY: build bundle generate quick test lint demo bench conformance agents servers windows e2e tools vsix dist install-command install clean

build:
	$(GO_BUILD) -o bin/ ./cmd/roo-mcp-sidecar

$(MODULES): package-lock.json
	npm ci

bundle: $(MODULES)
	node extension/build.mjs

generate: build $(MODULES)
	node extension/shared/generate.mjs

quick:
	go test ./prompt/... ./hub/internal/policy ./hub/internal/rules ./hub/internal/config ./hub/internal/supervisor ./test/layout

# These spend their time computing on one goroutine, which the race detector slows tenfold.
# The end-to-end tests run them concurrently, in a binary that has the detector.
COMPUTING = $(shell go list ./prompt/... ./hub/internal/config ./hub/internal/rules ./hub/internal/script)

# Go cannot tell that an end-to-end test depends on the binary that it builds, so nothing is cached.
test: build bundle
	go test -count=1 $(COMPUTING)
	go test -race -count=1 $(filter-out $(COMPUTING),$(shell go list ./...))
	node extension/shared/generate.mjs --check
	node --test test/shim/*.test.mjs test/clients/*.test.mjs
	node --test test/npm/*.test.mjs
ifdef CORPUS_DIR
	go run ./test/searchquality
endif

lint: $(MODULES)
	$(GOLANGCI_LINT) run
	GOOS=windows go vet ./...
	GOOS=darwin go vet ./...
	$(TOOLS)/bin/actionlint
	$(NPM_BIN)/eslint --max-warnings 0 .
	$(NPM_BIN)/tsc -p .
	$(NPM_BIN)/tsc -p extension/webview --noEmit

demo: build $(MODULES)
	node test/demo/demo.mjs

bench: build $(MODULES)
	node test/bench/bench.mjs

conformance:
	test/conformance/run

agents: build $(MODULES)
	test/agents/run

servers: build $(MODULES)
	test/servers/run

windows: $(MODULES)
	test/windows/run

e2e: build vsix
	node --test --test-concurrency=1 test/view/*.test.mjs test/apps/*.test.mjs
	test/e2e/run

tools: $(TOOLS)/bin/code-server

$(TOOLS)/bin/code-server:
	micromamba create --yes --quiet --prefix $(CURDIR)/$(TOOLS) --override-channels --channel conda-forge \
		nodejs=22 code-server=4.114.0 golangci-lint=2.12.2 actionlint=1.7.12

vsix: $(VSIX)

dist: $(TARGETS:%=dist/roo-mcp-sidecar-%.vsix)

# VS Code and Go name the same platforms differently.
goos = $(subst alpine,linux,$(subst win32,windows,$(word 1,$(subst -, ,$1))))
goarch = $(subst x64,amd64,$(word 2,$(subst -, ,$1)))

dist/roo-mcp-sidecar-%.vsix: bundle
	rm -rf dist/$*
	GOOS=$(call goos,$*) GOARCH=$(call goarch,$*) $(GO_BUILD) -o dist/$*/bin/ ./cmd/roo-mcp-sidecar
	node extension/package.mjs $* dist/$* $@

.PHONY: npm
npm: $(MODULES) $(NPM_TARGETS:%=npm-binary-%)
	node cmd/npm/package.mjs $(NPM_DIST) $(NPM_TARGETS)

npm-binary-%:
	GOOS=$(call goos,$*) GOARCH=$(call goarch,$*) $(GO_BUILD) -o $(NPM_DIST)/$*/bin/ ./cmd/roo-mcp-sidecar

# Unlike `npm install --global .`, this leaves a command that starts without Node and outlives the checkout.
install-command:
	$(MAKE) npm NPM_TARGETS=$(TARGET)
	npm install --global --ignore-scripts=false --omit=optional \
		$(NPM_DIST)/roo-mcp-sidecar-$(TARGET)-$(VERSION).tgz $(NPM_DIST)/roo-mcp-sidecar-$(VERSION).tgz

install: vsix
	@test -n "$(CODE)" || { echo "Neither code nor code-server is on PATH: install $(VSIX) from the Extensions view." >&2; exit 1; }
	"$(CODE)" --install-extension $(VSIX) --force

clean:
	rm -rf bin dist extension/dist test/artifacts
