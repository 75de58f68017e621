// Package api is what callers can ask of the gateway. Each operation is
// declared once, and every face reaches it through the same steps.
package api

import (
	"context"
	"log/slog"

	"github.com/boxgate/boxgate/internal/audit"

	"github.com/boxgate/boxgate/internal/auth"
	"github.com/boxgate/boxgate/internal/box"
	"github.com/boxgate/boxgate/internal/guard"
	"github.com/boxgate/boxgate/internal/review"
)

// Gateway is what the operations work on.
type Gateway struct {
	Fleet  *box.Fleet
	Desk   *review.Desk
	Tokens *auth.Tokens
	Guard  *guard.Guard
	Audit  *audit.Log
	Log    *slog.Logger
}

// A call is one use of an operation.
type call struct {
	*Gateway
	who auth.Identity
	box *box.Box // if the input names one
}

// An operation is one typed input, one typed output and one function.
type operation[In, Out any] struct {
	name, summary string
	method, path  string
	status        int // of a success; zero is 200

	// roles may call it, as may an admin.
	roles []auth.Role
	// check refuses bad input that the schema cannot describe.
	check func(*In) error
	// changes says whether the input would change the box, which a takeover forbids.
	changes func(*In) bool
	// judge has the policies rule on what the input would do. It may wait for a person.
	judge func(context.Context, call, *In) error
	run   func(context.Context, call, *In) (Out, error)
}

var (
	agents   = []auth.Role{auth.Agent}
	humans   = []auth.Role{auth.Human}
	everyone = []auth.Role{auth.Agent, auth.Human}
)

func always[In any](*In) bool { return true }

// BoxRef is part of the input of every operation on a box.
type BoxRef struct {
	ID string `path:"id" doc:"The box's id"`
}

func (r BoxRef) boxID() string { return r.ID }

// invoke is the only way to an operation: authorize, check, takeover lock,
// policy, run. The box wakes when run needs it, so a refusal wakes nothing.
func (op operation[In, Out]) invoke(ctx context.Context, g *Gateway, who auth.Identity, in *In) (out Out, err error) {
	if err := who.Require(op.roles...); err != nil {
		return out, err
	}
	if op.check != nil {
		if err := op.check(in); err != nil {
			return out, err
		}
	}
	c := call{Gateway: g, who: who}
	if ref, ok := any(in).(interface{ boxID() string }); ok {
		if err := c.enter(ref.boxID(), op.changes != nil && op.changes(in)); err != nil {
			return out, err
		}
	}
	if op.judge != nil {
		if err := op.judge(ctx, c, in); err != nil {
			return out, err
		}
	}
	return op.run(ctx, c, in)
}

func (c *call) enter(id string, changes bool) (err error) {
	if c.box, err = c.Fleet.Find(c.who.Team, id); err != nil {
		return err
	}
	if err := c.box.SignOfLife(c.who.ID); err != nil || !changes {
		return err
	}
	return c.box.CheckNotTakenOver()
}

// An entry is an operation of any types, as a face sees it.
type entry interface{ serveREST(*rest) }

// operations is the whole API.
var operations = []entry{
	createBox, listBoxes, getBox, stopBox, freezeBox, wakeBox, takeOver, handBack,
	declareService, rotateKey, removeService,
	execCommand, getResult, uploadFile, downloadFile,
	requestReview, finishReview, getReport,
	listApprovals, approve, refuse, readAudit, listPolicies,
	issueToken, listTokens, revokeToken,
}
