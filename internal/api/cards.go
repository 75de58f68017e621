package api

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/boxgate/boxgate/internal/auth"
	"github.com/boxgate/boxgate/internal/review"
)

// A Card waits for a person.
type Card struct {
	ID        string      `json:"id"`
	What      string      `json:"what"`
	Open      review.Kind `json:"open" enum:"web,box,takeover"`
	URL       string      `json:"url" doc:"The link for the person"`
	ShotURL   *string     `json:"shotUrl" doc:"Null for a card without a picture"`
	CreatedAt time.Time   `json:"createdAt"`
	_         struct{}    `nullable:"true"`
}

func (c call) card(waiting *review.Review) *Card {
	if waiting == nil {
		return nil
	}
	card := &Card{ID: waiting.ID, What: waiting.What, Open: waiting.Open, URL: c.Desk.URL(waiting), CreatedAt: waiting.CreatedAt}
	if waiting.HasShot {
		card.ShotURL = new(card.URL + "/shot")
	}
	return card
}

// OpenReviewURL returns the link of a box's waiting review, at which what is sent has who's name on it.
func (g *Gateway) OpenReviewURL(who auth.Identity, boxID string) (_ string, err error) {
	c := call{Gateway: g, who: who}
	if c.box, err = g.Fleet.Find(who.Team, boxID); err != nil {
		return "", err
	}
	waiting, err := c.waitingReview()
	if err != nil {
		return "", err
	}
	return g.Desk.URL(waiting) + "?as=" + g.Tokens.Pass(who, waiting.Path(), auth.TicketLife), nil
}

// A PastCard is one that waits or has ended.
type PastCard struct {
	ID           string         `json:"id"`
	What         string         `json:"what" doc:"Empty for a hand-back that was not asked for"`
	Open         review.Kind    `json:"open" enum:"web,box,takeover"`
	Outcome      review.Outcome `json:"outcome" doc:"Empty while it waits"`
	CreatedAt    time.Time      `json:"createdAt"`
	ReportID     string         `json:"reportId,omitempty" doc:"The latest"`
	State        review.State   `json:"state,omitempty" enum:"new,fetched,read" doc:"Of that report"`
	MessageForAI string         `json:"messageForAI" doc:"What to paste into the agent's conversation, to have it go on"`
}

// A CardList is a box's latest cards, newest first.
type CardList struct {
	Reviews []PastCard `json:"reviews"`
}

var listReviews = operation[BoxRef, CardList]{
	name: "listReviews", summary: "List a box's latest 50 reviews and requests for a takeover",
	method: http.MethodGet, path: "/v1/boxes/{id}/reviews",
	roles: everyone,
	run: func(_ context.Context, c call, _ *BoxRef) (CardList, error) {
		latest, err := c.Desk.Latest(c.box)
		list := CardList{Reviews: []PastCard{}}
		for _, r := range latest {
			var receipt review.Receipt
			if r.ReportID != "" && err == nil {
				receipt, err = c.Desk.Receipt(r.Team, r.ReportID)
			}
			list.Reviews = append(list.Reviews, PastCard{r.ID, r.What, r.Open, r.Outcome, r.CreatedAt, r.ReportID, receipt.State, messageForAI(&r)})
		}
		return list, err
	},
}

func messageForAI(r *review.Review) string {
	switch {
	case r.ReportID != "":
		return fmt.Sprintf(`I have answered you about box %s. Call sandbox_report with {"reportId": %q}, read all of it, and go on from there.`, r.Box, r.ReportID)
	case r.Open == review.Takeover:
		return fmt.Sprintf(`Call sandbox_takeover with {"id": %q, "requestId": %q} to see how your request stands.`, r.Box, r.ID)
	}
	return fmt.Sprintf(`Call sandbox_review with {"id": %q, "reviewId": %q} to see how your review stands.`, r.Box, r.ID)
}
