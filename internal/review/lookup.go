package review

import (
	"context"
	"time"

	"github.com/boxgate/boxgate/internal/box"
	"github.com/boxgate/boxgate/internal/ident"
	"github.com/boxgate/boxgate/internal/problem"
)

const listed = 50

// Waiting returns the box's waiting review, or nil.
func (d *Desk) Waiting(b *box.Box) *Review { return d.waitingIn(slot{box: b.ID()}) }

// WaitingTakeover returns the box's request for a takeover, or nil.
func (d *Desk) WaitingTakeover(b *box.Box) *Review { return d.waitingIn(slot{b.ID(), true}) }

func (d *Desk) waitingIn(s slot) *Review {
	if current := d.roundIn(s); current != nil {
		return &current.Review
	}
	return nil
}

// Find returns a review of the box, or its request for a takeover, waiting or ended.
func (d *Desk) Find(b *box.Box, id string, takeover bool) (*Review, error) {
	review, err := d.store.Review(id)
	if err == nil && (review == nil || review.slot() != slot{b.ID(), takeover}) {
		err = problem.NotFound.New("Use the id that making the card gave, with the same tool.", "box %s has no such card: %q", b.ID(), id)
	}
	return review, err
}

// Latest returns the box's latest cards, newest first.
func (d *Desk) Latest(b *box.Box) ([]Review, error) { return d.store.ReviewsOf(b.ID(), listed) }

// Shared returns the review that a share link leads to.
func (d *Desk) Shared(id, secret string) (*Review, error) {
	if len(id) == ident.Length {
		if review, err := d.store.Review(id); err != nil || review != nil && review.Open != Takeover && ident.SameKey(review.Secret, secret) {
			return review, err
		}
	}
	return nil, problem.UnknownLink()
}

// Live returns the box of a review that waits, and a channel that is closed when the review ends.
func (d *Desk) Live(review *Review) (*box.Box, <-chan struct{}, error) {
	if current := d.roundOf(review); current != nil {
		return current.box, current.ended, nil
	}
	return nil, nil, review.ErrEnded()
}

// Wait returns the review once it has ended. It returns it as it is when the time is up, and once
// for each unfetched report to another card of the box. Waiting keeps no box awake.
func (d *Desk) Wait(ctx context.Context, review *Review, until time.Time) (*Review, error) {
	current := d.roundOf(review)
	if current == nil {
		return d.store.Review(review.ID)
	}
	arrived, leave := d.inbox.listen(lateIn(review.Box))
	defer leave()
	for late := time.After(time.Until(until)); !current.markTold(d.Late(current.box)); {
		select {
		case <-arrived:
			continue
		case <-current.ended:
			return &current.last, nil
		case <-late:
		case <-d.fleet.Closing():
		case <-ctx.Done():
		}
		break
	}
	return d.store.Review(review.ID)
}

// markTold notes that other cards' reports have ended a wait for the round, and reports whether any had not yet.
func (r *round) markTold(late []Summary) (news bool) {
	for _, report := range late {
		if _, told := r.told.LoadOrStore(report.ReportID, true); !told && report.ReviewID != r.ID {
			news = true
		}
	}
	return news
}
