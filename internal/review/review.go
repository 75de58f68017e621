// Package review hands a build, or a step of the work, to a person, and brings their answer back.
package review

import (
	"time"

	"github.com/boxgate/boxgate/internal/webhook"
)

// A Kind is what a card opens.
type Kind string

// The kinds. A box can have a card of the first two, and one of the last.
const (
	Web      Kind = "web"
	Screen   Kind = "box"
	Takeover Kind = "takeover" // a request to take the box over, which has no share link
)

// An Outcome is how a review, or a wait for one, ended.
type Outcome string

// The outcomes.
const (
	Reported   Outcome = "report"
	Done       Outcome = "done"        // the person has finished; it is not an approval
	HandedBack Outcome = "handed_back" // the answer to a request for a takeover
	Superseded Outcome = "superseded"  // by a newer review of the box
	Cancelled  Outcome = "cancelled"   // the box stopped

	// After these the review goes on.
	TimedOut      Outcome = "timed_out"
	WaitCancelled Outcome = "wait_cancelled"
)

// A Review is one card.
type Review struct {
	ID           string    `json:"id"`
	Team         string    `json:"team"`
	Box          string    `json:"box"`
	What         string    `json:"what"`
	Open         Kind      `json:"open"`
	Port         int       `json:"port,omitempty"`
	ProductURL   string    `json:"productUrl,omitempty"` // as it was when the card was made
	HasShot      bool      `json:"hasShot,omitempty"`
	Conversation string    `json:"conversation,omitempty"` // of the agent that is to hear of its reports
	Secret       string    `json:"secret"`                 // in the share link
	FrameKey     string    `json:"frameKey"`               // never shown, so other keys are made of it
	CreatedAt    time.Time `json:"createdAt"`
	EndedAt      time.Time `json:"endedAt,omitzero"`
	Outcome      Outcome   `json:"outcome,omitempty"`  // empty while it waits
	ReportID     string    `json:"reportId,omitempty"` // the latest
	Reports      int       `json:"reports,omitempty"`  // how many there are
}

// Waiting reports whether the review had not ended when it was read.
func (r *Review) Waiting() bool { return r.Outcome == "" }

// A Change is records that are stored together or not at all.
type Change struct {
	Reviews    []Review
	Reports    []Report
	Receipts   []Receipt
	Deliveries []webhook.Delivery
}

// A Store keeps reviews and reports. A write is on disk when it returns.
type Store interface {
	// Review, Report and Receipt return nil for an id that they do not have.
	Review(id string) (*Review, error)
	Report(id string) (*Report, error)
	Receipt(reportID string) (*Receipt, error)
	WaitingReviews() ([]Review, error)
	// ReviewsOf returns a box's latest reviews, newest first.
	ReviewsOf(box string, limit int) ([]Review, error)
	// OpenReceipts returns those for which [Receipt.Open] holds.
	OpenReceipts() ([]Receipt, error)
	PutReviews(Change) error
}
