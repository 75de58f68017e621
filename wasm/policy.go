// Package wasm runs the operator's policies on wazero. A module is rewritten at
// load to burn fuel, so that a faulty one ends in an error and harms nothing else.
package wasm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"

	"github.com/boxgate/boxgate/policies/abi"
)

// The bounds of a policy whose [Config] sets none.
const (
	DefaultFuel   = 250_000_000
	DefaultMemory = 64 << 20
)

// Config describes a policy to load.
type Config struct {
	// Name stands for the policy in errors and logs.
	Name string
	// Binary is the module.
	Binary []byte
	// Settings are given to each instance as it starts.
	Settings map[string][]string
	// Fuel bounds the work of one decision. A unit buys a function call, a turn
	// of a loop, or up to 256 instructions. Zero means [DefaultFuel].
	Fuel int64
	// Memory bounds each instance's memory, in bytes. Zero means [DefaultMemory].
	Memory int64
	// CacheDir, if set, keeps the compiled code of the modules loaded lately. Only
	// the gateway may be able to write there.
	CacheDir string
	// Logger, if set, gets a bounded part of the policy's stdout and stderr, and
	// what becomes of a [File].
	Logger *slog.Logger

	store *store // a File's, which its modules share; nil for a new one
}

func (c Config) logger() *slog.Logger {
	return cmp.Or(c.Logger, slog.New(slog.DiscardHandler)).With("policy", c.Name)
}

// A Policy is a loaded module. It is safe for concurrent use.
type Policy struct {
	name    string
	budget  budget // of each decision
	actions []abi.Action
	log     outputLog
	pool    *pool
	close   func() error
}

// Load compiles a policy and starts its first instance. ctx covers only that.
func Load(ctx context.Context, cfg Config) (*Policy, error) {
	p, err := load(ctx, cfg)
	if err != nil {
		return nil, fmt.Errorf("policy %s: %w", cfg.Name, err)
	}
	return p, nil
}

func load(ctx context.Context, cfg Config) (*Policy, error) {
	if cfg.Fuel < 0 || cfg.Memory < 0 {
		return nil, errors.New("its fuel and memory cannot be negative")
	}
	e, err := newEngine(ctx, cfg.Binary, cmp.Or(cfg.Memory, DefaultMemory), cfg.CacheDir, cmp.Or(cfg.store, newStore()))
	if err != nil {
		return nil, err
	}
	if err := e.checkExports(); err != nil {
		return nil, errors.Join(err, e.close())
	}
	var settings abi.Settings
	for _, name := range slices.Sorted(maps.Keys(cfg.Settings)) {
		settings = append(settings, abi.Setting{Name: name, Values: slices.Clone(cfg.Settings[name])})
	}

	p := &Policy{name: cfg.Name, budget: decisionBudget(cmp.Or(cfg.Fuel, DefaultFuel)), log: newOutputLog(cfg.logger())}
	p.pool = newPool(poolSize(), func() (*instance, error) { return p.startInstance(e, settings) })
	p.close = sync.OnceValue(func() error {
		p.pool.close()
		return e.close()
	})
	first, err := p.pool.get(context.WithoutCancel(ctx))
	if err != nil {
		return nil, errors.Join(err, p.close())
	}
	p.actions = first.actions
	p.pool.put(first)
	return p, nil
}

func (p *Policy) startInstance(e *engine, settings abi.Settings) (*instance, error) {
	in := new(instance)
	defer p.log.drain(&in.output)
	if err := in.start(e, settings, startBudget(p.budget.reserve)); err != nil {
		in.close()
		return nil, fmt.Errorf("could not start: %w", err)
	}
	return in, nil
}

// Name returns the name that the policy was loaded with.
func (p *Policy) Name() string { return p.name }

// Subscribes reports whether the policy asked to judge the action.
func (p *Policy) Subscribes(action abi.Action) bool { return slices.Contains(p.actions, action) }

// Judge asks the policy about one action. ctx covers the wait for a free
// instance; the decision has its own bounds. An error reads on from the policy's
// name, as in "ran out of fuel".
func (p *Policy) Judge(ctx context.Context, req *abi.Request) (abi.Verdict, error) {
	verdict, _, err := p.Measure(ctx, req)
	return verdict, err
}

// Measure is Judge that also returns the fuel that the decision took.
func (p *Policy) Measure(ctx context.Context, req *abi.Request) (_ abi.Verdict, fuel int64, _ error) {
	in, err := p.pool.get(ctx)
	if err != nil {
		return abi.Verdict{}, 0, err
	}
	verdict, err := in.judge(req, &p.budget)
	p.log.drain(&in.output)
	if err != nil {
		p.pool.discard(in) // it stopped halfway, so its state cannot be trusted
		return abi.Verdict{}, 0, err
	}
	fuel = p.budget.reserve - in.budget.reserve - int64(in.fuel.Get())
	p.pool.put(in)
	return verdict, fuel, nil
}

// Close waits for the decisions in progress and frees the policy.
func (p *Policy) Close() error { return p.close() }
