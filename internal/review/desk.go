package review

import (
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/boxgate/boxgate/internal/box"
	"github.com/boxgate/boxgate/internal/ident"
	"github.com/boxgate/boxgate/internal/problem"
	"github.com/boxgate/boxgate/internal/webhook"
)

// A Desk keeps the cards that wait, and the answers that have come.
type Desk struct {
	Files

	store     Store
	fleet     *box.Fleet
	outbox    *webhook.Outbox
	log       *slog.Logger
	appOrigin atomic.Pointer[string]
	trays     sync.Map // slot to *tray
	inbox     inbox
	orphans   []Review
	amending  sync.Mutex // orders reports to reviews that have ended
	receipts  [256]sync.Mutex
	sweeping  sync.WaitGroup
}

// A slot is a place for one card.
type slot struct {
	box      string
	takeover bool
}

func (r *Review) slot() slot { return slot{r.Box, r.Open == Takeover} }

// A tray holds the card of a slot.
type tray struct {
	mu      sync.Mutex // orders changes to waiting; held across the disk write
	waiting atomic.Pointer[round]
}

// A round is a review while it waits.
type round struct {
	Review
	box   *box.Box
	pages pages
	told  sync.Map // the ids of late reports
	ended chan struct{}
	last  Review // set before ended is closed
}

// Load reads what waits from store, and keeps files in dir. The fleet must not have started.
func Load(store Store, dir string, fleet *box.Fleet, outbox *webhook.Outbox, log *slog.Logger) (*Desk, error) {
	waiting, err := store.WaitingReviews()
	if err != nil {
		return nil, fmt.Errorf("reading the reviews: %w", err)
	}
	d := &Desk{Files: Files{dir}, store: store, fleet: fleet, outbox: outbox, log: log}
	d.appOrigin.Store(new(string))
	if err := d.inbox.load(store); err != nil {
		return nil, err
	}
	fleet.OnStop = append(fleet.OnStop, d.cancel)
	for _, review := range waiting {
		b, err := fleet.Find(review.Team, review.Box)
		if err != nil || b.State() == box.Stopped { // a crash came between the box's stop and its card's end
			d.orphans = append(d.orphans, review)
		} else {
			d.trayOf(review.slot()).hold(review, b)
		}
	}
	return d, nil
}

// Start ends the cards that have no box, and begins to clear away what was never sent. The webhooks must be known.
func (d *Desk) Start() {
	for _, review := range d.orphans {
		var change Change
		review.Outcome, review.EndedAt = Cancelled, time.Now().UTC()
		d.add(&change, &review, nil)
		d.announce(&change, reviewEnded, &review)
		if err := d.commit(change); err != nil {
			d.log.Error("the review of a stopped box was not cancelled", "box", review.Box, "error", err)
		}
	}
	d.sweeping.Go(d.sweepDrafts)
}

// Close waits for the desk's last writes. The fleet must have closed.
func (d *Desk) Close() {
	d.sweeping.Wait()
	for i := range d.receipts {
		d.receipts[i].Lock()
		d.receipts[i].Unlock() //nolint:staticcheck // whoever had it has finished
	}
}

func (d *Desk) trayOf(s slot) *tray {
	t, _ := d.trays.LoadOrStore(s, &tray{})
	return t.(*tray)
}

func (t *tray) hold(review Review, b *box.Box) {
	t.waiting.Store(&round{Review: review, box: b, ended: make(chan struct{})})
	if review.Open != Takeover {
		b.SetCard(box.Card{ID: review.ID, FrameKey: review.FrameKey, Port: review.Port})
	}
}

func (d *Desk) roundIn(s slot) *round {
	if t, ok := d.trays.Load(s); ok {
		return t.(*tray).waiting.Load()
	}
	return nil
}

// roundOf returns nil once the review has ended.
func (d *Desk) roundOf(review *Review) *round {
	if current := d.roundIn(review.slot()); current != nil && current.ID == review.ID {
		return current
	}
	return nil
}

