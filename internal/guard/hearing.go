package guard

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/boxgate/boxgate/internal/audit"
	"github.com/boxgate/boxgate/internal/mask"
	"github.com/boxgate/boxgate/policies/abi"
)

const (
	// maxOverheard bounds the objections in audit mode that are recorded of one command's text.
	maxOverheard   = 100
	maxJudgingTime = 5 * time.Second
)

var errTooSlow = fmt.Errorf("the policies have taken more than %v over this action; send less at a time", maxJudgingTime)

// A hearing collects what the policies say about one action, or about each command of a script.
type hearing struct {
	who    Subject
	action abi.Action
	phase  abi.Phase
	input  string
	masks  *mask.Set

	heard     func(Ruling) // if set, is told every ruling, and a denial does not end the hearing
	asked     string       // the names of the policies
	denial    *Ruling
	prompts   []Ruling
	overheard []Ruling // objections in audit mode
	headers   []abi.Header
	approver  string

	timed               bool          // it has many requests, which share maxJudgingTime
	enforcing, auditing time.Duration // how much of that each kind of policy has taken
}

func (g *Guard) hear(who Subject, action abi.Action, phase abi.Phase) hearing {
	return hearing{who: who, action: action, phase: phase, masks: g.Masks(who.Team)}
}

func (h *hearing) describe(req *abi.Request) string { return describe(req, h.masks) }

// ask puts one request to the policies. marks are those that a spawn's ancestors
// have earned, and it returns them with those that this one would earn.
func (h *hearing) ask(ctx context.Context, cfg *Config, req *abi.Request, marks []string) ([]string, error) {
	req.Actor, req.Role, req.Team, req.Box = h.who.Actor, h.who.Role, h.who.Team, h.who.Box
	earned, first := marks, h.asked == ""
	for _, policy := range cfg.Policies {
		// A policy in audit mode hears what is denied too, so that its record is whole.
		if !policy.Subscribes(req.Action) || h.denial != nil && !policy.Audit && h.heard == nil {
			continue
		}
		if req.Flags &^= abi.Inherited; slices.Contains(marks, policy.Name()) {
			req.Flags |= abi.Inherited
		}
		r := h.rule(ctx, policy, req)
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		if r.Descendants && r.Decision != abi.Deny {
			earned = withMark(earned, r.Policy)
		}
		if first && h.asked != "" {
			h.asked += ", " + r.Policy
		} else if first {
			h.asked = r.Policy
		}
		h.note(r, req)
	}
	return earned, nil
}

// rule asks a policy, unless those of its kind have had their time.
func (h *hearing) rule(ctx context.Context, policy Installed, req *abi.Request) Ruling {
	if !h.timed {
		return policy.rule(ctx, req)
	}
	spent := &h.enforcing
	if policy.Audit {
		spent = &h.auditing
	}
	if *spent > maxJudgingTime {
		return policy.failure(errTooSlow)
	}
	defer func(began time.Time) { *spent += time.Since(began) }(time.Now())
	return policy.rule(ctx, req)
}

func withMark(marks []string, mark string) []string {
	if slices.Contains(marks, mark) {
		return marks
	}
	return append(slices.Clip(marks), mark)
}

func (h *hearing) note(r Ruling, req *abi.Request) {
	if r.Decision != abi.Allow || h.heard != nil {
		r.Input, r.Reason, r.request = h.describe(req), h.masks.Hide(r.Reason), new(*req)
	}
	if h.heard != nil {
		h.heard(r)
	}
	switch {
	case r.Audit && r.Decision != abi.Allow && len(h.overheard) < maxOverheard:
		h.overheard = append(h.overheard, r)
	case r.Audit:
	case r.Decision == abi.Allow:
		h.headers = append(h.headers, r.Headers...)
	case r.Decision == abi.Prompt:
		h.prompts = append(h.prompts, r)
	case h.denial == nil:
		h.denial = new(r)
	}
}

// conclude has a person answer the hearing's prompts, records the outcome, and returns the refusal if there is one.
func (g *Guard) conclude(ctx context.Context, h *hearing) error {
	for _, r := range h.overheard {
		g.record(h, h.verdict(r))
	}
	switch {
	case h.denial != nil:
		return g.refuse(h, *h.denial, "", h.denial.denied())
	case len(h.prompts) > 0 && !h.who.Approved:
		return g.prompt(ctx, h)
	}
	allowed := h.verdict(Ruling{Verdict: abi.Verdict{Decision: abi.Allow}, Policy: h.asked, Input: h.input})
	allowed.Approver = h.approver
	g.record(h, allowed)
	return nil
}

func (g *Guard) prompt(ctx context.Context, h *hearing) error {
	open, about, answer := g.recall(h.who.Box, h.prompts)
	if len(open) > 0 {
		if about = open[0]; h.who.Unattended {
			return g.refuse(h, about, "", about.unanswered("and nobody attends this action"))
		}
		g.record(h, h.verdict(about))
		var err error
		if answer, err = g.await(ctx, h, open); err != nil {
			_ = g.refuse(h, about, "", about.unanswered("and its caller left before one came"))
			return err
		}
	}
	switch {
	case answer.By == "":
		return g.refuse(h, about, "", about.unanswered(answer.Note))
	case !answer.Approved:
		return g.refuse(h, about, answer.By, about.refusedBy(answer))
	}
	about.Decision, h.approver = abi.Allow, answer.By
	approved := h.verdict(about)
	approved.Approver = answer.By
	g.record(h, approved)
	return nil
}

func (g *Guard) refuse(h *hearing, r Ruling, approver string, refusal *Refusal) error {
	r.Decision, r.Reason = abi.Deny, refusal.Reason
	denied := h.verdict(r)
	denied.Approver = approver
	g.record(h, denied)
	return refusal
}

func (h *hearing) verdict(r Ruling) audit.Verdict {
	v := audit.Verdict{
		Team: h.who.Team, Box: h.who.Box, Actor: h.who.Actor, Role: h.who.Role, Action: string(h.action), Phase: string(h.phase),
		Input: r.Input, Decision: r.Decision.String(), Policy: r.Policy, Reason: r.Reason,
	}
	if r.Input != h.input {
		v.Command = h.input
	}
	if r.Audit {
		v.Mode = auditMode
	}
	return v
}
