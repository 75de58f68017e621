package audit

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// maxScanned bounds the work of one page, which may therefore be short and still have a next.
const maxScanned = 50_000

// A Query picks entries. A field that is empty picks all.
type Query struct {
	Box      string    `query:"box" pattern:"^[a-z0-9]{0,64}$" patternDescription:"a box's id"`
	Action   string    `query:"action" enum:"processSpawn,networkEgress,portExpose,fileTransfer,httpRequest"`
	Decision string    `query:"decision" enum:"allow,prompt,deny"`
	Phase    string    `query:"phase" enum:"command,exec"`
	Mode     string    `query:"mode" enum:"audit,enforce"`
	Approver string    `query:"approver"`
	Actor    string    `query:"actor"`
	Policy   string    `query:"policy"`
	Text     string    `query:"text" doc:"A part of the input"`
	Since    time.Time `query:"since"`
	Until    time.Time `query:"until"`
	Order    string    `query:"order" enum:"newest,oldest" doc:"Which come first. Default: newest"`
	After    uint64    `query:"after" doc:"The next of the page before"`
	Limit    int       `query:"limit" default:"100" minimum:"1" maximum:"1000"`
}

// OldestFirst reports the query's order.
func (q *Query) OldestFirst() bool { return q.Order == "oldest" }

func (q *Query) picks(e *Entry) bool {
	is := func(want, got string) bool { return want == "" || want == got }
	return is(q.Action, e.Action) && is(q.Decision, e.Decision) && is(q.Actor, e.Actor) && is(q.Phase, e.Phase) &&
		is(q.Mode, cmp.Or(e.Mode, "enforce")) && is(q.Approver, e.Approver) && (q.Policy == "" || slices.Contains(strings.Split(e.Policy, ", "), q.Policy)) &&
		strings.Contains(e.Input, q.Text) && !e.Time.Before(q.Since) && (q.Until.IsZero() || e.Time.Before(q.Until))
}

// A Page is some of a team's entries.
type Page struct {
	Entries []Entry `json:"entries"`
	Next    string  `json:"next" doc:"Empty on the last page"`
}

// List returns a page of a team's entries, with all that were recorded so far.
func (l *Log) List(team string, q Query) (Page, error) {
	l.flush()
	page := Page{Entries: []Entry{}}
	var scanned int
	var last uint64
	err := l.store.ScanAudit(team, q, func(e Entry) bool {
		picked := q.picks(&e)
		if scanned++; scanned > maxScanned || picked && len(page.Entries) == q.Limit {
			page.Next = strconv.FormatUint(last, 10)
			return false
		}
		if last = e.Seq; picked {
			page.Entries = append(page.Entries, e)
		}
		return true
	})
	return page, err
}
