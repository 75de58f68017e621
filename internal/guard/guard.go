// Package guard makes one verdict on an action from the operator's rules and
// policies and from people's approvals, and records it.
package guard

import (
	"context"
	"fmt"
	"iter"
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/boxgate/boxgate/internal/audit"
	"github.com/boxgate/boxgate/internal/mask"
	"github.com/boxgate/boxgate/policies/abi"
)

// A Subject is who acts, and in which box.
type Subject struct {
	Actor, Role, Team, Box string
	// Unattended says that nobody waits for the action, so a prompt denies it at once.
	Unattended bool
	// Approved says that the action repeats one that was allowed, so only a denial stops it.
	Approved bool
	// Birth is set if the action is part of making the box.
	Birth *Birth
}

// A Birth keeps the verdicts on making a box out of that box's audit log until it is made.
// Otherwise each refused attempt would get lanes of its own.
type Birth struct{ verdicts []audit.Verdict }

// EndBirth records a birth's verdicts, under the box if it was made.
func (g *Guard) EndBirth(birth *Birth, made bool) {
	for _, v := range birth.verdicts {
		if !made {
			v.Box = ""
		}
		g.audit.Record(v)
	}
}

func (g *Guard) record(h *hearing, v audit.Verdict) {
	if birth := h.who.Birth; birth != nil {
		birth.verdicts = append(birth.verdicts, v)
	} else {
		g.audit.Record(v)
	}
}

// A Recorder takes every verdict.
type Recorder interface{ Record(audit.Verdict) }

// A Guard judges actions. It allows everything until it is configured.
type Guard struct {
	*Approvals
	// Masks returns what hides a team's secrets from callers, approvers and the audit log.
	Masks func(team string) *mask.Set
	audit Recorder

	joining sync.RWMutex // orders joining a generation before waiting for it
	current atomic.Pointer[generation]
}

// A generation is the policies of one configuration, and the checks that use them.
type generation struct {
	Config
	checks sync.WaitGroup
}

// New returns a guard with the lasting answers that store has for the boxes that are alive.
func New(store Store, recorder Recorder, alive map[string]bool, log *slog.Logger) (*Guard, error) {
	approvals, err := loadApprovals(store, alive, log)
	if err != nil {
		return nil, fmt.Errorf("reading the approvals: %w", err)
	}
	g := &Guard{Approvals: approvals, audit: recorder, Masks: func(string) *mask.Set { return nil }}
	g.current.Store(&generation{})
	return g, nil
}

// Configure replaces the policies. New checks use the new ones at once, and it
// returns when no check uses the old ones.
func (g *Guard) Configure(cfg Config) {
	g.joining.Lock()
	old := g.current.Swap(&generation{Config: cfg})
	g.joining.Unlock()
	old.checks.Wait()
}

// Config returns the configuration in force, which must not be changed.
func (g *Guard) Config() *Config { return &g.current.Load().Config }

// Watches reports whether any policy subscribes to an action. It takes no lock.
func (g *Guard) Watches(action abi.Action) bool {
	for _, policy := range g.Config().Policies {
		if policy.Subscribes(action) {
			return true
		}
	}
	return false
}

// consult runs ask with policies that stay loaded meanwhile.
func (g *Guard) consult(ask func(*Config) error) error {
	g.joining.RLock()
	gen := g.current.Load()
	gen.checks.Add(1)
	g.joining.RUnlock()
	defer gen.checks.Done()
	return ask(&gen.Config)
}

// Check judges any action but a spawn, and waits for an approval if it needs one. It
// returns the headers that the policies set, or a [Refusal], or why ctx ended first.
func (g *Guard) Check(ctx context.Context, who Subject, req *abi.Request) ([]abi.Header, error) {
	if !g.Watches(req.Action) {
		return nil, nil
	}
	h := g.hear(who, req.Action, "")
	h.input = h.describe(req)
	err := g.consult(func(cfg *Config) error {
		_, err := h.ask(ctx, cfg, req, nil)
		return err
	})
	if err == nil {
		err = g.conclude(ctx, &h)
	}
	return h.headers, err
}

// CheckAll is Check for the parts of one action, which need one approval between them.
func (g *Guard) CheckAll(ctx context.Context, who Subject, whole *abi.Request, parts iter.Seq[*abi.Request]) error {
	if !g.Watches(whole.Action) {
		return nil
	}
	h := g.hear(who, whole.Action, "")
	h.input, h.timed = h.describe(whole), true
	if err := g.consult(func(cfg *Config) error {
		for req := range parts {
			if _, err := h.ask(ctx, cfg, req, nil); err != nil || h.denial != nil {
				return err
			}
		}
		return nil
	}); err != nil {
		return err
	}
	return g.conclude(ctx, &h)
}

// Permits reports whether the policies allow an action outright. It asks nobody, and records nothing.
func (g *Guard) Permits(ctx context.Context, who Subject, req *abi.Request) bool {
	h := hearing{who: who}
	return !g.Watches(req.Action) || g.consult(func(cfg *Config) error {
		_, err := h.ask(ctx, cfg, req, nil)
		return err
	}) == nil && h.denial == nil && len(h.prompts) == 0
}
