package review

import (
	"context"
	"time"

	"github.com/boxgate/boxgate/internal/box"
	"github.com/boxgate/boxgate/internal/ident"
	"github.com/boxgate/boxgate/internal/problem"
)

const (
	// PageLabel is the host, under the box domain, of every share page. No box
	// can have it, and a framed product is on the same site, so it keeps its cookies.
	PageLabel = "review"

	maxWaitSec = 25
)

// Waiting returns the box's waiting review, or nil.
func (d *Desk) Waiting(b *box.Box) *Review {
	if current := d.waitingRound(b.ID()); current != nil {
		return &current.Review
	}
	return nil
}

// Find returns a review of the box, waiting or ended.
func (d *Desk) Find(b *box.Box, id string) (*Review, error) {
	review, err := d.store.Review(id)
	if err == nil && (review == nil || review.Box != b.ID()) {
		err = problem.NotFound.New("Use the reviewId that opening the review gave.", "box %s has no review %q", b.ID(), id)
	}
	return review, err
}

// Shared returns the review that a share link leads to.
func (d *Desk) Shared(id, secret string) (*Review, error) {
	if len(id) == ident.Length {
		if review, err := d.store.Review(id); err != nil || review != nil && ident.SameKey(review.Secret, secret) {
			return review, err
		}
	}
	return nil, problem.UnknownLink()
}

// ShareURL returns the link to give to a person. Its secret is in the path, which DNS and TLS do not show.
func (d *Desk) ShareURL(review *Review) string {
	return d.fleet.Settings().Domain.Origin(PageLabel) + "/" + review.ID + "/" + review.Secret
}

// FrameURL returns where the share page frames the product, or "" once the review has ended.
func (d *Desk) FrameURL(review *Review) string {
	if current := d.waitingRound(review.Box); current != nil && current.ID == review.ID {
		return current.box.FrameURL(review.FrameKey, review.Port)
	}
	return ""
}

// Report returns a team's report.
func (d *Desk) Report(team, id string) (*Report, error) {
	report, err := d.store.Report(id)
	if err != nil {
		return nil, err
	}
	if report != nil {
		if review, err := d.store.Review(report.ReviewID); err != nil || review.Team == team {
			return report, err
		}
	}
	return nil, problem.NotFound.New("Use the reportId that the review gave.", "there is no report %q", id)
}

// Wait returns the review once it has ended, or as it is when the time is up. Waiting keeps no box awake.
func (d *Desk) Wait(ctx context.Context, review *Review, waitSec *int) (*Review, error) {
	seconds := maxWaitSec
	if waitSec != nil {
		seconds = min(seconds, *waitSec)
	}
	if current := d.waitingRound(review.Box); current != nil && current.ID == review.ID {
		select {
		case <-current.ended:
		case <-time.After(time.Duration(seconds) * time.Second):
		case <-d.fleet.Closing():
		case <-ctx.Done():
		}
	}
	return d.store.Review(review.ID)
}
