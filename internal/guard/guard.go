// Package guard asks the operator's policies whether an action may go ahead.
package guard

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/boxgate/boxgate/policies/abi"
)

// maxJudgingTime bounds all the decisions of one check together.
const maxJudgingTime = 5 * time.Second

// A Policy judges the actions that it subscribes to.
type Policy interface {
	Name() string
	Subscribes(abi.Action) bool
	// Judge must not keep or change req. The text of its error is shown to the
	// caller after the policy's name, as in "ran out of fuel".
	Judge(ctx context.Context, req *abi.Request) (abi.Verdict, error)
}

// A Subject is who acts, and in which box.
type Subject struct{ Actor, Role, Team, Box string }

// A Guard joins its policies' verdicts into one. The zero value allows everything.
type Guard struct {
	mu      sync.RWMutex // guards current, and orders joining it before waiting for it
	current *generation
}

// A generation is the policies of one configuration, and the checks that use them.
type generation struct {
	policies []Policy
	checks   sync.WaitGroup
}

// SetPolicies replaces the policies. New checks use the new ones at once, and it
// returns when no check uses the old ones.
func (g *Guard) SetPolicies(policies []Policy) {
	g.mu.Lock()
	old := g.current
	g.current = &generation{policies: slices.Clone(policies)}
	g.mu.Unlock()
	if old != nil {
		old.checks.Wait()
	}
}

// join returns the current generation with one more check counted, or nil if none
// of its policies subscribes to the action.
func (g *Guard) join(action abi.Action) *generation {
	g.mu.RLock()
	defer g.mu.RUnlock()
	if g.current == nil || !slices.ContainsFunc(g.current.policies, func(p Policy) bool { return p.Subscribes(action) }) {
		return nil
	}
	g.current.checks.Add(1)
	return g.current
}

// CheckCommand has the policies judge each command in a bash script that would
// start in cwd. It returns a problem.PolicyDenied if any objects or fails, and a
// problem.Invalid if the script cannot be read.
func (g *Guard) CheckCommand(ctx context.Context, who Subject, script, cwd string) error {
	gen := g.join(abi.ProcessSpawn)
	if gen == nil {
		return nil
	}
	defer gen.checks.Done()

	commands, err := findCommands(script, cwd)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, maxJudgingTime, errTooSlow)
	defer cancel()

	req := &abi.Request{
		Action: abi.ProcessSpawn, Phase: abi.PhaseCommand,
		Actor: who.Actor, Role: who.Role, Team: who.Team, Box: who.Box,
	}
	strictest := ruling{Verdict: abi.Verdict{Decision: abi.Allow}}
	var judged command
	for _, c := range commands {
		req.Program, req.Argv, req.Cwd, req.Parent = c.program(), c.argv, c.dir, c.parent
		r, err := gen.judge(ctx, req)
		if err != nil {
			return err
		}
		if r.Decision > strictest.Decision {
			strictest, judged = r, c
		}
		if r.Decision == abi.Deny {
			break
		}
	}
	return strictest.refusal(judged)
}

// judge returns the strictest ruling on one request, or why ctx ended first.
func (gen *generation) judge(ctx context.Context, req *abi.Request) (ruling, error) {
	strictest := ruling{Verdict: abi.Verdict{Decision: abi.Allow}}
	for _, policy := range gen.policies {
		if !policy.Subscribes(req.Action) {
			continue
		}
		verdict, err := policy.Judge(ctx, req)
		if ctx.Err() != nil {
			return ruling{}, context.Cause(ctx)
		}
		if err == nil && (verdict.Decision < abi.Allow || verdict.Decision > abi.Deny) {
			err = errors.New("gave no decision")
		}
		if err != nil {
			verdict = abi.Verdict{Decision: abi.Deny, Reason: err.Error()}
		}
		if verdict.Decision > strictest.Decision {
			strictest = ruling{Verdict: verdict, policy: policy.Name(), failed: err != nil}
		}
		if verdict.Decision == abi.Deny {
			break
		}
	}
	return strictest, nil
}
