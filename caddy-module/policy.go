package caddymodule

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"github.com/caddyserver/caddy/v2"

	"github.com/boxgate/boxgate/wasm"
)

// policies holds each loaded policy for as long as a configuration uses it unchanged.
var policies = caddy.NewUsagePool()

// A Policy is a WebAssembly module that judges what boxes do.
type Policy struct {
	// File is the module's path. Its base name is the policy's name.
	File string `json:"file"`

	// Settings are given to the module as it starts.
	Settings map[string][]string `json:"settings,omitempty"`

	// Fuel bounds the work of one decision. Default: 250 million
	Fuel int64 `json:"fuel,omitempty"`

	// Memory bounds each instance of the module, in bytes. Default: 64 MiB
	Memory int64 `json:"memory,omitempty"`

	key any // in policies, from load to release
}

type loadedPolicy struct{ *wasm.Policy }

func (p loadedPolicy) Destruct() error { return p.Close() }

func (p *Policy) load(ctx context.Context) (*wasm.Policy, error) {
	binary, err := os.ReadFile(p.File)
	if err != nil {
		return nil, fmt.Errorf("policy: %w", err)
	}
	config, err := json.Marshal(p)
	if err != nil {
		return nil, err
	}
	key := [2]any{sha256.Sum256(binary), string(config)}
	value, _, err := policies.LoadOrNew(key, func() (caddy.Destructor, error) {
		policy, err := wasm.Load(ctx, wasm.Config{
			Name: filepath.Base(p.File), Binary: binary, Settings: p.Settings, Fuel: p.Fuel, Memory: p.Memory,
			CacheDir: cacheDir(), Logger: lastingLog(),
		})
		return loadedPolicy{policy}, err
	})
	if err != nil {
		return nil, err
	}
	p.key = key
	return value.(loadedPolicy).Policy, nil
}

// cacheDir is the user's own, so that validating as root leaves no file that the gateway cannot replace.
func cacheDir() string {
	base, err := os.UserCacheDir()
	dir := filepath.Join(base, appName, "wasm")
	if err != nil || os.MkdirAll(dir, 0o700) != nil {
		return ""
	}
	return dir
}

func (p *Policy) release() (err error) {
	if p != nil && p.key != nil {
		_, err = policies.Delete(p.key)
	}
	return err
}
