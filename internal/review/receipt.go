package review

import (
	"context"
	"hash/crc32"
	"slices"
	"time"

	"github.com/boxgate/boxgate/internal/box"
	"github.com/boxgate/boxgate/internal/problem"
)

// A State is how far a report has got on its way to the agent.
type State string

// The states, in their order.
const (
	New     State = "new"
	Fetched State = "fetched"
	Read    State = "read" // the turn that fetched it has ended well; nothing says that it was acted on
)

// A Summary is what callers see of a [Receipt].
type Summary struct {
	ReportID  string    `json:"reportId"`
	ReviewID  string    `json:"reviewId"`
	Box       string    `json:"box"`
	CreatedAt time.Time `json:"createdAt"`
	State     State     `json:"state" enum:"new,fetched,read"`
}

// A Receipt follows a report to the agent.
type Receipt struct {
	Summary
	Team         string `json:"team"`
	Conversation string `json:"conversation,omitempty"`
}

// ReceiptFor returns the receipt of a report that has just come.
func ReceiptFor(review *Review, report *Report) Receipt {
	return Receipt{Summary: Summary{report.ID, review.ID, review.Box, report.FromHuman[0].SentAt, New}, Team: review.Team, Conversation: review.Conversation}
}

// Open reports whether someone has yet to be told of the report.
func (r Receipt) Open() bool { return len(r.shelves()) > 0 }

// Receipt returns that of a team's report.
func (d *Desk) Receipt(team, reportID string) (Receipt, error) {
	defer d.lockReceipt(reportID)()
	return d.receipt(team, reportID)
}

// lockReceipt orders the changes of a receipt, and has a reader wait for one that is being written.
func (d *Desk) lockReceipt(reportID string) (unlock func()) {
	lock := &d.receipts[crc32.ChecksumIEEE([]byte(reportID))%uint32(len(d.receipts))]
	lock.Lock()
	return lock.Unlock
}

func (d *Desk) receipt(team, reportID string) (Receipt, error) {
	receipt, err := d.store.Receipt(reportID)
	if err != nil {
		return Receipt{}, err
	}
	if receipt == nil || receipt.Team != team {
		return Receipt{}, problem.NotFound.New("Use the reportId that the review gave.", "there is no report %q", reportID)
	}
	return *receipt, nil
}

// NoteFetched records that an agent has been given a report. It does not
// wait for the disk: a crash that loses this has it told once more.
func (d *Desk) NoteFetched(team, reportID string) {
	unlock := d.lockReceipt(reportID)
	receipt, err := d.receipt(team, reportID)
	if err != nil || receipt.State != New {
		unlock()
		return
	}
	receipt.State = Fetched
	d.inbox.file(receipt)
	go func() {
		defer unlock()
		if err := d.store.PutReviews(Change{Receipts: []Receipt{receipt}}); err != nil {
			d.log.Error("a report's fetching was not recorded", "report", reportID, "error", err)
		}
	}()
}

// MarkRead records that the turn which fetched a report has ended well.
func (d *Desk) MarkRead(team, reportID string) (Summary, error) {
	defer d.lockReceipt(reportID)()
	receipt, err := d.receipt(team, reportID)
	if err != nil || receipt.State == Read {
		return receipt.Summary, err
	}
	if receipt.State == New {
		return Summary{}, problem.Conflict.New("Fetch it first.", "report %s has not been fetched", reportID)
	}
	review, err := d.store.Review(receipt.ReviewID)
	if err != nil {
		return Summary{}, err
	}
	receipt.State, review.ReportID = Read, reportID
	change := Change{Receipts: []Receipt{receipt}}
	d.announce(&change, reportRead, review)
	return receipt.Summary, d.commit(change)
}

// Late returns the reports that no agent has fetched, of the box and of the one that it was restored from.
func (d *Desk) Late(b *box.Box) []Summary {
	return append(d.inbox.list(lateIn(b.Restored())), d.inbox.list(lateIn(b.ID()))...)
}

// Unread returns a conversation's reports that are not read, less some. It waits for a time while there are none.
func (d *Desk) Unread(ctx context.Context, team, conversation string, except []string, patience time.Duration) []Summary {
	on := ofConversation(team, conversation)
	arrived, leave := d.inbox.listen(on)
	defer leave()
	for late := time.After(patience); ; {
		unread := slices.DeleteFunc(d.inbox.list(on), func(s Summary) bool { return slices.Contains(except, s.ReportID) })
		if len(unread) > 0 {
			return unread
		}
		select {
		case <-arrived:
			continue
		case <-late:
		case <-d.fleet.Closing():
		case <-ctx.Done():
		}
		return unread
	}
}
