package review

// The types of the events that webhooks get.
const (
	reviewOpened  = "review.opened"
	reviewEnded   = "review.ended"
	reportCreated = "report.created"
	reportRead    = "report.read"
)

// An event says what to fetch, and holds none of what a person sent.
type event struct {
	Team         string  `json:"team"`
	Box          string  `json:"box"`
	ReviewID     string  `json:"reviewId"`
	Open         Kind    `json:"open"`
	What         string  `json:"what"`
	URL          string  `json:"url"`
	Conversation string  `json:"conversation,omitempty"`
	Outcome      Outcome `json:"outcome,omitempty"`
	ReportID     string  `json:"reportId,omitempty"`
}

// announce adds an event to a change, so that it is told if and only if the change is stored.
func (d *Desk) announce(change *Change, kind string, r *Review) {
	e := event{r.Team, r.Box, r.ID, r.Open, r.What, d.URL(r), r.Conversation, r.Outcome, r.ReportID}
	change.Deliveries = append(change.Deliveries, d.outbox.Address(r.Team, kind, e)...)
}
