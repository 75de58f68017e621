package policydev

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/boxgate/boxgate/internal/guard"
	"github.com/boxgate/boxgate/internal/policyset"
	"github.com/boxgate/boxgate/policies/abi"
	"github.com/boxgate/boxgate/wasm"
)

// A Cost is what a module takes to judge one command or request.
type Cost struct {
	Input     string        `json:"input"`
	Decision  string        `json:"decision"` // the first
	Decisions int64         `json:"decisions"`
	Time      time.Duration `json:"nanoseconds"` // the mean
	Fuel      int64         `json:"fuel"`        // the mean
	MostFuel  int64         `json:"mostFuel"`
}

// A witness stands in for a module, to learn what that would be asked.
type witness struct {
	*wasm.Policy
	requests []abi.Request
}

func (w *witness) Judge(ctx context.Context, req *abi.Request) (abi.Verdict, error) {
	kept := *req
	kept.Argv = slices.Clone(req.Argv)
	w.requests = append(w.requests, kept)
	return w.Policy.Judge(ctx, req)
}

// Bench has a module judge each command of an action over and over, for about span in all.
func Bench(ctx context.Context, module string, settings Settings, who Caller, action string, span time.Duration) ([]Cost, error) {
	binary, err := os.ReadFile(module)
	if err != nil {
		return nil, err
	}
	policy, err := wasm.Load(ctx, wasm.Config{Name: filepath.Base(module), Binary: binary, Settings: settings})
	if err != nil {
		return nil, err
	}
	defer policy.Close()
	w := &witness{Policy: policy}
	trial := Trial{&policyset.Loaded{Config: guard.Config{Policies: []guard.Installed{{Policy: w}}}}}
	outcome, err := trial.Try(ctx, who, action)
	if err != nil {
		return nil, err
	} else if len(outcome.Answers) == 0 {
		return nil, fmt.Errorf("%s does not judge %q", policy.Name(), action)
	}
	costs := make([]Cost, len(outcome.Answers))
	for i, answer := range outcome.Answers {
		costs[i] = Cost{Input: answer.Input, Decision: answer.Decision}
		if err := costs[i].measure(ctx, policy, &w.requests[i], span/time.Duration(len(costs))); err != nil {
			return nil, fmt.Errorf("%s could not judge %q: it %w", policy.Name(), answer.Input, err)
		}
	}
	return costs, nil
}

func (c *Cost) measure(ctx context.Context, policy *wasm.Policy, req *abi.Request, span time.Duration) error {
	for start := time.Now(); c.Decisions == 0 || c.Time < span; c.Time = time.Since(start) {
		for range 1 + c.Decisions/16 { // reading the clock each time would show in the result
			_, fuel, err := policy.Measure(ctx, req)
			if err != nil {
				return err
			}
			c.Decisions, c.Fuel, c.MostFuel = c.Decisions+1, c.Fuel+fuel, max(c.MostFuel, fuel)
		}
	}
	c.Time, c.Fuel = c.Time/time.Duration(c.Decisions), c.Fuel/c.Decisions
	return nil
}
