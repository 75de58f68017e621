package review

import (
	"cmp"
	"math"
	"mime"
	"slices"
	"strings"
	"time"

	"github.com/boxgate/boxgate/internal/problem"
)

// MaxText is the most bytes of text in one report, and also in its transcript.
const MaxText = 64 << 10

const (
	maxAttachments = 100
	maxLines       = 2000
	maxName        = 255 // bytes
)

// A Message is one thing that a person sent.
type Message struct {
	Content
	Via    string    `json:"via" doc:"link, or the name of who was signed in"`
	SentAt time.Time `json:"sentAt,omitzero"`
}

// Content is what the sender gives of a message.
type Content struct {
	Text        string       `json:"text"`
	Files       []Attachment `json:"files"`
	Annotations []Attachment `json:"annotations" doc:"Pictures that the person has drawn on"`
	Recordings  []Attachment `json:"recordings"`
	Transcript  []Line       `json:"transcript"`
}

// An Attachment is a file of a message.
type Attachment struct {
	ID          string  `json:"id"`
	Name        string  `json:"name"`
	Type        string  `json:"type" doc:"As the sender's browser gave it"`
	Bytes       int64   `json:"bytes"`
	DurationSec float64 `json:"durationSec,omitempty"`
	URL         string  `json:"url,omitempty" doc:"It needs no token, and lasts an hour"`
}

// A Line is what was said or noted at one moment of a recording.
type Line struct {
	AtSec     float64 `json:"atSec"`
	Text      string  `json:"text"`
	Recording string  `json:"recording,omitempty" doc:"Its id"`
}

// Attachments returns those of every kind, to be read or changed.
func (c *Content) Attachments() (all []*Attachment) {
	for _, list := range [][]Attachment{c.Annotations, c.Files, c.Recordings} {
		for i := range list {
			all = append(all, &list[i])
		}
	}
	return all
}

// Empty reports whether it says nothing.
func (c *Content) Empty() bool {
	return strings.TrimSpace(c.Text) == "" && len(c.Attachments()) == 0 && len(c.Transcript) == 0
}

// fill leaves no list null.
func (c *Content) fill() {
	c.Files, c.Annotations, c.Recordings, c.Transcript = orEmpty(c.Files), orEmpty(c.Annotations), orEmpty(c.Recordings), orEmpty(c.Transcript)
}

func orEmpty[T any](list []T) []T { return append([]T{}, list...) }

// tidy checks the content, and leaves of it what can be shown and saved as it is.
func (c *Content) tidy() error {
	said := 0
	for _, line := range c.Transcript {
		if said += len(line.Text); line.AtSec < 0 || line.Recording != "" && !slices.ContainsFunc(c.Attachments(), func(a *Attachment) bool { return a.ID == line.Recording }) {
			return problem.Invalid.New("Give each line a time from 0, and a recording of this report or none.", "transcript: the line at %g s belongs to no recording", line.AtSec)
		}
	}
	switch {
	case len(c.Text) > MaxText:
		return problem.RequestTooLarge.New("Shorten it, or attach it as a file.", "text: has %d bytes, and the limit is %d", len(c.Text), MaxText)
	case said > MaxText || len(c.Transcript) > maxLines:
		return problem.RequestTooLarge.New("Send it in two reports.", "transcript: the limit is %d lines and %d bytes", maxLines, MaxText)
	case len(c.Attachments()) > maxAttachments:
		return problem.RequestTooLarge.New("Send them in two reports, or as one archive.", "the report has %d attachments, and the limit is %d", len(c.Attachments()), maxAttachments)
	}
	for _, a := range c.Attachments() {
		kind, _, _ := mime.ParseMediaType(a.Type) // one that cannot be read is unknown
		a.Name, a.Type = fileName(a.Name), cmp.Or(kind[:min(len(kind), maxName)], "application/octet-stream")
		a.DurationSec, a.URL = math.Max(a.DurationSec, 0), ""
	}
	slices.SortStableFunc(c.Transcript, func(a, b Line) int { return cmp.Or(c.place(a)-c.place(b), cmp.Compare(a.AtSec, b.AtSec)) })
	return nil
}

func (c *Content) place(line Line) int {
	return slices.IndexFunc(c.Recordings, func(a Attachment) bool { return a.ID == line.Recording })
}

// fileName returns a name that leads to no other directory, whoever saves the file under it.
func fileName(given string) string {
	name := strings.Map(func(r rune) rune {
		if r < ' ' || r == '/' || r == '\\' {
			return '_'
		}
		return r
	}, given)
	if name = strings.ToValidUTF8(name[max(0, len(name)-maxName):], ""); strings.Trim(name, ". ") == "" {
		return "file"
	}
	return name
}
