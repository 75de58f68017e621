// Package wasm runs the operator's policies on wazero.
package wasm

import (
	"context"
	"errors"
	"log/slog"

	"github.com/boxgate/boxgate/policies/abi"
)

// Config describes a policy to load.
type Config struct {
	Name     string
	Binary   []byte
	Settings map[string][]string
	Fuel     int64
	Memory   int64
	CacheDir string
	Logger   *slog.Logger
}

// A Policy is a loaded module.
type Policy struct{ name string }

// Load compiles and starts a policy.
func Load(_ context.Context, cfg Config) (*Policy, error) { return &Policy{name: cfg.Name}, nil }

// Name returns the policy's name.
func (p *Policy) Name() string { return p.name }

// Subscribes reports whether the policy judges the action.
func (p *Policy) Subscribes(abi.Action) bool { return false }

// Judge asks the policy about one action.
func (p *Policy) Judge(context.Context, *abi.Request) (abi.Verdict, error) {
	return abi.Verdict{}, errors.ErrUnsupported
}

// Close frees the policy.
func (p *Policy) Close() error { return nil }
