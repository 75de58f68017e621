package review

import (
	"slices"
	"time"

	"github.com/boxgate/boxgate/internal/box"
	"github.com/boxgate/boxgate/internal/ident"
	"github.com/boxgate/boxgate/internal/problem"
)

const maxReports = 50 // of one review

// A Report is one sending of a person's.
type Report struct {
	ID        string    `json:"reportId"`
	ReviewID  string    `json:"reviewId"`
	Previous  string    `json:"previous,omitempty"` // the review's report before it
	FromHuman []Message `json:"fromHuman"`
}

// A Sender is whoever answers a review.
type Sender struct {
	Via string
	// Ticketed says that they had it open while it waited, and so may still send after its end.
	Ticketed bool
	// SendID, if set, makes a second attempt at the same sending harmless.
	SendID string
}

// Answer records a person's report, which ends the review if that still waits. It returns the report's id.
func (d *Desk) Answer(review *Review, from Sender, content Content) (string, error) {
	if content.Empty() {
		return "", problem.Invalid.New("Write what you saw, or say that you are done.", "text: the report is empty")
	}
	if !review.Waiting() && !from.Ticketed { // it can only be a repeat
		return d.answerLate(review, from, newReport(review, from, content))
	}
	if err := content.tidy(); err != nil {
		return "", err
	}
	if err := d.keepAttachments(review.ID, content.Attachments()); err != nil {
		return "", err
	}
	report := newReport(review, from, content)
	if err := d.end(review, Reported, report); !problem.Is(err, problem.ReviewEnded) {
		return report.ID, err
	}
	return d.answerLate(review, from, report)
}

func newReport(review *Review, from Sender, content Content) *Report {
	report := &Report{ID: ident.New(), ReviewID: review.ID, FromHuman: []Message{{content, from.Via, time.Now().UTC()}}}
	if from.SendID != "" {
		report.ID = ident.Derive(review.FrameKey + " report " + from.SendID)[:ident.Length]
	}
	return report
}

func (d *Desk) answerLate(stale *Review, from Sender, report *Report) (string, error) {
	d.amending.Lock()
	defer d.amending.Unlock()
	if sent, err := d.store.Report(report.ID); sent != nil || err != nil {
		return report.ID, err
	}
	review, err := d.store.Review(stale.ID)
	switch {
	case err != nil:
		return "", err
	case !from.Ticketed || !review.takesAnswers():
		return "", review.ErrEnded()
	case review.Reports >= maxReports:
		return "", problem.RequestTooLarge.New("Ask for a new link.", "the review has %d reports, which is the limit", maxReports)
	}
	return report.ID, d.commitLate(review, report)
}

func (d *Desk) commitLate(review *Review, report *Report) error {
	var change Change
	d.add(&change, review, report)
	return d.commit(change)
}

// HandBack answers the box's request for a takeover once nobody holds it. Any other message is kept as a report of its own.
func (d *Desk) HandBack(b *box.Box, via, message string) error {
	if request := d.WaitingTakeover(b); request != nil && b.CheckNotTakenOver() == nil {
		if err := d.end(request, HandedBack, newReport(request, Sender{Via: via}, Content{Text: message})); !problem.Is(err, problem.ReviewEnded) {
			return err
		}
	}
	content, now := Content{Text: message}, time.Now().UTC()
	if content.Empty() {
		return nil
	}
	unasked := &Review{ID: ident.New(), Team: b.Team(), Box: b.ID(), Open: Takeover, Secret: ident.Key(), FrameKey: ident.Key(), CreatedAt: now, EndedAt: now, Outcome: HandedBack}
	latest, err := d.store.ReviewsOf(b.ID(), 1)
	if err != nil {
		return err
	}
	for _, card := range latest {
		unasked.Conversation = card.Conversation
	}
	return d.commitLate(unasked, newReport(unasked, Sender{Via: via}, content))
}

// Messages returns those of a report and of its review's earlier ones, oldest first, with the ids of all those reports.
func (d *Desk) Messages(reportID string) (messages []Message, ids []string, _ error) {
	for reportID != "" {
		report, err := d.store.Report(reportID)
		if err != nil {
			return nil, nil, err
		}
		messages, ids, reportID = slices.Concat(report.FromHuman, messages), append(ids, reportID), report.Previous
	}
	for i := range messages {
		messages[i].fill()
	}
	return messages, ids, nil
}
