package guard

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/boxgate/boxgate/internal/ident"
	"github.com/boxgate/boxgate/internal/problem"
	"github.com/boxgate/boxgate/policies/abi"
)

const (
	approvalPatience = 5 * time.Minute
	maxWaitingInBox  = 32
	maxWaitingInTeam = 1000
	// Beyond these a person would not read what is approved.
	maxAsks  = 100
	maxAsked = 256 << 10 // bytes
)

// An Approval is an action that waits for a person.
type Approval struct {
	ID        string     `json:"id"`
	Box       string     `json:"box"`
	Actor     string     `json:"actor,omitempty"`
	Action    abi.Action `json:"action"`
	Input     string     `json:"input" doc:"All that would be done"`
	Asks      []Ask      `json:"asks" doc:"The parts of it that a policy asks about"`
	CreatedAt time.Time  `json:"createdAt"`
	ExpiresAt time.Time  `json:"expiresAt" doc:"When it is denied for want of an answer"`
}

// An Ask is one prompt of a policy.
type Ask struct {
	Policy  string `json:"policy"`
	Reason  string `json:"reason"`
	Input   string `json:"input"`
	Program string `json:"program,omitempty"`
	Cwd     string `json:"cwd,omitempty"`
}

// An Answer is what a person said to a prompt.
type Answer struct {
	Approved bool   `json:"approved"`
	By       string `json:"by"` // empty if nobody answered, and then Note says why
	Note     string `json:"note,omitempty"`
}

// Approvals are the actions that wait for a person, and the answers that last for a box's life.
type Approvals struct {
	store Store
	log   *slog.Logger

	answering sync.Mutex // orders answers; held across the disk write
	lasting   sync.Map   // box id to map[string]Answer, by Ruling.key; each map is replaced, never changed

	mu      sync.Mutex // guards waiting, and each one's waiters
	waiting []*waiting // oldest first
}

type waiting struct {
	Approval
	team     string
	unborn   bool // all such count as one box
	keys     []string
	waiters  int
	answer   Answer // set before answered is closed
	answered chan struct{}
}

// await holds an action until it is answered or its time is up, or returns why ctx ended first.
func (a *Approvals) await(ctx context.Context, h *hearing, prompts []Ruling) (Answer, error) {
	w, full := a.enter(h, prompts)
	if w == nil {
		return Answer{Note: full}, nil
	}
	select {
	case <-w.answered:
	case <-time.After(time.Until(w.ExpiresAt)):
		a.answering.Lock()
		defer a.answering.Unlock()
		a.settle(func(other *waiting) bool { return other == w }, Answer{Note: fmt.Sprintf("and nobody answered in %v", approvalPatience)})
	case <-ctx.Done():
		a.leave(w)
		return Answer{}, context.Cause(ctx)
	}
	return w.answer, nil
}

// enter returns what the hearing is to wait for, or why there is no room.
func (a *Approvals) enter(h *hearing, prompts []Ruling) (_ *waiting, full string) {
	size := len(h.input)
	for _, r := range prompts {
		size += len(r.Input)
	}
	if len(prompts) > maxAsks || size > maxAsked {
		return nil, "and is too long for a person to read"
	}
	now := time.Now().UTC()
	w := &waiting{team: h.who.Team, unborn: h.who.Birth != nil, waiters: 1, answered: make(chan struct{}), Approval: Approval{
		ID: ident.New(), Box: h.who.Box, Actor: h.who.Actor, Action: h.action, Input: h.input, CreatedAt: now, ExpiresAt: now.Add(approvalPatience),
	}}
	for _, r := range prompts {
		w.Asks, w.keys = append(w.Asks, Ask{r.Policy, r.reason(), r.Input, r.request.Program, r.request.Cwd}), append(w.keys, r.key())
	}

	a.mu.Lock()
	defer a.mu.Unlock()
	var inBox, inTeam int
	for _, other := range a.waiting {
		if other.team != w.team {
			continue
		}
		if inTeam++; other.Box != w.Box && (!other.unborn || !w.unborn) {
			continue
		}
		// A client opens many connections to one host, and that is one question.
		if inBox++; w.Action == abi.NetworkEgress && slices.Equal(other.keys, w.keys) {
			other.waiters++
			return other, ""
		}
	}
	if inBox >= maxWaitingInBox || inTeam >= maxWaitingInTeam {
		return nil, "and too many are waiting already"
	}
	a.waiting = append(a.waiting, w)
	a.log.Info("an action waits for an approval", "approval", w.ID, "box", w.Box, "action", w.Action, "policy", w.Asks[0].Policy)
	return w, ""
}

func (a *Approvals) leave(w *waiting) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if w.waiters--; w.waiters == 0 {
		a.waiting = slices.DeleteFunc(a.waiting, func(other *waiting) bool { return other == w })
	}
}

// settle gives the answer to the chosen ones that still wait.
func (a *Approvals) settle(chosen func(*waiting) bool, answer Answer) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.waiting = slices.DeleteFunc(a.waiting, func(w *waiting) bool {
		if !chosen(w) {
			return false
		}
		w.answer = answer
		close(w.answered)
		return true
	})
}

func (a *Approvals) find(chosen func(*waiting) bool) []*waiting {
	a.mu.Lock()
	defer a.mu.Unlock()
	var found []*waiting
	for _, w := range a.waiting {
		if chosen(w) {
			found = append(found, w)
		}
	}
	return found
}

// Waiting returns the approvals of a team, or of one of its boxes, oldest first.
func (a *Approvals) Waiting(team, box string) []Approval {
	approvals := []Approval{}
	for _, w := range a.find(func(w *waiting) bool { return w.team == team && (box == "" || w.Box == box) }) {
		approvals = append(approvals, w.Approval)
	}
	return approvals
}

// Answer lets a team's waiting action go ahead, or refuses it. A lasting answer
// also holds for the same action for the rest of the box's life.
func (a *Approvals) Answer(team, id string, answer Answer, lasting bool) (Approval, error) {
	a.answering.Lock()
	defer a.answering.Unlock()
	found := a.find(func(w *waiting) bool { return w.team == team && w.ID == id })
	if len(found) == 0 {
		return Approval{}, problem.NotFound.New("It may have been answered, or its caller may have left. GET /v1/approvals lists those that wait.",
			"no approval %.40q is waiting", id)
	}
	w := found[0]
	if lasting {
		if err := a.remember(w, answer); err != nil {
			return Approval{}, err
		}
	}
	a.settle(func(other *waiting) bool {
		return other == w || lasting && other.Box == w.Box && slices.Equal(other.keys, w.keys)
	}, answer)
	return w.Approval, nil
}

// Shut denies every action that waits, since the gateway is stopping.
func (a *Approvals) Shut() {
	a.settle(func(*waiting) bool { return true }, Answer{Note: "and the gateway stopped before one came"})
}
