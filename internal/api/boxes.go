package api

import (
	"context"
	"net/http"
	"sync"

	"github.com/boxgate/boxgate/internal/audit"
	"github.com/boxgate/boxgate/internal/box"
	"github.com/boxgate/boxgate/internal/problem"
	"github.com/boxgate/boxgate/internal/review"
	"github.com/boxgate/boxgate/policies/abi"
)

// Box is a box's status with what waits for a person.
type Box struct {
	box.Status
	Review          *Card            `json:"review"`
	TakeoverRequest *Card            `json:"takeoverRequest" doc:"A step that the agent asks a person to do"`
	LateReports     []review.Summary `json:"lateReports,omitempty" doc:"Reports that no agent has fetched"`
	Approvals       []Waiting        `json:"approvals"`
}

// Waiting is an approval in brief.
type Waiting struct {
	ID     string     `json:"id"`
	Action abi.Action `json:"action"`
	Input  string     `json:"input" doc:"Its first 200 bytes. GET /v1/approvals has all of it"`
}

func (c call) describe(b *box.Box) Box {
	described := Box{b.Status(), c.card(c.Desk.Waiting(b)), c.card(c.Desk.WaitingTakeover(b)), c.Desk.Late(b), []Waiting{}}
	for _, approval := range c.Guard.Waiting(b.Team(), b.ID()) {
		described.Approvals = append(described.Approvals, Waiting{approval.ID, approval.Action, audit.Clip(approval.Input, 200)})
	}
	return described
}

// onBox makes an operation's function of something to do to a box, whose status is the reply.
func onBox(do func(call) error) func(context.Context, call, *BoxRef) (Box, error) {
	return func(_ context.Context, c call, _ *BoxRef) (Box, error) {
		err := do(c)
		return c.describe(c.box), err
	}
}

// withManyBoxes is for the operations that make no sense under boxgate serve.
func withManyBoxes(g *Gateway) error {
	if g.Settings().Workspace != "" {
		return problem.Conflict.New("Use the one that it has. For another, serve a branch.", "boxgate serve has one box, which runs for as long as it does")
	}
	return nil
}

type listInput struct {
	State box.State `query:"state" enum:"starting,ready,frozen,stopped,failed" doc:"Default: all but stopped"`
	After string    `query:"after" doc:"The next of the page before"`
	Limit int       `query:"limit" default:"100" minimum:"1" maximum:"1000"`
}

// BoxPage is one page of boxes, oldest first.
type BoxPage struct {
	Boxes []Box  `json:"boxes"`
	Next  string `json:"next" doc:"Empty on the last page"`
}

var listBoxes = operation[listInput, BoxPage]{
	name: "listBoxes", summary: "List the team's boxes",
	method: http.MethodGet, path: "/v1/boxes",
	roles: everyone,
	run: func(_ context.Context, c call, in *listInput) (BoxPage, error) {
		boxes, next := c.Fleet.List(c.who.Team, in.State, in.After, in.Limit)
		var looking sync.WaitGroup
		for _, b := range boxes {
			looking.Go(b.RefreshPorts)
		}
		looking.Wait()
		page := BoxPage{Boxes: []Box{}, Next: next}
		for _, b := range boxes {
			page.Boxes = append(page.Boxes, c.describe(b))
		}
		return page, nil
	},
}

var getBox = operation[BoxRef, Box]{
	name: "getBox", summary: "Look at a box, without waking it",
	method: http.MethodGet, path: "/v1/boxes/{id}",
	roles: everyone,
	run:   onBox(func(c call) error { c.box.RefreshPorts(); return nil }),
}

var stopBox = operation[BoxRef, Box]{
	name: "stopBox", summary: "Stop a box, and archive its /work",
	method: http.MethodDelete, path: "/v1/boxes/{id}",
	roles: agents, offered: withManyBoxes, changes: always[BoxRef],
	run: onBox(func(c call) error { return c.box.Stop("it was stopped by " + c.who.Name) }),
}

var freezeBox = operation[BoxRef, Box]{
	name: "freezeBox", summary: "Freeze a box now",
	method: http.MethodPost, path: "/v1/boxes/{id}/freeze",
	roles: agents, offered: withManyBoxes, changes: always[BoxRef],
	run: onBox(func(c call) error { return c.box.Freeze() }),
}

var wakeBox = operation[BoxRef, Box]{
	name: "wakeBox", summary: "Wake a box",
	method: http.MethodPost, path: "/v1/boxes/{id}/wake",
	roles: everyone,
	run:   onBox(func(c call) error { return c.box.Wake() }),
}

// DeadlineRequest says when a box stops, even if it is in use.
type DeadlineRequest struct {
	DeadlineSec *int `json:"deadlineSec,omitempty" minimum:"0" maximum:"31536000" doc:"From now. Without it, the box has no deadline"`
}

var setDeadline = operation[withBody[DeadlineRequest], Box]{
	name: "setDeadline", summary: "Set, move or remove the time at which a box stops",
	method: http.MethodPut, path: "/v1/boxes/{id}/deadline",
	roles: agents, offered: withManyBoxes, changes: always[withBody[DeadlineRequest]],
	run: func(_ context.Context, c call, in *withBody[DeadlineRequest]) (Box, error) {
		err := c.box.SetDeadline(in.Body.DeadlineSec)
		return c.describe(c.box), err
	},
}
