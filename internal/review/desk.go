package review

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/boxgate/boxgate/internal/box"
	"github.com/boxgate/boxgate/internal/ident"
	"github.com/boxgate/boxgate/internal/problem"
)

// MaxText is the most bytes of text in one report.
const MaxText = 64 << 10

// A Desk keeps the waiting review of each box.
type Desk struct {
	store Store
	fleet *box.Fleet
	log   *slog.Logger
	trays sync.Map // box id to *tray
}

// A tray holds one box's waiting review.
type tray struct {
	mu      sync.Mutex // orders changes to waiting; held across the disk write
	waiting atomic.Pointer[round]
}

type round struct {
	Review
	box   *box.Box
	ended chan struct{}
}

// Load reads the waiting reviews from store. The fleet must not have started.
func Load(store Store, fleet *box.Fleet, log *slog.Logger) (*Desk, error) {
	waiting, err := store.WaitingReviews()
	if err != nil {
		return nil, fmt.Errorf("reading the reviews: %w", err)
	}
	d := &Desk{store: store, fleet: fleet, log: log}
	fleet.OnStop = append(fleet.OnStop, d.cancel)
	for _, review := range waiting {
		if b, err := fleet.Find(review.Team, review.Box); err == nil && b.State() != box.Stopped {
			d.trayOf(b.ID()).hold(review, b)
			continue
		}
		review.Outcome = Cancelled // a crash came between the box's stop and this
		if err := store.PutReviews([]Review{review}); err != nil {
			return nil, err
		}
	}
	return d, nil
}

func (d *Desk) trayOf(boxID string) *tray {
	t, _ := d.trays.LoadOrStore(boxID, &tray{})
	return t.(*tray)
}

func (t *tray) hold(review Review, b *box.Box) {
	t.waiting.Store(&round{Review: review, box: b, ended: make(chan struct{})})
	b.OpenFrame(review.FrameKey, review.Port)
}

func (d *Desk) waitingRound(boxID string) *round {
	if t, ok := d.trays.Load(boxID); ok {
		return t.(*tray).waiting.Load()
	}
	return nil
}

// Open gives the request's port a URL and makes a card for it, in place of any that waits.
func (d *Desk) Open(ctx context.Context, b *box.Box, req Request) (*Review, error) {
	if req.Open == "box" {
		return nil, problem.NothingOnScreen.New(`For a page in a browser, use "open": "web" with its port.`,
			"nothing is on this box's screen for a person to use: it has no window and no ready device")
	}
	service, err := b.Declare(ctx, box.Declaration{Port: req.Port})
	if err != nil {
		return nil, err
	}
	review := Review{
		ID: ident.New(), Team: b.Team(), Box: b.ID(), What: req.What, Port: req.Port, ProductURL: service.URL,
		Secret: ident.Key(), FrameKey: ident.Key(), CreatedAt: time.Now().UTC(),
	}
	t := d.trayOf(b.ID())
	t.mu.Lock()
	defer t.mu.Unlock()
	if err := b.CheckNotStopped(); err != nil {
		return nil, err
	}
	if err := d.turnOver(t, Superseded, []Review{review}); err != nil {
		return nil, err
	}
	t.hold(review, b)
	return &review, nil
}

// turnOver ends the waiting review, if any, and in the same write stores what follows it. The caller holds t.mu.
func (d *Desk) turnOver(t *tray, outcome Outcome, next []Review, reports ...Report) error {
	current := t.waiting.Load()
	if current != nil {
		ended := current.Review
		ended.Outcome = outcome
		for _, report := range reports {
			ended.ReportID = report.ID
		}
		next = append(next, ended)
	}
	if err := d.store.PutReviews(next, reports...); err != nil || current == nil {
		return err
	}
	t.waiting.Store(nil)
	current.box.CloseFrame()
	close(current.ended)
	return nil
}

// end ends a review, unless it is over already.
func (d *Desk) end(review *Review, outcome Outcome, reports ...Report) error {
	if t, ok := d.trays.Load(review.Box); ok {
		t := t.(*tray)
		t.mu.Lock()
		defer t.mu.Unlock()
		if current := t.waiting.Load(); current != nil && current.ID == review.ID {
			return d.turnOver(t, outcome, nil, reports...)
		}
	}
	return problem.ReviewEnded.New("Ask for a new link.", "review %s has ended", review.ID)
}

// Finish records that the person is done, with nothing to report.
func (d *Desk) Finish(review *Review) error { return d.end(review, Done) }

// Blank reports whether text says nothing.
func Blank(text string) bool { return strings.TrimSpace(text) == "" }

// Answer records a person's report, which ends the review.
func (d *Desk) Answer(review *Review, message Message) (Report, error) {
	if Blank(message.Text) {
		return Report{}, problem.Invalid.New("Write what you saw, or say that you are done.", "text: the report is empty")
	}
	if len(message.Text) > MaxText {
		return Report{}, problem.RequestTooLarge.New("Shorten it.", "text: has %d bytes, and the limit is %d", len(message.Text), MaxText)
	}
	report := Report{ID: ident.New(), ReviewID: review.ID, FromHuman: []Message{message}}
	return report, d.end(review, Reported, report)
}

func (d *Desk) cancel(b *box.Box) {
	t := d.trayOf(b.ID())
	t.mu.Lock()
	defer t.mu.Unlock()
	if err := d.turnOver(t, Cancelled, nil); err != nil {
		d.log.Error("the review of a stopped box was not cancelled", "box", b.ID(), "error", err)
		return
	}
	d.trays.Delete(b.ID())
}