// Post puts up a card, in place of any of its kind that waits. The card may have no picture.
func (d *Desk) Post(b *box.Box, card Review, picture []byte) (*Review, error) {
	card.ID, card.Team, card.Box, card.CreatedAt = ident.New(), b.Team(), b.ID(), time.Now().UTC()
	card.Secret, card.FrameKey = ident.Key(), ident.Key()
	if card.HasShot = picture != nil; card.HasShot {
		if err := d.keepShot(card.ID, picture); err != nil {
			d.log.Warn("a card goes out without its picture", "box", b.ID(), "error", err)
			card.HasShot = false
		}
	}
	t := d.trayOf(card.slot())
	t.mu.Lock()
	defer t.mu.Unlock()
	if err := b.CheckNotStopped(); err != nil {
		return nil, err
	}
	if err := b.CheckNotTakenOver(); err != nil && card.Open != Takeover { // its picture has taken time
		return nil, err
	}
	if err := d.turnOver(t, Superseded, nil, card); err != nil {
		return nil, err
	}
	t.hold(card, b)
	return &card, nil
}

// turnOver ends the waiting card, if any, and in the same write stores what follows it. The caller holds t.mu.
func (d *Desk) turnOver(t *tray, outcome Outcome, report *Report, next ...Review) error {
	var change Change
	current := t.waiting.Load()
	if current != nil {
		current.last = current.Review
		current.last.Outcome, current.last.EndedAt = outcome, time.Now().UTC()
		d.add(&change, &current.last, report)
		d.announce(&change, reviewEnded, &current.last)
	}
	for _, card := range next {
		d.add(&change, &card, nil)
		d.announce(&change, reviewOpened, &card)
	}
	if err := d.commit(change); err != nil || current == nil {
		return err
	}
	t.waiting.Store(nil)
	if current.Open != Takeover {
		current.box.SetCard(box.Card{})
	}
	close(current.ended)
	return nil
}

// add puts a review in a change, with any report that has come for it.
func (d *Desk) add(change *Change, review *Review, report *Report) {
	if report != nil {
		report.Previous, review.ReportID = review.ReportID, report.ID
		review.Reports++
		change.Reports, change.Receipts = append(change.Reports, *report), append(change.Receipts, ReceiptFor(review, report))
		d.announce(change, reportCreated, review)
	}
	change.Reviews = append(change.Reviews, *review)
}

func (d *Desk) commit(change Change) error {
	for _, report := range change.Reports { // one at most
		defer d.lockReceipt(report.ID)()
	}
	if err := d.store.PutReviews(change); err != nil {
		return err
	}
	for _, receipt := range change.Receipts {
		d.inbox.file(receipt)
	}
	d.outbox.Send(change.Deliveries)
	return nil
}

// end ends a review, unless it is over already.
func (d *Desk) end(review *Review, outcome Outcome, report *Report) error {
	if t, ok := d.trays.Load(review.slot()); ok {
		t := t.(*tray)
		t.mu.Lock()
		defer t.mu.Unlock()
		if d.roundOf(review) != nil {
			return d.turnOver(t, outcome, report)
		}
	}
	return review.ErrEnded()
}

// ErrEnded returns the error for what comes too late.
func (r *Review) ErrEnded() error {
	return problem.ReviewEnded.New("Ask for a new link.", "review %s has ended", r.ID)
}

// Finish records that the person is done, with nothing to report.
func (d *Desk) Finish(review *Review) error { return d.end(review, Done, nil) }

func (d *Desk) cancel(b *box.Box) {
	for _, s := range []slot{{b.ID(), false}, {b.ID(), true}} {
		t := d.trayOf(s)
		t.mu.Lock()
		if err := d.turnOver(t, Cancelled, nil); err != nil {
			d.log.Error("the review of a stopped box was not cancelled", "box", b.ID(), "error", err)
		} else {
			d.trays.Delete(s)
		}
		t.mu.Unlock()
	}
}
