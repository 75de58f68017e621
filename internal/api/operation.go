// Package api is what callers can ask of the gateway. Each operation is
// declared once, and every face reaches it through the same steps.
package api

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/boxgate/boxgate/internal/audit"
	"github.com/boxgate/boxgate/internal/auth"
	"github.com/boxgate/boxgate/internal/box"
	"github.com/boxgate/boxgate/internal/boxmcp"
	"github.com/boxgate/boxgate/internal/guard"
	"github.com/boxgate/boxgate/internal/review"
	"github.com/boxgate/boxgate/internal/secret"
	"github.com/boxgate/boxgate/internal/space"
)

// Gateway is what the operations work on.
type Gateway struct {
	Fleet  *box.Fleet
	Desk   *review.Desk
	Yard   *space.Yard
	Tokens *auth.Tokens
	Guard  *guard.Guard
	Audit  *audit.Log
	Vault  *secret.Vault
	Hub    *boxmcp.Hub
	Log    *slog.Logger

	settings atomic.Pointer[Settings]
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
	// offered returns an error if the gateway's settings leave it out.
	offered func(*Gateway) error
	// bulky says that its JSON may hold a file.
	bulky bool
	// filters says that its query picks things, so that a misspelt parameter must not pass for none.
	filters bool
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

func (op operation[In, Out]) asBulky() operation[In, Out] {
	op.bulky = true
	return op
}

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
	if op.offered != nil {
		if err := op.offered(g); err != nil {
			return out, err
		}
	}
	if op.check != nil {
		if err := op.check(in); err != nil {
			return out, err
		}
	}
	c := call{Gateway: g, who: who}
	if err := op.enter(&c, in); err != nil {
		return out, err
	}
	if op.judge != nil {
		// A person may take minutes, in which the box can be taken over and the token revoked.
		if err := cmp.Or(op.judge(ctx, c, in), g.Tokens.CheckNotRevoked(who), op.enter(&c, in)); err != nil {
			return out, err
		}
	}
	return op.run(ctx, c, in)
}

// enter finds the input's box, if it names one, and meets its takeover lock.
func (op operation[In, Out]) enter(c *call, in *In) (err error) {
	ref, ok := any(in).(interface{ boxID() string })
	if !ok {
		return nil
	}
	if c.box, err = c.Fleet.Find(c.who.Team, ref.boxID()); err != nil {
		return cmp.Or(c.Yard.ExplainAbsence(c.who.Team, ref.boxID()), err)
	}
	if err := c.box.SignOfLife(c.who.ID); err != nil || op.changes == nil || !op.changes(in) {
		return err
	}
	return c.box.CheckNotTakenOver()
}

// An entry is an operation of any types.
type entry interface {
	Operation
	id() string
	serveREST(*rest)
}

// operations returns the whole API.
var operations = sync.OnceValue(func() []entry {
	return []entry{
		about, createBox, listBoxes, getBox, stopBox, freezeBox, wakeBox, setDeadline, boxHealth,
		declareService, rotateKey, removeService, listPorts, awaitPort,
		execCommand, listProcesses, getResult, readLog, downloadOutput, followOutput, feedProcess, resizeTerminal, stopProcess,
		readFile, writeFile, editFile, listFiles, globFiles, grepFiles, statFile, makeDir, moveFile, removeFile, watchFiles, batch(),
		uploadFile, downloadFile, uploadPart, downloadPart, createLink, gitPush,
		syncUnpack, syncPack, syncDigests, syncEntries, syncInspect, syncAmend,
		listSecrets, setSecret, importSecrets, deleteSecret, giveSecrets,
		listMCPServers, addMCPServers, removeMCPServers, listMCPTools, callMCPTool, runMcporter,
		requestReview, finishReview, listReviews, evaluateScene, getReport, markRead, readInbox,
		takeOver, handBack, handBackWith, requestTakeover, takeShot, workScreen, getDevice, attachDevice, detachDevice,
		createRepo, listRepos, getRepo, deleteRepo, setScripts, testScript, listRuns, watchRuns,
		createSpace, listSpaces, getSpace, retrySpace, deleteSpace, markMerged, deleteKept,
		listWaiting, listApprovals, approve, refuse, readAudit, listPolicies,
		issueToken, listTokens, revokeToken, createSignInLink,
	}
})
