package api

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/boxgate/boxgate/internal/box"
	"github.com/boxgate/boxgate/internal/problem"
	"github.com/boxgate/boxgate/internal/review"
)

// A Card is a review that waits for a person.
type Card struct {
	ID        string    `json:"id"`
	What      string    `json:"what"`
	URL       string    `json:"url" doc:"The share link"`
	ShotURL   *string   `json:"shotUrl" doc:"Null for a card without a picture"`
	CreatedAt time.Time `json:"createdAt"`
	_         struct{}  `nullable:"true"`
}

func (c call) card(b *box.Box) *Card {
	waiting := c.Desk.Waiting(b)
	if waiting == nil {
		return nil
	}
	return &Card{ID: waiting.ID, What: waiting.What, URL: c.Desk.ShareURL(waiting), CreatedAt: waiting.CreatedAt}
}

// A Round is how far a review has got.
type Round struct {
	ReviewID   string           `json:"reviewId"`
	Outcome    review.Outcome   `json:"outcome" enum:"report,done,superseded,cancelled,timed_out"`
	ShareURL   string           `json:"shareUrl" doc:"The link to give to a person"`
	ProductURL string           `json:"productUrl" doc:"The product alone, without the means to answer"`
	ReportID   string           `json:"reportId,omitempty"`
	FromHuman  []review.Message `json:"fromHuman,omitempty"`
}

func (c call) await(ctx context.Context, r *review.Review, waitSec *int) (Round, error) {
	r, err := c.Desk.Wait(ctx, r, waitSec)
	if err != nil {
		return Round{}, err
	}
	round := Round{
		ReviewID: r.ID, Outcome: cmp.Or(r.Outcome, review.TimedOut),
		ShareURL: c.Desk.ShareURL(r), ProductURL: r.ProductURL, ReportID: r.ReportID,
	}
	if r.ReportID != "" {
		report, err := c.Desk.Report(r.Team, r.ReportID)
		if err != nil {
			return Round{}, err
		}
		round.FromHuman = report.FromHuman
	}
	return round, nil
}

type reviewInput struct {
	BoxRef
	Body review.Request
}

var requestReview = operation[reviewInput, Round]{
	name: "review", summary: "Hand a build to a person, and wait for the answer",
	method: http.MethodPost, path: "/v1/boxes/{id}/review",
	roles:   agents,
	check:   func(in *reviewInput) error { return in.Body.Check() },
	changes: func(in *reviewInput) bool { return in.Body.ReviewID == "" },
	judge: func(ctx context.Context, c call, in *reviewInput) error {
		if in.Body.Port == 0 {
			return nil
		}
		before, after, err := c.box.Preview(box.Declaration{Port: in.Body.Port})
		if err != nil {
			return err
		}
		return c.docket().exposure(ctx, before, after)
	},
	run: func(ctx context.Context, c call, in *reviewInput) (_ Round, err error) {
		var r *review.Review
		if in.Body.ReviewID == "" {
			r, err = c.Desk.Open(ctx, c.box, in.Body)
		} else {
			r, err = c.Desk.Find(c.box, in.Body.ReviewID)
		}
		if err != nil {
			return Round{}, err
		}
		return c.await(ctx, r, in.Body.WaitSec)
	},
}

var finishReview = operation[BoxRef, Round]{
	name: "finishReview", summary: "End the waiting review, with nothing to report",
	method: http.MethodPost, path: "/v1/boxes/{id}/review/done",
	roles: humans,
	run: func(ctx context.Context, c call, in *BoxRef) (Round, error) {
		waiting := c.Desk.Waiting(c.box)
		if waiting == nil {
			return Round{}, problem.NotFound.New("It may have been answered already.", "box %s has no waiting review", in.ID)
		}
		if err := c.Desk.Finish(waiting); err != nil {
			return Round{}, err
		}
		return c.await(ctx, waiting, nil)
	},
}

type reportInput struct {
	ReportID string `path:"reportId" maxLength:"64"`
}

var getReport = operation[reportInput, *review.Report]{
	name: "getReport", summary: "Read a report again",
	method: http.MethodGet, path: "/v1/reports/{reportId}",
	roles: everyone,
	run: func(_ context.Context, c call, in *reportInput) (*review.Report, error) {
		return c.Desk.Report(c.who.Team, in.ReportID)
	},
}
