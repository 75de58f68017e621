package api

import (
	"context"
	"net/http"

	"github.com/boxgate/boxgate/internal/auth"
	"github.com/boxgate/boxgate/internal/review"
)

var takeOver = operation[BoxRef, Box]{
	name: "takeOver", summary: "Take a box over, or renew the hold",
	method: http.MethodPost, path: "/v1/boxes/{id}/takeover",
	roles: humans,
	run:   onBox(func(c call) error { return c.box.TakeOver(c.who.ID, c.who.Name) }),
}

var handBack = operation[BoxRef, Box]{
	name: "handBack", summary: "End your hold on a box; an admin ends everyone's",
	method: http.MethodDelete, path: "/v1/boxes/{id}/takeover",
	roles: humans,
	run:   onBox(func(c call) error { return c.handBack("") }),
}

// A HandBack is what a person tells the agent as they let go.
type HandBack struct {
	Message string `json:"message,omitempty" maxLength:"16000"`
}

var handBackWith = operation[withBody[HandBack], Box]{
	name: "handBackWith", summary: "End your hold on a box, with a message for the agent",
	method: http.MethodPost, path: "/v1/boxes/{id}/takeover/handback",
	roles: humans,
	run: func(_ context.Context, c call, in *withBody[HandBack]) (Box, error) {
		err := c.handBack(in.Body.Message)
		return c.describe(c.box), err
	},
}

// handBack lets go first, so that the agent finds the box free when it hears.
func (c call) handBack(message string) error {
	if err := c.box.HandBack(c.who.ID, c.who.Role == auth.Admin); err != nil {
		return err
	}
	return c.Desk.HandBack(c.box, c.who.Name, message)
}

// TakeoverLinks are known as soon as a request is.
type TakeoverLinks struct {
	RequestID string `json:"requestId"`
	URL       string `json:"url" doc:"The box's page, for a person who is signed in"`
}

// A TakeoverRound is how far a request for a takeover has got.
type TakeoverRound struct {
	TakeoverLinks
	Outcome     review.Outcome   `json:"outcome" enum:"handed_back,superseded,cancelled,timed_out,wait_cancelled"`
	Message     string           `json:"message,omitempty"`
	By          string           `json:"by,omitempty"`
	ReportID    string           `json:"reportId,omitempty"`
	LateReports []review.Summary `json:"lateReports,omitempty" doc:"Unfetched reports to the box's earlier cards"`
	Hint        string           `json:"hint"`
}

type takeoverInput = withBody[review.TakeoverRequest]

var requestTakeover = operation[takeoverInput, TakeoverRound]{
	name: "requestTakeover", summary: "Ask a person to do a step in the box, and wait until they hand it back",
	method: http.MethodPost, path: "/v1/boxes/{id}/takeover/request",
	roles: agents,
	check: func(in *takeoverInput) error { return in.Body.Check() },
	run: func(ctx context.Context, c call, in *takeoverInput) (round TakeoverRound, err error) {
		var r *review.Review
		if waiter := WaiterIn(ctx); in.Body.RequestID == "" {
			r, err = c.Desk.Post(c.box, review.Review{What: in.Body.What, Open: review.Takeover, Conversation: waiter.Conversation}, nil)
		} else {
			r, err = c.Desk.Find(c.box, in.Body.RequestID, true)
		}
		if err != nil {
			return round, err
		}
		round.TakeoverLinks = TakeoverLinks{r.ID, c.Desk.URL(r)}
		if r, round.Outcome, err = c.await(ctx, r, WaiterIn(ctx).deadline(in.Body.Wait), round.TakeoverLinks); err != nil {
			return round, err
		}
		messages, err := c.deliver(r.ID, r.ReportID, ctx.Err() != nil)
		for _, m := range messages {
			round.Message, round.By, round.ReportID = m.Text, m.Via, r.ReportID
		}
		round.LateReports = c.Desk.Late(c.box)
		round.Hint = hintFor(round.Outcome, round.URL, c.box.Status().StopsAt, round.LateReports)
		return round, err
	},
}
