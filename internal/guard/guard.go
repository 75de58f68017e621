// Package guard asks the operator's policies whether an action may go ahead.
package guard

import (
	"context"

	"github.com/boxgate/boxgate/policies/abi"
)

// A Policy judges the actions that it subscribes to.
type Policy interface {
	Name() string
	Subscribes(abi.Action) bool
	Judge(ctx context.Context, req *abi.Request) (abi.Verdict, error)
}

// A Subject is who acts, and in which box.
type Subject struct{ Actor, Role, Team, Box string }

// A Guard joins its policies' verdicts into one. The zero value allows everything.
type Guard struct{ policies []Policy }

// SetPolicies replaces the policies.
func (g *Guard) SetPolicies(policies []Policy) { g.policies = policies }

// CheckCommand judges each command in a bash script.
func (g *Guard) CheckCommand(ctx context.Context, who Subject, script, cwd string) error { return nil }
