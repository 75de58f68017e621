# Caddy's own tags leave out storage back ends that boxgate does not use.
TAGS     := nobadger,nomysql,nopgx
BUILD    := CGO_ENABLED=0 go build -trimpath -tags=$(TAGS) -ldflags=-s
# Without cgo and paths, like the build, so that both share compiled packages.
TEST     := CGO_ENABLED=0 go test -trimpath -tags=$(TAGS) -count=1 -parallel=4
POLICIES := guard allowlist ratelimit
NODE_BIN := tests/node_modules/.bin
BENCH    ?= .

export PATH := $(CURDIR)/.tools/bin:$(PATH)

.PHONY: build run test test-full test-heavy lint bench

build:
	$(BUILD) -o bin/ ./cmd/...
	$(foreach policy,$(POLICIES),GOOS=wasip1 GOARCH=wasm $(BUILD) -buildmode=c-shared -o bin/policies/$(policy).wasm ./policies/$(policy) &&) true

run: build
	@# A second Caddy would take the first one's admin socket before it failed.
	@test ! -d .data/store || flock --nonblock .data/store true || { echo "A gateway is running here already."; exit 1; }
	bin/caddy boxgate check
	exec bin/caddy run

test: build
	tests/install-tools test
	$(TEST) -p=1 ./...

test-full: test test-heavy

test-heavy: build
	tests/install-tools test heavy
	$(TEST) -tags=$(TAGS),full -timeout=30m ./tests/host
	$(TEST) -tags=$(TAGS),full -timeout=30m -run=RealCLI ./tests/agents
	$(TEST) -tags=$(TAGS),full -run=WebKit ./tests/browser
	go test -race -tags=$(TAGS) -count=1 ./internal/... ./storage/... ./wasm/...
	BOXGATE_TEST_RACE=1 $(TEST) -timeout=30m ./tests

lint:
	tests/install-tools lint
	golangci-lint run
	GOOS=wasip1 GOARCH=wasm golangci-lint run --disable=unused ./policies/... # it does not know go:wasmexport
	cd tests/opa && CGO_ENABLED=0 GOFLAGS=-trimpath golangci-lint run # with the flags of its benchmark, to share compiled packages
	GOOS=darwin go vet ./cmd/boxgate ./internal/workcopy ./internal/boxd ./internal/boxd/wire
	$(NODE_BIN)/eslint -c tests/eslint.config.js .
	$(NODE_BIN)/tsc -p tests

bench: build
	tests/install-tools test bench
	$(TEST) -v -run='^$$' -bench='$(BENCH)' -benchtime=1x -timeout=30m ./tests/bench
	cd tests/opa && $(TEST) -bench='$(BENCH)' -benchtime=1x
	$(TEST) -run='^$$' -bench='$(BENCH)' ./wasm
