package api

import (
	"context"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"github.com/boxgate/boxgate/internal/box"
	"github.com/boxgate/boxgate/internal/problem"
	"github.com/boxgate/boxgate/internal/review"
)

// Links are known as soon as a card is.
type Links struct {
	ReviewID   string `json:"reviewId"`
	ShareURL   string `json:"shareUrl" doc:"The link to give to a person"`
	ProductURL string `json:"productUrl" doc:"The product alone, without the means to answer; for a screen, the review's page"`
}

func (c call) links(r *review.Review) Links { return Links{r.ID, c.Desk.URL(r), c.Desk.ProductURL(r)} }

// A Round is how far a review has got.
type Round struct {
	Links
	Outcome     review.Outcome   `json:"outcome" enum:"report,done,superseded,cancelled,timed_out,wait_cancelled"`
	ReportID    string           `json:"reportId,omitempty" doc:"The latest"`
	FromHuman   []review.Message `json:"fromHuman,omitempty"`
	LateReports []review.Summary `json:"lateReports,omitempty" doc:"Unfetched reports to the box's earlier cards"`
	StopsAt     *time.Time       `json:"stopsAt" doc:"When the box stops, and a waiting card ends, if nobody uses it"`
	Hint        string           `json:"hint"`
}

var outcomeHints = map[review.Outcome]string{
	review.Reported:      "Read all of fromHuman, with its files, and go on from there.",
	review.Done:          "The person has finished, and has sent nothing. That is not an approval.",
	review.HandedBack:    "Read the message, and look at the screen before you go on.",
	review.Superseded:    "A newer card has replaced this one.",
	review.Cancelled:     "The box has stopped. Restore it, and make a new card.",
	review.TimedOut:      "There is no answer yet, and the card stays. Give the person its link, and call again with its id to go on waiting.",
	review.WaitCancelled: "The card stays. Call again with its id to go on waiting.",
}

func (c call) round(ctx context.Context, r *review.Review, until time.Time) (Round, error) {
	r, outcome, err := c.await(ctx, r, until, c.links(r))
	if err != nil {
		return Round{}, err
	}
	round := Round{Links: c.links(r), Outcome: outcome, ReportID: r.ReportID, StopsAt: c.box.Status().StopsAt}
	if r.ReportID != "" { // it may have come after any ending
		round.Outcome = review.Reported
		round.FromHuman, err = c.deliver(r.ID, r.ReportID, ctx.Err() != nil)
	}
	round.LateReports = c.Desk.Late(c.box)
	round.Hint = hintFor(round.Outcome, round.ShareURL, round.StopsAt, round.LateReports)
	if r.Waiting() && r.Open == review.Web && !c.box.Listens(r.Port) {
		round.Hint = fmt.Sprintf("Nothing is listening on port %d, so the person sees no product: start its server. %s", r.Port, round.Hint)
	}
	return round, err
}

func hintFor(outcome review.Outcome, link string, stopsAt *time.Time, late []review.Summary) string {
	hint := outcomeHints[outcome]
	if len(late) > 0 {
		hint = "A person has answered another card: read each of lateReports by its reportId first. " + hint
	}
	if outcome != review.TimedOut && outcome != review.WaitCancelled {
		return hint
	}
	if stopsAt != nil {
		hint += fmt.Sprintf(" Unless the box is used, it stops at %s, and the card with it.", stopsAt.Format(time.RFC3339))
	}
	if OnLoopback(link) {
		hint += " The link is on loopback: it opens on the gateway's own machine only, and not on a phone."
	}
	return hint
}

// OnLoopback reports whether a link opens on the gateway's own machine only.
func OnLoopback(link string) bool {
	u, _ := url.Parse(link) // the gateway made it
	addr, _ := netip.ParseAddr(u.Hostname())
	return addr.IsLoopback() || strings.HasSuffix("."+u.Hostname(), ".localhost")
}

type reviewInput = withBody[review.Request]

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
		until := WaiterIn(ctx).deadline(in.Body.Wait)
		if in.Body.ReviewID == "" {
			r, err = c.handOver(ctx, in.Body)
		} else {
			r, err = c.Desk.Find(c.box, in.Body.ReviewID, false)
		}
		if err != nil {
			return Round{}, err
		}
		return c.round(ctx, r, until)
	},
}

// handOver makes a card, with a picture of what it opens.
func (c call) handOver(ctx context.Context, req review.Request) (*review.Review, error) {
	card := review.Review{What: req.What, Open: req.Open, Port: req.Port, Conversation: WaiterIn(ctx).Conversation}
	if req.Open == review.Screen {
		picture, err := c.usableScreen(ctx)
		if err != nil {
			return nil, err
		}
		return c.Desk.Post(c.box, card, picture)
	}
	service, err := c.box.Declare(ctx, box.Declaration{Port: req.Port})
	if err != nil {
		return nil, err
	}
	card.ProductURL = service.URL
	return c.Desk.Post(c.box, card, c.pictureOfPort(ctx, req.Port))
}

var finishReview = operation[BoxRef, Round]{
	name: "finishReview", summary: "End the waiting review, with nothing to report",
	method: http.MethodPost, path: "/v1/boxes/{id}/review/done",
	roles: humans,
	run: func(ctx context.Context, c call, _ *BoxRef) (Round, error) {
		waiting, err := c.waitingReview()
		if err == nil {
			err = c.Desk.Finish(waiting)
		}
		if err != nil {
			return Round{}, err
		}
		return c.round(ctx, waiting, time.Now())
	},
}

func (c call) waitingReview() (*review.Review, error) {
	if waiting := c.Desk.Waiting(c.box); waiting != nil {
		return waiting, nil
	}
	return nil, problem.NotFound.New("It may have been answered already.", "box %s has no waiting review", c.box.ID())
}

// A SceneRequest is a script for the page that a person has open.
type SceneRequest struct {
	Script string `json:"script" minLength:"1" maxLength:"65536" doc:"JavaScript. The value of its last expression is returned, once any promise has settled"`
}

var evaluateScene = operation[withBody[SceneRequest], review.Scene]{
	name: "scene", summary: "Evaluate JavaScript in the page that a person has open in the review",
	method: http.MethodPost, path: "/v1/boxes/{id}/scene",
	roles: agents,
	run: func(ctx context.Context, c call, in *withBody[SceneRequest]) (review.Scene, error) {
		page, err := c.Desk.FrontPage(c.box)
		if err != nil {
			return review.Scene{}, err
		}
		return page.Evaluate(ctx, in.Body.Script)
	},
}
