# Caddy's own tags leave out storage back ends that boxgate does not use.
TAGS     := nobadger,nomysql,nopgx
BUILD    := CGO_ENABLED=0 go build -trimpath -tags=$(TAGS) -ldflags=-s
BIN      ?= bin
POLICIES := guard

.PHONY: build run test test-full lint bench clean

build:
	$(BUILD) -o $(BIN)/ ./cmd/...
	$(foreach policy,$(POLICIES),GOOS=wasip1 GOARCH=wasm $(BUILD) -buildmode=c-shared -o $(BIN)/policies/$(policy).wasm ./policies/$(policy) &&) true

run: build
	$(BIN)/caddy boxgate check
	exec $(BIN)/caddy run
