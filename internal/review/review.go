// Package review hands a build to a person, and brings their answer back.
package review

import (
	"time"
	"unicode/utf8"

	"github.com/boxgate/boxgate/internal/problem"
)

const maxWhat = 400 // characters

// An Outcome is how a review, or a wait for one, ended.
type Outcome string

// The outcomes.
const (
	Reported   Outcome = "report"
	Done       Outcome = "done"       // the person has finished; it is not an approval
	Superseded Outcome = "superseded" // by a newer review of the box
	Cancelled  Outcome = "cancelled"  // the box stopped
	TimedOut   Outcome = "timed_out"  // only the wait: the review goes on
)

// A Review is one card.
type Review struct {
	ID         string    `json:"id"`
	Team       string    `json:"team"`
	Box        string    `json:"box"`
	What       string    `json:"what"`
	Port       int       `json:"port"`
	ProductURL string    `json:"productUrl"` // as it was when the card was made
	Secret     string    `json:"secret"`     // in the share link
	FrameKey   string    `json:"frameKey"`
	CreatedAt  time.Time `json:"createdAt"`
	Outcome    Outcome   `json:"outcome,omitempty"` // empty while it waits
	ReportID   string    `json:"reportId,omitempty"`
}

// A Report is a person's answer to a review.
type Report struct {
	ID        string    `json:"reportId"`
	ReviewID  string    `json:"reviewId"`
	FromHuman []Message `json:"fromHuman"`
}

// A Message is one thing that a person sent.
type Message struct {
	Text string `json:"text"`
	Via  string `json:"via" doc:"link, or the name of who was signed in"`
}

// A Store keeps reviews and reports. A write is on disk, whole, when it returns.
type Store interface {
	// Review and Report return nil for an id that they do not have.
	Review(id string) (*Review, error)
	Report(id string) (*Report, error)
	WaitingReviews() ([]Review, error)
	PutReviews(reviews []Review, reports ...Report) error
}

// A Request opens a review, or goes on waiting for one.
type Request struct {
	What     string `json:"what,omitempty" doc:"What the person should try, in at most 400 characters"`
	Open     string `json:"open,omitempty" doc:"web for a page, or box for the box's screen"`
	Port     int    `json:"port,omitempty" minimum:"1" maximum:"65535"`
	ReviewID string `json:"reviewId,omitempty" maxLength:"64" doc:"Instead of what: the review to go on waiting for"`
	WaitSec  *int   `json:"waitSec,omitempty" minimum:"0" doc:"Default, and most: 25"`
}

// Check reports what is wrong with the request, without touching any box.
func (r Request) Check() error {
	const hint = `Send {"what": "…", "open": "web", "port": 5173} for a new review, or {"reviewId": "…"} to go on waiting.`
	var fault string
	switch {
	case r.ReviewID != "" && r.What != "":
		fault = "what starts a new review and reviewId resumes one: give only one of them"
	case r.What == "" && (r.Open != "" || r.Port != 0):
		fault = "open and port go with what (a new review)"
	case r.ReviewID != "":
		return nil
	case r.What == "":
		fault = "what is required, or reviewId"
	case utf8.RuneCountInString(r.What) > maxWhat:
		return problem.Invalid.New("Say only what to try, and what should happen.", "what has %d characters, and the limit is %d", utf8.RuneCountInString(r.What), maxWhat)
	case r.Open != "web" && r.Open != "box":
		fault = `open is required with what: "web" or "box"`
	case r.Open == "web" && r.Port == 0:
		fault = "open: web needs port, the one that the page is served on in the box"
	case r.Open == "box" && r.Port != 0:
		fault = "port goes with open: web"
	default:
		return nil
	}
	return problem.Invalid.New(hint, "%s", fault)
}
