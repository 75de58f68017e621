package api

import (
	"cmp"
	"context"
	"net/http"

	"github.com/boxgate/boxgate/internal/audit"
	"github.com/boxgate/boxgate/internal/guard"
)

// ApprovalList is the actions that wait for a person, oldest first.
type ApprovalList struct {
	Approvals []guard.Approval `json:"approvals"`
}

type approvalsInput struct {
	Box string `query:"box" doc:"Default: all of the team's"`
}

var listApprovals = operation[approvalsInput, ApprovalList]{
	name: "listApprovals", summary: "List the actions that wait for an approval",
	method: http.MethodGet, path: "/v1/approvals",
	roles: everyone,
	run: func(_ context.Context, c call, in *approvalsInput) (ApprovalList, error) {
		return ApprovalList{c.Guard.Waiting(c.who.Team, in.Box)}, nil
	},
}

// AnswerRequest says how far an approval or a refusal reaches.
type AnswerRequest struct {
	Scope string `json:"scope,omitempty" enum:"once,box" doc:"With box, it holds for the same action for the rest of the box's life. Default: once"`
	Note  string `json:"note,omitempty" maxLength:"500" doc:"What the agent is told of a refusal"`
}

type answerInput struct {
	ApprovalID string `path:"approvalId"`
	Body       *AnswerRequest
}

func answering(approved bool) func(context.Context, call, *answerInput) (guard.Approval, error) {
	return func(_ context.Context, c call, in *answerInput) (guard.Approval, error) {
		body := cmp.Or(in.Body, &AnswerRequest{})
		return c.Guard.Answer(c.who.Team, in.ApprovalID, guard.Answer{Approved: approved, By: c.who.Name, Note: body.Note}, body.Scope == "box")
	}
}

var approve = operation[answerInput, guard.Approval]{
	name: "approve", summary: "Let a waiting action go ahead",
	method: http.MethodPost, path: "/v1/approvals/{approvalId}/approve",
	roles: humans, run: answering(true),
}

var refuse = operation[answerInput, guard.Approval]{
	name: "refuse", summary: "Deny a waiting action",
	method: http.MethodPost, path: "/v1/approvals/{approvalId}/refuse",
	roles: humans, run: answering(false),
}

var readAudit = operation[audit.Query, audit.Page]{
	name: "readAudit", summary: "Read the policies' verdicts",
	method: http.MethodGet, path: "/v1/audit",
	roles: humans, filters: true,
	run: func(_ context.Context, c call, in *audit.Query) (audit.Page, error) {
		return c.Audit.List(c.who.Team, *in)
	},
}

// PolicyList is the policies in force, in the order in which they are asked.
type PolicyList struct {
	Policies []guard.PolicyStatus `json:"policies"`
}

var listPolicies = operation[struct{}, PolicyList]{
	name: "listPolicies", summary: "List the policies in force",
	method: http.MethodGet, path: "/v1/policies",
	run: func(_ context.Context, c call, _ *struct{}) (PolicyList, error) {
		list := PolicyList{Policies: []guard.PolicyStatus{}}
		for _, policy := range c.Guard.Config().Policies {
			list.Policies = append(list.Policies, policy.Status())
		}
		return list, nil
	},
}
