package api

import (
	"context"
	"net/http"
	"time"

	"github.com/boxgate/boxgate/internal/auth"
	"github.com/boxgate/boxgate/internal/review"
)

// A Report is what a person has sent, after all that was sent about the same card before.
type Report struct {
	review.Summary
	FromHuman []review.Message `json:"fromHuman"`
}

// deliver returns a report's messages with fresh links. A person's reading them tells the agent nothing.
func (c call) deliver(reviewID, reportID string, peek bool) ([]review.Message, error) {
	messages, ids, err := c.Desk.Messages(reportID)
	for i := range messages {
		for _, a := range messages[i].Attachments() {
			a.URL = c.attachmentURL(reviewID, a)
		}
	}
	if !peek && c.who.Role != auth.Human {
		for _, id := range ids {
			c.Desk.NoteFetched(c.who.Team, id)
		}
	}
	return messages, err
}

// ReportRef names a report.
type ReportRef struct {
	ReportID string `path:"reportId" maxLength:"64"`
}

type reportInput struct {
	ReportRef
	Peek bool `query:"peek" doc:"Do not count it as fetched"`
}

var getReport = operation[reportInput, Report]{
	name: "getReport", summary: "Read a report again, with fresh links",
	method: http.MethodGet, path: "/v1/reports/{reportId}",
	roles: everyone,
	run: func(_ context.Context, c call, in *reportInput) (Report, error) {
		receipt, err := c.Desk.Receipt(c.who.Team, in.ReportID)
		if err != nil {
			return Report{}, err
		}
		messages, err := c.deliver(receipt.ReviewID, in.ReportID, in.Peek)
		if err == nil {
			receipt, err = c.Desk.Receipt(c.who.Team, in.ReportID)
		}
		return Report{receipt.Summary, messages}, err
	},
}

var markRead = operation[ReportRef, review.Summary]{
	name: "markRead", summary: "Record that the turn which fetched a report has ended well",
	method: http.MethodPost, path: "/v1/reports/{reportId}/read",
	roles: agents,
	run: func(_ context.Context, c call, in *ReportRef) (review.Summary, error) {
		return c.Desk.MarkRead(c.who.Team, in.ReportID)
	},
}

type inboxInput struct {
	Conversation string   `query:"conversation" required:"true" minLength:"1" maxLength:"100" doc:"As in the header Boxgate-Conversation of the calls that made the cards"`
	Except       []string `query:"except" maxItems:"1000" doc:"Reports to leave out"`
	WaitSec      int      `query:"waitSec" minimum:"0" maximum:"1800" doc:"How many seconds to wait while there are none"`
}

// An Inbox is a conversation's reports that are not read, oldest first.
type Inbox struct {
	Reports []review.Summary `json:"reports"`
}

var readInbox = operation[inboxInput, Inbox]{
	name: "inbox", summary: "List or wait for the reports that a conversation has not read",
	method: http.MethodGet, path: "/v1/inbox",
	roles: agents, filters: true,
	run: func(ctx context.Context, c call, in *inboxInput) (Inbox, error) {
		unread := c.Desk.Unread(ctx, c.who.Team, in.Conversation, in.Except, time.Duration(in.WaitSec)*time.Second)
		return Inbox{unread}, c.Tokens.CheckNotRevoked(c.who)
	},
}
