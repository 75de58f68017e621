package review

import (
	"strings"
	"unicode/utf8"

	"github.com/boxgate/boxgate/internal/problem"
)

const maxWhat = 400 // characters

// A Request opens a review, or goes on waiting for one.
type Request struct {
	What     string `json:"what,omitempty" doc:"What the person should try, in at most 400 characters. The card shows its first two lines"`
	Open     Kind   `json:"open,omitempty" doc:"web for a page, or box for the box's screen"`
	Port     int    `json:"port,omitempty" minimum:"1" maximum:"65535" doc:"For web: the one that the page is served on in the box"`
	ReviewID string `json:"reviewId,omitempty" maxLength:"64" doc:"Instead of what: the review to go on waiting for"`
	Wait
}

// Wait is part of a request that waits for a person.
type Wait struct {
	WaitSec *int `json:"waitSec,omitempty" minimum:"0" doc:"Shortens the wait, which is 25 s unless the client announces more. 0 returns at once"`
}

// Check reports what is wrong with the request, without touching any box.
func (r Request) Check() error {
	const hint = `Send {"what": "…", "open": "web", "port": 5173} for a new review, or {"reviewId": "…"} to go on waiting.`
	var fault string
	switch err := checkWhat(r.What, "reviewId", r.ReviewID); {
	case r.What == "" && (r.Open != "" || r.Port != 0):
		fault = "open and port go with what (a new review)"
	case err != nil || r.ReviewID != "":
		return err
	case r.Open != Web && r.Open != Screen:
		fault = `open is required with what: "web" or "box"`
	case r.Open == Web && r.Port == 0:
		fault = "open: web needs port, the one that the page is served on in the box"
	case r.Open == Screen && r.Port != 0:
		fault = "port goes with open: web"
	default:
		return nil
	}
	return problem.Invalid.New(hint, "%s", fault)
}

// A TakeoverRequest asks a person to do a step, or goes on waiting for that.
type TakeoverRequest struct {
	What      string `json:"what,omitempty" doc:"What the person should do on the box's screen, in at most 400 characters"`
	RequestID string `json:"requestId,omitempty" maxLength:"64" doc:"Instead of what: the request to go on waiting for"`
	Wait
}

// Check reports what is wrong with the request, without touching any box.
func (r TakeoverRequest) Check() error { return checkWhat(r.What, "requestId", r.RequestID) }

func checkWhat(what, idField, id string) error {
	hint := "Give what to make a card, or " + idField + " to go on waiting for one."
	switch length := utf8.RuneCountInString(what); {
	case id != "" && what != "":
		return problem.Invalid.New(hint, "what makes a new card and %s resumes one: give only one of them", idField)
	case id == "" && strings.TrimSpace(what) == "":
		return problem.Invalid.New(hint, "what is required, or %s", idField)
	case length > maxWhat:
		return problem.Invalid.New("Say only what to try, and what should happen.", "what has %d characters, and the limit is %d", length, maxWhat)
	}
	return nil
}
